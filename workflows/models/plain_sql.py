"""For the few statements that every step of every run makes. The ORM takes far longer to write one than it runs."""

from typing import Any

from django.db import connection


def rows(statement: str, *values: str | int) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        return list(cursor.fetchall())
