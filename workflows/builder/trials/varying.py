"""The values of a test case that rightly differ on each run, such as today's date or a fresh ID."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from workflows.builder.trials.authorship import Path, leaves
from workflows.builder.trials.comparing import Comparison, field_name
from workflows.builder.trials.figures import read_figures
from workflows.builder.trials.outcome import Outcome
from workflows.builder.trials.pairing import VaryingFigures, pair_figures
from workflows.lib.values import as_text, in_words, shorten
from workflows.models import SavedCase

MAX_OFFERED = 30  # of figures, and of fields, besides those already chosen
MAX_VALUES_READ = 500


@dataclass(frozen=True)
class Offer:
    """What the builder can choose from, as values and labels. What differed in the last try comes first."""

    figures: list[tuple[str, str]]
    fields: list[tuple[str, str]]


def comparison_for(case: SavedCase, how: str) -> Comparison:
    return Comparison(how == "values", VaryingFigures(case.varying_figures), case.varying_fields)


def offer_for(case: SavedCase) -> Offer:
    values = list(_side_by_side(case))
    differing = [(path, wanted, actual) for path, wanted, actual in values if actual not in (None, wanted)]
    figures: dict[str, str] = {}
    for _, wanted, actual in differing[:MAX_VALUES_READ]:
        pairing = pair_figures(read_figures(wanted), read_figures(actual or ""), VaryingFigures())
        figures |= {old.written: f" (last try: {shorten(new.written, 60)})" for old, new in pairing.changed}
        figures |= {old.written: " (not in the last try)" for old in pairing.missing}
    for _, wanted, _ in values[:MAX_VALUES_READ]:
        for figure in read_figures(wanted):
            if not figure.may_be_a_word or figure.kind == "weekday":
                figures.setdefault(figure.written, "")
    fields = dict.fromkeys(field_name(path) for path, _, _ in (*differing, *values) if str in map(type, path))
    return Offer(
        [(text, shorten(text, 60) + figures.get(text, "")) for text in _first(figures, case.varying_figures)],
        [(name, in_words(name)) for name in _first(fields, case.varying_fields)],
    )


def varying_figures_in_last_try(case: SavedCase) -> list[str]:
    """What came in place of each figure that may vary, for when that try becomes the expectation."""
    varying, found = VaryingFigures(case.varying_figures), []
    for _, wanted, actual in _side_by_side(case) if varying else ():
        pairing = pair_figures(read_figures(wanted), read_figures(actual or ""), varying)
        for old, new in pairing.stand_ins:
            # With one of its kind added or left out, an amount could be taken for the stand-in and never be checked.
            if all(other.kind != old.kind for other in (*pairing.added, *pairing.missing)):
                found.append(new.written)
    return list(dict.fromkeys(found))


def _first(offered: dict[str, Any], chosen: list[str]) -> list[str]:
    return list(dict.fromkeys([*chosen, *islice(offered, MAX_OFFERED)]))


def _side_by_side(case: SavedCase) -> Iterator[tuple[Path, str, str | None]]:
    """Each expected value as text, with the one that the last try had in its place, if any."""
    got = dict(_values(Outcome.model_validate(case.outcome))) if case.outcome else {}
    for (place, path), wanted in _values(Outcome.model_validate(case.expected)):
        yield path, wanted, got.get((place, path))


def _values(outcome: Outcome) -> Iterator[tuple[tuple[Path, Path], str]]:
    """The values in the results and the changes, by what they are part of and their path in that."""
    wholes: dict[Path, Any] = {(): outcome.result}
    for address, track in outcome.tracks.items():
        wholes[address,] = track.result
        numbers: dict[str, int] = {}
        for change in track.changes:
            numbers[change.tool] = numbers.get(change.tool, 0) + 1
            wholes[address, change.tool, numbers[change.tool]] = change.arguments
    for place, whole in wholes.items():
        yield from (((place, path), as_text(leaf)) for path, leaf in leaves(whole))
