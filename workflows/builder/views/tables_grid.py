"""A table's rows, edited in place."""

import json
from dataclasses import dataclass

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from accounts.access import allow, signed_in
from accounts.models import Role
from accounts.refusal import Refused
from workflows.models import Row, Table
from workflows.resources.tables import changes
from workflows.resources.tables.limits import LONGEST_SEARCH, MOST_CELLS_PER_PAGE, ROWS_PER_PAGE
from workflows.resources.tables.search import rows_containing

LONGEST_ON_ONE_LINE = 40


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
    return render(request, "workflows/tables/grid.html", context)


@allow(Role.BUILDER)
@require_POST
def add_row(request: HttpRequest, pk: int) -> HttpResponse:
    table = get_object_or_404(Table, pk=pk)
    try:
        row = changes.add_row(table, by=signed_in(request))
    except Refused:
        return HttpResponseClientRefresh()
    context = {"table": table, "row": row, "cells": _cells(table, row), "count": table.rows.count(), "is_new": True}
    return render(request, "workflows/tables/row_changed.html", context)


@allow(Role.BUILDER)
@require_POST
def delete_row(request: HttpRequest, pk: int, row: int) -> HttpResponse:
    table = get_object_or_404(Table, pk=pk)
    try:
        changes.delete_row(table, row, by=signed_in(request))
    except Refused:
        return HttpResponseClientRefresh()
    return render(request, "workflows/tables/row_changed.html", {"count": table.rows.count()})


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
    return render(request, "workflows/tables/cell_note.html", context)


def _cells(table: Table, row: Row) -> list[Cell]:
    return [Cell(column["key"], column["name"], row.cells.get(column["key"], "")) for column in table.columns]
