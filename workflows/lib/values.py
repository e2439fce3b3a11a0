"""Data from outside, made safe to store and show. Every JSON text enters through `parse_json`."""

import json
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal
from hashlib import blake2s
from pathlib import PureWindowsPath
from typing import Any, NoReturn

from workflows.lib.money import Money
from workflows.lib.numerals import NumeralEncoder, parse_decimal
from workflows.lib.region import NO_REGION

Json = dict[str, Any]
MAX_JSON_DEPTH = 40
# How much of one value a page shows.
MAX_SHOWN_ITEMS, MAX_SHOWN_COLUMNS, MAX_SHOWN_CHARACTERS = 50, 8, 20_000
UNFINISHED = "Did not finish"  # the column that marks the row of a For each's item which has no result
LEFT_OUT = "Left out of the file"  # and that which marks its note on what never was an item, such as a sheet's totals
MAX_FOLDED_KEY_LENGTH = 80
_REFERABLE = re.compile(r"[\w-]+")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_as_json = NumeralEncoder(ensure_ascii=False).encode
_as_sorted_json = json.JSONEncoder(ensure_ascii=False, sort_keys=True, separators=(",", ":")).encode


class BadJson(ValueError):
    """JSON that cannot be accepted. The text completes the sentence "The request …"."""


def clean_text(text: str) -> str:
    """Replace NUL, which PostgreSQL refuses, and half a surrogate pair, which UTF-8 cannot hold."""
    return text if text.isascii() and "\0" not in text else _UNSTORABLE.sub("\ufffd", text)


def normalize_newlines(text: str) -> str:
    """A browser sends a form's line breaks as CRLF, whatever the text had."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse_json(source: str | bytes, *, keeps_digits: bool = False) -> Any:
    """Parse JSON and clean its texts for storage. Raises BadJson, also for NaN, infinity and very deep nesting.

    With `keeps_digits`, a decimal is a `Numeral` wherever a float would be written differently.
    """
    parse_float = parse_decimal if keeps_digits else None
    try:
        return _clean_json_value(json.loads(source, parse_float=parse_float, parse_constant=_reject_nan_or_infinity), 0)
    except BadJson:
        raise
    except RecursionError:
        raise BadJson(f"is nested more than {MAX_JSON_DEPTH} levels deep") from None
    except json.JSONDecodeError as error:
        raise BadJson(f"is not valid JSON ({error.msg} at line {error.lineno}, column {error.colno})") from None
    except UnicodeDecodeError:
        raise BadJson("is not UTF-8 text") from None
    except ValueError:
        raise BadJson("holds a number with too many digits") from None


def as_text(value: Any) -> str:
    """A value for a sentence, a cell or a message: text as it is, "" for None, and anything else as JSON."""
    if value is None:
        return ""
    return value if isinstance(value, str) else _as_json(value)


def canonical(value: Any) -> str:
    """The value as JSON text that is the same for equal values, whatever the order of their keys."""
    return _as_sorted_json(value)


def objects_in(value: Any, skipping: Collection[str] = ()) -> Iterator[Json]:
    """Every dict in the value at any depth, itself included, except under the keys in `skipping`."""
    if isinstance(value, dict):
        yield value
        value = [part for key, part in value.items() if key not in skipping]
    for part in value if isinstance(value, list) else ():
        yield from objects_in(part, skipping)


def count_values(value: Any) -> int:
    """The number of values at any depth, this one included."""
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(count_values, parts))


def shorten(text: str, length: int) -> str:
    """The text on one line of at most `length` characters, ending in "…" if it was cut."""
    line = " ".join(text[: length * 8].split())
    return line if len(line) <= length and len(text) <= length * 8 else line[: length - 1].rstrip() + "…"


def clean_filename(name: str) -> str:
    name = " ".join(clean_text(PureWindowsPath(name).name).split()) or "unnamed"
    return name if len(name) <= 200 else shorten(name, 180) + name[-20:]


def in_words(name: str) -> str:
    """A tool's or a field's name as people read it: get_order is "get order"."""
    return re.sub(r"(?<=[a-z])([A-Z])(?=[a-z])", lambda found: " " + found[1].lower(), name).replace("_", " ").strip()


def gist(value: Any) -> str:
    """What a run was asked, in one line for a list: its values joined by " · ", and of a file only the name."""
    if isinstance(value, dict) and value.keys() >= {"name", "text", "fields"} and isinstance(value["text"], str):
        value = [value["name"], *_row_lines(value["text"].splitlines(), value["fields"])]
    if money := Money.from_json(value):
        return money.written(NO_REGION)
    if isinstance(value, dict):
        value = [value["name"]] if "file" in value and "name" in value else list(value.values())
    if isinstance(value, list):
        return shorten(" · ".join(text for part in value[:20] if (text := gist(part))), 200)
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return shorten(f"{Decimal(repr(value)):f}" if isinstance(value, float) else as_text(value), 200)


def _row_lines(lines: list[str], fields: Any) -> list[str]:
    """A spreadsheet row's text has its headings, and its fields have the same values with their kinds."""
    if not isinstance(fields, dict) or len(fields) != len(lines):
        return lines
    return [f"{line.partition(': ')[0]}: {gist(cell)}" for line, cell in zip(lines, fields.values(), strict=True)]


