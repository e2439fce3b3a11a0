import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from accounts.access import allow, current_user
from accounts.models import Role
from accounts.refusal import Refused
from workflows.lib.documents.errors import AmbiguousValue
from workflows.lib.documents.export import Text
from workflows.lib.documents.notation import (
    number_readings,
)
from workflows.lib.region import Region
from workflows.lib.values import Json
from workflows.models import Row, Table, TableImport
from workflows.models.usage import workflows_using
from workflows.models.workspace import current_region
from workflows.resources.downloads import spreadsheet_response
from workflows.resources.tables import changes
from workflows.resources.tables.conversion import NeedsConsent, change_column_kind
from workflows.resources.tables.kinds import CellKind
from workflows.resources.tables.labels import answer_choices, kind_choices
from workflows.resources.tables.search import rows_containing

MAX_ONE_LINE_LENGTH = 40
MAX_SEARCH_LENGTH = 200
ROWS_PER_PAGE = 50
MAX_CELLS_PER_PAGE = 1000  # each cell is a form, so a wide table shows fewer rows at a time


@dataclass(frozen=True)
class Cell:
    key: str
    column: str
    text: str  # as the region writes it
    stored: str
    kind: CellKind

    @property
    def is_long(self) -> bool:
        """Whether the cell needs a text area. A one-line field would drop the line ends."""
        return len(self.text) > MAX_ONE_LINE_LENGTH or "\n" in self.text or "\r" in self.text


