"""Fits what another program sent to Start's fields. Whatever could be read in two ways is refused."""

from collections.abc import Sequence
from typing import Any

from accounts.refusal import Refused
from workflows.graph.fields import InputField
from workflows.lib.documents.dates import read_date
from workflows.lib.documents.errors import Unreadable
from workflows.lib.documents.numbers import read_number
from workflows.lib.values import Json, as_text, key_of, shorten
from workflows.resources.forms import EXACT_DIGITS

_YES_NO = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


def matched(fields: Sequence[InputField], sent: Json) -> Json:
    """Keys that no field asks for are left out."""
    by_name: dict[str, list[str]] = {}
    for name in sent:
        by_name.setdefault(_bare(name), []).append(name)
    keys, given = {field.key for field in fields}, {}
    for field in fields:
        names = [field.key] if field.key in sent else [n for n in by_name.get(_bare(field.key), []) if n not in keys]
        if any(sent[name] != sent[names[0]] for name in names):
            raise Refused(f"“{field.key}” was sent more than once, with different values. Send it once.")
        value = sent[names[0]] if names else None
        value = value.strip() if isinstance(value, str) else value
        if value not in (None, "", []):
            given[field.key] = _typed(field, value)
        elif field.required:
            had = f"It has only: {shorten(', '.join(sent), 150)}." if sent and not names else "It is empty."
            raise Refused(f"The request needs “{field.key}”. {had}")
    return given


def _bare(name: str) -> str:
    return key_of(name).replace("_", "")


def _typed(field: InputField, value: Any) -> Any:
    if field.kind == "files":
        raise Refused(f"“{field.key}” takes files, which a webhook cannot carry. Use the workflow's form.")
    if field.accepts(value):
        return value
    read = None if isinstance(value, dict | list) else _read(field, as_text(value))
    if read is None or not field.accepts(read):
        example = " such as 1234.5" if field.kind == "number" else ""
        raise Refused(f"“{field.key}” should be {field.expected}{example}, not “{shorten(as_text(value), 40)}”.")
    return read


def _read(field: InputField, text: str) -> Any:
    match field.kind:
        case "number":
            return _number(text)
        case "yes_no":
            return _YES_NO.get(text.lower())
        case "date":
            return _date(text)
        case "choice":
            alike = [choice for choice in field.choices if choice.casefold() == text.casefold()]
            return alike[0] if len(alike) == 1 else None
    return text


def _number(text: str) -> int | float | None:
    """A lone point is a decimal point, as programs write it. 1,234 could be either, so it is neither."""
    try:
        number = read_number(text, None if "," in text else ".")
    except Unreadable:
        return None
    if len(number.as_tuple().digits) > EXACT_DIGITS:
        return None
    return int(number) if number == number.to_integral_value() else float(number)


def _date(text: str) -> str | None:
    try:
        return read_date(text).isoformat()
    except Unreadable:
        return None
