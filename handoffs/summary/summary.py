"""Putting a case's summary together, with the files that its run was given."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from accounts.models import User
from handoffs.cases.case import Case
from handoffs.models import Handoff
from handoffs.summary.alarms import evidence, other_alarms
from handoffs.summary.changes import Change, certain, changes_in, doubtful
from handoffs.summary.elsewhere import Elsewhere, Others, elsewhere_of
from handoffs.summary.headline import LONGEST_QUESTION, question_of
from handoffs.summary.said import agent_said, held_answer
from handoffs.summary.tried import tried
from handoffs.summary.words import Point, brief, ending, fuller, is_short, opening, planned_at, quoted
from monitor.rules.wording import counted
from monitor.run_page.takeover import TAKEN_OVER
from workflows.blocks import label_of
from workflows.engine.events import ChildrenStarted, Decided, ModelReplied, Said
from workflows.lib.values import Json, as_text, gist, in_words, shorten
from workflows.resources.uploads import plain_name


@dataclass(frozen=True)
class File:
    key: str
    name: str


def files_of(case: Case) -> list[File]:
    answers = [line.event.output for line in case.lines if isinstance(line.event, Decided)]
    return list(dict.fromkeys(_within([case.state.input, case.state.started.known, answers])))


def _within(value: Any) -> Iterator[File]:
    match value:
        case {"file": str(key), "name": str(name)} if re.fullmatch("[0-9a-f]{32}", key):
            yield File(key, plain_name(name))
        case dict() | list():
            for part in value.values() if isinstance(value, dict) else value:
                yield from _within(part)


MOST_ELSEWHERE = 5
LONGEST_WHY = 600


@dataclass(frozen=True)
class Row:
    """A row with a `sort` is a list: of "changes", of changes in "doubt", of "steps" in order, or of "fields"."""

    label: str
    points: Sequence[Point]
    sort: str = ""


@dataclass(frozen=True)
class Summary:
    """`question` and `answer` are whole, since a person has to reply to the one and vouch for the other."""

    headline: str
    question: str  # only when the headline had to shorten it
    answer: str
    rows: list[Row]
    files: list[File]
    none_done: str
    practice: bool

    def as_text(self) -> str:
        parts = {
            "The whole question": self.question,
            **{row.label: _joined(row) for row in self.rows},
            "Its held answer": opening(self.answer, 300) if self.answer else "",
            "Model": "Practice model (scripted)." if self.practice else "",
        }
        return "\n".join([self.headline, *(f"{label}: {text}" for label, text in parts.items() if text)])


def summary_of(handoff: Handoff, case: Case, reader: User | None) -> Summary:
    """With no reader, it tells nothing of other runs that are limited to a team."""
    return summarise(case, handoff.headline, elsewhere_of(handoff, case, reader))


def summarise(case: Case, headline: str, elsewhere: Elsewhere | None = None) -> Summary:
    """From the case's own journal. Without `elsewhere`, it says that it does not speak for other runs."""
    own, stop = changes_in(case.lines, case.state), case.lines[-1].seq
    others = elsewhere or Elsewhere()
    parts, earlier = others.parts, others.earlier or Others()
    done = certain(own) + ([] if elsewhere else _items_begun(case))
    in_doubt = doubtful([*earlier.changes, *parts.changes, *own]) + _since_the_backup(case)
    by_parts, by_earlier = _done_by(parts, stop), _done_by(earlier, 1)
    is_unsure = doubtful(own) or case.state.restored
    none_done = "Nothing for certain." if is_unsure else _none_done(case, others, by_parts, by_earlier)
    rows = [
        Row("Earlier in the chat", _chat_so_far(case.state.started.history or [])),
        Row("Asked for", [Point(_asked(case), 1), *_added(case)]),
        Row("Done earlier in the chat", by_earlier, "changes"),
        Row("Already done", done or [Point(none_done, 0)], "changes"),
        Row("Done by runs it started", by_parts, "changes"),
        Row("May have happened", in_doubt, "doubt"),
        Row("Tried", tried(case), "steps"),
        Row("Last found", _last_found(case, own)),
        Row("The agent's own words", agent_said(case)),
        Row("Why it stopped", [] if (why := _why(case)) in headline else [Point(why, stop)]),
        Row("Evidence", evidence(case), "fields"),
        Row("Other alarms", other_alarms(case)),
    ]
    return Summary(
        headline=headline,
        question=question if len(question := question_of(case.state)) > LONGEST_QUESTION else "",
        answer=held_answer(case.state) if "answer" in case.block_kind.free_text_outputs else "",
        rows=[row for row in rows if row.points],
        files=files_of(case),
        none_done=none_done,
        practice=any(isinstance(line.event, ModelReplied) and line.event.practice for line in case.lines),
    )


