"""The runs behind a figure."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from django.db.models import Q

from accounts.models import User
from console.dashboard.cells import trigger_label
from console.dashboard.figures import OUTCOMES, WAITS
from console.dashboard.periods import Period
from console.dashboard.reading import Sum
from console.dashboard.selection import Selection
from handoffs.models.total import Mark
from workflows.blocks import label_of
from workflows.lib.values import in_words
from workflows.models import Run, Version

PAGE_SIZE = 50
_TITLES = {one.figure: one.label for one in OUTCOMES} | {
    "runs": "All runs that ended",
    "handoff": "Handed off",
    "overdue": "Had a case that was closed for being overdue",
    "gaps": "Finished, though a part did not",
    "mixed": "Judged by more than one policy",
    "unpriced": "Used a model with no price",
    "estimated": "Had their tokens estimated",
    **{f"wait:{begins}": f"Had a case decided in {band.lower()}" for begins, band in WAITS.items()},
}
_OF_A_TRIGGER = {
    "handoff": "Handed off",
    "nudge": "Nudged",
    "needed": "Handoff called needed",
    "needless": "Handoff called not needed",
}


@dataclass(frozen=True)
class Page:
    rows: list[tuple[Run, int]]  # each with its tokens
    older: tuple[date, int] | None  # the last of them, if more follow


def title_of(figure: str, sums: Sequence[Sum]) -> str | None:
    """`sums` are those that have the figure."""
    name, _, rest = figure.partition(":")
    if name in _OF_A_TRIGGER and rest:
        return f"{_OF_A_TRIGGER[name]}: {trigger_label(rest)}"
    if name == "stall" and rest:
        block, _, tool = rest.partition(":")
        if sums:
            block = label_of(Version.objects.get(pk=max(one.version for one in sums)).file.block[block])
        return f"Stalled at {block}" + (f", using {in_words(tool)}" if tool else "")
    return _TITLES.get(figure)


def page_of(
    figure: str, selection: Selection, period: Period, sums: Sequence[Sum], reader: User, after: tuple[date, int] | None
) -> Page:
    """By the day on which they ended, and then by number, the latest first."""
    marks = Mark.objects.filter(figure=figure, teams__in={one.teams for one in sums})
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
    return Page(rows, shown[-1][:2] if found[PAGE_SIZE:] else None)
