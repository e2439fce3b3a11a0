from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from workflows.blocks.block import BlockResult, BlockSettings, Outlet, missing_values_text
from workflows.engine import children
from workflows.engine.active import ActiveRun
from workflows.engine.child_scheduler import MAX_CHILD_DEPTH
from workflows.engine.events import RunStarted
from workflows.engine.lineage import lineage_of
from workflows.engine.state import Visit
from workflows.graph.block_kinds import TextOrigin, kind_of
from workflows.graph.file import Block, WorkflowFile
from workflows.graph.paths import reachable_blocks
from workflows.graph.problems import Problem
from workflows.graph.settings import setting
from workflows.lib.references import REFERENCE, fill, only_paths, references_in
from workflows.lib.values import (
    LEFT_OUT,
    UNFINISHED,
    Json,
    as_text,
    is_left_out_row,
    is_unfinished_row,
    shorten,
    without_left_out,
)

_ENDINGS = {"failed": ("Failed", "failed"), "cancelled": ("Skipped", "was cancelled")}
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
    list_results: Literal["whole", "rows"] = setting(
        "whole", "An item that gives a list", labels={"whole": "Has one row", "rows": "Has a row for each entry"}
    )
    name_column: str = setting(
        "Item", "Name an unfinished item under", "A column of the results.", widget="line", max_length=80
    )
    outcome_column: str = setting(
        "",
        "Mark an unfinished item under",
        f"A column that then says “Skipped”, “Failed” or “Not read”. The reason is under “{UNFINISHED}”.",
        widget="line",
        placeholder="Optional",
        max_length=80,
    )
    gives_notes: bool = setting(True, "Say why an item was skipped", "In the operator's own words.")

    def run(self, active: ActiveRun) -> BlockResult:
        """Starts a child run for each item and sleeps. Once woken, returns a row of results for each."""
        visit = active.visit
        if not visit.has_slept and (items := self._items_or_hand_off(active)):
            used = _references_inside(visit.block, active.file)
            known = only_paths(active.state.outputs, used)
            if len(as_text(known)) * len(items) > MAX_COPIED_LENGTH:
                active.hand_off("errors", _TOO_MUCH, ())
            inputs: list[Json] = [{"item": item, "number": number} for number, item in enumerate(items, 1)]
            for given in inputs if f"{visit.block}.id" in used else ():
                given["id"] = f"{active.run.pk}-{given['number']}"
            starts = [RunStarted(given, inside=visit.block, known=known) for given in inputs]
            children.start(active, active.run.version, starts, at_once=self.at_once)
        children.record_unmade_writes(active)
        endings = children.child_results(active.run, visit.block)
        if not all(_is_requesters_own(path, active.file) for path in self.references()):
            endings = [replace(ending, request=f"Number {number}") for number, ending in enumerate(endings, 1)]
        unfinished = [ending.run for ending in endings if ending.status != "succeeded"]
        words = children.cancellation_notes(unfinished) if self.gives_notes else {}
        rows = [row for ending in endings for row in self._rows_of(ending, words.get(ending.run, ""))]
        left_out = self._left_out(active)
        rows += left_out
        count = len(endings) + len(without_left_out(left_out))
        failed = sum(map(is_unfinished_row, without_left_out(rows)))
        return BlockResult({"results": self._aligned(rows), "count": count, "failed": failed}, DONE.name)

    def rework(self, visit: Visit, outputs: Mapping[str, Any], file: WorkflowFile) -> BlockResult | None:
        """For one of its items, that item of the list."""
        number, items = outputs[visit.block].get("number"), fill(self.items, outputs).value
        if number is None or not isinstance(items, list) or number > len(items := without_left_out(items)):
            return None
        return BlockResult(outputs[visit.block] | {"item": items[number - 1]}, EACH.name)

    def origin_of(self, output: str, block: Block, file: WorkflowFile) -> TextOrigin:
        """An item's text is that of the list, and a result's that of the Ends inside."""
        name, _, rest = output.partition(".")
        if name == "item":
            return TextOrigin(paths=(".".join(filter(None, (self.items.strip("{} "), "0", rest))),))
        ends = [inner for inner in blocks_inside(block.id, file) if kind_of(file.block[inner]).gives_result]
        return TextOrigin(paths=tuple(f"{end}.{rest.partition('.')[2]}" for end in ends if name == "results"))

    def ports(self) -> Sequence[Outlet]:
        return (EACH, DONE)

    def outputs(self) -> Sequence[Outlet]:
        inside, after = (EACH.name,), (DONE.name,)
        return (
            Outlet("item", "Item", ports=inside),
            Outlet("number", "Item number", ports=inside),
            Outlet("id", "Item ID, unlike any in other runs", ports=inside),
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
        columns = [self.name_column.strip(), self.outcome_column.strip(), UNFINISHED, LEFT_OUT]
        if not columns[0] or len(set(columns)) < len(columns):
            yield Problem("An unfinished item's name and its outcome each need a column.", setting="name_column")

    def _rows_of(self, ending: children.ChildResult, words: str) -> list[Json]:
        """An item's rows of the results. Each item has at least one, so that none can go missing from a download."""
        if ending.status != "succeeded":
            outcome, verb = _ENDINGS[ending.status]
            return [self._unfinished_row(ending.request, outcome, f"Run {ending.run} {verb}. {words}".strip())]
        column, is_spread = self.name_column.strip(), self.list_results == "rows" and isinstance(ending.output, list)
        rows = [
            it if isinstance(it, dict) else {"Result": it} for it in (ending.output if is_spread else [ending.output])
        ]
        for at, row in enumerate(rows):
            if is_spread and is_unfinished_row(row):  # of an inner For each, which knows only its own item
                rows[at] = row | {column: ": ".join(filter(None, (ending.request, as_text(row.get(column)))))}
        return rows or [{column: ending.request, self.outcome_column.strip() or "Result": "Nothing"}]

    def _unfinished_row(self, name: str, outcome: str, reason: str, under: str = UNFINISHED) -> Json:
        marked = {column: outcome} if (column := self.outcome_column.strip()) else {}
        return {self.name_column.strip(): name, **marked, under: reason}

    def _aligned(self, rows: list[Json]) -> list[Json]:
        """If unfinished rows share columns with the others, they get all of those, so that they make one table."""
        blank = dict.fromkeys(next((row for row in rows if not is_unfinished_row(row)), ()), "")
        is_shared = self.name_column.strip() in blank
        return [blank | row if is_shared and is_unfinished_row(row) else row for row in rows]

    def _left_out(self, active: ActiveRun) -> list[Json]:
        """Rows for what never became an item of the list, such as a file that could not be read or a sheet's totals."""
        source, _, output = self.items.strip("{} ").partition(".")
        block = active.file.block.get(source)
        name = kind_of(block).left_out_outputs.get(output) if block else None
        if not name:  # an earlier For each's results may have such rows
            listed = active.fill(self.items).value
            return list(filter(is_left_out_row, listed)) if isinstance(listed, list) else []
        given = lineage_of(active.run, active.state).outputs.get(source, {})
        passed_on = {item["name"] for item in given.get(output, ()) if item.get("problem")}
        return [
            self._unfinished_row(it["name"], "Not read", it["reason"], UNFINISHED if it["is_whole_file"] else LEFT_OUT)
            for it in given.get(name, ())
            if it["name"] not in passed_on
        ]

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
        return without_left_out(filled.value)


def blocks_inside(block: str, file: WorkflowFile) -> set[str]:
    """The ids of the blocks that this block's items can reach. Empty for a block that has no items."""
    port = kind_of(file.block[block]).item_port
    return reachable_blocks(file.targets(block, port, first=port), file.leads_to) if port else set()


def _references_inside(block: str, file: WorkflowFile) -> list[str]:
    """The references that the items' blocks use. Items get only those, or storage would grow with the list's square."""
    inner = (as_text(file.block[name].settings) for name in blocks_inside(block, file))
    fixed = (path for action in file.actions for path in action.references)  # a rule may look up with any tool
    return [*(path for settings in inner for path in references_in(settings)), *fixed]


def _is_requesters_own(path: str, file: WorkflowFile) -> bool:
    """Whether this value came from the requester. Any other may hold what no End would give out."""
    source, output = path.split(".")[:2]
    if (block := file.block.get(source)) is None:
        return False
    kind = kind_of(block)
    if kind.restates_its_input or (kind.item_port and output == "item"):
        read = kind.model_validate(block.settings).references()
        return bool(read) and all(_is_requesters_own(inner, file) for inner in read)
    return kind.gives_requesters_data
