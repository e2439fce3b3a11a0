import asyncio
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from pydantic import PrivateAttr

from workflows.blocks.block import Done, Named, missing_values
from workflows.blocks.calling import Calling
from workflows.blocks.fallible import TRIES, Fallible
from workflows.engine.active import ActiveRun, Failure
from workflows.engine.events import CallPlanned, RunEnded
from workflows.engine.state import Call
from workflows.engine.tool import Tool
from workflows.graph.file import WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import setting
from workflows.lib.references import REFERENCE, references_in
from workflows.lib.result import Result
from workflows.lib.values import Json, as_text, key_of
from workflows.tools.reading import GO_ON, MARKS, ORDERS, SKIP, Haul, read_files

LONGEST_UNUSED_TEXT = 20_000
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
    free_text_outputs = ("text",)

    files: str = setting("", "Files", "A field of the kind “Files” in Start.", widget="list", most=200)
    columns: list[str] = setting(
        [], "Spreadsheet columns to use later", "By their headings. An item's text has all of them anyway.", most=100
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
    _haul: Haul | None = PrivateAttr(None)

    def attempt(self, active: ActiveRun) -> Done | RunEnded:
        filled = active.fill(self.files)
        if filled.missing:
            active.hand_off("errors", missing_values(filled.missing, active.file), ("finish",))
        reader = self.model_copy()
        reader._files = filled.value
        if active.visit.calls:
            reader._arguments = active.visit.calls[-1].plan.arguments
        ended = Calling.attempt(reader, active)
        if isinstance(ended, Done) and len(ended.output.get("text", "")) > LONGEST_UNUSED_TEXT:
            used = (path for block in active.file.blocks for path in references_in(as_text(block.settings)))
            if f"{active.visit.block}.text" not in used:
                del ended.output["text"]  # it repeats the items
        return ended

    def tool(self, name: str) -> Tool:
        async def send(arguments: Json, _key: str) -> Result:
            self._haul = haul = await asyncio.to_thread(read_files, self._files, arguments)
            if haul.fault:
                can_go_on = haul.can_go_on and self.on_failure != "port"
                return Result("error", f"{haul.fault} {GO_ON}" if can_go_on else haul.fault)
            return Result("ok", haul.report)

        choices = {"decimal_mark": {"enum": list(MARKS)}, "date_order": {"enum": list(ORDERS)}}
        parameters = {"type": "object", "properties": {**choices, SKIP: {"type": "boolean"}}, "required": list(choices)}
        return Tool(name, self.explanation, "read", parameters, send)

    def arguments(self) -> dict[str, str]:
        return {"decimal_mark": self.decimal_mark, "date_order": self.date_order}

    def note_failure(self, active: ActiveRun, reason: str) -> None:
        """The call that is held for a person is the one that goes on without the file, so they need only approve."""
        Fallible.note_failure(self, active, reason)
        visit, plan = active.visit, active.visit.calls[-1].plan
        is_held = self.on_failure == "person" or visit.failed_tries >= TRIES
        arguments = plan.arguments | ({SKIP: True} if is_held and reason.endswith(GO_ON) else {})
        active.add(CallPlanned(f"{visit.block}.{len(visit.calls) + 1}", plan.tool, arguments, "read"))

    def effect_of_skipping(self, held: Call) -> str:
        return "The run goes on with the rest, and lists what was left out." if held.plan.arguments.get(SKIP) else ""

    def finished(self, result: Any) -> Done:
        if self._haul is None and not (isinstance(result, dict) and "read" in result):
            return self.answered(result)
        # After a crash between the call's end and the block's, the files are read again.
        haul = self._haul or read_files(self._files, self._arguments or self.arguments())
        if haul.fault:
            raise Failure(haul.fault)
        return _done(haul.items, "\n".join(haul.left_out))

    def answered(self, output: Any) -> Done:
        return _done([{"name": "Typed by a person", "text": as_text(output)}], "")

    def gives(self) -> Sequence[Named]:
        columns = [Named(f"fields.{key_of(name)}", name.strip()) for name in self.columns if key_of(name)]
        return (
            Named("items", "Documents and rows", (Named("text", "Text"), Named("name", "Name"), *columns)),
            Named("text", "All the text"),
            Named("count", "Number of documents and rows"),
            Named("left_out", "What could not be read"),
        )

    def summary(self) -> str:
        return self.files

    def problems(self, file: WorkflowFile) -> Iterator[Problem]:
        if not REFERENCE.fullmatch(self.files):
            yield Problem("Choose the files to read. Start needs a field of the kind “Files”.", setting="files")


def _done(items: list[Json], left_out: str) -> Done:
    texts = [f"{item['name']}\n{item['text']}" if len(items) > 1 else item["text"] for item in items]
    return Done({"items": items, "text": "\n\n".join(texts), "count": len(items), "left_out": left_out})
