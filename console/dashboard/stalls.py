"""The blocks and tools at which runs were nudged, were handed off or failed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from console.dashboard.cells import Cell, Table, count_cell, percent
from console.dashboard.figures import Counts
from console.dashboard.selection import Selection
from workflows.blocks import label_of
from workflows.builder.canvas import read_only_boot
from workflows.lib.values import Json, in_words
from workflows.models import Version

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
