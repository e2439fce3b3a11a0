import asyncio
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal

from pydantic import PrivateAttr

from workflows.blocks.block import MAX_TRIES, BlockResult, Fallible, Outlet, missing_values_text
from workflows.blocks.calling import Calling
from workflows.engine.active import ActiveRun, BlockFailure
from workflows.engine.call import Call
from workflows.engine.events import CallPlanned, RunEnded
from workflows.engine.tool import Tool
from workflows.graph.block_kinds import BlockKind, kind_of
from workflows.graph.file import WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import setting
from workflows.lib.references import REFERENCE, references_in
from workflows.lib.result import Result
from workflows.lib.values import Json, as_text, key_of
from workflows.resources.uploads import link_uploads_to_run
from workflows.tools.file_reader import (
    DATE_ORDER_CHOICES,
    DECIMAL_MARK_CHOICES,
    ENCODING_CHOICES,
    LEGACY_ENCODINGS,
    FileContents,
    document_item,
    read_files,
    recognise_scans,
)

MAX_UNUSED_TEXT_LENGTH = 20_000
SKIP_UNREADABLE = "go_on_without_what_cannot_be_read"
_SKIP_HINT = "You can also go on with only what could be read."
_TYPE_HINT = "You can type in what it says."
_RESEND_HINT = "Only another copy can help."
_ASK = "Work it out, and ask a person if unsure"
_MARKS = {"automatic": _ASK, "point": "A point, as in 1,234.50", "comma": "A comma, as in 1.234,50"}
_ORDERS = {"automatic": _ASK, "day first": "Day first: 31/12/2030", "month first": "Month first: 12/31/2030"}
_ENCODINGS = {"automatic": "Guess it, and say so", **LEGACY_ENCODINGS}
_IF_UNREADABLE = {"person": "Makes the block fail", "item": "Is passed on as an item that says why"}

if TYPE_CHECKING:
    Encoding = str
else:
    Encoding = Literal[*_ENCODINGS]


