"""The form of a tool's results, learned from those that it gave earlier in the run."""

from dataclasses import dataclass, field
from itertools import islice
from typing import Any

MOST_FIELDS = 40
MOST_FORMS = 8
TEXT = "text"


@dataclass(frozen=True)
class Shape:
    """`fields` are those of the record, or of a list's first row, each with whether it holds more than one value."""

    form: str
    fields: dict[str, bool] = field(default_factory=dict)

    def differs_from(self, other: "Shape") -> str:
        """In words that complete "The tool gave …". Fields that come and go are usual; to share none is not."""
        if self.form != other.form:
            return f"{self.form}, though it gave {other.form} before"
        shared = self.fields.keys() & other.fields.keys()
        if self.fields and other.fields and not shared:
            return f"{self.form} with none of the fields that it gave before"
        if changed := sorted(name for name in shared if self.fields[name] != other.fields[name]):
            return f"{self.form} in which “{changed[0][:40]}” has changed its form"
        return ""


def shape_of(result: Any) -> Shape:
    if isinstance(result, dict):
        return Shape("a record", _fields(result))
    if isinstance(result, list):
        return Shape("a list", _fields(result[0]) if result and isinstance(result[0], dict) else {})
    return Shape(TEXT)


def _fields(record: dict[str, Any]) -> dict[str, bool]:
    """Keys with digits are dates or IDs, and so are data. A table of such keys has no fields to compare."""
    first = list(islice(record.items(), MOST_FIELDS))
    if any(character.isdigit() for name, _ in first[:1] for character in name[:40]):
        return {}
    return {name: isinstance(value, dict | list) for name, value in first if value is not None}
