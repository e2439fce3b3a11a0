"""All that the dashboard's own page shows of some totals. The server draws the charts, so no style is inline."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from console.dashboard import panels
from console.dashboard.cells import Cell, cost, count_cell, percent, whole
from console.dashboard.figures import OUTCOMES, Counts
from console.dashboard.reading import Sum, added_up, grouped, version_names, workflow_names
from console.dashboard.selection import Selection

WIDEST = 12  # percent of the chart


@dataclass(frozen=True)
class Series:
    name: str  # of what is drawn, in the totals
    figure: str  # that it leads to
    label: str


@dataclass(frozen=True)
class Part:
    """Its place and size are in percent of the chart."""

    figure: str
    href: str
    words: str
    x: str
    y: str
    width: str
    height: str


@dataclass(frozen=True)
class Chart:
    title: str
    columns: list[list[Part]]  # each from the bottom up
    scale: list[str]  # from the top down
    dates: list[str]


def chart_of(
    title: str,
    series: Sequence[Series],
    bars: Mapping[date, Counts],
    selection: Selection,
    write: Callable[[float], str],
) -> Chart:
    period = selection.period
    top = _round_top(max((sum(counts[one.name] for one in series) for counts in bars.values()), default=0))
    room = 100 / len(period.starts)
    width = min(room * 0.74, WIDEST)
    columns = []
    for place, start in enumerate(period.starts):
        parts, y, when, x = [], 100.0, period.bar_words(start), (place + 0.5) * room - width / 2
        for one in series:
            if amount := bars.get(start, Counts())[one.name]:
                y -= (height := 100 * amount / top)
                box = (f"{number:.2f}" for number in (x, y, width, height))
                words = f"{when}, {one.label.lower()}: {write(amount)}"
                parts.append(Part(one.figure, selection.behind(one.figure, bar=start), words, *box))
        columns += [parts] if parts else []
    ends = dict.fromkeys((period.first, period.starts[-1]))
    return Chart(title, columns, [write(top), write(top / 2), "0"], [period.bar_words(start) for start in ends])


def _round_top(most: int) -> int:
    """A round number whose half is whole too."""
    unit: int = 10 ** (len(str(most)) - 1)
    tops = (unit * tenths // 10 for tenths in (12, 16, 20, 30, 40, 50, 60, 80, 100))
    return next(top for top in tops if top >= most and top % 2 == 0)


_ENDINGS = [Series(one.figure, one.figure, one.label) for one in OUTCOMES]
_REMARKS = ("runs", "handoff", "gaps", "overdue", "unpriced", "estimated")


def overview_of(sums: Sequence[Sum], selection: Selection) -> dict[str, object]:
    bars, versions = grouped(sums, lambda one: one.start), grouped(sums, lambda one: (one.workflow, one.version))
    counts, workflows = added_up(versions.values()), workflow_names(workflow for workflow, _ in versions)
    runs, stalled = counts["runs"], panels.stalls_in(versions)
    if selection.workflow:
        groups = {version: theirs for (_, version), theirs in versions.items()}
        breakdown = panels.breakdown("version", version_names(groups), groups, selection)
    else:
        groups = {pk: added_up(theirs for key, theirs in versions.items() if key[0] == pk) for pk in workflows}
        breakdown = panels.breakdown("workflow", workflows, groups, selection)
    opinions = [
        sum(counts[f"+{said}:{kind}"] for kind in panels.triggers_in(counts)) for said in ("needed", "needless")
    ]
    shown: dict[str, object] = {
        "tiles": [
            (one, count_cell(counts[one.figure], selection.behind(one.figure)), percent(counts[one.figure] / runs))
            for one in OUTCOMES
        ],
        "some": {name: Cell(whole(counts[name]), selection.behind(name)) for name in _REMARKS if counts[name]},
        "endings": chart_of("How runs ended", _ENDINGS, bars, selection, whole),
        "endings_table": panels.over_time(bars, selection),
        "breakdown": breakdown,
        "triggers": panels.triggers(counts, selection),
        "needed": panels.share_needed(*opinions) if any(opinions) else None,
        "waits": panels.waits(counts, selection),
        "usual_wait": panels.usual_wait(counts),
        "spent": [
            (
                write(counts[name]),
                write(counts[name] / runs),
                chart_of(label, [Series(name, "runs", label)], bars, selection, write),
            )
            for name, label, write in (("+tokens", "Tokens", whole), ("+cost", "Cost", cost))
            if counts[name]
        ],
        "spent_table": panels.spending(bars, selection),
    }
    if stalled:
        drawn, boot = panels.picture_of(stalled, versions, selection)
        shown["stalls"] = panels.table_of(stalled, workflows, selection)
        shown["more_stalls"] = len(stalled[panels.MOST_BLOCKS :])
        shown |= {"drawn": f"{workflows[drawn.workflow_id]}, {drawn}", "boot": boot}
    return shown