def is_file_value(value: Any) -> bool:
    """Whether it is a stored file, as a run carries one."""
    return isinstance(value, dict) and value.keys() == {"file", "name", "size"}


def is_unfinished_row(row: Any) -> bool:
    """Whether this row of a For each's results stands where there is no result."""
    return isinstance(row, dict) and bool(row.get(UNFINISHED) or row.get(LEFT_OUT))


def without_left_out(rows: list[Any]) -> list[Any]:
    """A For each's results without its notes on parts of files, which are no items."""
    return [row for row in rows if not is_left_out_row(row)]


def is_left_out_row(row: Any) -> bool:
    return isinstance(row, dict) and bool(row.get(LEFT_OUT))


def key_of(name: str) -> str:
    """A name that a person typed, as it stands in a reference: "Order number" is order_number."""
    return re.sub(r"\W+", "_", name.lower()).strip("_")


def reference_names(keys: Iterable[str]) -> dict[str, str]:
    """For each of an object's keys, the name by which a reference picks it: "Ticket Number" is ticket_number.

    Keys that would share a name, such as "Price ($)" and "Price (€)", have only their `exact_name`, so that their order
    never decides which is meant.
    """
    names = {key: key if _REFERABLE.fullmatch(key) else _folded(key) for key in keys}
    uses = Counter(names.values())
    return {
        key: name
        if name and (name == key or (uses[name] == 1 and len(name) <= MAX_FOLDED_KEY_LENGTH))
        else exact_name(key)
        for key, name in names.items()
    }


def exact_name(key: str) -> str:
    """A name for this key and no other, whatever keys stand beside it: its words and a short hash."""
    mark = blake2s(key.encode(errors="replace"), digest_size=3).hexdigest()
    return f"{_folded(key)[:60] or 'key'}_{mark}"


def _folded(key: str) -> str:
    return key_of(unicodedata.normalize("NFC", key))


def _reject_nan_or_infinity(name: str) -> NoReturn:
    raise BadJson(f"holds {name}, which is not a number")


def _clean_json_value(value: Any, depth: int) -> Any:
    """A copy with every text and key cleaned. Raises RecursionError if too deep, and BadJson for infinity or NaN."""
    if depth > MAX_JSON_DEPTH:
        raise RecursionError
    if isinstance(value, str):
        return clean_text(value)
    if isinstance(value, dict):
        return {clean_text(key): _clean_json_value(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_clean_json_value(item, depth + 1) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise BadJson("holds a number that is too large")
    return value


def duration(seconds: float) -> str:
    """A length of time as text, as exact as a person cares about: "2.5 s", "3 min 20 s", "1 d 4 h"."""
    if seconds < 0.05:
        return "under 0.1 s"
    if seconds < 9.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days or hours:
        return f"{days} d {hours} h" if days else f"{hours} h {minutes} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"
