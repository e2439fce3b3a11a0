"""One value that Extract asks for: how it is described to a model, and how the model's answer is checked."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, Literal

from workflows.engine.active import BlockFailure
from workflows.graph.fields import KINDS, InputField
from workflows.graph.settings import setting
from workflows.lib.documents.errors import AmbiguousValue, BadInput
from workflows.lib.documents.notation import (
    DateOrder,
    DecimalMark,
    date_readings,
    number_readings,
    read_date,
    read_number,
)
from workflows.lib.values import Json, as_text, shorten
from workflows.llm.structured import BadAnswer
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
    name: str = setting("", "Name", widget="line", placeholder="Invoice number", max_length=80)
    kind: Literal["text", "long_text", "number", "yes_no", "date", "email", "choice"] = setting(
        "text", "Kind", labels={kind: label for kind, label in KINDS.items() if kind != "files"}
    )
    required: bool = setting(True, "Must be found")
    hint: str = setting("", "Hint", widget="line", placeholder="Optional: where to look", max_length=500)


def prompt_line(field: Wanted) -> str:
    """The line of the prompt that tells the model which value to find, and in what form."""
    return f'- "{field.key}" ({_ASKED_AS.get(field.kind, field.expected)}): {field.name}. {field.hint}'.strip()


def schema_of(field: Wanted) -> Json:
    """The JSON schema of the field's value. A number is text, so that Handrail, not the model, reads 1.234,50."""
    shape: Json = {"type": "boolean" if field.kind == "yes_no" else "string"}
    return {"anyOf": [shape | {"enum": field.choices} if field.kind == "choice" else shape, {"type": "null"}]}


def checked_value(
    field: Wanted, given: Any, text: str, mark: DecimalMark | None = None, order: DateOrder | None = None
) -> Any:
    """The value that the model gave for a field, checked against its kind and against the source `text`.

    Empty if the model says that the text has none. Raises BadAnswer, or BlockFailure if the text itself is unclear.
    """
    answer = as_text(given).strip()
    if field.kind == "choice" and (choice := _matching_choice(field, answer)):
        return choice
    if answer.casefold() in _NOT_THERE:
        return ""
    value: Any = answer
    if isinstance(given, dict | list) or (isinstance(given, bool) and field.kind != "yes_no"):
        value = None
    elif field.kind == "yes_no":
        value = _YES_NO.get(answer.casefold())
    elif field.kind in ("number", "date"):
        try:
            is_number = field.kind == "number"
            value = _exact_number(field, answer, text, mark) if is_number else _iso_date(answer, text, order)
        except AmbiguousValue as unclear:
            raise BlockFailure(
                f"“{field.name}” is not clear. {str(unclear).rpartition(' Say ')[0] or unclear}"
            ) from None
        except BadInput:
            value = None
    if not field.accepts(value):
        raise BadAnswer(f"“{field.key}” should be {field.expected}, and is “{shorten(answer, 60)}”.")
    if field.kind == "email" and answer.casefold() not in text.casefold():
        raise BadAnswer(f"The address given for “{field.key}” is not in the text. If there is none, the value is null.")
    return value


def _matching_choice(field: Wanted, answer: str) -> str | None:
    """The field's choice that the answer names, ignoring case unless that leaves several."""
    near = [choice for choice in field.choices if choice.casefold() == answer.casefold()]
    return answer if answer in near else near[0] if len(near) == 1 else None


def _as_written(answer: str, text: str, pattern: re.Pattern[str], readings: Callable[[str], set[Any]]) -> str:
    """The ambiguous form in `text` behind the answer, or else the answer: a model that tidies 1.250 has guessed."""
    written = pattern.findall(text)
    if answer in written:
        return answer
    meant = readings(answer)
    unclear = (form for form in dict.fromkeys(written) if len(found := readings(form)) > 1 and found & meant)
    return next(unclear, answer)


def _exact_number(field: Wanted, answer: str, text: str, mark: DecimalMark | None) -> int | float:
    """The answer as a number. Raises if it is none, is ambiguous as `text` writes it, or has too many digits."""
    answer = _as_written(answer, text, _NUMBERS, lambda form: set(map(Decimal, number_readings(form).values())))
    number = read_number(answer, mark)
    plain = int(number) if number == number.to_integral_value() else float(number)
    if Decimal(str(plain)) != number or abs(number) >= 10**EXACT_DIGITS:
        raise BlockFailure(f"“{field.name}” is {answer}, which has too many digits to stay exact as a number.")
    return plain


def _iso_date(answer: str, text: str, order: DateOrder | None) -> str:
    written = _as_written(answer, text, _DATES, lambda form: set(date_readings(form).values()))
    return read_date(written, order).isoformat()