def _none_done(case: Case, others: Elsewhere, by_parts: list[Point], by_earlier: list[Point]) -> str:
    """Other items, the run above this one and earlier turns of a chat are runs of their own."""
    started = case.state.started
    if by_parts or others.parts.changes:
        return "Nothing by this run itself."
    if started.inside:
        return "Nothing has been changed for this item."
    if others.is_part:
        return "Nothing has been changed by this part of the run."
    if started.history and (others.earlier is None or others.earlier.changes or by_earlier):
        return "Nothing has been changed since this chat message."
    return "Nothing has been changed."


def _since_the_backup(case: Case) -> list[Point]:
    if not case.state.restored:
        return []
    when = f"{datetime.fromisoformat(case.state.restored):%d %B %Y, %H:%M} UTC"
    held = ", the held call included" if case.held and case.held.plan.effect != "read" else ""
    words = f"anything after {when}{held}: this run came from a backup of that time, so check in the other system first"
    return [Point(words, case.lines[-1].seq)]


def _done_by(others: Others, seq: int) -> list[Point]:
    unread = [Point(f"{counted(others.unread, 'run')} not listed here may have changed things", seq)]
    return certain(others.changes, MOST_ELSEWHERE) + (unread if others.unread else [])


def _asked(case: Case) -> str:
    given = case.state.input
    if case.state.started.inside:
        return quoted(gist(given["item"]), 200)
    if len(given) == 1 and isinstance(text := next(iter(given.values())), str):
        return quoted(text, 500)
    return brief("; ".join(f"{in_words(name)}: {gist(value) or 'nothing'}" for name, value in given.items()), 400)


def _added(case: Case) -> list[Point]:
    """The last that the requester wrote while the run was under way."""
    theirs = [(one.event.text, one.seq) for one in case.lines if isinstance(one.event, Said) and not one.event.by]
    return [Point(f"they later wrote {opening(text, 200)}", seq) for text, seq in theirs[-1:]]


def _chat_so_far(history: list[Json]) -> list[Point]:
    """Without it, the request is often just "Yes"."""
    theirs, replies = ([as_text(one["content"]) for one in history if one["role"] == r] for r in ("user", "assistant"))
    return [
        *(Point(f"they wrote {opening(text, 160)}", 1) for text in theirs[:1]),
        *(Point(f"they were last told {ending(text, 160)}", 1) for text in replies[-1:]),
    ]


def _last_found(case: Case, changes: list[Change]) -> list[Point]:
    """What a decision is checked against, such as the price of the order to be refunded. "Tried" has short results."""
    for call in reversed(case.state.calls.values()):
        if call.plan.effect == "read" and not call.plan.skill and call.end and call.end.outcome == "ok":
            if is_short(call.end.result):
                break
            seq = planned_at(case.lines)[call.plan.call]
            is_old = any(one.seq > seq for one in changes)
            when = "before the last change: " if is_old else ""
            return [Point(when + fuller(call.end.result), seq)]
    return []


def _items_begun(case: Case) -> list[Point]:
    starts = ((line.event, line.seq) for line in case.lines)
    begun = [(event.count, seq) for event, seq in starts if isinstance(event, ChildrenStarted) and not event.call]
    if not begun:
        return []
    items = counted(sum(count for count, _ in begun), "item")
    return [Point(f"{items} of a For each, whose own runs list what they changed", begun[0][1])]


def _why(case: Case) -> str:
    if case.requester_asked or case.pause.reason == TAKEN_OVER:
        return ""  # the headline says it
    if case.pause.kind == "asked" and not (case.held or case.is_takeover):
        return f"The block “{label_of(case.block)}” always asks a person."
    return shorten(case.pause.reason, LONGEST_WHY)


def _joined(row: Row) -> str:
    text = (" → " if row.sort == "steps" else "; ").join(point.text for point in row.points)
    return text + "." if row.sort and not text.endswith(".") else text
