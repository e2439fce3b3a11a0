import re

from django.db.models import Q, QuerySet, TextField
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Cast

from workflows.models import Row, Table


def rows_containing(table: Table, words: str) -> QuerySet[Row]:
    """The rows, in order, in which some cell holds `words`, in any case."""
    rows = table.rows.order_by("pk")
    if not words:
        return rows
    # SQLite, and PostgreSQL under the C locale, know the case of English letters only.
    lookup, wanted = ("icontains", words) if words.isascii() else ("regex", "".join(map(_in_any_case, words)))
    cells = {
        f"cell{at}": Cast(KeyTextTransform(column["key"], "cells"), TextField())
        for at, column in enumerate(table.columns)
    }
    return rows.alias(**cells).filter(Q(*((f"{cell}__{lookup}", wanted) for cell in cells), _connector=Q.OR))


def _in_any_case(letter: str) -> str:
    cases = {case for case in (letter, letter.lower(), letter.upper()) if len(case) == 1}
    return f"[{''.join(sorted(cases))}]" if len(cases) > 1 else re.escape(letter)