class ReadDocument(Calling):
    type_name = "read_document"
    label = "Read document"
    explanation = "Reads PDF, Word, spreadsheet and text files, scans and photos. Each document or row is one item."
    icon = "file-text"
    group = "Data"
    palette_order = 40
    gives_requesters_data = True
    left_out_outputs = {"items": "omissions"}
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
    encoding: Encoding = setting(
        "automatic", "Encoding", "Of CSV and text files that are not Unicode.", labels=_ENCODINGS
    )
    unreadable: Literal["person", "item"] = setting("person", "A file that cannot be read", labels=_IF_UNREADABLE)

    # The call's result only says what was read. The text goes past the journal, which gets it with the block's end.
    _files: Any = PrivateAttr(None)
    _arguments: Json = PrivateAttr({})
    _contents: FileContents | None = PrivateAttr(None)
    _readers: list[type[BlockKind]] = PrivateAttr([])
    _after_page: Callable[[], None]

    def attempt(self, active: ActiveRun) -> BlockResult | RunEnded:
        """Reads the files in one call. Drops a long `text` output that no block uses, since it repeats the items."""
        filled = active.fill(self.files)
        if filled.missing:
            active.hand_off("errors", missing_values_text(filled.missing, active.file), ("finish",))
        reader = self.model_copy()
        reader._files, reader._after_page = filled.value, active.stop_if_asked
        reader._readers = list(_readers_of_text(active.visit.block, active.file))
        if active.visit.calls:
            reader._arguments = active.visit.calls[-1].plan.arguments
        ended = Calling.attempt(reader, active)
        if not isinstance(ended, BlockResult):
            return ended
        if scans := [item["file"] for item in ended.output.get("items", ()) if item["is_scan"]]:
            active.get_ready()
            link_uploads_to_run(active.run, scans)  # a scan's mark names only a file that its run was given
        if len(ended.output.get("text", "")) > MAX_UNUSED_TEXT_LENGTH:
            used = (path for block in active.file.blocks for path in references_in(as_text(block.settings)))
            if f"{active.visit.block}.text" not in used:
                del ended.output["text"]
        return ended

    def tool(self, name: str) -> Tool:
        """A tool that reads the block's files. It returns only a report, and keeps their contents on the block."""

        async def send(arguments: Json, _key: str) -> Result:
            self._contents = contents = await asyncio.to_thread(read_files, self._files, arguments)
            # Recognition may find more that is unreadable, and a person should hear of all of it at once.
            fault = contents.fault if self._must_recognise(contents) else self._fault(contents, arguments)
            return Result("error", fault) if fault else Result("ok", contents.report)

        choices = {
            "decimal_mark": {"enum": list(DECIMAL_MARK_CHOICES)},
            "date_order": {"enum": list(DATE_ORDER_CHOICES)},
        }
        optional = {"encoding": {"enum": list(ENCODING_CHOICES)}, SKIP_UNREADABLE: {"type": "boolean"}}
        parameters = {"type": "object", "properties": choices | optional, "required": list(choices)}
        return Tool(name, self.explanation, "read", parameters, send)

    def arguments(self) -> dict[str, str]:
        encoding = LEGACY_ENCODINGS.get(self.encoding, "automatic")
        return {"decimal_mark": self.decimal_mark, "date_order": self.date_order, "encoding": encoding}

    def record_failure(self, active: ActiveRun, reason: str) -> None:
        """Journals the failure and plans the next try. One held for a person skips the file: they need only approve."""
        Fallible.record_failure(self, active, reason)
        visit, plan = active.visit, active.visit.calls[-1].plan
        is_held = self.on_failure == "person" or visit.failed_tries >= MAX_TRIES
        arguments = plan.arguments | ({SKIP_UNREADABLE: True} if is_held and reason.endswith(_SKIP_HINT) else {})
        active.add(CallPlanned(f"{visit.block}.{len(visit.calls) + 1}", plan.tool, arguments, "read"))

    def effect_of_skipping(self, held: Call) -> str:
        return (
            "The run goes on with the rest, and lists what was left out."
            if held.plan.arguments.get(SKIP_UNREADABLE)
            else ""
        )

    def remedy_for(self, reason: str) -> Literal["supply", "cancel"] | None:
        return "supply" if reason.endswith(_TYPE_HINT) else "cancel" if reason.endswith(_RESEND_HINT) else None

    def result_from_call(self, result: Any) -> BlockResult:
        """The items that were read, with any text that a person gave. After a pause or a crash, it reads them again."""
        is_typed = self._contents is None and not (isinstance(result, dict) and "read" in result)
        arguments = self._arguments or self.arguments()
        contents = self._contents or read_files(self._files, arguments)
        # This follows the call, whose time limit is too short for many pages.
        if self._must_recognise(contents):
            recognise_scans(contents, self._after_page, has_model=any(map(_asks_a_model, self._readers)))
        if is_typed:
            kept = contents.readable if contents.unreadable else []
            return _result_from(contents, [*kept, _typed_item(result, contents.unreadable)])
        if fault := self._fault(contents, arguments):
            raise BlockFailure(fault)
        return _result_from(contents, contents.items if self.unreadable == "item" else contents.readable)

    def result_from_person(self, output: Any) -> BlockResult:
        return _result_from(FileContents(), [_typed_item(output, [])])

    def success_outputs(self) -> Sequence[Outlet]:
        parts = [Outlet("text", "Text"), Outlet("name", "Name")]
        parts += [Outlet(f"fields.{key_of(name)}", name.strip()) for name in self.columns if key_of(name)]
        parts += [Outlet("file", "File"), Outlet("pages", "Number of pages"), Outlet("is_scan", "Is a scan")]
        parts += [Outlet("problem", "Why it could not be read")]
        omission = (Outlet("name", "File name"), Outlet("reason", "Reason"), Outlet("is_whole_file", "Is a whole file"))
        return (
            Outlet("items", "Documents and rows", tuple(parts)),
            Outlet("text", "All the text"),
            Outlet("count", "Number of documents and rows"),
            Outlet("left_out", "What was left out"),
            Outlet("omissions", "What was left out, as a list", omission),
            Outlet("notes", "What was guessed or recognised"),
        )

    def summary(self) -> str:
        return self.files

    def problems(self, file: WorkflowFile) -> Iterator[Problem]:
        if not REFERENCE.fullmatch(self.files):
            yield Problem("Choose the files to read. Start needs a field of the kind “Files”.", setting="files")

    def _must_recognise(self, contents: FileContents) -> bool:
        """Recognition is slow, so if only models read the text, each one's block does it if that model needs it."""
        only_models_read = bool(self._readers) and all(map(_asks_a_model, self._readers))
        return any(item["is_scan"] for item in contents.items) and not only_models_read

    def _fault(self, contents: FileContents, arguments: Json) -> str:
        """Why the contents cannot be passed on, and what a person can do about that. Empty if they can."""
        may_skip = self.unreadable == "item" or (arguments.get(SKIP_UNREADABLE) and contents.readable)
        if contents.fault or may_skip or not contents.unreadable:
            return contents.fault
        if self.on_failure == "port":
            return contents.why_unreadable
        is_legible = any(item["is_scan"] for item in contents.unreadable)
        hint = _SKIP_HINT if contents.readable else _TYPE_HINT if is_legible else _RESEND_HINT
        return f"{contents.why_unreadable} {hint}"


def _asks_a_model(kind: type[BlockKind]) -> bool:
    return kind.reads_text or kind.is_agent


def _readers_of_text(reader: str, file: WorkflowFile) -> Iterator[type[BlockKind]]:
    """The kinds of the blocks that use what this block read: directly, or as the item of a For each."""
    users = [(block, references_in(as_text(block.settings))) for block in file.blocks]
    loops = [block.id for block, paths in users if kind_of(block).item_port and f"{reader}.items" in paths]
    with_text = {f"{reader}.text", f"{reader}.items", *(f"{loop}.item{end}" for loop in loops for end in ("", ".text"))}
    for block, paths in users:
        if block.id not in loops and any(path in with_text or path.startswith(f"{reader}.items.") for path in paths):
            yield kind_of(block)


def _typed_item(typed: Any, unreadable: list[Json]) -> Json:
    """What a person typed, as an item. If it stands for one file, later cases show that file beside it."""
    return document_item("Typed by a person", as_text(typed), unreadable[0]["file"] if len(unreadable) == 1 else "")


def _result_from(contents: FileContents, items: list[Json]) -> BlockResult:
    texts = [f"{item['name']}\n{item['text'] or item['problem']}" if len(items) > 1 else item["text"] for item in items]
    return BlockResult(
        {
            "items": items,
            "text": "\n\n".join(texts),
            "count": len(items),
            "left_out": "\n".join(omission["reason"] for omission in contents.left_out),
            "omissions": contents.left_out,
            "notes": "\n".join(contents.notes),
        }
    )
