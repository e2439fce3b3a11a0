"""Calls of one tool that differ and still get nowhere: the same error or result, a reworded search, or too many."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from monitor.rules.rule import Finding, ModeOrOff
from monitor.rules.tool_calls import is_empty_result
from monitor.rules.wording import pluralize
from monitor.triggers.repetition.normalize import digest, mask_volatile_text
from workflows.engine.events import CallPlanned, Mode
from workflows.lib.values import Json, as_text, in_words, shorten

MAX_ROWS = 20
_PAGE = re.compile(r"page|offset|cursor|skip|continuation|marker|^(?:next|after|start_?(?:at|index|ing_after)?$)", re.I)
_QUERY = re.compile(r"^q$|query|question|search|keyword|term|phrase", re.I)
_WORD = re.compile(r"(?<![\w@.#-])[^\W\d_]{3,}(?![\w@-])")


@dataclass
class Streak:
    count: int = 0
    raised: frozenset[Mode] = frozenset()


@dataclass
class ToolUsage:
    """What one tool has been asked, and has answered. `streaks` are named as the evidence names them."""

    streaks: dict[str, Streak] = field(default_factory=dict)
    arguments: Json = field(default_factory=dict)
    error: str = ""
    result: bytes = b""
    seen: set[bytes] = field(default_factory=set)

    def record_error(self, call: CallPlanned, error: Any, *, is_first: bool) -> None:
        """Update the streaks with an error. "Order A1 not found" and "Order A2 not found" are one error."""
        text = mask_volatile_text(shorten(as_text(error), 200))
        for given in list(call.arguments.values())[:20]:
            if isinstance(given, str | int) and 0 < len(name := str(given)) < 100 and name in text:
                text = "…".join(_split_on_word(text, name))
        if is_first or text != self.error:  # identical calls have a count of their own
            self._extend_or_restart_streak("same error", text == self.error, first=1)
        self._extend_or_restart_streak("overuse", True)
        self.error, self.arguments = text, call.arguments

    def record_result(self, call: CallPlanned, result: Any, result_digest: bytes, *, is_first: bool) -> None:
        """Update the streaks with a result. `is_first` says that the tool has not had these arguments before."""
        is_read, is_empty = call.effect == "read", is_empty_result(result)
        parts = (_row_digests(result) if is_read and _has_search_words(call.arguments) else None) or {result_digest}
        is_new = not is_empty and not parts <= self.seen
        is_paging = all(_PAGE.search(name) for name in self._changed_argument_names(call))
        if not (is_read and is_new and (is_paging or not is_first)):
            self._extend_or_restart_streak("overuse", True)
        self._extend_or_restart_streak("same error", False)
        if is_read and (is_first or is_new):
            self._extend_or_restart_streak("reworded search", not is_new and self._is_reworded(call), first=1)
            # Many things can be "available", and many days can have no events.
            is_same = result_digest == self.result and (is_paging or (not is_empty and len(as_text(result)) > 40))
            self._extend_or_restart_streak("same result", is_same, first=1)
        self.seen |= parts
        self.error, self.result, self.arguments = "", result_digest, call.arguments

    def check(self, call: CallPlanned, limit: int, tool_limit: int, mode: ModeOrOff) -> Iterator[Finding]:
        """Yield a finding for each of the tool's streaks that is at its limit, if the call's arguments have changed."""
        tool = f"“{in_words(call.tool)}”"
        for pattern, streak in self.streaks.items():
            allowed = tool_limit if pattern == "overuse" else max(limit, 2)
            is_noted = mode == "watch" and "watch" in streak.raised
            if is_noted or not allowed or streak.count < allowed or not self._changed_argument_names(call):
                continue
            if pattern == "reworded search" and not self._is_reworded(call):
                continue
            times = pluralize(streak.count, "time")
            what = {
                "same error": f"has failed {times} running with the same error",
                "same result": f"has given the same result {times} running, whatever it was asked",
                "reworded search": f"has been searched {times} in different words, with nothing new found",
                "overuse": f"has been used {times} for this request",
            }[pattern]
            evidence: Json = {"pattern": pattern, "tool": call.tool, "count": streak.count, "limit": allowed}
            yield Finding(
                reason=f"{tool} {what}.",
                advice=f"{call.tool} {what}, so this call was not made. Use what you have, try another way, or say "
                "that you cannot do it.",
                call=call.call,
                evidence=evidence | ({"error": self.error} if pattern == "same error" else {}),
                raised=streak.raised,
                mode=mode,
            )

    def _extend_or_restart_streak(self, pattern: str, continues: bool, first: int = 0) -> None:
        if continues:
            self.streaks.setdefault(pattern, Streak()).count += 1
        else:
            self.streaks[pattern] = Streak(first)

    def _changed_argument_names(self, call: CallPlanned) -> list[str]:
        now, before = call.arguments, self.arguments
        return [name for name in now.keys() | before.keys() if now.get(name) != before.get(name)]

    def _is_reworded(self, call: CallPlanned) -> bool:
        """Whether the call is the last search in other words. Another date, code or address is another question."""
        for name in self._changed_argument_names(call):
            now, before = _search_words(call.arguments.get(name)), _search_words(self.arguments.get(name))
            if not _PAGE.search(name) and ((_QUERY.search(name) and (now or before)) or now & before):
                return True
        return False


def _split_on_word(text: str, name: str) -> list[str]:
    """The text on each side of where `name` stands as a word of its own."""
    parts = text.split(name)
    joined = parts[:1]
    for part in parts[1:]:
        if joined[-1][-1:].isalnum() or part[:1].isalnum():
            joined[-1] += name + part
        else:
            joined.append(part)
    return joined


def _search_words(value: Any) -> set[str]:
    return set(_WORD.findall(value[:200].lower())) if isinstance(value, str) else set()


def _has_search_words(arguments: Json) -> bool:
    return any(map(_search_words, arguments.values()))


def _row_digests(result: Any) -> set[bytes] | None:
    """A digest of each row, since the same hits reordered, rescored or under an echo of the query are not new."""
    lists = [result] if not isinstance(result, dict) else [] if "id" in result else list(result.values())[:10]
    rows = next((candidate for candidate in lists if isinstance(candidate, list) and candidate), None)
    if rows is None or len(rows) > MAX_ROWS:
        return None
    return {digest(row | {"score": 0, "rank": 0, "distance": 0} if isinstance(row, dict) else row) for row in rows}
