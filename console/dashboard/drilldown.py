"""The list of the runs that a figure on the dashboard counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from django.db.models import Q

from accounts.models import User
from console.dashboard.figures import OUTCOMES, WAIT_BANDS, trigger_label
from console.dashboard.selection import Period, Selection
from console.dashboard.totals import TotalRow
from handoffs.models.total import Mark
from workflows.blocks import label_of
from workflows.lib.values import in_words
from workflows.models import Run, Version

PAGE_SIZE = 50
Cursor = tuple[date, int]  # the day on which a run ended, and its number
_TITLES = {outcome.figure: outcome.label for outcome in OUTCOMES} | {
    "runs": "All runs that ended",
    "handoff": "Handed off",
    "overdue": "Had a case that was closed for being overdue",
    "gaps": "Finished, though a part did not",
    "mixed": "Judged by more than one policy",
    "unpriced": "Used a model with no price",
    "estimated": "Had their tokens estimated",
    **{f"wait:{begins}": f"Had a case decided in {band.lower()}" for begins, band in WAIT_BANDS.items()},
}
_TRIGGER_TITLES = {
    "handoff": "Handed off",
    "nudge": "Nudged",
    "needed": "Handoff called needed",
    "needless": "Handoff called not needed",
}


@dataclass(frozen=True)
class RunPage:
    rows: list[tuple[Run, int]]  # each with its tokens
    older: Cursor | None  # the last of them, if more follow


def figure_title(figure: str, totals: Sequence[TotalRow]) -> str | None:
    """Returns the heading for a figure's runs, or None for an unknown figure. `totals` are those that have it."""
    name, _, rest = figure.partition(":")
    if name in _TRIGGER_TITLES and rest:
        return f"{_TRIGGER_TITLES[name]}: {trigger_label(rest)}"
    if name == "stall" and rest:
        block, _, tool = rest.partition(":")
        if totals:
            block = label_of(Version.objects.get(pk=max(total.version for total in totals)).file.block[block])
        return f"Stalled at {block}" + (f", using {in_words(tool)}" if tool else "")
    return _TITLES.get(figure)


def page_of_runs(
    figure: str, selection: Selection, period: Period, totals: Sequence[TotalRow], reader: User, after: Cursor | None
) -> RunPage:
    """Returns a page of the runs that a figure counts: latest first, by the day they ended and then by number."""
    marks = Mark.objects.filter(figure=figure, teams__in={total.teams for total in totals})
    if selection.version:
        marks = marks.filter(version=selection.version)
    elif selection.workflow:
        marks = marks.filter(workflow=selection.workflow)
    if selection.policy:
        marks = marks.filter(policy=selection.policy)
    marks = marks.filter(day__range=(period.first, min(period.last, after[0]) if after else period.last))
    if after:
        marks = marks.filter(Q(day__lt=after[0]) | Q(run__lt=after[1]))
    found = list(marks.order_by("-day", "-run_id").values_list("day", "run", "tokens")[: PAGE_SIZE + 1])
    shown = found[:PAGE_SIZE]
    visible = Run.objects.visible_to(reader).select_related("workflow").defer("output", "workflow__draft")
    runs = visible.in_bulk([pk for _, pk, _ in shown])
    rows = [(runs[pk], tokens) for _, pk, tokens in shown if pk in runs]
    return RunPage(rows, shown[-1][:2] if found[PAGE_SIZE:] else None)
