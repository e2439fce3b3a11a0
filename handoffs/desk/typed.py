"""Which control a field gets, and the value that its text stands for."""

import re
from decimal import Decimal
from typing import Any

from accounts.refusal import Refused
from handoffs.desk.faults import EMPTY
from handoffs.desk.field import Field, Kind
from handoffs.desk.shapes import ABSENT, type_of
from workflows.lib.values import as_text, canonical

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
