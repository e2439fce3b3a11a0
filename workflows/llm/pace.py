"""How fast to send to a provider that limits its rate, learned from what it serves and refuses.

Few providers state their limit, and it may count tokens, or be shared with other programs. So the pace is found as TCP
finds it: each refusal slows it, and it speeds up while requests are served. Times are in seconds, on any one clock.
"""

import math
from dataclasses import dataclass

FIRST_RATE, MIN_RATE = 10.0, 0.1  # requests a second
SLOWDOWN = 0.85  # for each refusal in a row
# What a served request adds to the rate grows with the square of the time since the last refusal. So the pace stays
# just under a limit that holds, and soon leaves behind one that has lifted.
SPEEDUP, MAX_SPEEDUP = 0.0005, 0.25
QUIET_SECONDS = 60
MAX_UNSERVED_SECONDS = 300
FIRST_PAUSE_SECONDS, MAX_PAUSE_SECONDS = 0.5, 30


def pause_after(refusals: int, asked: float) -> float:
    """How long one request is held back after so many refusals in a row, if the provider `asked` for so long."""
    return max(asked, min(FIRST_PAUSE_SECONDS * 2.0 ** min(refusals - 1, 16), MAX_PAUSE_SECONDS))


@dataclass
class Pace:
    """Hands out evenly spaced times at which to send."""

    rate: float = FIRST_RATE
    proven_rate: float = 0  # just under the rate at which the refusals began: up to here it speeds up at once
    next_at: float = 0
    next_urgent_at: float = 0
    misses: int = 0  # refusals since a request was last served
    refused_sender: int = 0
    refused_at: float = 0
    refusing_since: float | None = None  # None if a request has been served since the last refusal
    retry_at: float = 0  # by when all refused requests may be sent again

    def next_slot(self, now: float, *, is_urgent: bool) -> float:
        return max(now, self.next_urgent_at if is_urgent else self.next_at)

    def book(self, now: float, *, is_urgent: bool) -> float:
        """Takes the next slot. An urgent one goes ahead of the others, and those yet to be booked make up for it."""
        slot = self.next_slot(now, is_urgent=is_urgent)
        self.next_at = max(self.next_at, slot) + 1 / self.rate
        if is_urgent:
            self.next_urgent_at = slot + 1 / self.rate
        return slot

    def free_slots(self, now: float, seconds: float) -> int:
        """How many slots can still be booked in the coming `seconds`."""
        return max(math.ceil((now + seconds - max(now, self.next_at)) * self.rate), 0)

    def note_served(self, now: float) -> None:
        speedup = min(SPEEDUP * (now - self.refused_at) ** 2, MAX_SPEEDUP)
        self.rate = max(self.rate + speedup, min(self.rate + MAX_SPEEDUP, self.proven_rate))
        self.misses, self.refusing_since = 0, None

    def note_refused(self, now: float, sender: int, booked_rate: float | None, pause: float) -> None:
        """Slows the pace from the rate at which the request was booked, which is None if it was sent unpaced.

        A sender that alone is refused again and again says nothing of the others, and slows them only once.
        """
        if self.refusing_since is None or self.is_over(now):
            self.refusing_since = now
        if booked_rate is not None and sender != self.refused_sender:
            self.misses += 1
            self.rate = max(min(self.rate, booked_rate * SLOWDOWN**self.misses), MIN_RATE)
            if self.misses == 1:
                self.proven_rate = booked_rate * SLOWDOWN
        self.refused_sender, self.refused_at, self.retry_at = sender, now, max(self.retry_at, now + pause)

    def is_over(self, now: float) -> bool:
        """Whether nothing has been refused for so long that requests need no pace."""
        return now > self.retry_at + QUIET_SECONDS

    @property
    def hopeless_before(self) -> float:
        """Whoever has waited since before this time has seen nothing but refusals for MAX_UNSERVED_SECONDS."""
        start = self.refused_at - MAX_UNSERVED_SECONDS
        return start if self.refusing_since is not None and self.refusing_since <= start else -math.inf