@allow(Role.BUILDER)
def table_rows_page(request: HttpRequest, pk: int) -> HttpResponse:
    table = get_object_or_404(Table, pk=pk)
    words = request.GET.get("q", "").strip()[:MAX_SEARCH_LENGTH]
    per_page = min(ROWS_PER_PAGE, MAX_CELLS_PER_PAGE // len(table.columns))
    region = current_region()
    page = Paginator(rows_containing(table, words, region), per_page).get_page(request.GET.get("page"))
    context = {
        "table": table,
        "columns": list(map(_column_context, table.columns)),
        "page": page,
        "rows": [(row, _cells_of_row(table, row, region)) for row in page],
        "words": words,
        "longest_search": MAX_SEARCH_LENGTH,
        "count": table.rows.count() if words else page.paginator.count,
    }
    return render(request, "workflows/resources/tables/grid.html", context)


@allow(Role.BUILDER)
@require_POST
def add_row(request: HttpRequest, pk: int) -> HttpResponse:
    table = get_object_or_404(Table, pk=pk)
    try:
        row = changes.add_row(table, by=current_user(request))
    except Refused:
        return HttpResponseClientRefresh()
    context = {
        "table": table,
        "row": row,
        "cells": _cells_of_row(table, row, current_region()),
        "count": table.rows.count(),
        "is_new": True,
    }
    return render(request, "workflows/resources/tables/row_changed.html", context)


@allow(Role.BUILDER)
@require_POST
def delete_row(request: HttpRequest, pk: int, row: int) -> HttpResponse:
    table = get_object_or_404(Table, pk=pk)
    try:
        changes.delete_row(table, row, by=current_user(request))
    except Refused:
        return HttpResponseClientRefresh()
    return render(request, "workflows/resources/tables/row_changed.html", {"count": table.rows.count()})


@allow(Role.BUILDER)
@require_POST
def save_cell(request: HttpRequest, pk: int, row: int, key: str) -> HttpResponse:
    """Save a cell and reply with its note only. Its field is left alone, so nothing typed meanwhile is lost."""
    table = get_object_or_404(Table, pk=pk)
    was, typed, answer = request.POST.get("was", ""), request.POST.get("text", ""), request.POST.get("answer")
    context: Json = {"was": was}
    try:
        text = changes.set_cell(table, row, key, typed, was=was, answer=answer, by=current_user(request))
        shown = CellKind.of(changes.column_by_key(table, key)).shown(text, current_region())
        context = {"was": text, "saved": True, "read_as": shown if shown.split() != typed.split() else ""}
    except AmbiguousValue as doubt:
        answers = answer_choices(doubt.question, doubt.value)
        if "kind" not in changes.column_by_key(table, key):
            answers.append((changes.AS_TYPED, "It is text"))
        context["refusal"] = f"What does “{typed.strip()}” mean?"
        context["answers"] = [(json.dumps({"answer": value}), label) for value, label in answers]
    except changes.CellChanged as refusal:
        now = CellKind.of(changes.column_by_key(table, key)).shown(refusal.now, current_region())
        overwrite = {"was": refusal.now} | ({"answer": answer} if answer else {})
        context |= {"refusal": refusal, "now": now, "overwrite": json.dumps(overwrite)}
    except Refused as refusal:
        context["refusal"] = refusal
    return render(request, "workflows/resources/tables/cell_note.html", context)


def _cells_of_row(table: Table, row: Row, region: Region) -> list[Cell]:
    cells = []
    for column in table.columns:
        kind, stored = CellKind.of(column), row.cells.get(column["key"], "")
        cells.append(Cell(column["key"], column["name"], kind.shown(stored, region), stored, kind))
    return cells


def _column_context(column: Json) -> Json:
    kind = CellKind.of(column) if "kind" in column else None
    return column | {"kind": kind, "is_figure": kind and kind.is_figure}


class NewTableForm(forms.Form):
    name = forms.CharField(widget=forms.TextInput({"autofocus": True, "autocomplete": "off"}))
    columns = forms.CharField(
        help_text="One on each line, such as Order, Customer and Status. You can add more later.",
        widget=forms.Textarea({"rows": 6}),
    )


@allow(Role.BUILDER)
def table_list(request: HttpRequest) -> HttpResponse:
    listed = Table.objects.annotate(row_count=Count("rows")).order_by(Lower("name"))
    unfinished = TableImport.objects.filter(by=current_user(request)).exclude(stage=TableImport.Stage.DONE)
    context = {"tables": listed, "imports": unfinished.only("filename", "stage").order_by("-pk")[:5]}
    return render(request, "workflows/resources/tables/list.html", context)


@allow(Role.BUILDER)
def new_table(request: HttpRequest) -> HttpResponse:
    form = NewTableForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        # Tabs too, which is what a header row pasted from a spreadsheet has.
        columns = [line for line in form.cleaned_data["columns"].replace("\t", "\n").splitlines() if line.strip()]
        if len(columns) == 1:  # all on one line
            columns = [name for name in columns[0].replace(";", ",").split(",") if name.strip()]
        try:
            return redirect(
                "table", changes.create_table(form.cleaned_data["name"], columns, by=current_user(request)).pk
            )
        except Refused as refusal:
            form.add_error(None, str(refusal))
    return render(request, "workflows/resources/tables/new.html", {"form": form})


@allow(Role.BUILDER)
def table_settings(request: HttpRequest, pk: int) -> HttpResponse:
    """Show a table's settings. A POST renames or deletes the table, or adds, changes or deletes a column."""
    table, user = get_object_or_404(Table, pk=pk), current_user(request)
    action, key, name, code = (request.POST.get(field, "") for field in ("do", "key", "name", "kind"))
    answer, asked = request.POST.get("answer"), dict[str, Any]()
    try:
        match action:
            case "rename":
                changes.rename_table(table, name, by=user)
                messages.success(request, f"The table is now called “{table.name}”.")
            case "add_column":
                changes.add_column(table, name, by=user, kind=CellKind.from_code(code) if code else None)
                messages.success(request, "The column is added.")
            case "rename_column":
                changes.rename_column(table, key, name, by=user)
                messages.success(request, "The column is renamed.")
            case "change_kind":
                if not code:
                    raise Refused("Choose what the column holds.")
                kind = CellKind.from_code(code)
                change_column_kind(table, key, kind, by=user, answer=answer, is_agreed="agreed" in request.POST)
                messages.success(request, f"The column now holds {kind.plural}.")
            case "delete_column":
                changes.delete_column(table, key, by=user)
                messages.success(request, "The column is deleted.")
            case "delete":
                changes.delete_table(table, by=user)
                messages.success(request, f"The table “{table.name}” is deleted.")
                return redirect("tables")
        if action:
            return redirect("table_settings", pk)
    except AmbiguousValue as doubt:
        asked = {"value": doubt.value, "answers": answer_choices(doubt.question, doubt.value)}
    except NeedsConsent as needed:
        asked = {"effects": needed.effects, "answer": answer}
    except Refused as refusal:
        messages.error(request, str(refusal))
    table = get_object_or_404(Table, pk=pk)
    context = {
        "table": table,
        "columns": list(map(_column_context, table.columns)),
        "kinds": kind_choices(current_region()),
        "asked": asked,
        "uses": workflows_using("table", table.name),
        "refused": {"do": action, "key": key, "name": name, "kind": code},
    }
    return render(request, "workflows/resources/tables/settings.html", context)


@allow(Role.BUILDER)
def table_download(request: HttpRequest, pk: int, extension: str) -> HttpResponse:
    table = get_object_or_404(Table, pk=pk)
    stored = table.rows.order_by("pk").values_list("cells", flat=True).iterator()
    writers = [(column["key"], _download_value_maker(column)) for column in table.columns]
    rows = ([value_of(cells.get(key, "")) for key, value_of in writers] for cells in stored)
    return spreadsheet_response([column["name"] for column in table.columns], rows, table.name, extension)


def _download_value_maker(column: Json) -> Callable[[str], Any]:
    """What a download gets for each of the column's cells."""
    if "kind" not in column:  # then nobody has said what 1.300 means
        return lambda cell: Text(cell) if len(cell) < 9 and len({*number_readings(cell).values()}) > 1 else cell
    if (kind := CellKind.of(column)).name == "text":
        return Text
    return lambda cell: kind.money_in(cell) or (cell if kind.fits(cell) else Text(cell))


urlpatterns = [
    path("tables/<int:pk>/rows.<slug:extension>", table_download, name="table_download"),
    path("tables/", table_list, name="tables"),
    path("tables/new/", new_table, name="new_table"),
    path("tables/<int:pk>/", table_rows_page, name="table"),
    path("tables/<int:pk>/settings/", table_settings, name="table_settings"),
    path("tables/<int:pk>/rows/", add_row, name="add_row"),
    path("tables/<int:pk>/rows/<int:row>/delete/", delete_row, name="delete_row"),
    path("tables/<int:pk>/rows/<int:row>/cells/<slug:key>/", save_cell, name="save_cell"),
]
