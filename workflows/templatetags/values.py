"""`{% value data %}` shows any JSON value as labelled fields and tables. All of its text stays text."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django import template
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from workflows.engine.run_values import result_for_people
from workflows.lib.money import Money
from workflows.lib.region import NO_REGION, Region
from workflows.lib.values import (
    MAX_SHOWN_CHARACTERS,
    MAX_SHOWN_COLUMNS,
    MAX_SHOWN_ITEMS,
    clean_text,
    is_file_value,
    is_unfinished_row,
    shorten,
)
from workflows.lib.writing import depends_on_region, label_of, written
from workflows.models import Run
from workflows.models.workspace import current_region

register = template.Library()

MAX_PARTS = 600
MAX_RAW_CHARACTERS = 100_000
MAX_DEPTH = 6
FOLD_AFTER = 1200
# Even when the budget is used up, a short text is shown whole: an amount after a long note must not vanish.
ALWAYS_SHOWN = 120


@dataclass
class _Budget:
    """What one value may still put on the page."""

    parts: int = MAX_PARTS
    characters: int = MAX_SHOWN_CHARACTERS
    left_out: bool = False

    @cached_property
    def region(self) -> Region:
        return current_region()


@register.simple_tag
def value(data: Any, raw: bool = True) -> SafeString:
    budget = _Budget()
    shown = _render(data, budget, 0)
    has_raw_form = budget.left_out or (isinstance(data, dict | list) and bool(data) and not Money.from_json(data))
    return format_html('<div class="value">{}{}</div>', shown, _render_raw(data) if raw and has_raw_form else "")


@register.filter
def result_of(output: Any, run: Run) -> Any:
    """The run's result for `value`. Numbers that are text only to keep their digits are numbers again."""
    return result_for_people(output, run, current_region())


@register.simple_tag
def rows(data: list[Any]) -> SafeString:
    """Render rows as a table, however few or wide they are. Unless all have the same keys, `value` renders them."""
    if not data or not all(isinstance(row, dict) and row.keys() == data[0].keys() for row in data):
        return value(data)
    table = _render_table(data, list(data[0]), _Budget(), 0)
    return format_html('<div class="value">{}{}</div>', table, _render_raw(data))


def _render(data: Any, budget: _Budget, depth: int) -> SafeString:
    """Any JSON value as HTML, spending `budget`. Collections that are too deep or over budget are only counted."""
    budget.parts -= 1
    if data is None or data in ("", [], {}):
        return _muted_span("Nothing" if depth == 0 else "None" if data is None else "Empty")
    if depends_on_region(data):
        return _render_text_cut_and_folded(written(data, budget.region), budget)
    if _is_upload(data):
        return format_html(
            '<a href="{}">{}</a>', reverse("upload", args=[data["file"]]), clean_text(data["name"][:200])
        )
    if not isinstance(data, dict | list):
        return _render_text_cut_and_folded(written(data, NO_REGION), budget)
    if depth >= MAX_DEPTH or budget.parts <= 0:
        return _omitted_note(len(data), "field" if isinstance(data, dict) else "item", budget)
    if isinstance(data, dict):
        return _render_fields(data, budget, depth)
    columns = _columns(data[:MAX_SHOWN_ITEMS])
    return _render_table(data, columns, budget, depth) if columns else _render_list(data, budget, depth)


def _is_upload(data: Any) -> bool:
    if not is_file_value(data):
        return False
    return isinstance(data["name"], str) and bool(re.fullmatch("[0-9a-f]{32}", str(data["file"])))


def _render_text_cut_and_folded(text: str, budget: _Budget) -> SafeString:
    kept = clean_text(text[: max(budget.characters, ALWAYS_SHOWN)])
    budget.characters -= len(kept)
    rest = _omitted_note(len(text) - len(kept), "more character", budget)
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


def _render_fields(data: dict[str, Any], budget: _Budget, depth: int) -> SafeString:
    """Render a dict as labelled fields. The outermost are listed however much of the budget the first one takes."""
    rows = [
        (_key_as_label(key), _render(item, budget, depth + 1))
        for key, item in list(data.items())[:MAX_SHOWN_ITEMS]
        if budget.parts > 0 or depth == 0
    ]
    fields = format_html_join("", "<dt>{}</dt><dd>{}</dd>", rows)
    return format_html(
        '<dl class="facts">{}</dl>{}', fields, _omitted_note(len(data) - len(rows), "more field", budget)
    )


def _render_list(data: list[Any], budget: _Budget, depth: int) -> SafeString:
    rows = [(_render(item, budget, depth + 1),) for item in data[:MAX_SHOWN_ITEMS] if budget.parts > 0]
    items = format_html_join("", "<li>{}</li>", rows)
    return format_html("<ul>{}</ul>{}", items, _omitted_note(len(data) - len(rows), "more item", budget))


def _columns(rows: list[Any]) -> list[str]:
    """The columns of a list of like objects, or none if it would not read well as a table."""
    if any(_is_upload(row) or Money.from_json(row) for row in rows):
        return []
    if len(rows) < 2 or not all(isinstance(row, dict) and len(row) <= MAX_SHOWN_COLUMNS for row in rows):
        return []
    columns = list(dict.fromkeys(key for row in rows for key in row))
    results = [row for row in rows if not is_unfinished_row(row)]  # the others have columns of their own
    width = len({key for row in results for key in row})
    is_alike = len(columns) <= MAX_SHOWN_COLUMNS and all(len(row) * 2 > width for row in results)
    return columns if is_alike else []


def _render_table(data: list[Any], columns: list[str], budget: _Budget, depth: int) -> SafeString:
    def cells(row: dict[str, Any]) -> SafeString:
        shown = ((_render(row[key], budget, depth + 1) if key in row else "",) for key in columns)
        return format_html_join("", "<td>{}</td>", shown)

    rows = [(cells(row),) for row in data[:MAX_SHOWN_ITEMS] if budget.parts > 0]
    return format_html(
        '<div class="value-table" tabindex="0"><table><thead><tr>{}</tr></thead><tbody>{}</tbody></table></div>{}',
        format_html_join("", '<th scope="col">{}</th>', ((_key_as_label(key),) for key in columns)),
        format_html_join("", "<tr>{}</tr>", rows),
        _omitted_note(len(data) - len(rows), "more row", budget),
    )


def _key_as_label(key: str) -> str:
    return label_of(clean_text(shorten(key, 80)))


def _muted_span(words: str) -> SafeString:
    return format_html('<span class="muted">{}</span>', words)


def _omitted_note(count: int, noun: str, budget: _Budget) -> SafeString:
    if count <= 0:
        return SafeString("")
    budget.left_out = True
    return format_html('<p class="hint">{} {}{} not shown</p>', f"{count:,}", noun, "" if count == 1 else "s")


def _render_raw(data: Any) -> SafeString:
    text = data if isinstance(data, str) else json.dumps(data, indent=2, ensure_ascii=False, default=str)
    return format_html(
        '<details class="value-raw"><summary>Raw form</summary><pre tabindex="0">{}</pre>{}</details>',
        clean_text(text[:MAX_RAW_CHARACTERS]),
        _omitted_note(len(text) - MAX_RAW_CHARACTERS, "more character", _Budget()),
    )
