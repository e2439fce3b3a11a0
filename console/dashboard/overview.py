"""All that the dashboard's own page shows of some totals."""

from collections.abc import Sequence

from console.dashboard import panels, stalls
from console.dashboard.cells import Cell, cost, count_cell, percent, whole
from console.dashboard.charts import Series, chart_of
from console.dashboard.figures import OUTCOMES
from console.dashboard.reading import Sum, added_up, grouped, version_names, workflow_names
from console.dashboard.selection import Selection

_ENDINGS = [Series(one.figure, one.figure, one.label) for one in OUTCOMES]
_REMARKS = ("runs", "handoff", "gaps", "overdue", "unpriced", "estimated")


def overview_of(sums: Sequence[Sum], selection: Selection) -> dict[str, object]:
    bars, versions = grouped(sums, lambda one: one.start), grouped(sums, lambda one: (one.workflow, one.version))
    counts, workflows = added_up(versions.values()), workflow_names(workflow for workflow, _ in versions)
    runs, stalled = counts["runs"], stalls.stalls_in(versions)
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
        drawn, boot = stalls.picture_of(stalled, versions, selection)
        shown["stalls"] = stalls.table_of(stalled, workflows, selection)
        shown["more_stalls"] = len(stalled[stalls.MOST_BLOCKS :])
        shown |= {"drawn": f"{workflows[drawn.workflow_id]}, {drawn}", "boot": boot}
    return shown
