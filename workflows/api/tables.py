from typing import Literal

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema, Status
from pydantic import Field

from accounts.access import current_user
from accounts.models import Role
from accounts.refusal import Refused
from workflows.api import schemas
from workflows.api.conventions import Listed, Page, TokenOf
from workflows.api.files import ABOUT_FILENAME, read_file_body
from workflows.lib.documents.decoding import ENCODINGS
from workflows.lib.documents.errors import AmbiguousValue
from workflows.lib.documents.sheet import ReadOptions
from workflows.lib.values import Json
from workflows.models import Table
from workflows.resources.request_body import describe_route
from workflows.resources.tables.imports import import_now
from workflows.tools.file_reader import DECIMAL_MARK_CHOICES

router = Router(auth=TokenOf(Role.BUILDER), tags=["Tables"])
_HOW_TO_ANSWER = {
    "decimal_mark": "decimal_mark=point or decimal_mark=comma",
    "date_order": "date_order=dmy or date_order=mdy",
}


class Options(Schema):
    filename: str = Field(description=ABOUT_FILENAME)
    sheet: str = Field("", description="The sheet of a workbook to read.")
    headings_row: int | None = Field(
        None, ge=1, le=100, description="The row that holds the column names, if it is not found by itself."
    )
    decimal_mark: Literal["point", "comma"] | None = Field(
        None, description="Settles numbers that can be read in two ways."
    )
    date_order: Literal["dmy", "mdy"] | None = Field(None, description="Settles dates that can be read in two ways.")
    as_written: bool = Field(False, description="Keeps numbers, dates and rows of totals as the file writes them.")
    encoding: str = Field(
        "", max_length=40, description=f"Of a text file, in place of a guess: {', '.join(ENCODINGS)}."
    )


def _table_json(table: Table) -> Json:
    return {"id": table.pk, "name": table.name, "columns": [column["name"] for column in table.columns]}


@router.get("/tables", url_name="tables", summary="List tables", response=Listed[schemas.Table])
def list_tables(request: HttpRequest, page: Query[Page]) -> Json:
    return page.of(Table.objects.order_by("pk"), _table_json)


@router.post(
    "/tables",
    url_name="tables",
    summary="Import a spreadsheet as a table",
    response={201: schemas.ImportedTable},
    openapi_extra=describe_route(body=bytes),
)
def import_table(request: HttpRequest, options: Query[Options]) -> Status[Json]:
    mark = DECIMAL_MARK_CHOICES[options.decimal_mark or "automatic"]
    reading = ReadOptions(
        options.sheet, options.headings_row, mark, options.date_order, options.as_written, options.encoding
    )
    try:
        table, sheet = import_now(
            options.filename, read_file_body(request, options.filename), reading, by=current_user(request)
        )
    except AmbiguousValue as doubt:
        raise Refused(f"{doubt} Add {_HOW_TO_ANSWER[doubt.question]} to the address.") from None
    noticed = {"notes": sheet.notes, "guessed_encoding": sheet.guessed_encoding or None}
    return Status(201, _table_json(table) | {"rows": sheet.count} | noticed)


@router.get("/tables/{int:table_id}/rows", summary="List a table's rows, keyed by column name", response=Listed[Json])
def list_rows(request: HttpRequest, table_id: int, page: Query[Page]) -> Json:
    table = get_object_or_404(Table, pk=table_id)
    keys = {column["name"]: column["key"] for column in table.columns}
    return page.of(table.rows.order_by("pk"), lambda row: {name: row.cells.get(key, "") for name, key in keys.items()})
