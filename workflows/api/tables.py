from collections import deque
from typing import Literal

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema, Status
from pydantic import BaseModel, Field

from accounts.access import current_user
from accounts.models import Role, User
from accounts.refusal import Conflict, Refused
from workflows.api import schemas
from workflows.api.conventions import Listed, Page, TokenOf
from workflows.api.files import ABOUT_FILENAME, read_file_body
from workflows.lib.documents.decoding import ENCODINGS
from workflows.lib.documents.errors import AmbiguousValue
from workflows.lib.documents.sheet import ReadOptions
from workflows.lib.values import Json, shorten
from workflows.models import Table
from workflows.resources.request_body import describe_route, read_body
from workflows.resources.tables.conversion import NeedsConsent, change_column_kind
from workflows.resources.tables.imports import import_now, read_for_import
from workflows.resources.tables.kinds import CellKind, KindName
from workflows.resources.tables.mapping import ImportChoices
from workflows.resources.tables.merging import Mode, RepeatedKeys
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
    key: list[str] = Field([], description="The column that tells rows apart. Repeat it for a key of several.")
    allow_repeats: bool = Field(False, description="Adds rows even if their key is there already.")
    map: list[str] = Field([], description="`Heading=Column`, or `Heading=` to leave it out. Repeat it for each.")
    kind: list[str] = Field(
        [], description="`Heading=text`, `number`, `date`, `money` or such as `money:EUR`, for a new column."
    )


class OptionsForTable(Options):
    mode: Literal["add", "update", "replace"] = Field("add", description="`update` changes rows by their key.")
    preview: bool = Field(False, description="Says what would be done, and changes nothing.")


class KindChange(BaseModel):
    column: str = Field(description="Its name.")
    kind: KindName
    currency: str = Field("", description="Of money. With none, each cell names its own.")
    decimal_mark: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    confirm: bool = Field(False, description="Agrees to what a 409 said would be rewritten.")


def _table_json(table: Table) -> Json:
    return {
        "id": table.pk,
        "name": table.name,
        "columns": [column["name"] for column in table.columns],
        "kinds": {column["name"]: CellKind.of(column).code if "kind" in column else None for column in table.columns},
        "key": [column["name"] for column in table.columns if column.get("identifies")],
    }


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
    content = read_file_body(request, options.filename)
    return Status(201, _import(content, options, None, "new", by=current_user(request)))


@router.post(
    "/tables/{int:table_id}/rows",
    url_name="table_rows",
    summary="Add to, update or replace a table's rows from a spreadsheet",
    response=schemas.ImportedTable,
    openapi_extra=describe_route(body=bytes),
)
def import_rows(request: HttpRequest, table_id: int, options: Query[OptionsForTable]) -> Json:
    table, content = get_object_or_404(Table, pk=table_id), read_file_body(request, options.filename)
    return _import(content, options, table, options.mode, by=current_user(request), is_preview=options.preview)


def _import(
    content: bytes, options: Options, table: Table | None, mode: Mode, *, by: User, is_preview: bool = False
) -> Json:
    mark = DECIMAL_MARK_CHOICES[options.decimal_mark or "automatic"]
    reading = ReadOptions(
        options.sheet, options.headings_row, mark, options.date_order, options.as_written, options.encoding
    )
    choices = ImportChoices(_by_heading(options.map), _by_heading(options.kind), options.key, options.allow_repeats)
    try:
        merge = read_for_import(options.filename, content, reading, table, choices)
        if mode == "update" and merge.is_key_guessed:
            raise Refused("To update rows, add key= to the address, with the column that tells them apart.")
        if table and is_preview:
            deque(merge.staged_rows(mode), maxlen=0)
            merge.check(mode)
        else:
            table = import_now(merge, mode, by=by)
    except AmbiguousValue as doubt:
        raise Refused(f"{doubt} Add {_HOW_TO_ANSWER[doubt.question]} to the address.") from None
    except RepeatedKeys as repeated:
        update = ", or mode=update with a key to update them" if mode == "add" else ""
        raise Refused(
            f"{repeated} Add allow_repeats=true to the address to import them all the same{update}."
        ) from None
    sheet, fit, notes = merge.file.sheet, merge.file.fit, merge.file.notes
    for words, columns in (("New in the table", fit.added), ("Not in the file", fit.missing)):
        if merge.table and columns:
            notes.append(f"{words}: " + ", ".join(f"“{column['name']}”" for column in columns) + ".")
    counts = {name: merge.counts[name] for name in ("added", "updated", "unchanged")}
    noticed = {"notes": notes, "guessed_encoding": sheet.guessed_encoding or None}
    return _table_json(table) | {"rows": sheet.count} | counts | noticed


def _by_heading(pairs: list[str]) -> dict[str, str]:
    if odd := [pair for pair in pairs if "=" not in pair]:
        raise Refused(f"“{shorten(odd[0], 60)}” needs a heading, then =, then its column or its kind.")
    return {heading: value for heading, _, value in (pair.rpartition("=") for pair in pairs)}


@router.post(
    "/tables/{int:table_id}/kinds",
    summary="Change what a column holds",
    response=schemas.Table,
    openapi_extra=describe_route(body=KindChange, conflict="Values would be rewritten, and `confirm` is not set."),
)
def change_kind(request: HttpRequest, table_id: int) -> Json:
    table = get_object_or_404(Table, pk=table_id)
    change = read_body(request, KindChange)
    column = next((one for one in table.columns if one["name"].casefold() == change.column.casefold()), None)
    if column is None:
        raise Refused(f"“{table.name}” has no column “{shorten(change.column, 60)}”.")
    kind = CellKind.chosen(change.kind, change.currency)
    answer = change.date_order if kind.name == "date" else DECIMAL_MARK_CHOICES[change.decimal_mark or "automatic"]
    try:
        change_column_kind(
            table, column["key"], kind, by=current_user(request), answer=answer, is_agreed=change.confirm
        )
    except AmbiguousValue as doubt:
        raise Refused(f"{doubt} Send {doubt.question}.") from None
    except NeedsConsent as needed:
        raise Conflict(f"{needed} Send confirm to go on.") from None
    return _table_json(table)


@router.get(
    "/tables/{int:table_id}/rows",
    url_name="table_rows",
    summary="List a table's rows, keyed by column name",
    response=Listed[Json],
)
def list_rows(request: HttpRequest, table_id: int, page: Query[Page]) -> Json:
    table = get_object_or_404(Table, pk=table_id)
    keys = {column["name"]: column["key"] for column in table.columns}
    return page.of(table.rows.order_by("pk"), lambda row: {name: row.cells.get(key, "") for name, key in keys.items()})
