"""A model field that stores JSON as text."""

from typing import Any

from django.db import models

from workflows.lib.numerals import compact_json, load_with_digits


class JsonText(models.Field[Any, Any]):
    """JSON kept as text. PostgreSQL's jsonb would reorder keys, and with them the fields of every form."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, *_: object) -> Any:
        return None if value is None else load_with_digits(value)

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else compact_json(value)
