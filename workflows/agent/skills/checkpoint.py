"""What an agent must not forget, taken from the journal with no model, and the bounded note that tells it."""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping
from typing import Any

from workflows.engine.state import Call, Visit
from workflows.engine.tokens import cut, fair_share, tokens_in
from workflows.lib.values import as_text, shorten

Checkpoint = dict[str, list[str]]
MOST_CHANGES = 40
MOST_OTHERS = 8
HEADINGS = {
    "guidance": "Guidance from the operator, latest first",
    "plan_and_next_steps": "Where you stand",
    "changes_made": "Changes already made, latest first. Do not make them again",
    "changes_in_doubt": "Changes that may have gone through. Do not send them again",
    "refused": "Calls that a person refused. Do not try them again",
    "given_by_a_person": "Results that a person gave",
    "said": "Said meanwhile, latest first",
    "lessons": "Lessons to follow where they fit",
    "failures": "Calls that failed",
    "earlier_in_the_chat": "Earlier in the chat, latest first",
    "look_ups": "Look-ups made, latest first",
    "last_words": "Your last words",
}
_BY_OUTCOME = {"unknown": "changes_in_doubt", "rejected": "refused", "error": "failures"}


def quoted(value: Any, length: int) -> str:
    return json.dumps(shorten(as_text(value), length), ensure_ascii=False)


class Record:
    """It reads each call once, so a checkpoint costs the same however long the run is."""

    def __init__(self, visit: Visit) -> None:
        self._visit, self._seen = visit, 0
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)
        self._calls: dict[str, deque[Call]] = defaultdict(lambda: deque(maxlen=MOST_CHANGES))

    def checkpoint(self, status: Mapping[str, str], since: int) -> Checkpoint:
        """No call may be open. `since` is the first message that stays in view."""
        self._catch_up()
        conversation, context = self._visit.conversation, self._visit.context
        heard, chat = conversation.heard[::-1], conversation.messages[context.history_at : min(since, context.task_at)]
        speakers = {"user": "The requester", "assistant": "You"}
        found = {section: self._lines(section) for section in self._calls} | {
            "guidance": _few(quoted(one.text, 2000) for one in heard if one.kind == "guidance"),
            "plan_and_next_steps": [f"{label}: {shorten(line, 1000)}" for label, line in status.items() if line],
            "said": _few(
                f"The {one.kind}: {quoted(one.text, 500)}" for one in heard if one.kind in ("requester", "operator")
            ),
            "lessons": _few(quoted(one.text, 500) for one in heard if one.kind == "lesson"),
            "earlier_in_the_chat": _few(f"{speakers[one.role]}: {quoted(one.text, 300)}" for one in chat[::-1]),
            "last_words": [quoted(conversation.last_words, 300)] if conversation.last_words else [],
        }
        return {section: found[section] for section in HEADINGS if found.get(section)}

    def _catch_up(self) -> None:
        for call in self._visit.calls[self._seen :]:
            if section := _section_of(call):
                self._counts[section][call.plan.tool] += 1
                self._calls[section].appendleft(call)
        self._seen = len(self._visit.calls)

    def _lines(self, section: str) -> list[str]:
        """The totals come first, so that they stay however few of the calls there is room for."""
        counts, most = self._counts[section], MOST_CHANGES if section.startswith("changes") else MOST_OTHERS
        totals = ", ".join(f"{tool} ×{count}" for tool, count in counts.most_common())
        lines = [self._line(call) for call in list(self._calls[section])[:most]]
        return [f"{counts.total()} in all: {totals}", *lines] if counts.total() > 1 else lines

    def _line(self, call: Call) -> str:
        assert call.end
        number = self._visit.conversation.results.get(call.plan.call)
        arguments = {name: _brief(value) for name, value in call.plan.arguments.items()}
        result = quoted(call.end.result, 500 if call.end.outcome == "supplied" else 80)
        where = f" (text {number})" if number and result.endswith('…"') else ""
        return f"{call.plan.tool} {shorten(as_text(arguments), 200)} → {result}{where}"


def as_recovery_note(opening: str, checkpoint: Checkpoint, tokens: int) -> str:
    """Every section gets its share, so that many changes cannot crowd out the guidance."""
    sections = [[f"\n{HEADINGS[name]}:", *(f"\n- {line}" for line in lines)] for name, lines in checkpoint.items()]
    share = fair_share([sum(map(tokens_in, lines)) for lines in sections], tokens - tokens_in(opening))
    return cut(opening + "".join(_within(lines, share) for lines in sections), tokens)


def _within(lines: list[str], tokens: int) -> str:
    """The heading and the first line, cut if need be, then only whole lines."""
    text = cut("".join(lines[:2]), tokens)
    for line in lines[2:]:
        if tokens_in(text + line) > tokens:
            break
        text += line
    return text


def _section_of(call: Call) -> str:
    if call.plan.skill or call.end is None or call.end.outcome == "skipped":
        return ""
    if section := _BY_OUTCOME.get(call.end.outcome):
        return section
    if call.plan.effect != "read":
        return "changes_made"
    return "given_by_a_person" if call.end.outcome == "supplied" else "look_ups"


def _brief(value: Any) -> Any:
    """A long text must not push an ID or an amount off the line."""
    return value if len(text := as_text(value)) <= 60 else shorten(text, 60)


def _few(lines: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(lines))[:MOST_OTHERS]
