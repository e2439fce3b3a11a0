"""Reading a run's files, for the Read document block."""

from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from django.db import connection

from accounts.refusal import Refused
from workflows.lib.documents.dates import Order
from workflows.lib.documents.errors import Ambiguous
from workflows.lib.documents.items import read_items
from workflows.lib.documents.limits import LONGEST_TEXT
from workflows.lib.documents.numbers import Mark
from workflows.lib.documents.sheet import Reading
from workflows.lib.values import Json, as_text, shorten
from workflows.resources.uploads import MOST_FILES, upload_named

MOST_ITEMS = 10_000
MOST_EXPLAINED = 3
MARKS: dict[str, Mark | None] = {"automatic": None, "point": ".", "comma": ","}
ORDERS: dict[str, Order | None] = {"automatic": None, "day first": "dmy", "month first": "mdy"}
SKIP = "go_on_without_what_cannot_be_read"
GO_ON = "You can also go on with only what could be read."
_HOW_TO_ANSWER = {
    "decimal_mark": "Change “Decimal mark” to point or comma, and try again.",
    "date_order": "Change “Date order” to day first or month first, and try again.",
}


@dataclass
class Haul:
    """With a `fault`, nothing may be passed on. `can_go_on` says that leaving files out would mend it."""

    items: list[Json] = field(default_factory=list)
    read: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    fault: str = ""
    can_go_on: bool = False

    @property
    def report(self) -> Json:
        return {"read": self.read, "items": len(self.items)} | ({"left out": self.left_out} if self.left_out else {})


def read_files(given: Any, arguments: Json) -> Haul:
    files = [given] if isinstance(given, dict) else given or []
    if not isinstance(files, list) or not all(isinstance(one, dict) and "file" in one for one in files):
        return Haul(fault=f"This block needs uploaded files, and got “{shorten(as_text(given), 80)}”.")
    if len(files) > MOST_FILES:
        return Haul(fault=f"There are {len(files):,} files, and the most is {MOST_FILES}. Send fewer at a time.")
    reading = Reading(decimal_mark=MARKS[arguments["decimal_mark"]], date_order=ORDERS[arguments["date_order"]])
    haul, length, troubled = Haul(), 0, []
    for file in files:
        name = shorten(as_text(file.get("name")), 200)
        try:
            name, content = _fetch(file)
            items = list(islice(read_items(name, content, reading), MOST_ITEMS + 1))
        except Ambiguous as doubt:
            return Haul(fault=f"{doubt} {_HOW_TO_ANSWER[doubt.question]}")
        except Refused as refusal:
            haul.left_out.append(str(refusal))
            troubled.append(name)
            continue
        if pages := items[0].pop("scanned_pages", None):
            haul.left_out.append(_partly_scanned(name, pages))
            troubled.append(name)
        haul.read.append(name)
        haul.items += items
        length += sum(len(item["text"]) for item in items)
        if len(haul.items) > MOST_ITEMS or length > LONGEST_TEXT:
            most = f"{MOST_ITEMS:,} documents and rows, and {LONGEST_TEXT:,} characters"
            return Haul(fault=f"One run reads at most {most}, and “{name}” goes past that. Send less at a time.")
    if troubled and not (arguments.get(SKIP) and haul.items):
        others = ", ".join(f"“{name}”" for name in troubled[MOST_EXPLAINED:])
        haul.fault = " ".join(haul.left_out[:MOST_EXPLAINED]) + (f" Also unreadable: {others}." if others else "")
        haul.can_go_on = bool(haul.items)
    return haul


def _fetch(file: Json) -> tuple[str, bytes]:
    try:
        upload = upload_named(file)
        return upload.name, bytes(upload.content)
    finally:
        connection.close()


def _partly_scanned(name: str, pages: list[int]) -> str:
    which = f"page {pages[0]} is" if len(pages) == 1 else f"pages {shorten(', '.join(map(str, pages)), 80)} are each"
    return f"In “{name}”, {which} a scan or a picture, with no text to read. Ask for the original PDF."
