"""Reasons to doubt a change that the engine finds by itself, whether or not the agent has any."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from workflows.agent.skills.found import items_in
from workflows.engine.state import Call, RunState
from workflows.lib.grounds.leaves import leaves, name_words
from workflows.lib.grounds.names import plain, tokens_in
from workflows.lib.terms import terms_of
from workflows.lib.values import as_text, canonical, in_words, shorten

MOST_MATCHES = 200
_IDENTIFYING = frozenset({"id", "number", "no", "key", "code", "ref", "reference", "sku", "email", "name"})
_ALL_OF_THEM = re.compile(r"\b(?:both|all (?:of )?(?:my|our|them)|each of|every one)\b", re.IGNORECASE)
_YES = re.compile(r"\W*(?:yes|yeah|yep|ok|okay|sure|correct|right|go ahead|please do)\b", re.IGNORECASE)
_RULED_OUT = re.compile(r"\b(?:not|except) (?:the |my |order )?\S+", re.IGNORECASE)


@dataclass(frozen=True)
class Sign:
    """`pick` is the match that was chosen, which the requester can confirm. Without one, only staff can settle it."""

    why: str
    pick: str = ""


class Doubts:
    """Each call is read once, when the next change is about to be made."""

    def __init__(self, state: RunState, calls: Sequence[Call]) -> None:
        self._state, self._calls, self._read = state, calls, 0
        self._waiting: list[Call] = []
        self._matches: dict[str, tuple[str, list[Any], int]] = {}  # by a value that only one match has
        self._failed: dict[str, Call] = {}  # by tool
        self._replies: list[str] = []

    def about(self, write: Call, task: str, guidance: str) -> list[Sign]:
        unread, self._read = [*self._waiting, *self._calls[self._read :]], len(self._calls)
        self._waiting = [call for call in unread if call.end is None]
        for call in unread:
            self._take_in(call)
        failed = [
            Sign(f"The look-up “{in_words(tool)}” (call {call.number}) failed, and has not worked since.")
            for tool, call in self._failed.items()
        ]
        return [*self._unnamed_picks(write, task, guidance), *failed[-3:]]

    def _take_in(self, call: Call) -> None:
        plan, end = call.plan, call.end
        if end and end.outcome == "supplied":
            self._replies.append(as_text(end.result))
        if end is None or plan.effect != "read" or plan.skill or plan.fault:
            return
        if end.outcome == "error":
            self._failed[plan.tool] = call
        elif end.outcome in ("ok", "supplied"):
            # The same look-up through another tool makes up for it too.
            asked = canonical(plan.arguments)
            others = ((tool, one) for tool, one in self._failed.items() if tool != plan.tool)
            self._failed = {tool: one for tool, one in others if canonical(one.plan.arguments) != asked}
            if len(items := (items_in(end.result) or [])[:MOST_MATCHES]) > 1:
                for place, own in enumerate(_own_to_each([_identifiers(item) for item in items])):
                    self._matches |= dict.fromkeys(own, (plan.tool, items, place))

    def _unnamed_picks(self, write: Call, task: str, guidance: str) -> Iterator[Sign]:
        values = dict.fromkeys(as_text(value).strip() for _, value in leaves(write.plan.arguments))
        if not (picks := [value for value in values if value.casefold() in self._matches]):
            return
        history = self._state.started.history or []
        now = " \n".join([task, *(said.text for said in self._state.said), *self._replies, guidance])
        if _ALL_OF_THEM.search(now):
            return
        earlier = (as_text(one.get("content")) for one in history if one["role"] == "user")
        named = _words(_RULED_OUT.sub(" ", " \n".join([*earlier, now]))) - _words(" ".join(_RULED_OUT.findall(now)))
        confirmed = _words(as_text(history[-1].get("content"))) if history and _YES.match(task) else set()
        seen: set[tuple[int, int]] = set()
        for pick in picks:
            tool, items, place = self._matches[pick.casefold()]
            own = _own_to_each([_words(" \n".join(as_text(value) for _, value in leaves(item))) for item in items])
            is_confirmed = [at for at, words in enumerate(own) if words & confirmed] == [place]
            is_spelled_out = re.search(rf"(?<![\w-]){re.escape(pick)}(?![\w-])", _RULED_OUT.sub(" ", now), re.I)
            if not (own[place] & named or is_confirmed or is_spelled_out or (id(items), place) in seen):
                found = f"“{in_words(tool).capitalize()}” found {len(items)} matches"
                pick = shorten(pick, 80)
                yield Sign(f"{found}, and the agent picked “{pick}”, which the requester did not name.", pick)
            seen.add((id(items), place))


def _identifiers(item: Any) -> set[str]:
    """Its ID and name, or else its first value."""
    values = [(path, text) for path, value in leaves(item) if (text := as_text(value).strip().casefold())]
    marked = {text for path, text in values if path and _IDENTIFYING.intersection(name_words(path[-1]))}
    return marked or {text for _, text in values[:1]}


def _own_to_each(sets: list[set[str]]) -> list[set[str]]:
    once: set[str] = set()
    shared: set[str] = set()
    for one in sets:
        shared |= once & one
        once |= one
    return [one - shared for one in sets]


def _words(text: str) -> set[str]:
    """A short number is as likely a count as a name."""
    return {word for word in (*terms_of(text), *tokens_in(plain(text))) if _can_name(word)}


def _can_name(word: str) -> bool:
    return len(word) > 2 and bool(terms_of(word)) if word.isalpha() or word.isdecimal() else True
