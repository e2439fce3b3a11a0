"""Plain SQL for the few statements that every step makes. The ORM takes far longer to write one than it runs."""

from typing import Any

from django.db import connection


def fetch_rows(statement: str, *values: str | int) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        return list(cursor.fetchall())
