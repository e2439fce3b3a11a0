"""`{% value data %}` shows any JSON value as labelled fields and tables. All of its text stays text."""

import json
import re
from dataclasses import dataclass
from typing import Any

from django import template
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from workflows.lib.values import MAX_SHOWN_CHARACTERS, MAX_SHOWN_COLUMNS, MAX_SHOWN_ITEMS, clean_text, in_words, shorten

register = template.Library()

MOST_PARTS = 600
MOST_RAW_CHARACTERS = 100_000
DEEPEST = 6
FOLD_AFTER = 1200
# Even when the room is used up, a short text is shown whole: an amount after a long note must not vanish.
ALWAYS_SHOWN = 120


@dataclass
class _Room:
    """What one value may still put on the page."""

    parts: int = MOST_PARTS
    characters: int = MAX_SHOWN_CHARACTERS
    left_out: bool = False


@register.simple_tag
def value(data: Any, raw: bool = True) -> SafeString:
    room = _Room()
    shown = _show(data, room, 0)
    has_raw_form = room.left_out or (isinstance(data, dict | list) and bool(data))
    return format_html('<div class="value">{}{}</div>', shown, _raw_form(data) if raw and has_raw_form else "")


@register.simple_tag
def rows(data: list[Any]) -> SafeString:
    """As a table, however few or wide they are."""
    if not data or not all(isinstance(row, dict) and row.keys() == data[0].keys() for row in data):
        return value(data)
    return format_html('<div class="value">{}{}</div>', _table(data, list(data[0]), _Room(), 0), _raw_form(data))


def _show(data: Any, room: _Room, depth: int) -> SafeString:
    room.parts -= 1
    if data is None or data in ("", [], {}):
        return _aside("Nothing" if depth == 0 else "None" if data is None else "Empty")
    if isinstance(data, bool):
        return _text("Yes" if data else "No", room)
    if _is_upload(data):
        return format_html(
            '<a href="{}">{}</a>', reverse("upload", args=[data["file"]]), clean_text(data["name"][:200])
        )
    if not isinstance(data, dict | list):
        return _text(str(data), room)
    if depth >= DEEPEST or room.parts <= 0:
        return _left_out(len(data), "field" if isinstance(data, dict) else "item", room)
    if isinstance(data, dict):
        return _fields(data, room, depth)
    columns = _columns(data[:MAX_SHOWN_ITEMS])
    return _table(data, columns, room, depth) if columns else _items(data, room, depth)


def _is_upload(data: Any) -> bool:
    if not (isinstance(data, dict) and data.keys() == {"file", "name", "size"}):
        return False
    return isinstance(data["name"], str) and bool(re.fullmatch("[0-9a-f]{32}", str(data["file"])))


def _text(text: str, room: _Room) -> SafeString:
    kept = clean_text(text[: max(room.characters, ALWAYS_SHOWN)])
    room.characters -= len(kept)
    rest = _left_out(len(text) - len(kept), "more character", room)
    if len(kept) <= FOLD_AFTER:
        return format_html('<span class="prose">{}</span>{}', kept, rest)
    cut = max(kept.rfind(" ", 0, FOLD_AFTER // 2), kept.rfind("\n", 0, FOLD_AFTER // 2)) + 1 or FOLD_AFTER // 2
    return format_html(
        '<span class="prose">{}</span><details><summary class="muted small">Show the rest</summary>'
        '<span class="prose">{}</span>{}</details>',
        kept[:cut],
        kept[cut:],
        rest,
    )


def _fields(data: dict[str, Any], room: _Room, depth: int) -> SafeString:
    # The outermost fields are always listed, however much room the first of them takes.
    rows = [
        (_label(key), _show(item, room, depth + 1))
        for key, item in list(data.items())[:MAX_SHOWN_ITEMS]
        if room.parts > 0 or depth == 0
    ]
    fields = format_html_join("", "<dt>{}</dt><dd>{}</dd>", rows)
    return format_html('<dl class="facts">{}</dl>{}', fields, _left_out(len(data) - len(rows), "more field", room))


def _items(data: list[Any], room: _Room, depth: int) -> SafeString:
    rows = [(_show(item, room, depth + 1),) for item in data[:MAX_SHOWN_ITEMS] if room.parts > 0]
    items = format_html_join("", "<li>{}</li>", rows)
    return format_html("<ul>{}</ul>{}", items, _left_out(len(data) - len(rows), "more item", room))


def _columns(rows: list[Any]) -> list[str]:
    if any(map(_is_upload, rows)):
        return []
    """The columns of a list of like objects, or none if it would not read well as a table."""
    if len(rows) < 2 or not all(isinstance(row, dict) and len(row) <= MAX_SHOWN_COLUMNS for row in rows):
        return []
    columns = list(dict.fromkeys(key for row in rows for key in row))
    is_alike = len(columns) <= MAX_SHOWN_COLUMNS and all(len(row) * 2 > len(columns) for row in rows)
    return columns if is_alike else []


def _table(data: list[Any], columns: list[str], room: _Room, depth: int) -> SafeString:
    def cells(row: dict[str, Any]) -> SafeString:
        shown = ((_show(row[key], room, depth + 1) if key in row else "",) for key in columns)
        return format_html_join("", "<td>{}</td>", shown)

    rows = [(cells(row),) for row in data[:MAX_SHOWN_ITEMS] if room.parts > 0]
    return format_html(
        '<div class="value-table" tabindex="0"><table><thead><tr>{}</tr></thead><tbody>{}</tbody></table></div>{}',
        format_html_join("", '<th scope="col">{}</th>', ((_label(key),) for key in columns)),
        format_html_join("", "<tr>{}</tr>", rows),
        _left_out(len(data) - len(rows), "more row", room),
    )


def _label(key: str) -> str:
    words = in_words(clean_text(shorten(key, 80))) or "(no name)"
    return words[0].upper() + words[1:]


def _aside(words: str) -> SafeString:
    return format_html('<span class="muted">{}</span>', words)


def _left_out(count: int, noun: str, room: _Room) -> SafeString:
    if count <= 0:
        return SafeString("")
    room.left_out = True
    return format_html('<p class="hint">{} {}{} not shown</p>', f"{count:,}", noun, "" if count == 1 else "s")


def _raw_form(data: Any) -> SafeString:
    text = data if isinstance(data, str) else json.dumps(data, indent=2, ensure_ascii=False, default=str)
    return format_html(
        '<details class="value-raw"><summary>Raw form</summary><pre tabindex="0">{}</pre>{}</details>',
        clean_text(text[:MOST_RAW_CHARACTERS]),
        _left_out(len(text) - MOST_RAW_CHARACTERS, "more character", _Room()),
    )
