"""Changes to tables. Each takes the table's lock first, so that it sees the columns as they are now."""

import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import Func, JSONField, TextField, Value
from django.db.models.functions import Cast

from accounts import audit
from accounts.models import User
from accounts.names import clean_name
from accounts.refusal import Conflict, Refused
from workflows.lib.documents.errors import AmbiguousValue, BadInput
from workflows.lib.documents.limits import MAX_CELL_LENGTH, MAX_COLUMNS
from workflows.lib.documents.notation import number_readings, split_currency
from workflows.lib.values import Json, clean_text, normalize_newlines
from workflows.models import Row, Table
from workflows.models.usage import describe_uses, workflows_using
from workflows.models.workspace import current_region
from workflows.resources.tables.kinds import DATE, NUMBER, CellKind

MAX_NAME_LENGTH = 120
SAMPLE_ROWS = 200
AS_TYPED = "as_typed"  # the answer that a value in doubt is text, in a column with no kind


class CellChanged(Refused):
    """Someone else, or an agent, changed the cell after the person had read it."""

    def __init__(self, now: str) -> None:
        super().__init__("This cell was changed while you were editing it.")
        self.now = now


@transaction.atomic
def create_table(
    name: str,
    columns: list[str],
    *,
    by: User | None,
    rows: Iterable[Sequence[str]] = (),
    kinds: Mapping[str, CellKind] | None = None,
) -> Table:
    """Make a table. `kinds` go by the columns' names, and the cells of `rows` are in their plain forms."""
    if not columns:
        raise Refused("A table needs at least one column.")
    table = Table(columns=[])
    for column in columns:
        _append_column(table, column, (kinds or {}).get(column))
    save_with_unique_name(table, name)
    Row.objects.bulk_create((Row(table=table, cells=_cells_by_key(table, values)) for values in rows), batch_size=500)
    audit.record(by, "table.created", table)
    return table


def rename_table(table: Table, name: str, *, by: User) -> None:
    with lock_table(table):
        before = table.name
        if clean_name(name, "A table's name", MAX_NAME_LENGTH) != before:
            _refuse_if_used(table, None, "renamed")
            save_with_unique_name(table, name)
            audit.record(by, "table.renamed", table, before=before)


def delete_table(table: Table, *, by: User) -> None:
    with lock_table(table):
        _refuse_if_used(table, None, "deleted")
        audit.record(by, "table.deleted", table)
        table.delete()


def add_column(table: Table, name: str, *, by: User, kind: CellKind | None = None) -> None:
    with lock_table(table):
        _append_column(table, name, kind)
        table.save(update_fields=["columns"])
        audit.record(by, "table.column_added", table, column=table.columns[-1]["name"])


def rename_column(table: Table, key: str, name: str, *, by: User) -> None:
    with lock_table(table):
        column = column_by_key(table, key)
        others = [other for other in table.columns if other != column]
        before, after = column["name"], validate_column_name(name, others)
        if after != before:
            _refuse_if_used(table, before, "renamed")
            column["name"] = after
            table.save(update_fields=["columns"])
            audit.record(by, "table.column_renamed", table, before=before, after=after)


def delete_column(table: Table, key: str, *, by: User) -> None:
    with lock_table(table):
        column = column_by_key(table, key)
        if len(table.columns) == 1:
            raise Refused("A table needs at least one column. Add another first, or delete the table.")
        _refuse_if_used(table, column["name"], "deleted")
        table.columns.remove(column)
        table.save(update_fields=["columns"])
        table.rows.filter(cells__has_key=key).update(cells=WithoutKey("cells", key))
        audit.record(by, "table.column_deleted", table, column=column["name"])


def add_row(table: Table, *, by: User) -> Row:
    with lock_table(table):
        row = table.rows.create(cells=_cells_by_key(table, ()))
        audit.record(by, "table.row_added", table, row=row.pk)
        return row


def delete_row(table: Table, row: int, *, by: User) -> None:
    with lock_table(table):
        if table.rows.filter(pk=row).delete()[0]:
            audit.record(by, "table.row_deleted", table, row=row)


def set_cell(table: Table, row: int, key: str, text: str, *, was: str, by: User, answer: str | None = None) -> str:
    """Changes one cell to what a person typed, if it still holds `was`. Returns the text as stored.

    The text is read by the workspace's region. Where that cannot settle it, `answer` must, or it raises AmbiguousValue.
    """
    with lock_table(table):
        column = column_by_key(table, key)
        text = _clean_cell(text)
        found = table.rows.select_for_update().filter(pk=row).first()
        if found is None:
            raise Refused("This row has been deleted. Reload the page to see the table as it is now.")
        now, kind, region = found.cells.get(key, ""), CellKind.of(column), current_region()
        if answer is None and text == normalize_newlines(kind.shown(now, region)):
            return str(now)
        if "kind" in column:
            text = kind.read(text, answer or kind.answer_in(region), region)
        elif answer != AS_TYPED:
            text = _read_like_other_cells(table, key, text, answer)
        if normalize_newlines(now) != text:
            if normalize_newlines(now) != normalize_newlines(was):
                raise CellChanged(now)
            found.cells[key] = text
            found.save(update_fields=["cells"])
            audit.record(by, "table.cell_changed", table, row=row, column=column["name"])
        return text


