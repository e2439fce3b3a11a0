"""The tables of the dashboard."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from itertools import accumulate

from console.dashboard.cells import Cell, Table, cost, count_cell, percent, time_taken, trigger_label, whole
from console.dashboard.figures import OUTCOMES, WAITS, Counts
from console.dashboard.selection import Selection
from workflows.blocks import label_of
from workflows.builder.canvas import read_only_boot
from workflows.lib import intervals
from workflows.lib.values import Json, in_words
from workflows.models import Version

OUTCOME_COLUMNS = ("Runs", "Alone", "After a nudge", "With a person", "Failed", "Cancelled")


def outcome_cells(counts: Counts, selection: Selection, **narrower: object) -> list[Cell]:
    figures = ("runs", *(one.figure for one in OUTCOMES))
    return [count_cell(counts[figure], selection.behind(figure, **narrower)) for figure in figures]


def over_time(bars: Mapping[date, Counts], selection: Selection) -> Table:
    rows = [
        [Cell(selection.period.bar_words(start)), *outcome_cells(counts, selection, bar=start)]
        for start, counts in sorted(bars.items())
    ]
    return Table("How runs ended", (selection.period.span.label, *OUTCOME_COLUMNS), rows)


def spending(bars: Mapping[date, Counts], selection: Selection) -> Table:
    rows = [
        [
            Cell(selection.period.bar_words(start)),
            count_cell(counts["+tokens"], selection.behind("runs", bar=start)),
            Cell(cost(counts["+cost"])),
        ]
        for start, counts in sorted(bars.items())
    ]
    return Table("Tokens and cost", (selection.period.span.label, "Tokens", "Cost"), rows)


def breakdown(by: str, names: Mapping[int, str], groups: Mapping[int, Counts], selection: Selection) -> Table:
    """`by` is "workflow" or "version"."""
    rows = [
        [
            Cell(name, selection.address(**{by: pk})),
            *outcome_cells(groups[pk], selection, **{by: pk}),
            Cell(whole(groups[pk]["+tokens"])),
            Cell(cost(groups[pk]["+cost"])),
        ]
        for pk, name in names.items()
    ]
    return Table(f"By {by}", (by.capitalize(), *OUTCOME_COLUMNS, "Tokens", "Cost"), rows)


def triggers_in(counts: Counts) -> list[str]:
    """Those that handed off the most runs first."""
    kinds = {name.partition(":")[2] for name in counts if name.startswith(("handoff:", "nudge:"))}
    return sorted(kinds, key=lambda kind: (-counts[f"handoff:{kind}"], -counts[f"nudge:{kind}"], kind))


def triggers(counts: Counts, selection: Selection) -> Table:
    kinds, rows = triggers_in(counts), []
    for kind in kinds:
        runs, cases = counts[f"handoff:{kind}"], counts[f"+handoff:{kind}"]
        most, hint = counts[f"handoff:{kinds[0]}"], f"{cases:,} cases" if cases != runs else ""
        needed, needless = counts[f"+needed:{kind}"], counts[f"+needless:{kind}"]
        rows.append(
            [
                Cell(trigger_label(kind)),
                count_cell(runs, selection.behind(f"handoff:{kind}"), most=most, hint=hint),
                count_cell(counts[f"nudge:{kind}"], selection.behind(f"nudge:{kind}")),
                count_cell(needed, selection.behind(f"needed:{kind}")),
                count_cell(needless, selection.behind(f"needless:{kind}")),
                share_needed(needed, needless),
            ]
        )
    columns = ("Trigger", "Runs handed off", "Runs nudged", "Called needed", "Not needed", "Share needed")
    return Table("Handoffs by trigger", columns, rows)


def share_needed(needed: int, needless: int) -> Cell:
    if not needed + needless:
        return Cell("–")
    share = intervals.share(needed, needed + needless)
    return Cell(percent(share.value), hint=f"{share.low:.0%} to {share.high:.0%}")


def waits(counts: Counts, selection: Selection) -> Table:
    cases = {begins: counts[f"+wait:{begins}"] for begins in WAITS}
    rows = [
        [Cell(WAITS[begins]), count_cell(count, selection.behind(f"wait:{begins}"), most=max(cases.values()))]
        for begins, count in cases.items()
    ]
    return Table("Time to decision", ("Decided in", "Cases"), rows)


def usual_wait(counts: Counts) -> dict[str, str]:
    """The mean, and the band that holds the median. It is empty if no person has decided a case."""
    so_far = list(accumulate(counts[f"+wait:{begins}"] for begins in WAITS))
    if not (decided := so_far[-1]):
        return {}
    median = next(band for band, count in zip(WAITS.values(), so_far, strict=True) if 2 * count >= decided)
    return {"median": median, "mean": time_taken(counts["+waited"] / decided)}


MOST_BLOCKS = 10
MOST_TOOLS = 5
Versions = Mapping[tuple[int, int], Counts]  # by workflow and version


@dataclass(frozen=True)
class Stall:
    workflow: int
    version: int  # the latest in which it happened
    block: str
    runs: int
    out_of: int
    tools: list[tuple[str, int]]


def stalls_in(versions: Versions) -> list[Stall]:
    """The worst first. A block keeps its id from one version to the next, so its stalls are added up."""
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
    found = [
        Stall(workflow, version, block, tools.pop(""), runs[str(workflow)], sorted(tools.items(), key=_most_first))
        for (workflow, block), (version, tools) in places.items()
    ]
    return sorted(found, key=lambda one: (-one.runs, one.workflow, one.block))


def block_names(stalls: Sequence[Stall]) -> list[str]:
    versions = Version.objects.in_bulk({one.version for one in stalls})
    file_of = cache(lambda pk: versions[pk].file)
    return [label_of(file_of(one.version).block[one.block]) for one in stalls]


def table_of(stalls: Sequence[Stall], workflows: Mapping[int, str], selection: Selection) -> Table:
    rows, shown = [], stalls[:MOST_BLOCKS]
    for stall, name in zip(shown, block_names(shown), strict=True):
        places = [(Cell(name, hint="" if selection.workflow else workflows[stall.workflow]), "", stall.runs)]
        places += [(Cell(f"↳ {in_words(tool)}"), f":{tool}", runs) for tool, runs in stall.tools[:MOST_TOOLS]]
        for place, tool, runs in places:
            href = selection.behind(f"stall:{stall.block}{tool}", workflow=stall.workflow)
            rows.append([place, count_cell(runs, href, most=stalls[0].runs), Cell(percent(runs / stall.out_of))])
    return Table("Where runs stall", ("Block, and its tools", "Runs", "Of its workflow’s runs"), rows)


def picture_of(stalls: Sequence[Stall], versions: Versions, selection: Selection) -> tuple[Version, Json]:
    """The workflow with the worst stall, in the latest version that has runs here."""
    workflow = stalls[0].workflow
    drawn = Version.objects.get(pk=max(version for owner, version in versions if owner == workflow))
    marks = [
        {
            "block": one.block,
            "words": f"{one.runs:,} stalled · {percent(one.runs / one.out_of)}",
            "tool": next((in_words(tool) for tool, runs in one.tools if 2 * runs > one.runs), ""),
            "href": selection.behind(f"stall:{one.block}", workflow=workflow),
            "isWorst": 2 * one.runs > stalls[0].runs,
        }
        for one in stalls
        if one.workflow == workflow
    ]
    return drawn, read_only_boot(drawn.file) | {"stalls": marks}


def _most_first(item: tuple[str, int]) -> tuple[int, str]:
    return -item[1], item[0]
