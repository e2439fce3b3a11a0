"""Reading a run's files, for the Read document block."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

from django.db import connection

from accounts.refusal import Refused
from workflows.graph.fields import uploaded_files
from workflows.lib.documents.decoding import ENCODINGS, unless_unicode
from workflows.lib.documents.errors import AmbiguousValue
from workflows.lib.documents.items import read_items
from workflows.lib.documents.limits import MAX_DOCUMENT_LENGTH, MAX_READERS
from workflows.lib.documents.notation import DateOrder, DecimalMark
from workflows.lib.documents.reader_process import keep_readers
from workflows.lib.documents.remark import Remark
from workflows.lib.documents.scan_marks import marks_in, ref_of
from workflows.lib.documents.scans import why_unread
from workflows.lib.documents.sheet import ReadOptions
from workflows.lib.values import Json, as_text, shorten
from workflows.models.workspace import current_region
from workflows.resources.upload_pages import with_recognised_text
from workflows.resources.uploads import MAX_FILES, clean_filename, get_upload

MAX_ITEMS = 10_000
MAX_EXPLAINED = 3
DECIMAL_MARK_CHOICES: dict[str, DecimalMark | None] = {"automatic": None, "point": ".", "comma": ","}
DATE_ORDER_CHOICES: dict[str, DateOrder | None] = {"automatic": None, "day first": "dmy", "month first": "mdy"}
LEGACY_ENCODINGS = {codec: label for codec, label in ENCODINGS.items() if not codec.startswith("utf")}
ENCODING_CHOICES = {"automatic": ""} | {label: codec for codec, label in LEGACY_ENCODINGS.items()}
_HOW_TO_ANSWER = {
    "decimal_mark": "Change “Decimal mark” to point or comma, and try again.",
    "date_order": "Change “Date order” to day first or month first, and try again.",
}


@dataclass
class FileContents:
    """What files gave. One that could not be read, or not all of it, is an item with a `problem`.

    With a `fault`, nothing may be passed on. `omissions` are the rows and sheets that a readable file lost.
    """

    items: list[Json] = field(default_factory=list)
    omissions: list[Json] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    fault: str = ""

    @property
    def readable(self) -> list[Json]:
        return [item for item in self.items if item["text"] or not item["problem"]]

    @property
    def unreadable(self) -> list[Json]:
        return [item for item in self.items if item["problem"]]

    @property
    def left_out(self) -> list[Json]:
        """Each file, page, sheet and row that was left out, with its reason."""
        files = (_omission(item["name"], item["problem"], is_whole_file=not item["text"]) for item in self.unreadable)
        return [*files, *self.omissions]

    @property
    def why_unreadable(self) -> str:
        explained, others = self.unreadable[:MAX_EXPLAINED], self.unreadable[MAX_EXPLAINED:]
        names = ", ".join(f"“{item['name']}”" for item in others)
        return " ".join(item["problem"] for item in explained) + (f" Also unreadable: {names}." if names else "")

    @property
    def report(self) -> Json:
        """The files read, the number of items, and what was left out or guessed, as the result of the block's call."""
        names = {item["file"]["file"]: item["file"]["name"] for item in self.readable}
        remarks = {"left out": [omission["reason"] for omission in self.left_out], "notes": self.notes}
        counted = {"read": list(names.values()), "items": len(self.readable)}
        return counted | {label: lines for label, lines in remarks.items() if lines}

    def add_remark(self, name: str, remark: Remark) -> None:
        if remark.is_omission:
            self.omissions.append(_omission(name, remark.text, is_whole_file=False))
        else:
            self.notes.append(remark.text)


def document_item(name: str, text: str = "", file: Any = "", problem: str = "") -> Json:
    """An item with all the parts that every item has."""
    return {"name": name, "text": text, "file": file, "pages": 0, "is_scan": False, "problem": problem}