def _read_like_other_cells(table: Table, key: str, text: str, answer: str | None) -> str:
    """Text for a column with no kind: in plain form if the cells are numbers or dates. Raises AmbiguousValue.

    No region settles it, because such a column is not shown in the region's way.
    """
    first = table.rows.order_by("pk").values_list("cells", flat=True)[:SAMPLE_ROWS]
    cells = [cell for row in first if (cell := row.get(key, "").strip())]
    for kind in (NUMBER, DATE):
        if 2 * sum(map(kind.fits, cells)) >= len(cells):
            try:
                plain = kind.read(text, answer)
            except AmbiguousValue:
                raise
            except BadInput:
                continue
            return plain if cells or answer else text
    # Beside 12,50 or €7 it would be kept as typed, and a workflow would take the point of 1.300 for a decimal point.
    if len({*number_readings(text).values()}) > 1 and any(number_readings(cell) for cell in cells):
        sign, figure = split_currency(text)
        return f"{NUMBER.read(figure, answer)} {sign}".strip()
    return text


@contextmanager
def lock_table(table: Table) -> Iterator[None]:
    """Hold the table's lock in a transaction, and reload `table` in place. Raises Refused if it has been deleted."""
    with transaction.atomic():
        try:
            table.refresh_from_db(from_queryset=Table.objects.select_for_update(no_key=True))
        except Table.DoesNotExist:
            raise Refused("This table has been deleted.") from None
        yield


def save_with_unique_name(table: Table, typed: str) -> None:
    table.name = validate_table_name(typed, table)
    try:
        table.save()
    except IntegrityError:
        raise _name_taken_error(table.name) from None


def validate_table_name(typed: str, table: Table | None = None) -> str:
    name = clean_name(typed, "A table's name", MAX_NAME_LENGTH)
    # SQLite's own comparison knows the case of English letters only.
    others = Table.objects.exclude(pk=table.pk if table else 0).values_list("name", flat=True)
    if name.casefold() in map(str.casefold, others):
        raise _name_taken_error(name)
    return name


def new_column(name: str, kind: CellKind | None = None) -> Json:
    """Make a column with a random key, so that a page opened before a deletion cannot write into the next one made."""
    return {"key": f"c{secrets.token_hex(5)}", "name": name} | (kind.as_json() if kind else {})


def _name_taken_error(name: str) -> Conflict:
    return Conflict(f"There is already a table called “{name}”. Choose another name.")


def _append_column(table: Table, typed: str, kind: CellKind | None = None) -> None:
    if len(table.columns) >= MAX_COLUMNS:
        raise Refused(f"A table can have at most {MAX_COLUMNS} columns.")
    table.columns.append(new_column(validate_column_name(typed, table.columns), kind))


def validate_column_name(typed: str, others: list[Json]) -> str:
    name = clean_name(typed, "A column's name", MAX_NAME_LENGTH)
    if any(other["name"].casefold() == name.casefold() for other in others):
        raise Refused(f"Two columns cannot both be called “{name}”. Choose another name.")
    return name


def column_by_key(table: Table, key: str) -> Json:
    columns: list[Json] = table.columns
    for column in columns:
        if column["key"] == key:
            return column
    raise Refused("This column has been deleted. Reload the page to see the table as it is now.")


def _cells_by_key(table: Table, values: Sequence[str]) -> dict[str, str]:
    """Key cleaned values by column, with "" for missing ones. Raises Refused if they are too many or too long."""
    if len(values) > len(table.columns):
        raise Refused(f"A row has {len(values)} cells, which is more than the table has columns.")
    return {
        column["key"]: _clean_cell(values[at]) if at < len(values) else "" for at, column in enumerate(table.columns)
    }


def _clean_cell(typed: str) -> str:
    text = normalize_newlines(clean_text(typed))
    if len(text) > MAX_CELL_LENGTH:
        raise Refused(f"A cell can hold at most {MAX_CELL_LENGTH:,} characters. This text has {len(text):,}.")
    return text


def _refuse_if_used(table: Table, column: str | None, verb: str) -> None:
    if users := workflows_using("table", table.name, column):
        what = f"The table “{table.name}”" if column is None else f"The column “{column}”"
        raise Refused(f"{what} cannot be {verb}. {describe_uses(users)}")


class WithoutKey(Func):
    """The cells without one column, so that deleting a column is one statement however many rows there are."""

    template = "(%(expressions)s)"
    arg_joiner = " - "
    output_field = JSONField()

    def __init__(self, field: str, key: str) -> None:
        super().__init__(field, Cast(Value(key), TextField()))

    def as_sqlite(self, compiler: Any, connection: Any, **_: Any) -> Any:
        return self.as_sql(compiler, connection, template="JSON_REMOVE(%(expressions)s)", arg_joiner=", '$.' || ")
