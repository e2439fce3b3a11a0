"""The pages of tables: their list, and one table's rows, settings and download."""

import json
from dataclasses import dataclass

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

from accounts.access import allow, signed_in
from accounts.models import Role
from accounts.refusal import Refused
from workflows.models import Row, Table, TableImport
from workflows.models.usage import workflows_using
from workflows.resources.downloads import rows_response
from workflows.resources.tables import changes, import_views
from workflows.resources.tables.search import rows_containing

LONGEST_ON_ONE_LINE = 40
LONGEST_SEARCH = 200
ROWS_PER_PAGE = 50
MOST_CELLS_PER_PAGE = 1000  # each cell is a form, so a wide table shows fewer rows at a time


@dataclass(frozen=True)
class Cell:
    key: str
    column: str
    text: str

    @property
    def is_long(self) -> bool:
        """A one-line field would drop the line ends."""
        return len(self.text) > LONGEST_ON_ONE_LINE or "\n" in self.text or "\r" in self.text


@allow(Role.BUILDER)
def grid(request: HttpRequest, pk: int) -> HttpResponse:
    table = get_object_or_404(Table, pk=pk)
    words = request.GET.get("q", "").strip()[:LONGEST_SEARCH]
    per_page = min(ROWS_PER_PAGE, MOST_CELLS_PER_PAGE // len(table.columns))
    page = Paginator(rows_containing(table, words), per_page).get_page(request.GET.get("page"))
    context = {
        "table": table,
        "page": page,
        "rows": [(row, _cells(table, row)) for row in page],
        "words": words,
        "longest_search": LONGEST_SEARCH,
        "count": table.rows.count() if words else page.paginator.count,
    }
    return render(request, "workflows/resources/tables/grid.html", context)


@allow(Role.BUILDER)
@require_POST
def add_row(request: HttpRequest, pk: int) -> HttpResponse:
    table = get_object_or_404(Table, pk=pk)
    try:
        row = changes.add_row(table, by=signed_in(request))
    except Refused:
        return HttpResponseClientRefresh()
    context = {"table": table, "row": row, "cells": _cells(table, row), "count": table.rows.count(), "is_new": True}
    return render(request, "workflows/resources/tables/row_changed.html", context)


@allow(Role.BUILDER)
@require_POST
def delete_row(request: HttpRequest, pk: int, row: int) -> HttpResponse:
    table = get_object_or_404(Table, pk=pk)
    try:
        changes.delete_row(table, row, by=signed_in(request))
    except Refused:
        return HttpResponseClientRefresh()
    return render(request, "workflows/resources/tables/row_changed.html", {"count": table.rows.count()})


@allow(Role.BUILDER)
@require_POST
def save_cell(request: HttpRequest, pk: int, row: int, key: str) -> HttpResponse:
    """Replies with the cell's note only. Its field is left alone, so nothing typed meanwhile is lost."""
    table = get_object_or_404(Table, pk=pk)
    was = request.POST.get("was", "")
    try:
        text = changes.set_cell(table, row, key, request.POST.get("text", ""), was=was, by=signed_in(request))
        context: dict[str, object] = {"was": text, "saved": True}
    except Refused as refusal:
        context = {"was": was, "refusal": refusal}
        if isinstance(refusal, changes.CellChanged):
            context |= {"now": refusal.now, "overwrite": json.dumps({"was": refusal.now})}
    return render(request, "workflows/resources/tables/cell_note.html", context)


def _cells(table: Table, row: Row) -> list[Cell]:
    return [Cell(column["key"], column["name"], row.cells.get(column["key"], "")) for column in table.columns]


class NewTableForm(forms.Form):
    name = forms.CharField(widget=forms.TextInput({"autofocus": True, "autocomplete": "off"}))
    columns = forms.CharField(
        help_text="One on each line, such as Order, Customer and Status. You can add more later.",
        widget=forms.Textarea({"rows": 6}),
    )


@allow(Role.BUILDER)
def tables(request: HttpRequest) -> HttpResponse:
    listed = Table.objects.annotate(row_count=Count("rows")).order_by(Lower("name"))
    unfinished = TableImport.objects.filter(by=signed_in(request)).exclude(stage=TableImport.Stage.DONE)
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
            return redirect("table", changes.create_table(form.cleaned_data["name"], columns, by=signed_in(request)).pk)
        except Refused as refusal:
            form.add_error(None, str(refusal))
    return render(request, "workflows/resources/tables/new.html", {"form": form})


@allow(Role.BUILDER)
def table_settings(request: HttpRequest, pk: int) -> HttpResponse:
    table, me = get_object_or_404(Table, pk=pk), signed_in(request)
    wanted, key, name = (request.POST.get(field, "") for field in ("do", "key", "name"))
    try:
        match wanted:
            case "rename":
                changes.rename_table(table, name, by=me)
                messages.success(request, f"The table is now called “{table.name}”.")
            case "add_column":
                changes.add_column(table, name, by=me)
                messages.success(request, "The column is added.")
            case "rename_column":
                changes.rename_column(table, key, name, by=me)
                messages.success(request, "The column is renamed.")
            case "delete_column":
                changes.delete_column(table, key, by=me)
                messages.success(request, "The column is deleted.")
            case "delete":
                changes.delete_table(table, by=me)
                messages.success(request, f"The table “{table.name}” is deleted.")
                return redirect("tables")
        if wanted:
            return redirect("table_settings", pk)
    except Refused as refusal:
        messages.error(request, str(refusal))
    context = {
        "table": get_object_or_404(Table, pk=pk),
        "uses": workflows_using("table", table.name),
        "refused": {"do": wanted, "key": key, "name": name},
    }
    return render(request, "workflows/resources/tables/settings.html", context)


@allow(Role.BUILDER)
def table_download(request: HttpRequest, pk: int, extension: str) -> HttpResponse:
    table = get_object_or_404(Table, pk=pk)
    stored = table.rows.order_by("pk").values_list("cells", flat=True).iterator()
    rows = ([cells.get(column["key"], "") for column in table.columns] for cells in stored)
    return rows_response([column["name"] for column in table.columns], rows, table.name, extension)


urlpatterns = [
    path("tables/<int:pk>/rows.<slug:extension>", table_download, name="table_download"),
    path("tables/", tables, name="tables"),
    path("tables/new/", new_table, name="new_table"),
    path("tables/import/", import_views.choose_file, name="import_table"),
    path("tables/imports/<int:job_id>/", import_views.table_import, name="table_import"),
    path("tables/imports/<int:job_id>/progress/", import_views.import_progress, name="import_progress"),
    path("tables/<int:pk>/import/", import_views.choose_file, name="import_into_table"),
    path("tables/<int:pk>/", grid, name="table"),
    path("tables/<int:pk>/settings/", table_settings, name="table_settings"),
    path("tables/<int:pk>/rows/", add_row, name="add_row"),
    path("tables/<int:pk>/rows/<int:row>/delete/", delete_row, name="delete_row"),
    path("tables/<int:pk>/rows/<int:row>/cells/<slug:key>/", save_cell, name="save_cell"),
]
