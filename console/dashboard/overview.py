"""The dashboard's overview page: its tables and charts. The server draws the charts, so no style is inline."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from itertools import accumulate

from console.dashboard.cells import Cell, Table, count_cell, format_cost, format_count, format_duration, format_percent
from console.dashboard.figures import OUTCOMES, WAIT_BANDS, Counts, trigger_label
from console.dashboard.selection import Selection
from console.dashboard.totals import TotalRow, sum_by, sum_counts, version_names, workflow_names
from workflows.blocks import label_of
from workflows.builder.canvas import read_only_canvas_data
from workflows.lib import intervals
from workflows.lib.values import Json, in_words
from workflows.models import Version

OUTCOME_COLUMNS = ("Runs", "Alone", "After a nudge", "With a person", "Failed", "Cancelled")


def outcome_cells(counts: Counts, selection: Selection, **filters: object) -> list[Cell]:
    figures = ("runs", *(outcome.figure for outcome in OUTCOMES))
    return [count_cell(counts[figure], selection.runs_url(figure, **filters)) for figure in figures]


def outcomes_table(bars: Mapping[date, Counts], selection: Selection) -> Table:
    rows = [
        [Cell(selection.period.bar_label(start)), *outcome_cells(counts, selection, bar=start)]
        for start, counts in sorted(bars.items())
    ]
    return Table("How runs ended", (selection.period.span.label, *OUTCOME_COLUMNS), rows)


def spending_table(bars: Mapping[date, Counts], selection: Selection) -> Table:
    rows = [
        [
            Cell(selection.period.bar_label(start)),
            count_cell(counts["+tokens"], selection.runs_url("runs", bar=start)),
            Cell(format_cost(counts["+cost"])),
        ]
        for start, counts in sorted(bars.items())
    ]
    return Table("Tokens and cost", (selection.period.span.label, "Tokens", "Cost"), rows)


def breakdown_table(by: str, names: Mapping[int, str], groups: Mapping[int, Counts], selection: Selection) -> Table:
    """Returns a table of outcomes, tokens and cost, with a row for each "workflow" or "version", as `by` says."""
    rows = [
        [
            Cell(name, selection.dashboard_url(**{by: pk})),
            *outcome_cells(groups[pk], selection, **{by: pk}),
            Cell(format_count(groups[pk]["+tokens"])),
            Cell(format_cost(groups[pk]["+cost"])),
        ]
        for pk, name in names.items()
    ]
    return Table(f"By {by}", (by.capitalize(), *OUTCOME_COLUMNS, "Tokens", "Cost"), rows)


def fired_triggers(counts: Counts) -> list[str]:
    """Returns the triggers that fired, those that handed off the most runs first."""
    kinds = {name.partition(":")[2] for name in counts if name.startswith(("handoff:", "nudge:"))}
    return sorted(kinds, key=lambda kind: (-counts[f"handoff:{kind}"], -counts[f"nudge:{kind}"], kind))


def triggers_table(counts: Counts, selection: Selection) -> Table:
    kinds, rows = fired_triggers(counts), []
    for kind in kinds:
        runs, cases = counts[f"handoff:{kind}"], counts[f"+handoff:{kind}"]
        highest, hint = counts[f"handoff:{kinds[0]}"], f"{cases:,} cases" if cases != runs else ""
        needed, needless = counts[f"+needed:{kind}"], counts[f"+needless:{kind}"]
        rows.append(
            [
                Cell(trigger_label(kind)),
                count_cell(runs, selection.runs_url(f"handoff:{kind}"), bar_max=highest, hint=hint),
                count_cell(counts[f"nudge:{kind}"], selection.runs_url(f"nudge:{kind}")),
                count_cell(needed, selection.runs_url(f"needed:{kind}")),
                count_cell(needless, selection.runs_url(f"needless:{kind}")),
                share_needed_cell(needed, needless),
            ]
        )
    columns = ("Trigger", "Runs handed off", "Runs nudged", "Called needed", "Not needed", "Share needed")
    return Table("Handoffs by trigger", columns, rows)


def share_needed_cell(needed: int, needless: int) -> Cell:
    """Shows the share of rated handoffs that were called needed, with its interval; a dash if none was rated."""
    if not needed + needless:
        return Cell("–")
    share = intervals.share(needed, needed + needless)
    return Cell(format_percent(share.value), hint=f"{share.low:.0%} to {share.high:.0%}")


def decision_time_table(counts: Counts, selection: Selection) -> Table:
    cases = {begins: counts[f"+wait:{begins}"] for begins in WAIT_BANDS}
    rows = [
        [Cell(WAIT_BANDS[begins]), count_cell(count, selection.runs_url(f"wait:{begins}"), bar_max=max(cases.values()))]
        for begins, count in cases.items()
    ]
    return Table("Time to decision", ("Decided in", "Cases"), rows)


def typical_decision_time(counts: Counts) -> dict[str, str]:
    """Returns the mean time to decision and the median's band, or nothing if no person has decided a case."""
    so_far = list(accumulate(counts[f"+wait:{begins}"] for begins in WAIT_BANDS))
    if not (decided := so_far[-1]):
        return {}
    median = next(band for band, count in zip(WAIT_BANDS.values(), so_far, strict=True) if 2 * count >= decided)
    return {"median": median, "mean": format_duration(counts["+waited"] / decided)}


