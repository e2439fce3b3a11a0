"""Decimals that remember how a service wrote them, and JSON that reads and writes those digits."""

import json
from typing import Any, Self

MAX_NUMERAL_LENGTH = 60


class Numeral(float):
    """A float for every program, whose text is its own digits: 249.90, not 249.9, and 0.00004, not 4e-05."""

    __slots__ = ("digits",)
    digits: str

    def __new__(cls, digits: str) -> Self:
        number = super().__new__(cls, digits)
        number.digits = digits
        return number

    def __repr__(self) -> str:
        return self.digits

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.digits,)


def parse_decimal(digits: str) -> float:
    """A JSON decimal as a Numeral, or as a plain float if that has the same digits or it has an exponent."""
    number = float(digits)
    is_plain = repr(number) == digits or "e" in digits or "E" in digits or len(digits) > MAX_NUMERAL_LENGTH
    return number if is_plain else Numeral(digits)


class NumeralEncoder(json.JSONEncoder):
    """Writes each Numeral with its own digits. The standard encoder, which writes all else, has no hook for floats."""

    def encode(self, o: Any) -> str:
        return self._with_digits(o) if _holds_numeral(o) else super().encode(o)

    def _with_digits(self, value: Any) -> str:
        if isinstance(value, dict):
            pairs = (self._with_digits(str(key)) + self.key_separator + self._with_digits(value[key]) for key in value)
            return "{" + self.item_separator.join(pairs) + "}"
        if isinstance(value, list | tuple):
            return "[" + self.item_separator.join(map(self._with_digits, value)) + "]"
        return value.digits if isinstance(value, Numeral) else super().encode(value)


def _holds_numeral(value: Any) -> bool:
    found = [value]
    for part in found:
        if (kind := type(part)) is dict:
            found += part.values()
        elif kind is list or kind is tuple:
            found += part
        elif kind is Numeral:
            return True
    return False


compact_json = NumeralEncoder(ensure_ascii=False, separators=(",", ":")).encode
load_with_digits = json.JSONDecoder(parse_float=parse_decimal).decode
