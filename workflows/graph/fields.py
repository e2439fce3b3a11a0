"""A named, typed field: what a requester or an operator fills in."""

import re
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Any, Literal

from accounts.refusal import Refused
from workflows.graph.settings import Settings, setting
from workflows.lib.documents.errors import BadInput
from workflows.lib.documents.notation import read_money
from workflows.lib.money import Money
from workflows.lib.region import NO_REGION
from workflows.lib.values import Json, as_text, key_of

MAX_LIST_ITEMS = 200
Kind = Literal["text", "long_text", "number", "money", "yes_no", "date", "email", "choice", "files"]
KINDS = {
    "text": "A line of text",
    "long_text": "Longer text",
    "number": "A number",
    "money": "An amount of money",
    "yes_no": "Yes or no",
    "date": "A date",
    "email": "An email address",
    "choice": "One of a list",
    "files": "Files",
}


def uploaded_files(value: Any) -> list[Json] | None:
    """The files that a value names: one, a list, or none if it is empty. None if it is anything else."""
    files = [value] if isinstance(value, dict) else value or []
    are_files = isinstance(files, list) and all(isinstance(file, dict) and "file" in file for file in files)
    return files if are_files else None


class InputField(Settings):
    name: str = setting("", "Name", widget="line", placeholder="Order number", max_length=80)
    kind: Kind = setting("text", "Kind", labels=KINDS)
    options: list[str] = setting([], "Choices", when={"kind": ["choice"]}, max_length=100)
    currency: str = setting(
        "",
        "Currency",
        "For amounts that name none, such as 12.50.",
        widget="line",
        placeholder="EUR",
        when={"kind": ["money"]},
        max_length=3,
    )
    required: bool = setting(True, "Must be given")

    @property
    def key(self) -> str:
        return key_of(self.name)

    @property
    def currency_code(self) -> str:
        return self.currency.strip().upper()

    @property
    def choices(self) -> list[str]:
        return list(dict.fromkeys(option.strip() for option in self.options if option.strip()))

    @property
    def expected(self) -> str:
        """The valid values in words, to complete "It should be …"."""
        exact = {
            "yes_no": "true or false",
            "money": f"an amount of money such as 1234.50 {self.currency_code or 'EUR'}",
            "date": "a date such as 2030-12-31",
            "choice": f"one of: {', '.join(self.choices)}",
            "files": "a list of uploaded files",
        }
        return exact.get(self.kind, KINDS[self.kind].lower())

    def from_program(self, value: Any) -> Any:
        """A program may also give money as a number or as text such as "12.50 EUR". All else stays as it is."""
        if self.kind != "money":
            return value
        if money := Money.from_json(value):
            return money.as_json()
        text = f"{Decimal(repr(value)):f}" if isinstance(value, float) else as_text(value)
        is_plain = re.fullmatch(r"-?[0-9]+\.[0-9]+", text)  # in bare digits, a point is a decimal point
        try:
            return read_money(text, NO_REGION, self.currency_code, "." if is_plain else None).as_json()
        except BadInput:
            return value

    def accepts(self, value: Any) -> bool:
        """Whether the value is valid for this field's kind as it stands. Nothing is converted: "3" is no number."""
        match self.kind:
            case "number":
                return isinstance(value, int | float) and not isinstance(value, bool)
            case "money":
                return Money.from_json(value) is not None
            case "yes_no":
                return isinstance(value, bool)
            case "files":
                return isinstance(value, list) and uploaded_files(value) is not None
            case _ if not isinstance(value, str):
                return False
            case "date":
                return _is_iso_date(value)
            case "email":
                return len(value) <= 254 and bool(re.fullmatch(r"[^@\s,;<>]+@[^@\s,;<>]+\.[^@\s,;<>]+", value))
        return self.kind != "choice" or value in self.choices


class ListField(InputField):
    """A list whose items each have these fields. Only the form of a block that finds a list has one."""

    kind: Literal["list"] = "list"  # type: ignore[assignment]
    fields: list[InputField] = setting([], "Values of each item")

    @property
    def expected(self) -> str:
        return f"a list of at most {MAX_LIST_ITEMS} objects with: {', '.join(field.key for field in self.fields)}"

    def accepts(self, value: Any) -> bool:
        """Whether it is a list of the right length. `validate_answers` checks its items."""
        return isinstance(value, list) and len(value) <= MAX_LIST_ITEMS


def stored_fields(form: Sequence[Json] | None) -> list[InputField]:
    """The fields of a pause's form."""
    return [(ListField if field.get("kind") == "list" else InputField).model_validate(field) for field in form or ()]


MESSAGE = InputField(name="Message", kind="long_text")


def with_money_read(fields: Sequence[InputField], given: Json) -> Json:
    return given | {field.key: field.from_program(given[field.key]) for field in fields if field.key in given}


def validate_answers(fields: Sequence[InputField], given: Any, what: str) -> Json:
    """Check what was filled in, or raise Refused. Returns a value for every field; one that was left out is empty."""
    if not isinstance(given, dict):
        raise Refused(f"{what} should be an object with: {', '.join(field.key for field in fields)}.")
    given = with_money_read(fields, given)
    for field in fields:
        if given.get(field.key) in (None, "", []):
            if field.required:
                raise Refused(f"{what} needs “{field.key}”.")
        elif not field.accepts(given[field.key]):
            raise Refused(f"“{field.key}” in {what.lower()} should be {field.expected}.")
    answers = {field.key: "" if given.get(field.key) is None else given[field.key] for field in fields}
    for field in fields:
        if isinstance(field, ListField):
            items = enumerate(answers[field.key], 1)
            answers[field.key] = [
                validate_answers(field.fields, item, f"Item {at} of {field.key}") for at, item in items
            ]
    return answers


def _is_iso_date(text: str) -> bool:
    try:
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False