MAX_STALLS_SHOWN = 10
MAX_TOOLS_PER_STALL = 5
CountsByVersion = Mapping[tuple[int, int], Counts]  # by workflow and version


@dataclass(frozen=True)
class Stall:
    workflow: int
    version: int  # the latest in which it happened
    block: str
    runs: int
    out_of: int
    tools: list[tuple[str, int]]


def find_stalls(versions: CountsByVersion) -> list[Stall]:
    """Returns the blocks where runs stalled, worst first, added up over versions, in which a block keeps its id."""
    runs = Counts()
    places: dict[tuple[int, str], tuple[int, Counts]] = {}
    for (workflow, version), counts in sorted(versions.items()):
        runs[str(workflow)] += counts["runs"]
        for name, count in counts.items():
            if name.startswith("stall:"):
                block, _, tool = name.removeprefix("stall:").partition(":")
                _, tools = places.get((workflow, block), (version, Counts()))
                tools[tool] += count
                places[workflow, block] = version, tools
    stalls = []
    for (workflow, block), (version, tools) in places.items():
        stalled_runs = tools.pop("")
        worst_tools_first = sorted(tools.items(), key=lambda item: (-item[1], item[0]))
        stalls.append(Stall(workflow, version, block, stalled_runs, runs[str(workflow)], worst_tools_first))
    return sorted(stalls, key=lambda stall: (-stall.runs, stall.workflow, stall.block))


def stalled_block_names(stalls: Sequence[Stall]) -> list[str]:
    versions = Version.objects.in_bulk({stall.version for stall in stalls})
    file_of = cache(lambda pk: versions[pk].file)
    return [label_of(file_of(stall.version).block[stall.block]) for stall in stalls]


def stalls_table(stalls: Sequence[Stall], workflows: Mapping[int, str], selection: Selection) -> Table:
    rows, shown = [], stalls[:MAX_STALLS_SHOWN]
    for stall, name in zip(shown, stalled_block_names(shown), strict=True):
        places = [(Cell(name, hint="" if selection.workflow else workflows[stall.workflow]), "", stall.runs)]
        places += [(Cell(f"↳ {in_words(tool)}"), f":{tool}", runs) for tool, runs in stall.tools[:MAX_TOOLS_PER_STALL]]
        for place, tool, runs in places:
            href = selection.runs_url(f"stall:{stall.block}{tool}", workflow=stall.workflow)
            share = Cell(format_percent(runs / stall.out_of))
            rows.append([place, count_cell(runs, href, bar_max=stalls[0].runs), share])
    return Table("Where runs stall", ("Block, and its tools", "Runs", "Of its workflow’s runs"), rows)


def stalls_canvas(stalls: Sequence[Stall], versions: CountsByVersion, selection: Selection) -> tuple[Version, Json]:
    """Returns the latest version with runs of the worst-stalling workflow, and canvas data that marks its stalls."""
    workflow = stalls[0].workflow
    drawn = Version.objects.get(pk=max(version for owner, version in versions if owner == workflow))
    marks = [
        {
            "block": stall.block,
            "words": f"{stall.runs:,} stalled · {format_percent(stall.runs / stall.out_of)}",
            "tool": next((in_words(tool) for tool, runs in stall.tools if 2 * runs > stall.runs), ""),
            "href": selection.runs_url(f"stall:{stall.block}", workflow=workflow),
            "isWorst": 2 * stall.runs > stalls[0].runs,
        }
        for stall in stalls
        if stall.workflow == workflow
    ]
    return drawn, read_only_canvas_data(drawn.file) | {"stalls": marks}


MAX_BAR_WIDTH = 12  # percent of the chart


@dataclass(frozen=True)
class Series:
    name: str  # of what is drawn, in the totals
    figure: str  # that it leads to
    label: str


