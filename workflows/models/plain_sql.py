"""Plain SQL for the few statements that every run makes. The ORM takes far longer to write one than it runs."""

from datetime import datetime
from typing import Any

from django.db import connection


def fetch_rows(statement: str, *values: str | int | None) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        return list(cursor.fetchall())


def change_rows(statement: str, *values: str | int | datetime | None) -> int:
    """Returns how many rows the statement changed."""
    stored_time = connection.ops.adapt_datetimefield_value
    with connection.cursor() as cursor:
        cursor.execute(statement, [stored_time(value) if isinstance(value, datetime) else value for value in values])
        return int(cursor.rowcount)


def give_back_connection() -> None:
    """Returns this thread's PostgreSQL connection to the pool, unless it is in a transaction. Call it before a wait."""
    if connection.vendor != "sqlite" and not connection.in_atomic_block:
        connection.close()
