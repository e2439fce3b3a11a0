"""JSON as rows: a list of objects, an object of objects, or an object on each line."""

import json
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from workflows.lib.documents.errors import Unreadable
from workflows.lib.documents.grid import Exact, Grid, Line
from workflows.lib.documents.limits import MOST_CELLS, MOST_COLUMNS, MOST_ROWS
from workflows.lib.values import DEEPEST, Json, clean_text

MOST_PARTS = 20
MOST_NESTED = 1_000_000
_DECODER = json.JSONDecoder(parse_int=Exact, parse_float=lambda text: _number(text), parse_constant=Exact)


def looks_like_json(name: str, text: str) -> bool:
    start = "".join(text[:200].split())
    return name.lower().endswith((".json", ".jsonl", ".ndjson")) or start.startswith(('[{"', '{"'))


def records_grid(name: str, text: str) -> Grid:
    # Parsed, each part takes a hundred times the memory of its text, so they are counted first.
    if text.count("{") + text.count("[") > MOST_NESTED or text.count(",") > MOST_CELLS:
        raise Unreadable(
            f"“{name}” has more than {MOST_NESTED:,} objects and lists, or {MOST_CELLS:,} values. "
            "Split it into smaller files."
        )
    records = _records(name, _values(name, text))
    paths = list(_paths(records, ()))
    if len(paths) > MOST_COLUMNS:
        paths = list(dict.fromkeys(path[:1] for path in paths))
    if len(paths) > MOST_COLUMNS:
        raise Unreadable(f"“{name}” has more than {MOST_COLUMNS} different fields. Leave some out.")

    def lines() -> Iterator[Line]:
        yield 0, [clean_text(" ".join(path)) for path in paths]
        try:
            for number, record in enumerate(records, 1):
                yield number, [_cell(_at(record, path)) for path in paths]
        except RecursionError:
            raise _too_deep(name) from None

    return Grid("", lines, "record", ",", starts_with_headings=True)


def _number(text: str) -> Exact:
    exponent = text.lower().partition("e")[2]
    return Exact(f"{Decimal(text):f}" if 0 < len(exponent) <= 3 else text)


def _values(name: str, text: str) -> list[Any]:
    values, at = [], 0
    try:
        while at < len(text):
            if text[at].isspace():
                at += 1
            else:
                value, at = _DECODER.raw_decode(text, at)
                values.append(value)
                if len(values) > MOST_ROWS:
                    raise Unreadable(f"“{name}” has more than {MOST_ROWS:,} rows. Split it into smaller files.")
    except json.JSONDecodeError as error:
        place = f"line {error.lineno:,}, character {error.colno:,}"
        raise Unreadable(f"“{name}” is not valid JSON at {place}. Export it again, or save it as CSV.") from None
    except RecursionError:
        raise _too_deep(name) from None
    return values


def _too_deep(name: str) -> Unreadable:
    return Unreadable(f"“{name}” is nested more than {DEEPEST} levels deep. Export it in a flatter form.")


def _records(name: str, values: list[Any]) -> list[Json]:
    found = values[0] if len(values) == 1 else values
    if isinstance(found, dict):
        lists = [one for one in found.values() if isinstance(one, list) and one and isinstance(one[0], dict)]
        if found and all(isinstance(one, dict) for one in found.values()):
            found = _with_keys(found)
        else:
            # {"orders": [...], "count": 2} wraps its records. One line of JSON Lines is a record itself.
            found = lists[0] if len(lists) == 1 and not name.lower().endswith(("jsonl", "ndjson")) else [found]
    for number, record in enumerate(found if isinstance(found, list) else [found], 1):
        if not isinstance(record, dict):
            raise Unreadable(f"In “{name}”, record {number:,} has no named fields. Export a list of objects, or CSV.")
    return list(found)


def _with_keys(records: dict[str, Json]) -> list[Json]:
    """The keys become a column, unless each record holds its own key already."""
    if all(key in record.values() for key, record in records.items()):
        return list(records.values())
    taken = {field.casefold() for record in records.values() for field in record}
    column = "id"
    while column in taken:
        column = f"record {column}"
    return [{column: key, **record} for key, record in records.items()]


def _paths(objects: list[Json], above: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """An address has the same parts in each record, and each gets a column. An object keyed by ids stays one cell."""
    inside: dict[str, list[Any]] = {}
    for one in objects:
        for field, value in one.items():
            inside.setdefault(field, []).extend(() if value is None else (value,))
    for field, values in inside.items():
        if len(above) < 2 and values and all(isinstance(value, dict) for value in values):
            parts = Counter(part for value in values for part in value)
            if 0 < len(parts) <= MOST_PARTS and parts.total() > len(parts) * len(values) / 2:
                yield from _paths(values, (*above, field))
                continue
        yield (*above, field)


def _at(value: Any, path: tuple[str, ...]) -> Any:
    for field in path:
        value = None if value is None else value.get(field)
    return value


def _cell(value: Any) -> str:
    if isinstance(value, Exact):
        return value
    text = clean_text(_in_words(value, 0))
    return Exact(text) if isinstance(value, list | dict) else text


def _in_words(value: Any, depth: int) -> str:
    """Objects in a cell get a line each: "name: Kettle, price: 12.50, options: (colour: red)"."""
    if depth > DEEPEST:
        raise RecursionError
    if not isinstance(value, list | dict):
        return "" if value is None else value if isinstance(value, str) else json.dumps(value)
    inner = list(value.values()) if isinstance(value, dict) else value
    has_lines = depth == 0 and all(isinstance(one, dict) for one in inner)
    parts = [_in_words(one, depth + 1) for one in inner]
    if not has_lines:
        parts = [f"({part})" if isinstance(one, list | dict) else part for part, one in zip(parts, inner, strict=True)]
    if isinstance(value, dict):
        parts = [f"{key}: {part}" for key, part in zip(value, parts, strict=True)]
    return ("\n" if has_lines else ", ").join(parts)
