"""Finding rows, in any letter case: by whole cells (numbers, money and dates by value), or by words in any cell.

For whole cells, the database narrows the rows down and Python has the last word, so both databases find the same ones.
A large table gets an index on that narrowing the first time it is searched by those columns. The database keeps it up
to date, and only speed depends on it.
"""

import hashlib
import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice, product

from django.db import DatabaseError, connection, transaction
from django.db.models import Q, QuerySet, TextField
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Cast

from workflows.lib.documents.errors import BadInput
from workflows.lib.owners import OwnerCell
from workflows.lib.region import NO_REGION, Region
from workflows.models import Row, Table
from workflows.resources.tables.kinds import SPACES, CellKind

MIN_ROWS_TO_INDEX = 2000  # rows
_KEY_LENGTH = 100  # characters; with _MAX_INDEX_COLUMNS it keeps an entry within the size that PostgreSQL can index
_MAX_INDEX_COLUMNS = 4
_MAX_SPELLINGS = 32
_PREFIX = "row_lookup_"
log = logging.getLogger(__name__)


def rows_matching(table: Table, wanted: Mapping[str, str], limit: int) -> list[Row]:
    """The first rows, in order, that hold the `wanted` cell, in its plain form, under each column's key."""
    if not wanted:
        return list(table.rows.order_by("pk")[:limit])
    kinds = {column["key"]: CellKind.of(column) for column in table.columns}
    conditions = [_prefilter_sql(key, wanted[key], kinds[key]) for key in _keys_to_index(wanted)]
    where = " AND ".join([f"table_id = {table.pk:d}", *(sql for sql, _ in conditions)])
    parameters = [value for _, values in conditions for value in values]
    with connection.cursor() as cursor:
        # Sorted here, since ORDER BY would tempt the planner to walk the whole table in order.
        cursor.execute(f"SELECT id FROM {Row._meta.db_table} WHERE {where}", parameters)
        candidates = sorted(pk for (pk,) in cursor.fetchall())
    batches = (candidates[at : at + 500] for at in range(0, len(candidates), 500))
    rows = (row for batch in batches for row in Row.objects.filter(pk__in=batch).order_by("pk"))
    tests = [(key, kinds[key].match_key, kinds[key].match_key(text)) for key, text in wanted.items()]
    matching = (row for row in rows if all(fold(row.cells.get(key, "")) == value for key, fold, value in tests))
    owners = [(key, text) for key, text in wanted.items() if isinstance(text, OwnerCell)]
    own = (row for row in matching if all(owner.matches(row.cells.get(key, "")) for key, owner in owners))
    return list(islice(own, limit))


def cells_under(table: Table, keys: Sequence[str]) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Each row's id with its cells under these columns' keys, in order. The other cells are not loaded."""
    cells = [Cast(KeyTextTransform(key, "cells"), TextField()) for key in keys]
    for pk, *found in table.rows.order_by("pk").values_list("pk", *cells).iterator():
        yield pk, tuple(cell or "" for cell in found)


def index_if_large(table: Table, keys: Iterable[str]) -> None:
    """Index a large table by these columns, once, dropping the indexes of deleted tables. A failure is only logged."""
    cells = ", ".join(f"({_cell_sql(key)})" for key in _keys_to_index(keys))
    if not cells or not table.rows.all()[MIN_ROWS_TO_INDEX:].exists():
        return
    name, existing = f"{_PREFIX}{table.pk}_{hashlib.sha256(cells.encode()).hexdigest()[:16]}", _lookup_index_names()
    if name in existing:
        return
    tables = {str(pk) for pk in Table.objects.values_list("pk", flat=True)}
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            if connection.vendor == "postgresql":
                cursor.execute("SET LOCAL lock_timeout = '200ms'")  # never queue behind an import
            for other in existing:
                if other.split("_")[2] not in tables:
                    cursor.execute(f"DROP INDEX IF EXISTS {connection.ops.quote_name(other)}")
            cursor.execute(
                f"CREATE INDEX IF NOT EXISTS {name} ON {Row._meta.db_table} (table_id, {cells}) "
                f"WHERE table_id = {table.pk:d}"
            )
    except DatabaseError as error:
        log.info("Table %s is searched without an index this time: %s", table.pk, error)


def _lookup_index_names() -> list[str]:
    is_sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        cursor.execute("SELECT name FROM sqlite_master" if is_sqlite else "SELECT indexname FROM pg_indexes")
        return [name for (name,) in cursor.fetchall() if name.startswith(_PREFIX)]


def _keys_to_index(keys: Iterable[str]) -> list[str]:
    return sorted(keys)[:_MAX_INDEX_COLUMNS]


def _cell_sql(key: str) -> str:
    """Return SQL for a cell's start, with A to Z in lower case. An index is used only if a query has the same text."""
    if not re.fullmatch(r"[\w-]+", key):
        raise ValueError(f"{key!r} is not a column's key")
    text = (
        f"json_extract(cells, '$.\"{key}\"')" if connection.vendor == "sqlite" else f"(cells ->> '{key}') COLLATE \"C\""
    )
    return f"lower(substr(trim(coalesce({text}, ''), '{SPACES}'), 1, {_KEY_LENGTH}))"


