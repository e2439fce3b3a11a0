"""The agent gives the answer that it has given before, in this run or earlier in the chat."""

from collections import Counter
from functools import lru_cache

from monitor.rules.rule import Finding, ModeOrOff
from monitor.rules.wording import counted
from monitor.triggers.repetition.essence import digest, unstamped
from workflows.engine.events import Mode
from workflows.lib.values import Json, as_text, shorten


class Answers:
    def __init__(self, history: list[Json] | None) -> None:
        replies = (as_text(one.get("content")) for one in history or () if one.get("role") == "assistant")
        self.in_chat = Counter(map(_gist, replies))
        self.begin_block()

    def begin_block(self) -> None:
        """Two blocks that give one answer are not repeating themselves."""
        self.given, self.latest = self.in_chat.copy(), b""
        self.raised: frozenset[Mode] = frozenset()

    def count(self, text: str) -> None:
        if (gist := _gist(text)) != self.latest:
            self.raised &= {"nudge"}
        self.latest = gist
        self.given[gist] += 1

    def forgive(self) -> None:
        self.given[self.latest] = self.in_chat[self.latest] = 0
        self.raised = frozenset()

    def check(self, text: str, limit: int, mode: ModeOrOff) -> Finding | None:
        # The reply that holds this answer has been counted already.
        if (before := self.given[_gist(text)] - 1) < limit:
            return None
        return Finding(
            reason=f"The agent has already given this same answer {counted(before, 'time')}.",
            advice=f"You have already given this answer {counted(before, 'time')}, so it was not sent. Say something "
            "that moves the request on, or ask a person for help.",
            evidence={"pattern": "same answer", "answer": shorten(text, 200), "count": before, "limit": limit},
            raised=self.raised,
            mode=mode,
        )


def _gist(text: str) -> bytes:
    return _gist_of_opening(text[:2000])


@lru_cache(maxsize=256)
def _gist_of_opening(opening: str) -> bytes:
    """Remembered, since each message of a chat brings all its earlier answers with it."""
    return digest(unstamped(opening).casefold().strip(" \n.!").split())
