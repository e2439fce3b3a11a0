import asyncio
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from pydantic import PrivateAttr

from workflows.blocks.block import MAX_TRIES, BlockResult, Fallible, Outlet, missing_values_text
from workflows.blocks.calling import Calling
from workflows.engine.active import ActiveRun, BlockFailure
from workflows.engine.call import Call
from workflows.engine.events import CallPlanned, RunEnded
from workflows.engine.tool import Tool
from workflows.graph.file import WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import setting
from workflows.lib.references import REFERENCE, references_in
from workflows.lib.result import Result
from workflows.lib.values import Json, as_text, key_of
from workflows.tools.file_reader import (
    DATE_ORDER_CHOICES,
    DECIMAL_MARK_CHOICES,
    SKIP_UNREADABLE,
    SKIP_UNREADABLE_HINT,
    FileContents,
    read_files,
)

MAX_UNUSED_TEXT_LENGTH = 20_000
_ASK = "Work it out, and ask a person if unsure"
_MARKS = {"automatic": _ASK, "point": "A point, as in 1,234.50", "comma": "A comma, as in 1.234,50"}
_ORDERS = {"automatic": _ASK, "day first": "Day first: 31/12/2030", "month first": "Month first: 12/31/2030"}


class ReadDocument(Calling):
    type_name = "read_document"
    label = "Read document"
    explanation = "Reads PDF, Word, spreadsheet and text files. Each document, and each row of a sheet, is one item."
    icon = "file-text"
    group = "Data"
    palette_order = 40
    gives_requesters_data = True
    offers_sent = False
    free_text_outputs = ("text",)

    files: str = setting("", "Files", "A field of the kind “Files” in Start.", widget="list", max_length=200)
    columns: list[str] = setting(
        [],
        "Spreadsheet columns to use later",
        "By their headings. An item's text has all of them anyway.",
        max_length=100,
    )
    decimal_mark: Literal["automatic", "point", "comma"] = setting(
        "automatic", "Decimal mark in spreadsheets", labels=_MARKS
    )
    date_order: Literal["automatic", "day first", "month first"] = setting(
        "automatic", "Dates in spreadsheets", labels=_ORDERS
    )

    # The call's result only says what was read. The text goes past the journal, which gets it with the block's end.
    _files: Any = PrivateAttr(None)
    _arguments: Json = PrivateAttr({})
    _contents: FileContents | None = PrivateAttr(None)

    def attempt(self, active: ActiveRun) -> BlockResult | RunEnded:
        """Reads the files in one call. Drops a long `text` output that no block uses, since it repeats the items."""
        filled = active.fill(self.files)
        if filled.missing:
            active.hand_off("errors", missing_values_text(filled.missing, active.file), ("finish",))
        reader = self.model_copy()
        reader._files = filled.value
        if active.visit.calls:
            reader._arguments = active.visit.calls[-1].plan.arguments
        ended = Calling.attempt(reader, active)
        if isinstance(ended, BlockResult) and len(ended.output.get("text", "")) > MAX_UNUSED_TEXT_LENGTH:
            used = (path for block in active.file.blocks for path in references_in(as_text(block.settings)))
            if f"{active.visit.block}.text" not in used:
                del ended.output["text"]
        return ended

    def tool(self, name: str) -> Tool:
        """A tool that reads the block's files. It returns only a report, and keeps their contents on the block."""

        async def send(arguments: Json, _key: str) -> Result:
            self._contents = contents = await asyncio.to_thread(read_files, self._files, arguments)
            if contents.fault:
                can_go_on = contents.can_go_on and self.on_failure != "port"
                return Result("error", f"{contents.fault} {SKIP_UNREADABLE_HINT}" if can_go_on else contents.fault)
            return Result("ok", contents.report)

        choices = {
            "decimal_mark": {"enum": list(DECIMAL_MARK_CHOICES)},
            "date_order": {"enum": list(DATE_ORDER_CHOICES)},
        }
        parameters = {
            "type": "object",
            "properties": {**choices, SKIP_UNREADABLE: {"type": "boolean"}},
            "required": list(choices),
        }
        return Tool(name, self.explanation, "read", parameters, send)

    def arguments(self) -> dict[str, str]:
        return {"decimal_mark": self.decimal_mark, "date_order": self.date_order}

    def record_failure(self, active: ActiveRun, reason: str) -> None:
        """Journals the failure and plans the next try. One held for a person skips the file: they need only approve."""
        Fallible.record_failure(self, active, reason)
        visit, plan = active.visit, active.visit.calls[-1].plan
        is_held = self.on_failure == "person" or visit.failed_tries >= MAX_TRIES
        arguments = plan.arguments | (
            {SKIP_UNREADABLE: True} if is_held and reason.endswith(SKIP_UNREADABLE_HINT) else {}
        )
        active.add(CallPlanned(f"{visit.block}.{len(visit.calls) + 1}", plan.tool, arguments, "read"))

    def effect_of_skipping(self, held: Call) -> str:
        return (
            "The run goes on with the rest, and lists what was left out."
            if held.plan.arguments.get(SKIP_UNREADABLE)
            else ""
        )

    def result_from_call(self, result: Any) -> BlockResult:
        """The items that were read, or a person's text. After a crash since the call, it reads the files again."""
        if self._contents is None and not (isinstance(result, dict) and "read" in result):
            return self.result_from_person(result)
        contents = self._contents or read_files(self._files, self._arguments or self.arguments())
        if contents.fault:
            raise BlockFailure(contents.fault)
        return _result_from_items(contents.items, "\n".join(contents.left_out))

    def result_from_person(self, output: Any) -> BlockResult:
        return _result_from_items([{"name": "Typed by a person", "text": as_text(output)}], "")

    def success_outputs(self) -> Sequence[Outlet]:
        columns = [Outlet(f"fields.{key_of(name)}", name.strip()) for name in self.columns if key_of(name)]
        return (
            Outlet("items", "Documents and rows", (Outlet("text", "Text"), Outlet("name", "Name"), *columns)),
            Outlet("text", "All the text"),
            Outlet("count", "Number of documents and rows"),
            Outlet("left_out", "What could not be read"),
        )

    def summary(self) -> str:
        return self.files

    def problems(self, file: WorkflowFile) -> Iterator[Problem]:
        if not REFERENCE.fullmatch(self.files):
            yield Problem("Choose the files to read. Start needs a field of the kind “Files”.", setting="files")


def _result_from_items(items: list[Json], left_out: str) -> BlockResult:
    texts = [f"{item['name']}\n{item['text']}" if len(items) > 1 else item["text"] for item in items]
    return BlockResult({"items": items, "text": "\n\n".join(texts), "count": len(items), "left_out": left_out})