def _prefilter_sql(key: str, text: str, kind: CellKind) -> tuple[str, list[str]]:
    """Return a condition for cells that may equal `text`. Databases fold only A to Z, so other cases are listed."""
    if bounds := kind.stored_between(text):
        return f"{_cell_sql(key)} BETWEEN %s AND %s", list(bounds)
    start, count = text.strip(SPACES)[:_KEY_LENGTH], 1
    letters: list[list[str]] = []
    for cases in map(_case_variants, start):
        if (count := count * len(cases)) > _MAX_SPELLINGS:
            break
        letters.append(cases)
    spellings = ["".join(spelling) for spelling in product(*letters)]
    if len(letters) == len(start):
        return f"{_cell_sql(key)} IN ({', '.join(['%s'] * len(spellings))})", spellings
    starts_with = " OR ".join([f"{_cell_sql(key)} BETWEEN %s AND %s"] * len(spellings))
    return f"({starts_with})", [bound for prefix in spellings for bound in (prefix, prefix + "\U0010ffff")]


def _case_variants(letter: str) -> list[str]:
    if letter.isascii():
        return [letter.lower()]
    cases = {letter, letter.lower(), letter.upper(), *("σς" if letter.upper() == "Σ" else "")}
    return sorted(case for case in cases if len(case) == 1)


def rows_containing(table: Table, words: str, region: Region = NO_REGION) -> QuerySet[Row]:
    """The rows, in order, in which some cell holds `words`, in any case, or the value that they are in the region."""
    rows = table.rows.order_by("pk")
    if not words:
        return rows
    # SQLite, and PostgreSQL under the C locale, know the case of English letters only.
    lookup, wanted = ("icontains", words) if words.isascii() else ("regex", "".join(map(_any_case_regex, words)))
    cells = {
        f"cell{at}": Cast(KeyTextTransform(column["key"], "cells"), TextField())
        for at, column in enumerate(table.columns)
    }
    tests = [(f"{cell}__{lookup}", wanted) for cell in cells]
    for cell, kind in zip(cells, map(CellKind.of, table.columns), strict=True):
        with suppress(BadInput):
            if bounds := kind.stored_between(kind.read(words, kind.answer_in(region), region)):
                zeros = "0*" if "." in bounds[0] else r"(\.0+)?"
                tests.append((f"{cell}__regex", f"^{re.escape(bounds[0])}{zeros}($|[ T])"))
    return rows.alias(**cells).filter(Q(*tests, _connector=Q.OR))


def _any_case_regex(letter: str) -> str:
    cases = {case for case in (letter, letter.lower(), letter.upper()) if len(case) == 1}
    return f"[{''.join(sorted(cases))}]" if len(cases) > 1 else re.escape(letter)
