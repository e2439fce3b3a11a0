"""One value that Extract asks for: how it is described to a model, and how the model's answer is checked."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, Literal

from workflows.engine.active import Failure
from workflows.graph.fields import KINDS, InputField
from workflows.graph.settings import setting
from workflows.lib.documents.dates import Order, date_readings, read_date
from workflows.lib.documents.errors import Ambiguous, Unreadable
from workflows.lib.documents.numbers import Mark, number_readings, read_number
from workflows.lib.values import Json, as_text, shorten
from workflows.llm.structured import Misfit
from workflows.resources.forms import EXACT_DIGITS

_ASKED_AS = {
    "number": "a number, in quotes, with its digits, commas and points exactly as in the text",
    "date": "a date: exactly as in the text if that has only digits, otherwise as YYYY-MM-DD",
    "text": "text, exactly as it is written",
    "long_text": "text",
}
# Not NA or None, which may be a country or a name.
_NOT_THERE = ("", "null", "n/a", "not found", "not given", "not provided", "not specified", "not mentioned")
_NUMBERS = re.compile(r"[0-9]+(?:[.,][0-9]+)*")
_DATES = re.compile(r"(?<![0-9])[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}(?![0-9])")
_YES_NO = {"true": True, "yes": True, "false": False, "no": False}


class Wanted(InputField):
    name: str = setting("", "Name", widget="line", placeholder="Invoice number", most=80)
    kind: Literal["text", "long_text", "number", "yes_no", "date", "email", "choice"] = setting(
        "text", "Kind", labels={kind: label for kind, label in KINDS.items() if kind != "files"}
    )
    required: bool = setting(True, "Must be found")
    hint: str = setting("", "Hint", widget="line", placeholder="Optional: where to look", most=500)


def described(field: Wanted) -> str:
    return f'- "{field.key}" ({_ASKED_AS.get(field.kind, field.expected)}): {field.name}. {field.hint}'.strip()


def schema_of(field: Wanted) -> Json:
    """Numbers are asked for as text, so that it is Handrail and not the model that reads 1.234,50."""
    shape: Json = {"type": "boolean" if field.kind == "yes_no" else "string"}
    return {"anyOf": [shape | {"enum": field.choices} if field.kind == "choice" else shape, {"type": "null"}]}


def value_of(field: Wanted, given: Any, text: str, mark: Mark | None = None, order: Order | None = None) -> Any:
    """Empty if the model says that the text has none. Raises Misfit, or Failure if the text itself is unclear."""
    said = as_text(given).strip()
    if field.kind == "choice" and (choice := _choice(field, said)):
        return choice
    if said.casefold() in _NOT_THERE:
        return ""
    value: Any = said
    if isinstance(given, dict | list) or (isinstance(given, bool) and field.kind != "yes_no"):
        value = None
    elif field.kind == "yes_no":
        value = _YES_NO.get(said.casefold())
    elif field.kind in ("number", "date"):
        try:
            value = _number(field, said, text, mark) if field.kind == "number" else _date(said, text, order)
        except Ambiguous as unclear:
            raise Failure(f"“{field.name}” is not clear. {str(unclear).rpartition(' Say ')[0] or unclear}") from None
        except Unreadable:
            value = None
    if not field.accepts(value):
        raise Misfit(f"“{field.key}” should be {field.expected}, and is “{shorten(said, 60)}”.")
    if field.kind == "email" and said.casefold() not in text.casefold():
        raise Misfit(f"The address given for “{field.key}” is not in the text. If there is none, the value is null.")
    return value


def _choice(field: Wanted, said: str) -> str | None:
    near = [choice for choice in field.choices if choice.casefold() == said.casefold()]
    return said if said in near else near[0] if len(near) == 1 else None


def _as_written(said: str, text: str, pattern: re.Pattern[str], readings: Callable[[str], set[Any]]) -> str:
    """A model that tidies 03/04/2030 or 1.250 has guessed, so go back to what the text has."""
    written = pattern.findall(text)
    if said in written:
        return said
    meant = readings(said)
    unclear = (one for one in dict.fromkeys(written) if len(found := readings(one)) > 1 and found & meant)
    return next(unclear, said)


def _number(field: Wanted, said: str, text: str, mark: Mark | None) -> int | float:
    said = _as_written(said, text, _NUMBERS, lambda one: set(map(Decimal, number_readings(one).values())))
    number = read_number(said, mark)
    plain = int(number) if number == number.to_integral_value() else float(number)
    if Decimal(str(plain)) != number or abs(number) >= 10**EXACT_DIGITS:
        raise Failure(f"“{field.name}” is {said}, which has too many digits to stay exact as a number.")
    return plain


def _date(said: str, text: str, order: Order | None) -> str:
    return read_date(_as_written(said, text, _DATES, lambda one: set(date_readings(one).values())), order).isoformat()
