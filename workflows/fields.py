"""A model field that stores JSON as text."""

import json
from typing import Any

from django.db import models

to_stored_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class JsonText(models.Field[Any, Any]):
    """JSON kept as text. PostgreSQL's jsonb would reorder keys, and with them the fields of every form."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, *_: object) -> Any:
        return None if value is None else json.loads(value)

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else to_stored_json(value)
