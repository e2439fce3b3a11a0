"""Whose run gets a worker's next place. A run keeps its place until it lets go, so room is left beforehand."""

from collections import Counter
from collections.abc import Iterable
from itertools import count

from workflows.engine.queue import Lane
from workflows.models import RunPriority

PLACES_PER_KEPT_PLACE = 16
# A lane may hold this many places for each that it leaves free. So one alone gets nearly all, each further one still
# finds room, and as runs end the shares even out. (The dynamic threshold of Choudhury and Hahne, for switches.)
HELD_PER_FREE_PLACE = 32


class Places:
    """Not safe for threads: its owner locks it."""

    def __init__(self, total: int) -> None:
        self.total = total
        self._lane_of: dict[int, Lane] = {}
        self._held: Counter[Lane] = Counter()
        self._served_at: dict[Lane, int] = {}
        self._servings = count(1)
        kept = max(total // PLACES_PER_KEPT_PLACE, 1) if total > 1 else 0
        self._kept_from = {RunPriority.AWAITED: 0, RunPriority.SOON: kept // 2, RunPriority.BACKGROUND: kept}

    def __contains__(self, run_id: int) -> bool:
        return run_id in self._lane_of

    @property
    def free(self) -> int:
        return self.total - len(self._lane_of)

    def next_lane(self, lanes: Iterable[Lane]) -> Lane | None:
        """Of the lanes with room: the most urgent, then the one that holds fewest, then the longest unserved."""
        with_room = filter(self._has_room, lanes)
        return min(with_room, key=lambda it: (it.priority, self._held[it], self._served_at.get(it, 0)), default=None)

    def take(self, run_id: int, lane: Lane) -> None:
        self._lane_of[run_id] = lane
        self._held[lane] += 1
        self._served_at[lane] = next(self._servings)

    def give_back(self, run_id: int) -> None:
        self._held -= Counter([self._lane_of.pop(run_id)])

    def _has_room(self, lane: Lane) -> bool:
        """Whether the lane may take a place. The last one that is open to it goes only to a lane that has none."""
        more_urgent = sum(held for other, held in self._held.items() if other.priority < lane.priority)
        open_to_it = self.free - max(self._kept_from[lane.priority] - more_urgent, 0)
        return self._held[lane] <= HELD_PER_FREE_PLACE * (open_to_it - 1)