@dataclass(frozen=True)
class BarSegment:
    """One series' piece of a stacked bar. Its place and size are in percent of the chart."""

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
    columns: list[list[BarSegment]]  # each from the bottom up
    scale: list[str]  # from the top down
    dates: list[str]


def build_bar_chart(
    title: str,
    series: Sequence[Series],
    bars: Mapping[date, Counts],
    selection: Selection,
    format_value: Callable[[float], str],
) -> Chart:
    period = selection.period
    top = _axis_maximum(max((sum(counts[layer.name] for layer in series) for counts in bars.values()), default=0))
    room = 100 / len(period.starts)
    width = min(room * 0.74, MAX_BAR_WIDTH)
    columns = []
    for place, start in enumerate(period.starts):
        parts, y, when, x = [], 100.0, period.bar_label(start), (place + 0.5) * room - width / 2
        for layer in series:
            if amount := bars.get(start, Counts())[layer.name]:
                y -= (height := 100 * amount / top)
                box = (f"{number:.2f}" for number in (x, y, width, height))
                words = f"{when}, {layer.label.lower()}: {format_value(amount)}"
                parts.append(BarSegment(layer.figure, selection.runs_url(layer.figure, bar=start), words, *box))
        columns += [parts] if parts else []
    ends = dict.fromkeys((period.first, period.starts[-1]))
    scale = [format_value(top), format_value(top / 2), "0"]
    return Chart(title, columns, scale, [period.bar_label(start) for start in ends])


def _axis_maximum(highest: int) -> int:
    """Returns a round number, no less than `highest`, whose half is whole too."""
    unit: int = 10 ** (len(str(highest)) - 1)
    tops = (unit * tenths // 10 for tenths in (12, 16, 20, 30, 40, 50, 60, 80, 100))
    return next(top for top in tops if top >= highest and top % 2 == 0)


_OUTCOME_SERIES = [Series(outcome.figure, outcome.figure, outcome.label) for outcome in OUTCOMES]
_FOOTNOTES = ("runs", "handoff", "gaps", "overdue", "unpriced", "estimated")


def overview_context(totals: Sequence[TotalRow], selection: Selection) -> dict[str, object]:
    bars, versions = sum_by(totals, lambda row: row.start), sum_by(totals, lambda row: (row.workflow, row.version))
    counts, workflows = sum_counts(versions.values()), workflow_names(workflow for workflow, _ in versions)
    runs, stalled = counts["runs"], find_stalls(versions)
    if selection.workflow:
        groups = {version: group for (_, version), group in versions.items()}
        breakdown = breakdown_table("version", version_names(groups), groups, selection)
    else:
        groups = {pk: sum_counts(group for key, group in versions.items() if key[0] == pk) for pk in workflows}
        breakdown = breakdown_table("workflow", workflows, groups, selection)
    opinions = [
        sum(counts[f"+{opinion}:{kind}"] for kind in fired_triggers(counts)) for opinion in ("needed", "needless")
    ]
    notes = {name: Cell(format_count(counts[name]), selection.runs_url(name)) for name in _FOOTNOTES if counts[name]}
    context: dict[str, object] = {
        "tiles": [
            (outcome, count_cell(count, selection.runs_url(outcome.figure)), format_percent(count / runs))
            for outcome, count in ((outcome, counts[outcome.figure]) for outcome in OUTCOMES)
        ],
        "some": notes,
        "endings": build_bar_chart("How runs ended", _OUTCOME_SERIES, bars, selection, format_count),
        "endings_table": outcomes_table(bars, selection),
        "breakdown": breakdown,
        "triggers": triggers_table(counts, selection),
        "needed": share_needed_cell(*opinions) if any(opinions) else None,
        "waits": decision_time_table(counts, selection),
        "usual_wait": typical_decision_time(counts),
        "spent": [
            (
                formatter(counts[name]),
                formatter(counts[name] / runs),
                build_bar_chart(label, [Series(name, "runs", label)], bars, selection, formatter),
            )
            for name, label, formatter in (("+tokens", "Tokens", format_count), ("+cost", "Cost", format_cost))
            if counts[name]
        ],
        "spent_table": spending_table(bars, selection),
    }
    if stalled:
        drawn, boot = stalls_canvas(stalled, versions, selection)
        context["stalls"] = stalls_table(stalled, workflows, selection)
        context["more_stalls"] = len(stalled[MAX_STALLS_SHOWN:])
        context |= {"drawn": f"{workflows[drawn.workflow_id]}, {drawn}", "boot": boot}
    return context
