from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from workflows.blocks.block import BlockResult, BlockSettings, Outlet, missing_values_text
from workflows.engine import children
from workflows.engine.active import ActiveRun
from workflows.engine.child_scheduler import MAX_CHILD_DEPTH
from workflows.engine.events import RunStarted
from workflows.engine.state import Visit
from workflows.graph.block_kinds import kind_of
from workflows.graph.file import WorkflowFile
from workflows.graph.paths import reachable_blocks
from workflows.graph.problems import Problem
from workflows.graph.settings import setting
from workflows.lib.references import REFERENCE, fill, only_paths, references_in
from workflows.lib.values import Json, as_text, shorten

_VERBS = {"failed": "failed", "cancelled": "was cancelled"}
MAX_LOOP_ITEMS = 2000
MAX_COPIED_LENGTH = 100_000_000
EACH, DONE = Outlet("each", "For each item"), Outlet("done", "When all are done")
_TOO_MUCH = (
    f"Each item gets a copy of the earlier values that its blocks use, and that comes to over {MAX_COPIED_LENGTH:,} "
    "characters. Send fewer items, or have a builder use the item's own values in place of a whole text or list."
)


class ForEach(BlockSettings):
    type_name = "for_each"
    label = "For each"
    explanation = "Runs the same blocks for every item of a list. An item that waits or fails holds up no other."
    icon = "repeat-2"
    group = "Flow"
    palette_order = 140
    item_port = EACH.name
    choices_if_unguarded = ("resume",)

    items: str = setting(
        "",
        "List",
        "Each item takes the “For each item” path, up to an End that gives its result.",
        widget="list",
        suggest=["items", "rows"],
        max_length=200,
    )
    at_once: int = setting(5, "Items at a time", between=(1, 50))

    def run(self, active: ActiveRun) -> BlockResult:
        """Starts a child run for each item and sleeps. Once woken, returns a row of results for each."""
        visit = active.visit
        if not visit.has_slept and (items := self._items_or_hand_off(active)):
            known = only_paths(active.state.outputs, _references_inside(visit.block, active.file))
            if len(as_text(known)) * len(items) > MAX_COPIED_LENGTH:
                active.hand_off("errors", _TOO_MUCH, ())
            starts = [
                RunStarted({"item": item, "number": number}, inside=visit.block, known=known)
                for number, item in enumerate(items, 1)
            ]
            children.start(active, active.run.version, starts, at_once=self.at_once)
        children.record_unmade_writes(active)
        endings = children.child_results(active.run, visit.block)
        if not self._is_requesters_own(active.file):
            endings = [replace(ending, request=f"Number {number}") for number, ending in enumerate(endings, 1)]
        failed = [ending.run for ending in endings if ending.status != "succeeded"]
        words = children.cancellation_notes(failed)
        rows = [_result_row(ending, words.get(ending.run, "")) for ending in endings]
        return BlockResult({"results": rows, "count": len(rows), "failed": len(failed)}, DONE.name)

    def rework(self, visit: Visit, outputs: Mapping[str, Any], file: WorkflowFile) -> BlockResult | None:
        """For one of its items, that item of the list."""
        number, items = outputs[visit.block].get("number"), fill(self.items, outputs).value
        if number is None or not isinstance(items, list) or number > len(items):
            return None
        return BlockResult({"item": items[number - 1], "number": number}, EACH.name)

    def ports(self) -> Sequence[Outlet]:
        return (EACH, DONE)

    def outputs(self) -> Sequence[Outlet]:
        inside, after = (EACH.name,), (DONE.name,)
        return (
            Outlet("item", "Item", ports=inside),
            Outlet("number", "Item number", ports=inside),
            Outlet("results", "Results", (), after),
            Outlet("count", "Number of items", ports=after),
            Outlet("failed", "Number that did not finish", ports=after),
        )

    def outputs_among(self, known: Mapping[str, BlockSettings]) -> Sequence[Outlet]:
        """Its outputs, plus an `item.…` for each known part of the chosen list's items."""
        source, _, name = self.items.strip("{} ").partition(".")
        offered = known[source].outputs() if source in known else ()
        listed = next((output for output in offered if output.name == name), None)
        item, *rest = self.outputs()
        parts = [replace(part, name=f"item.{part.name}", ports=item.ports) for part in (listed and listed.items) or ()]
        return (*parts, item, *rest)

    def summary(self) -> str:
        return self.items

    def problems(self, file: WorkflowFile) -> Iterator[Problem]:
        if not REFERENCE.fullmatch(self.items):
            yield Problem("Choose the list to go through.", setting="items")

    def _is_requesters_own(self, file: WorkflowFile) -> bool:
        """Whether the list came from the requester. Any other may hold values that no End would give out."""
        source = file.block.get(self.items.strip("{} ").partition(".")[0])
        return source is not None and kind_of(source).gives_requesters_data

    def _items_or_hand_off(self, active: ActiveRun) -> list[Any]:
        filled = active.fill(self.items)
        if filled.missing:
            fault = missing_values_text(filled.missing, active.file)
        elif not isinstance(filled.value, list):
            fault = f"This block needs a list, and got “{shorten(filled.text, 80)}”."
        elif len(filled.value) > MAX_LOOP_ITEMS:
            fault = (
                f"The list has {len(filled.value):,} items, and For each takes at most {MAX_LOOP_ITEMS:,}. Split it up."
            )
        elif active.run.parent_id and children.nesting_depth(active.run) >= MAX_CHILD_DEPTH:
            fault = f"Runs can start runs only {MAX_CHILD_DEPTH} levels deep."
        else:
            fault = ""
        if fault:
            active.hand_off("errors", fault, ())
        return list(filled.value)


def blocks_inside(block: str, file: WorkflowFile) -> set[str]:
    """The ids of the blocks that this block's items can reach. Empty for a block that has no items."""
    port = kind_of(file.block[block]).item_port
    return reachable_blocks(file.targets(block, port, first=port), file.leads_to) if port else set()


def _references_inside(block: str, file: WorkflowFile) -> list[str]:
    """The references that the items' blocks use. Items get only those, or storage would grow with the list's square."""
    return [path for inner in blocks_inside(block, file) for path in references_in(as_text(file.block[inner].settings))]


def _result_row(ending: children.ChildResult, words: str) -> Json:
    """An item's row of the results. One that failed has a row too, so that it cannot go missing from a download."""
    if ending.status != "succeeded":
        return {"Item": ending.request, "Did not finish": f"Run {ending.run} {_VERBS[ending.status]}. {words}".strip()}
    return ending.output if isinstance(ending.output, dict) else {"Result": ending.output}
