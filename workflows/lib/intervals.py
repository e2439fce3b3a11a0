"""How far a share, a mean or a difference between two of them can be trusted. Each interval is at 95%."""

from dataclasses import dataclass
from math import hypot, sqrt

Z = 1.96
MIN_COUNT_FOR_MEAN = 30  # with fewer, the normal approximation promises too much


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def share(hits: int, count: int) -> Estimate:
    """A proportion with Wilson's interval, which stays honest for few runs, and when all of them were hits."""
    middle, spread = hits + Z**2 / 2, Z * sqrt(hits * (count - hits) / count + Z**2 / 4)
    return Estimate(
        hits / count, max((middle - spread) / (count + Z**2), 0), min((middle + spread) / (count + Z**2), 1)
    )


def mean(total: int, squares: int, count: int) -> Estimate | None:
    """A mean with its interval, from the sum of the values and the sum of their squares. None if they are too few."""
    if count < MIN_COUNT_FOR_MEAN:
        return None
    value, spread = total / count, Z * sqrt((count * squares - total**2) / (count**2 * (count - 1)))
    return Estimate(value, value - spread, value + spread)


def difference(first: Estimate, second: Estimate) -> Estimate:
    """The second less the first, for independent runs. For shares, this is Newcombe's interval."""
    value = second.value - first.value
    below = hypot(second.value - second.low, first.high - first.value)
    return Estimate(value, value - below, value + hypot(second.high - second.value, first.value - first.low))
