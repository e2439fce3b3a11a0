"""What Django's JSON field cannot say, in the SQL of both databases."""

from typing import Any

from django.db.models import Func, JSONField, TextField, Value
from django.db.models.functions import Cast


class WithoutKey(Func):
    """The cells without one column, so that deleting a column is one statement however many rows there are."""

    template = "(%(expressions)s)"
    arg_joiner = " - "
    output_field = JSONField()

    def __init__(self, field: str, key: str) -> None:
        super().__init__(field, Cast(Value(key), TextField()))

    def as_sqlite(self, compiler: Any, connection: Any, **_: Any) -> Any:
        return self.as_sql(compiler, connection, template="JSON_REMOVE(%(expressions)s)", arg_joiner=", '$.' || ")
