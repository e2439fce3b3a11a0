"""How a value differs from the one that a test case expects. A model may reword; nothing else may change."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from os.path import commonprefix
from typing import Any

from workflows.builder.trials.authorship import Marks, Origin, Path, Span, is_sentence, path_key
from workflows.builder.trials.figures import Figure, read_figures
from workflows.builder.trials.pairing import VaryingFigures, pair_figures
from workflows.lib.values import as_text, in_words, shorten

RESULT_FIELD = "Result"  # what a For each calls an item's result that has no named values
_ABSENT: Any = object()


@dataclass(frozen=True)
class Marked:
    """A value, and who wrote which parts. `marks` is None if that is not known."""

    value: Any
    marks: Marks | None

    def spans(self, path: Path) -> list[Span] | None:
        return None if self.marks is None else self.marks.get(path_key(path), [])


@dataclass(frozen=True)
class Difference:
    path: Path
    what: str

    def __str__(self) -> str:
        names = (f"row {part + 1}" if isinstance(part, int) else in_words(part) for part in self.path)
        return f"{' › '.join(names) or 'it'} {self.what}"


@dataclass(frozen=True)
class Comparison:
    """`figures` and `fields` are what the builder says differs on each run. Such a field must still be there."""

    allows_rewording: bool
    figures: VaryingFigures = field(default_factory=VaryingFigures)
    fields: Collection[str] = ()

    def differences(self, expected: Marked, got: Marked) -> Iterator[Difference]:
        """Each nested value that does not match. Lists of unequal length report only that."""

        def compare(wanted: Any, actual: Any, path: Path) -> Iterator[Difference]:
            if wanted is _ABSENT or actual is _ABSENT:
                yield Difference(path, _is_not(actual, wanted))
            elif isinstance(wanted, dict) and isinstance(actual, dict):
                for key in wanted | actual:
                    yield from compare(wanted.get(key, _ABSENT), actual.get(key, _ABSENT), (*path, key))
            elif field_name(path) in self.fields:
                return
            elif isinstance(wanted, list) and isinstance(actual, list):
                if len(wanted) != len(actual):
                    yield Difference(path, f"has {len(actual):,} in its list, not {len(wanted):,}")
                    return
                for number, (one, other) in enumerate(zip(wanted, actual, strict=True)):
                    yield from compare(one, other, (*path, number))
            elif not _are_equal(wanted, actual):
                found = self._diff_leaves(wanted, expected.spans(path), actual, got.spans(path) or [])
                yield from (Difference(path, what) for what in found)

        return compare(expected.value, got.value, ())

    def _diff_leaves(self, wanted: Any, wanted_spans: list[Span] | None, actual: Any, spans: list[Span]) -> list[str]:
        """Cut both texts into fixed and written parts, and compare those in turn."""
        expected, got = as_text(wanted), as_text(actual)
        origins, got_parts = [span.origin for span in spans], _cut(got, spans)
        is_newly_simulated = "simulated" in origins and all(span.origin != "simulated" for span in wanted_spans or ())
        if wanted_spans is None or is_newly_simulated:
            parts = _cut_around(self._with_stand_ins(expected, got), got_parts[::2])
        elif len(wanted_spans) == len(spans):
            parts, origins = _cut(expected, wanted_spans), [span.origin for span in wanted_spans]
        else:
            parts = None
        if parts is None or not origins:
            return [] if self._with_stand_ins(expected, got) == got else [_is_not(actual, wanted)]
        found = []
        for number, (part, got_part) in enumerate(zip(parts, got_parts, strict=True)):
            origin = origins[number // 2] if number % 2 else None
            if origin == "run_number" or (origin == "simulated" and is_newly_simulated):
                continue
            is_whole = (part, got_part) == (expected, got)
            other = _is_not(actual, wanted) if is_whole else _is_not(got_part, part, verb="has")
            found += self._diff_parts(part, got_part, origin, other)
        return found

    def _diff_parts(self, expected: str, got: str, origin: Origin | None, other: str) -> list[str]:
        """`other` says that the part is another altogether."""
        if self.allows_rewording and origin == "worded" and is_sentence(expected) and got.strip():
            return list(self._diff_figures(read_figures(expected), read_figures(got)))
        expected = self._with_stand_ins(expected, got)
        is_models = self.allows_rewording and origin in ("worded", "copied")
        return [] if expected == got or (is_models and _is_same_value(expected, got)) else [other]

    def _diff_figures(self, expected: list[Figure], got: list[Figure]) -> Iterator[str]:
        pairing = pair_figures(_without_repeats_of_only_id(expected), _without_repeats_of_only_id(got), self.figures)
        yield from (f"says {_quote(new.written)}, not {_quote(old.written)}" for old, new in pairing.changed)
        yield from (f"leaves out {_quote(figure.written)}" for figure in pairing.missing)
        yield from (f"adds {_quote(figure.written)}" for figure in pairing.added)
        if not (pairing.changed or pairing.missing or pairing.added):
            for first, second in pairing.swapped():
                yield f"has {_quote(first.written)} and {_quote(second.written)} the other way round"

    def _with_stand_ins(self, expected: str, got: str) -> str:
        """The expected text, with each figure that may vary replaced by the one that came in its place."""
        if not self.figures:
            return expected
        stand_ins = pair_figures(read_figures(expected), read_figures(got), self.figures).stand_ins
        parts, place = [], 0
        for old, new in sorted(stand_ins, key=lambda pair: pair[0].start):
            parts += [expected[place : old.start], new.written]
            place = old.end
        return "".join([*parts, expected[place:]])


def field_name(path: Path) -> str:
    """The name of the value at this path, which is the same in every row."""
    return next((part for part in reversed(path) if isinstance(part, str)), RESULT_FIELD)


def short_text(value: Any) -> str:
    return shorten(flatten_to_text(value), 120)


def flatten_to_text(value: Any) -> str:
    if isinstance(value, dict | list):
        return " · ".join(map(flatten_to_text, value.values() if isinstance(value, dict) else value))
    return ("Yes" if value else "No") if isinstance(value, bool) else as_text(value)


def _are_equal(expected: Any, got: Any) -> bool:
    are_numbers = all(isinstance(value, int | float) and not isinstance(value, bool) for value in (expected, got))
    return bool(expected == got) if are_numbers else as_text(expected) == as_text(got)


def _cut(text: str, spans: Sequence[Span]) -> list[str]:
    """The parts of a text: a fixed one, that of a span, a fixed one, and so on."""
    places = [0, *(place for span in spans for place in (span.start, span.end)), len(text)]
    return [text[places[number] : places[number + 1]] for number in range(len(places) - 1)]


def _cut_around(text: str, fixed: Sequence[str]) -> list[str] | None:
    """The parts of a text that has these fixed ones, first to last, as `_cut` gives them. None if it has not."""
    if len(fixed) < 2 or not text.startswith(fixed[0]) or not text[len(fixed[0]) :].endswith(fixed[-1]):
        return None
    parts, place, last = [fixed[0]], len(fixed[0]), len(text) - len(fixed[-1])
    for part in fixed[1:-1]:
        if (start := text.find(part, place, last)) < 0:
            return None
        parts += [text[place:start], part]
        place = start + len(part)
    return [*parts, text[place:last], fixed[-1]]


def _is_same_value(expected: str, got: str) -> bool:
    """Whether two short texts differ only in capitals, spaces, a closing stop and how their figures are written."""
    (words, figures), (got_words, got_figures) = _words_and_figures(expected), _words_and_figures(got)
    pairs = zip(figures, got_figures, strict=False)
    return words == got_words and all(one.equals(other) and bool(one.unit) == bool(other.unit) for one, other in pairs)


def _words_and_figures(text: str) -> tuple[list[list[str]], list[Figure]]:
    figures = [figure for figure in read_figures(text) if not figure.may_be_a_word]
    between = _cut(text, [Span(figure.start, figure.end, "copied") for figure in figures])[::2]
    between[-1] = between[-1].rstrip(" \n.!。")
    return [words.casefold().split() for words in between], figures


def _without_repeats_of_only_id(figures: list[Figure]) -> list[Figure]:
    """How often a text names the one order that it is about is a matter of wording."""
    ids = [figure for figure in figures if figure.kind == "id"]
    if not all(figure.equals(ids[0]) for figure in ids):
        return figures
    return [figure for figure in figures if figure.kind != "id" or figure is ids[0]]


def _is_not(got: Any, expected: Any, verb: str = "is") -> str:
    """Quote both. Long texts begin just before they part, or both quotes could read the same."""
    if isinstance(got, str) and isinstance(expected, str):
        if got.split() == expected.split():
            return f"has other spaces or line breaks{f' in {_quote(got)}' if got.strip() else ''}"
        if (shared := len(commonprefix([got, expected]))) > 80:  # noqa: RUF071  (not of paths)
            got, expected = f"…{got[shared - 30 :]}", f"…{expected[shared - 30 :]}"
        if verb == "has" and not (got.strip() and expected.strip()):
            return f"adds {_quote(got)}" if got.strip() else f"leaves out {_quote(expected)}"
    return f"{verb} {_quote(got)}, not {_quote(expected)}"


def _quote(value: Any) -> str:
    if value is _ABSENT:
        return "left out"
    return f"“{text}”" if (text := short_text(value)) else "empty"
