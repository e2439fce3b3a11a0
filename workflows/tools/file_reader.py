"""Reading a run's files, for the Read document block."""

from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from django.db import connection

from accounts.refusal import Refused
from workflows.graph.fields import uploaded_files
from workflows.lib.documents.errors import AmbiguousValue
from workflows.lib.documents.items import read_items
from workflows.lib.documents.limits import MAX_DOCUMENT_LENGTH
from workflows.lib.documents.notation import DateOrder, DecimalMark
from workflows.lib.documents.sheet import ReadOptions
from workflows.lib.values import Json, as_text, shorten
from workflows.resources.uploads import MAX_FILES, get_upload

MAX_ITEMS = 10_000
MAX_EXPLAINED = 3
DECIMAL_MARK_CHOICES: dict[str, DecimalMark | None] = {"automatic": None, "point": ".", "comma": ","}
DATE_ORDER_CHOICES: dict[str, DateOrder | None] = {"automatic": None, "day first": "dmy", "month first": "mdy"}
SKIP_UNREADABLE = "go_on_without_what_cannot_be_read"
SKIP_UNREADABLE_HINT = "You can also go on with only what could be read."
_HOW_TO_ANSWER = {
    "decimal_mark": "Change “Decimal mark” to point or comma, and try again.",
    "date_order": "Change “Date order” to day first or month first, and try again.",
}


@dataclass
class FileContents:
    """What files gave. With a `fault`, nothing may be passed on; `can_go_on` says leaving files out would mend it."""

    items: list[Json] = field(default_factory=list)
    read: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    fault: str = ""
    can_go_on: bool = False

    @property
    def report(self) -> Json:
        """The files read, the number of items and what was left out, as the result of the block's call."""
        return {"read": self.read, "items": len(self.items)} | ({"left out": self.left_out} if self.left_out else {})


def read_files(given: Any, arguments: Json) -> FileContents:
    """Read the `given` uploads into documents and rows, as the block's `arguments` say. Faults are returned."""
    if (files := uploaded_files(given)) is None:
        return FileContents(fault=f"This block needs uploaded files, and got “{shorten(as_text(given), 80)}”.")
    if len(files) > MAX_FILES:
        return FileContents(fault=f"There are {len(files):,} files, and the most is {MAX_FILES}. Send fewer at a time.")
    mark, order = DECIMAL_MARK_CHOICES[arguments["decimal_mark"]], DATE_ORDER_CHOICES[arguments["date_order"]]
    reading = ReadOptions(decimal_mark=mark, date_order=order)
    result, length, unreadable = FileContents(), 0, []
    for file in files:
        name = shorten(as_text(file.get("name")), 200)
        try:
            name, content = _load_upload(file)
            items = list(islice(read_items(name, content, reading), MAX_ITEMS + 1))
        except AmbiguousValue as doubt:
            return FileContents(fault=f"{doubt} {_HOW_TO_ANSWER[doubt.question]}")
        except Refused as refusal:
            result.left_out.append(str(refusal))
            unreadable.append(name)
            continue
        if pages := items[0].pop("scanned_pages", None):
            result.left_out.append(_scanned_pages_message(name, pages))
            unreadable.append(name)
        result.read.append(name)
        result.items += items
        length += sum(len(item["text"]) for item in items)
        if len(result.items) > MAX_ITEMS or length > MAX_DOCUMENT_LENGTH:
            limits = f"{MAX_ITEMS:,} documents and rows, and {MAX_DOCUMENT_LENGTH:,} characters"
            return FileContents(
                fault=f"One run reads at most {limits}, and “{name}” goes past that. Send less at a time."
            )
    if unreadable and not (arguments.get(SKIP_UNREADABLE) and result.items):
        others = ", ".join(f"“{name}”" for name in unreadable[MAX_EXPLAINED:])
        result.fault = " ".join(result.left_out[:MAX_EXPLAINED]) + (f" Also unreadable: {others}." if others else "")
        result.can_go_on = bool(result.items)
    return result


def _load_upload(file: Json) -> tuple[str, bytes]:
    try:
        upload = get_upload(file)
        return upload.name, bytes(upload.content)
    finally:
        connection.close()


def _scanned_pages_message(name: str, pages: list[int]) -> str:
    which = f"page {pages[0]} is" if len(pages) == 1 else f"pages {shorten(', '.join(map(str, pages)), 80)} are each"
    return f"In “{name}”, {which} a scan or a picture, with no text to read. Ask for the original PDF."
