"""Which figure of one text stands for which of another."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, zip_longest

from workflows.builder.trials.figures import Figure, read_figures

MIN_ID_LENGTH = 6  # a fresh ID this long may happen to look like a number or a word
Pair = tuple[Figure, Figure]


class VaryingFigures:
    """The figures that a builder says differ on each run. Each is known by its value, however it is written."""

    def __init__(self, written: Iterable[str] = ()) -> None:
        self._figures = [figure for text in written for figure in read_figures(text)]

    def __bool__(self) -> bool:
        return bool(self._figures)

    def __contains__(self, figure: Figure) -> bool:
        return any(map(figure.equals, self._figures))


@dataclass
class Pairing:
    """Each pair is an expected figure and the one that came. `stand_ins` are the pairs of those that may vary."""

    same: list[Pair] = field(default_factory=list)
    changed: list[Pair] = field(default_factory=list)
    stand_ins: list[Pair] = field(default_factory=list)
    missing: list[Figure] = field(default_factory=list)
    added: list[Figure] = field(default_factory=list)

    def swapped(self) -> Iterator[Pair]:
        """Expected figures that came the other way round. Only like ones count: a date may go before a price."""
        alike: dict[Hashable, list[Pair]] = defaultdict(list)
        for expected, got in self.same:
            if expected.kind != "number" or not (expected.may_be_a_word or got.may_be_a_word):
                alike[expected.kind, expected.kind == "number" and bool(expected.unit and got.unit)].append(
                    (expected, got)
                )
        for pairs in alike.values():
            for (first, first_got), (second, second_got) in pairwise(pairs):
                if first_got.start > second_got.start and not first.equals(second):
                    yield first, second


def pair_figures(expected: Sequence[Figure], got: Sequence[Figure], varying: VaryingFigures) -> Pairing:
    """Pair equal values, in order as far as they allow, and then what is left with what is of its kind."""
    pairing, unpaired, left = Pairing(), _Unpaired(got), defaultdict(list)
    for figure in sorted(expected, key=lambda figure: figure.may_be_a_word):
        if figure not in varying and (match := unpaired.take(figure)):
            (pairing.same if figure.equals(match) else pairing.changed).append((figure, match))
        else:
            left[_family(figure)].append(figure)
    extra = defaultdict(list)
    for figure in sorted(unpaired.rest(), key=lambda figure: figure.may_be_a_word):
        extra[_family(figure)].append(figure)
    for family in left | extra:
        for wanted, actual in zip_longest(left[family], extra[family]):
            if wanted and actual:
                (pairing.stand_ins if wanted in varying else pairing.changed).append((wanted, actual))
            elif wanted and not wanted.may_be_a_word and wanted not in varying:
                pairing.missing.append(wanted)
            elif actual and not actual.may_be_a_word:
                pairing.added.append(actual)
    if pairing.missing and len(pairing.missing) == len(pairing.added):
        pairing.changed += zip(pairing.missing, pairing.added, strict=True)
        pairing.missing, pairing.added = [], []
    return pairing


def _family(figure: Figure) -> str:
    is_like_an_id = figure.kind in ("number", "capitals") and figure.written.isalnum()
    return "id" if is_like_an_id and len(figure.written) >= MIN_ID_LENGTH else figure.kind


class _Unpaired:
    """Figures by value, so that pairing a long text does not compare each with each."""

    def __init__(self, figures: Sequence[Figure]) -> None:
        self._figures = dict(enumerate(figures))
        self._places: dict[Hashable, list[int]] = defaultdict(list)
        self._latest: dict[str, int] = {}
        for place, figure in self._figures.items():
            for reading in figure.readings:
                self._places[reading].append(place)

    def take(self, wanted: Figure) -> Figure | None:
        """Remove one of this value: the next after the last of its kind that was taken, or else the first."""
        latest = self._latest.get(wanted.kind, 0)
        lists = (places for reading in wanted.readings if (places := self._places.get(reading)))
        found = [places[bisect_left(places, latest) % len(places)] for places in lists]
        if not found:
            return None
        place = self._latest[wanted.kind] = min(found, key=lambda place: (place < latest, place))
        figure = self._figures.pop(place)
        for reading in figure.readings:
            del self._places[reading][bisect_left(self._places[reading], place)]
        return figure

    def rest(self) -> Iterable[Figure]:
        return self._figures.values()
