from typing import Literal

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema, Status
from pydantic import Field

from accounts.access import signed_in
from accounts.models import Role
from accounts.refusal import Refused
from workflows.api.conventions import Page, TokenOf
from workflows.api.files import file_in
from workflows.lib.documents.errors import Ambiguous
from workflows.lib.documents.sheet import Reading
from workflows.lib.values import Json
from workflows.models import Table
from workflows.resources.tables.imports import import_now
from workflows.tools.reading import MARKS

router = Router(auth=TokenOf(Role.BUILDER))
_HOW_TO_ANSWER = {
    "decimal_mark": "decimal_mark=point or decimal_mark=comma",
    "date_order": "date_order=dmy or date_order=mdy",
}


class Options(Schema):
    filename: str
    sheet: str = ""
    headings_row: int | None = Field(None, ge=1, le=100)
    decimal_mark: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    as_written: bool = False


def _describe(table: Table) -> Json:
    return {"id": table.pk, "name": table.name, "columns": [column["name"] for column in table.columns]}


@router.get("/tables", url_name="tables")
def list_tables(request: HttpRequest, page: Query[Page]) -> Json:
    return page.of(Table.objects.order_by("pk"), _describe)


@router.post("/tables", response={201: Json}, url_name="tables")
def import_table(request: HttpRequest, options: Query[Options]) -> Status[Json]:
    mark = MARKS[options.decimal_mark or "automatic"]
    reading = Reading(options.sheet, options.headings_row, mark, options.date_order, options.as_written)
    try:
        table, sheet = import_now(options.filename, file_in(request, options.filename), reading, by=signed_in(request))
    except Ambiguous as doubt:
        raise Refused(f"{doubt} Add {_HOW_TO_ANSWER[doubt.question]} to the address.") from None
    return Status(201, _describe(table) | {"rows": sheet.count, "notes": sheet.notes})


@router.get("/tables/{int:table_id}/rows")
def list_rows(request: HttpRequest, table_id: int, page: Query[Page]) -> Json:
    table = get_object_or_404(Table, pk=table_id)
    keys = {column["name"]: column["key"] for column in table.columns}
    return page.of(table.rows.order_by("pk"), lambda row: {name: row.cells.get(key, "") for name, key in keys.items()})
