"""The form of a tool's results, learned from those that it gave earlier in the run."""

from dataclasses import dataclass, field
from itertools import islice
from typing import Any

MAX_FIELDS = 40
MAX_SHAPES_PER_TOOL = 8
TEXT = "text"


@dataclass(frozen=True)
class Shape:
    """`fields` are those of the record, or of a list's first row, each with whether it holds more than one value."""

    form: str
    fields: dict[str, bool] = field(default_factory=dict)

    def describe_difference(self, other: "Shape") -> str:
        """How the shapes differ, to follow "The tool gave", or "". Fields may come and go, but some must be shared."""
        if self.form != other.form:
            return f"{self.form}, though it gave {other.form} before"
        shared = self.fields.keys() & other.fields.keys()
        if self.fields and other.fields and not shared:
            return f"{self.form} with none of the fields that it gave before"
        if changed := sorted(name for name in shared if self.fields[name] != other.fields[name]):
            return f"{self.form} in which “{changed[0][:40]}” has changed its form"
        return ""


def result_shape(result: Any) -> Shape:
    if isinstance(result, dict):
        return Shape("a record", _field_nesting(result))
    if isinstance(result, list):
        return Shape("a list", _field_nesting(result[0]) if result and isinstance(result[0], dict) else {})
    return Shape(TEXT)


def _field_nesting(record: dict[str, Any]) -> dict[str, bool]:
    """Whether each field is nested. A table whose keys have digits (dates or IDs, so data) has no fields."""
    first = list(islice(record.items(), MAX_FIELDS))
    if any(character.isdigit() for name, _ in first[:1] for character in name[:40]):
        return {}
    return {name: isinstance(value, dict | list) for name, value in first if value is not None}
