"""One field of a call's form, as the page shows it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal

from accounts.refusal import Refused
from handoffs.decisions.call_form.faults import EMPTY
from handoffs.decisions.call_form.shapes import ABSENT, Shape, type_of
from workflows.lib.values import as_text, canonical, same_breaks, shorten

FOLD_AFTER = 3
Kind = Literal["text", "number", "choice", "group", "list"]


@dataclass
class Field:
    """`was` is the value as it was held, and `value` as the form now has it. Either may be ABSENT."""

    name: str
    trail: tuple[str, ...]
    shape: Shape
    was: Any
    is_required: bool = False
    is_optional: bool = False  # neither, when the schema does not name it
    kind: Kind = "text"
    text: str = ""
    value: Any = ABSENT
    error: str = ""
    key: str = ""
    is_removed: bool = False
    choices: list[tuple[str, str]] = field(default_factory=list)
    members: list["Field"] = field(default_factory=list)
    blank: "Field | None" = None  # of a list: the item that "Add" copies, with its key in place of a number

    @property
    def label(self) -> str:
        label = " › ".join(self.trail)
        return label[:1].upper() + label[1:]

    @property
    def place(self) -> str:
        return self.label.removesuffix(self.trail[-1]) if len(self.trail) > 1 else ""

    @property
    def short_label(self) -> str:
        return self.trail[-1][:1].upper() + self.trail[-1][1:]

    @property
    def hint(self) -> str:
        return shorten(self.shape.description, 300)

    @property
    def is_new(self) -> bool:
        return self.was is ABSENT

    @property
    def was_text(self) -> str:
        if self.is_new:
            return ""
        return canonical(self.was) if self.kind == "choice" else same_breaks(as_text(self.was))

    @property
    def is_long(self) -> bool:
        return self.kind == "text" and any(len(text) > 70 or "\n" in text for text in (self.text, self.was_text))

    @property
    def folded(self) -> list["Field"]:
        """Optional fields that nobody filled in, when there are enough of them to bury the others."""
        unused = [one for one in self.members if one.is_optional and one.is_new and not one.has_input]
        return unused if len(unused) > FOLD_AFTER else []

    @property
    def unfolded(self) -> list["Field"]:
        folded = {one.name for one in self.folded}
        return [one for one in self.members if one.name not in folded]

    @property
    def has_input(self) -> bool:
        return any(one.text or one.error for one in self.walk())

    @property
    def next_key(self) -> int:
        return max((int(one.key) for one in self.members), default=0) + 1

    def walk(self) -> Iterator["Field"]:
        yield self
        for member in self.members:
            if not member.is_removed:
                yield from member.walk()


_NUMBER = re.compile(r"-?[0-9]{1,30}(\.[0-9]{1,30})?")
_NOT_A_NUMBER = "must be a plain number, such as 1234.50."


def kind_of(one: Field) -> Kind:
    if one.shape.choices and one.trail:
        return "choice"
    types = [name for name in one.shape.types if name != "null"]
    held = "" if one.was is None else type_of(one.was)
    named = held or ("string" if "string" in types or not types else types[0])
    if named in ("integer", "number") or (named == "string" and types and {*types} <= {"integer", "number"}):
        return "number"
    kinds: dict[str, Kind] = {"object": "group", "array": "list", "boolean": "choice"}
    return kinds.get(named, "text")


def _values(one: Field) -> dict[str, Any]:
    return {
        canonical(value): value for value in (*(one.shape.choices or (True, False)), one.was) if value is not ABSENT
    }


def choices_of(one: Field) -> list[tuple[str, str]]:
    blank = [("", "Choose…" if one.is_required else "Left out")] if one.is_new or one.is_optional else []
    return blank + [(key, _in_a_word(value)) for key, value in _values(one).items()]


def _in_a_word(value: Any) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return "None" if value is None else as_text(value) or "Empty"


def typed_value(one: Field) -> Any:
    text, types = one.text if one.kind == "text" else one.text.strip(), one.shape.types
    if not text and (one.is_optional or one.is_new):
        return ABSENT
    if not text and "null" in types:
        return None
    if not text and (one.is_required or one.kind != "text"):
        raise Refused(EMPTY)
    if one.kind == "choice":
        if text not in (values := _values(one)):
            raise Refused("must be one of the choices.")
        return values[text]
    if one.kind == "number":
        return _number(text, types)
    # Text with decimals, as a table's cell holds an amount. Digits alone may as well be an order's number.
    is_amount = {*types} - {"null"} != {"string"} and "." in one.was_text and _NUMBER.fullmatch(one.was_text)
    if is_amount and not _NUMBER.fullmatch(text := text.strip()):
        raise Refused(_NOT_A_NUMBER)
    return text


def _number(text: str, types: list[str]) -> Any:
    if not _NUMBER.fullmatch(text):
        raise Refused(_NOT_A_NUMBER)
    number = float(text) if "." in text else int(text)
    has_zeros, is_rounded = re.match("-?0[0-9]", text), Decimal(repr(number)) != Decimal(text)
    if (has_zeros or is_rounded) and "string" in types:
        return text
    if has_zeros:
        raise Refused("is a number, so it cannot keep a 0 in front. Take the 0 away.")
    if is_rounded:
        raise Refused("has more digits than a number can keep. Use at most 15.")
    if "integer" in types and "number" not in types:
        if number != int(number):
            raise Refused("must be a whole number.")
        return int(Decimal(text))
    return number
