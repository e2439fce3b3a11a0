"""JSON as rows: a list of objects, an object of objects, or an object on each line."""

import json
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from workflows.lib.documents.errors import BadInput, over_limit
from workflows.lib.documents.grid import Grid, Line, TypedCell
from workflows.lib.documents.limits import MAX_CELLS, MAX_COLUMNS, MAX_SHEET_ROWS
from workflows.lib.values import MAX_JSON_DEPTH, Json, clean_text

MAX_SUBFIELDS = 20
MAX_CONTAINERS = 1_000_000
_DECODER = json.JSONDecoder(
    parse_int=TypedCell, parse_float=lambda text: _expand_exponent(text), parse_constant=TypedCell
)


def looks_like_json(name: str, text: str) -> bool:
    start = "".join(text[:200].split())
    return name.lower().endswith((".json", ".jsonl", ".ndjson")) or start.startswith(('[{"', '{"'))


def records_grid(name: str, text: str) -> Grid:
    # Parsed, each part takes a hundred times the memory of its text, so they are counted first.
    if text.count("{") + text.count("[") > MAX_CONTAINERS or text.count(",") > MAX_CELLS:
        raise BadInput(
            f"“{name}” has more than {MAX_CONTAINERS:,} objects and lists, or {MAX_CELLS:,} values. "
            "Split it into smaller files."
        )
    records = _find_records(name, _parse_json_values(name, text))
    paths = list(_column_paths(records, ()))
    if len(paths) > MAX_COLUMNS:
        paths = list(dict.fromkeys(path[:1] for path in paths))
    if len(paths) > MAX_COLUMNS:
        raise BadInput(f"“{name}” has more than {MAX_COLUMNS} different fields. Leave some out.")

    def lines() -> Iterator[Line]:
        yield 0, [clean_text(" ".join(path)) for path in paths]
        try:
            for number, record in enumerate(records, 1):
                yield number, [_cell_text(_value_at_path(record, path)) for path in paths]
        except RecursionError:
            raise _too_deep_error(name) from None

    return Grid("", lines, "record", ",", starts_with_headings=True)


def _expand_exponent(text: str) -> TypedCell:
    exponent = text.lower().partition("e")[2]
    return TypedCell(f"{Decimal(text):f}" if 0 < len(exponent) <= 3 else text)


def _parse_json_values(name: str, text: str) -> list[Any]:
    values, at = [], 0
    try:
        while at < len(text):
            if text[at].isspace():
                at += 1
            else:
                value, at = _DECODER.raw_decode(text, at)
                values.append(value)
                if len(values) > MAX_SHEET_ROWS:
                    raise over_limit(name, MAX_SHEET_ROWS, "rows")
    except json.JSONDecodeError as error:
        place = f"line {error.lineno:,}, character {error.colno:,}"
        raise BadInput(f"“{name}” is not valid JSON at {place}. Export it again, or save it as CSV.") from None
    except RecursionError:
        raise _too_deep_error(name) from None
    return values


def _too_deep_error(name: str) -> BadInput:
    return BadInput(f"“{name}” is nested more than {MAX_JSON_DEPTH} levels deep. Export it in a flatter form.")


def _find_records(name: str, values: list[Any]) -> list[Json]:
    """The objects that are the rows, taken out of any wrapping object. Raises BadInput if one is not an object."""
    found = values[0] if len(values) == 1 else values
    if isinstance(found, dict):
        lists = [value for value in found.values() if isinstance(value, list) and value and isinstance(value[0], dict)]
        if found and all(isinstance(value, dict) for value in found.values()):
            found = _add_key_column(found)
        else:
            # {"orders": [...], "count": 2} wraps its records. One line of JSON Lines is a record itself.
            found = lists[0] if len(lists) == 1 and not name.lower().endswith(("jsonl", "ndjson")) else [found]
    for number, record in enumerate(found if isinstance(found, list) else [found], 1):
        if not isinstance(record, dict):
            raise BadInput(f"In “{name}”, record {number:,} has no named fields. Export a list of objects, or CSV.")
    return list(found)


def _add_key_column(records: dict[str, Json]) -> list[Json]:
    """The records as a list, each with its key in a new "id" field, unless each holds its own key already."""
    if all(key in record.values() for key, record in records.items()):
        return list(records.values())
    taken = {field.casefold() for record in records.values() for field in record}
    column = "id"
    while column in taken:
        column = f"record {column}"
    return [{column: key, **record} for key, record in records.items()]


def _column_paths(objects: list[Json], above: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """Each column's key path. Parts that most records share get a column each; an object keyed by ids gets one."""
    inside: dict[str, list[Any]] = {}
    for record in objects:
        for field, value in record.items():
            inside.setdefault(field, []).extend(() if value is None else (value,))
    for field, values in inside.items():
        if len(above) < 2 and values and all(isinstance(value, dict) for value in values):
            parts = Counter(part for value in values for part in value)
            if 0 < len(parts) <= MAX_SUBFIELDS and parts.total() > len(parts) * len(values) / 2:
                yield from _column_paths(values, (*above, field))
                continue
        yield (*above, field)


def _value_at_path(value: Any, path: tuple[str, ...]) -> Any:
    for field in path:
        value = None if value is None else value.get(field)
    return value


def _cell_text(value: Any) -> str:
    if isinstance(value, TypedCell):
        return value
    text = clean_text(_format_value(value, 0))
    return TypedCell(text) if isinstance(value, list | dict) else text


def _format_value(value: Any, depth: int) -> str:
    """A value as a cell's text. Objects get a line each: "name: Kettle, price: 12.50, options: (colour: red)"."""
    if depth > MAX_JSON_DEPTH:
        raise RecursionError
    if not isinstance(value, list | dict):
        return "" if value is None else value if isinstance(value, str) else json.dumps(value)
    items = list(value.values()) if isinstance(value, dict) else value
    has_lines = depth == 0 and all(isinstance(item, dict) for item in items)
    parts = [_format_value(item, depth + 1) for item in items]
    if not has_lines:
        pairs = zip(parts, items, strict=True)
        parts = [f"({part})" if isinstance(item, list | dict) else part for part, item in pairs]
    if isinstance(value, dict):
        parts = [f"{key}: {part}" for key, part in zip(value, parts, strict=True)]
    return ("\n" if has_lines else ", ").join(parts)
