"""BM25 over passages held in memory, and the merging of two rankings."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75  # BM25's usual k1 and b
_FUSION = 60  # the usual constant of reciprocal rank fusion


class WordIndex:
    def __init__(self, passages: Iterable[tuple[int, str]]) -> None:
        """From each passage's id and its terms."""
        self._lengths: dict[int, int] = {}
        self._places: dict[str, array[int]] = defaultdict(lambda: array("q"))
        for passage, joined in passages:
            terms = joined.split()
            self._lengths[passage] = len(terms)
            for term in terms:
                self._places[term].append(passage)

    def ranked(self, terms: Iterable[str]) -> list[int]:
        """The passages that hold any of the terms, best first."""
        total = len(self._lengths)
        usual = sum(self._lengths.values()) / max(total, 1)
        scores: dict[int, float] = defaultdict(float)
        for term in sorted(set(terms)):
            counts = Counter(self._places.get(term, ()))
            rarity = math.log(1 + (total - len(counts) + 0.5) / (len(counts) + 0.5))
            for passage, count in counts.items():
                length = 1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * self._lengths[passage] / usual
                scores[passage] += rarity * count / (count + _SATURATION * length)
        return _best_first(scores)


def fused(*rankings: Sequence[int]) -> list[int]:
    scores: dict[int, float] = defaultdict(float)
    for ranking in rankings:
        for place, passage in enumerate(ranking, 1):
            scores[passage] += 1 / (_FUSION + place)
    return _best_first(scores)


def _best_first(scores: dict[int, float]) -> list[int]:
    return sorted(scores, key=lambda passage: (-scores[passage], passage))
