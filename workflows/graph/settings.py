"""How a setting is declared: once, for its form on the canvas, its validation and the reference docs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from workflows.lib.references import references_in
from workflows.lib.values import Json

# "template" and "template-line" may hold references; "value", "list" and "files" are one reference, picked from a
# list. A new block is never given "files" unasked.
Widget = Literal["line", "text", "template-line", "template", "value", "list", "files", "tools", "model"]
REFERENCE_WIDGETS = ("template-line", "template", "value", "list", "files")


def setting(
    default: Any,
    title: str,
    description: str | None = None,
    *,
    widget: Widget | None = None,
    source: str | None = None,
    suggest: Sequence[str] | None = None,
    output: str | None = None,
    placeholder: str | None = None,
    cost: str | None = None,
    labels: Mapping[str, str] | None = None,
    when: Mapping[str, Sequence[str | bool]] | None = None,
    max_length: int | None = None,
    between: tuple[int, int] | tuple[None, None] = (None, None),
) -> Any:
    """Declare a setting as a pydantic field. `when` names the values of other settings for which this one applies.

    With a `source`, it is the name of something picked from a list: one of `workflows.resources.sources.SOURCES`, or
    "column" for a column of the block's `table`, or "tool" for one of its `tools`.

    `suggest` names outputs, best first. A new block gets that of the nearest earlier block which has one, or else
    the only value on offer.

    `output` is for rows that each give a value: its name, with * for the key of the row's `name`. References to it
    then follow when the row is renamed.

    `cost` says, in a few words, what switching it on takes in requests and tokens.
    """
    hints: Json = {
        "x-widget": widget,
        "x-source": source,
        "x-placeholder": placeholder,
        "x-labels": labels,
        "x-when": when,
        "x-suggest": suggest,
        "x-output": output,
        "x-cost": cost,
    }
    extra: Json = {name: hint for name, hint in hints.items() if hint}
    low, high = between
    return Field(
        default, title=title, description=description, json_schema_extra=extra, max_length=max_length, ge=low, le=high
    )


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    def applying(self, holder: "Settings | None" = None) -> Iterator[tuple[str, Json, Any]]:
        """The name, hints and value of each of its own settings whose `when` is met, here or in a row's `holder`."""
        given = vars(self) if holder is None else vars(holder) | vars(self)
        for name, declared in type(self).model_fields.items():
            hints: Json = declared.json_schema_extra if isinstance(declared.json_schema_extra, dict) else {}
            if all(given[other] in values for other, values in hints.get("x-when", {}).items()):
                yield name, hints, getattr(self, name)

    def in_use(self, holder: "Settings | None" = None) -> Iterator[tuple[str, Json, Any]]:
        """Each setting that applies, those in rows too: the top setting that it is under, its hints and its value."""
        for name, hints, value in self.applying(holder):
            yield name, hints, value
            for item in value if isinstance(value, list) else ():
                if isinstance(item, Settings):
                    yield from ((name, row_hints, row_value) for _, row_hints, row_value in item.in_use(self))

    def templates(self) -> Iterator[tuple[str, str]]:
        """The name and text of each setting in use that may hold references."""
        return ((name, value) for name, hints, value in self.in_use() if hints.get("x-widget") in REFERENCE_WIDGETS)

    def references(self) -> list[str]:
        return [path for _, template in self.templates() for path in references_in(template)]

    def picked(self, source: str) -> list[str]:
        """The names chosen in the settings that have this `source`. The widget "model" counts as that source."""
        chosen = ((hints.get("x-source", hints.get("x-widget")), value) for _, hints, value in self.in_use())
        return [value for listed_in, value in chosen if listed_in == source and value]