def read_files(given: Any, arguments: Json) -> FileContents:
    """Read the `given` uploads into documents and rows, as the block's `arguments` say. Faults are returned."""
    if (files := uploaded_files(given)) is None:
        return FileContents(fault=f"This block needs uploaded files, and got “{shorten(as_text(given), 80)}”.")
    if len(files) > MAX_FILES:
        return FileContents(fault=f"There are {len(files):,} files, and the most is {MAX_FILES}. Send fewer at a time.")
    pool = ThreadPoolExecutor(MAX_READERS)
    try:
        with keep_readers():
            return _joined(pool.map(partial(_read_file, arguments=arguments), files))
    except AmbiguousValue as doubt:
        return FileContents(fault=f"{doubt} {_HOW_TO_ANSWER[doubt.question]}")
    finally:
        pool.shutdown(cancel_futures=True)


@keep_readers()
def recognise_scans(contents: FileContents, after_page: Callable[[], None], *, has_model: bool) -> None:
    """Put the recognised text into each scan. A page that gives none is a problem, unless a model will be shown it."""
    for item in (item for item in contents.items if item["is_scan"]):
        try:
            text = with_recognised_text(item["text"], {ref_of(item["file"]["file"]): item["file"]}, after_page)
        except Refused as refusal:
            item.update(text="", problem=str(refusal))
            continue
        item["text"], unread = text, [mark.page for mark in marks_in(text) if not mark.is_recognised]
        is_whole = len(unread) == item["pages"]
        why = why_unread(item["name"], () if is_whole else unread)
        if unread and has_model:
            contents.notes.append(f"{why} Only a model that can see will read it.")
        elif unread:
            item.update(text="" if is_whole else text, problem=why)
        if len(unread) < len(marks_in(text)):
            contents.notes.append(f"Text in “{item['name']}” was recognised from a scan, and may have mistakes.")


def _joined(parts: Iterable[FileContents]) -> FileContents:
    """Several files' contents as one, or a fault as soon as they are too much together."""
    contents, length = FileContents(), 0
    for part in parts:
        contents.items += part.items
        contents.omissions += part.omissions
        contents.notes += part.notes
        length += sum(len(item["text"]) for item in part.items)
        if len(contents.items) > MAX_ITEMS or length > MAX_DOCUMENT_LENGTH:
            limits = f"{MAX_ITEMS:,} documents and rows, and {MAX_DOCUMENT_LENGTH:,} characters"
            name = part.items[0]["file"]["name"]
            return FileContents(
                fault=f"One run reads at most {limits}, and “{name}” goes past that. Send less at a time."
            )
    return contents


def _read_file(file: Json, arguments: Json) -> FileContents:
    """One file's contents, or an item that says why it cannot be read. Raises AmbiguousValue."""
    try:
        return _read_upload(file, arguments)
    except AmbiguousValue:
        raise
    except Refused as refusal:
        name = clean_filename(as_text(file.get("name")))
        return FileContents([document_item(name, file={"file": file["file"], "name": name}, problem=str(refusal))])


def _read_upload(file: Json, arguments: Json) -> FileContents:
    try:
        upload, region = get_upload(file), current_region()
    finally:
        connection.close()
    content, remarks = bytes(upload.content), list[Remark]()
    mark, order = DECIMAL_MARK_CHOICES[arguments["decimal_mark"]], DATE_ORDER_CHOICES[arguments["date_order"]]
    encoding = unless_unicode(ENCODING_CHOICES[arguments.get("encoding", "automatic")], content)
    options = ReadOptions(decimal_mark=mark, date_order=order, encoding=encoding, region=region)
    found = read_items(upload.name, content, options, remarks.append, scan_ref=ref_of(upload.key.hex))
    items = [document_item(upload.name, file=upload.as_value) | item for item in islice(found, MAX_ITEMS + 1)]
    contents = FileContents(items)
    for remark in remarks:
        contents.add_remark(upload.name, remark)
    return contents


def _omission(name: str, reason: str, *, is_whole_file: bool) -> Json:
    return {"name": name, "reason": reason, "is_whole_file": is_whole_file}
