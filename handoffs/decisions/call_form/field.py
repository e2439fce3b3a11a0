"""One field of a call's form: how the page shows it, and how its text is parsed."""

import dataclasses
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, Literal

from accounts.refusal import Refused
from handoffs.decisions.call_form.schema import ABSENT, SchemaNode, json_type_of
from workflows.lib.documents.errors import AmbiguousValue, BadInput
from workflows.lib.documents.notation import number_readings, read_date, read_money, read_number, split_currency
from workflows.lib.money import Money
from workflows.lib.numerals import parse_decimal
from workflows.lib.region import NO_REGION, Region
from workflows.lib.values import as_text, canonical, normalize_newlines, shorten

FOLD_AFTER = 3
REQUIRED_MESSAGE = "must be filled in."
FieldKind = Literal["text", "number", "money", "date", "choice", "group", "list"]


@dataclasses.dataclass
class CallField:
    """A field of a call's form. `was` is the held value and `value` the form's. Either may be ABSENT."""

    name: str
    trail: tuple[str, ...]
    shape: SchemaNode
    was: Any
    is_required: bool = False
    is_optional: bool = False  # neither, when the schema does not name it
    kind: FieldKind = "text"
    text: str = ""
    value: Any = ABSENT
    error: str = ""
    key: str = ""
    region: Region = NO_REGION  # which settles what the operator types
    is_removed: bool = False
    choices: list[tuple[str, str]] = dataclasses.field(default_factory=list)
    members: list["CallField"] = dataclasses.field(default_factory=list)
    blank: "CallField | None" = None  # of a list: the item that "Add" copies, with its key in place of a number

    @property
    def label(self) -> str:
        label = " › ".join(self.trail)
        return label[:1].upper() + label[1:]

    @property
    def place(self) -> str:
        """The label's leading part, which names the groups that the field is in."""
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
        """The held value, as the form's input shows it."""
        if self.is_new:
            return ""
        if self.kind == "money" and (money := Money.from_json(self.was)):
            return money.written(self.region)
        return canonical(self.was) if self.kind == "choice" else normalize_newlines(as_text(self.was))

    @property
    def is_long(self) -> bool:
        return self.kind == "text" and any(len(text) > 70 or "\n" in text for text in (self.text, self.was_text))

    @property
    def folded(self) -> list["CallField"]:
        """Optional fields that nobody filled in, when there are enough of them to bury the others."""
        unused = [member for member in self.members if member.is_optional and member.is_new and not member.has_input]
        return unused if len(unused) > FOLD_AFTER else []

    @property
    def unfolded(self) -> list["CallField"]:
        folded = {member.name for member in self.folded}
        return [member for member in self.members if member.name not in folded]

    @property
    def has_input(self) -> bool:
        return any(nested.text or nested.error for nested in self.walk())

    @property
    def next_key(self) -> int:
        """The number that the next item added to this list gets."""
        return max((int(member.key) for member in self.members), default=0) + 1

    def walk(self) -> Iterator["CallField"]:
        """Yield this field and all below it, except removed list items."""
        yield self
        for member in self.members:
            if not member.is_removed:
                yield from member.walk()


_NUMBER = re.compile(r"-?[0-9]{1,30}(\.[0-9]{1,30})?")
_NOT_A_NUMBER = "must be a plain number, such as 1234.50."


def field_kind(field: CallField) -> FieldKind:
    if field.shape.schema.get("x-kind") == "date":
        return "date"
    if field.shape.schema.get("x-kind") == "money":
        return "money"
    if field.shape.choices and field.trail:
        return "choice"
    types = [name for name in field.shape.types if name != "null"]
    held = "" if field.was is None else json_type_of(field.was)
    named = held or ("string" if "string" in types or not types else types[0])
    if named in ("integer", "number") or (named == "string" and types and {*types} <= {"integer", "number"}):
        return "number"
    kinds: dict[str, FieldKind] = {"object": "group", "array": "list", "boolean": "choice"}
    return kinds.get(named, "text")


def _choices_by_canonical_json(field: CallField) -> dict[str, Any]:
    values = (*(field.shape.choices or (True, False)), field.was)
    return {canonical(value): value for value in values if value is not ABSENT}


def field_choices(field: CallField) -> list[tuple[str, str]]:
    blank = [("", "Choose…" if field.is_required else "Left out")] if field.is_new or field.is_optional else []
    return blank + [(key, _choice_label(value)) for key, value in _choices_by_canonical_json(field).items()]


def _choice_label(value: Any) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return "None" if value is None else as_text(value) or "Empty"


def parse_typed_value(field: CallField) -> Any:
    """Turn the field's text into its JSON value, or raise Refused. A blank may give ABSENT or None."""
    text, types = field.text if field.kind == "text" else field.text.strip(), field.shape.types
    if not text and (field.is_optional or field.is_new):
        return ABSENT
    if not text and "null" in types:
        return None
    if not text and (field.is_required or field.kind != "text"):
        raise Refused(REQUIRED_MESSAGE)
    if field.kind == "choice":
        if text not in (values := _choices_by_canonical_json(field)):
            raise Refused("must be one of the choices.")
        return values[text]
    if field.kind in ("money", "date"):
        return _parse_money(field, text) if field.kind == "money" else _parse_date(text, field.region)
    if field.kind == "number":
        return _parse_number_without_loss(_with_decimal_point(text, field.region), types)
    # Text with decimals, as a table's cell holds an amount. Digits alone may as well be an order's number.
    is_amount = {*types} - {"null"} != {"string"} and "." in field.was_text and _NUMBER.fullmatch(field.was_text)
    if is_amount and not _NUMBER.fullmatch(text := text.strip()):
        raise Refused(_NOT_A_NUMBER)
    return text


def _parse_money(field: CallField, text: str) -> Any:
    """The money typed, in its old currency unless another is named. With none, a number for the tool to read."""
    was = Money.from_json(field.was)
    currency = field.shape.schema.get("x-currency") or (was.currency if was else "")
    try:
        if currency or split_currency(text)[0]:
            return read_money(text, field.region, currency).as_json()
        return parse_decimal(f"{read_number(text, field.region):f}")
    except AmbiguousValue:
        raise Refused("could have decimals or be in thousands. Write it like 1500 or 1.5.") from None
    except BadInput:
        raise Refused(
            f"must be an amount of money, such as {Money(Decimal(130), currency or 'EUR').written(field.region)}."
        ) from None


def _parse_date(text: str, region: Region) -> str:
    try:
        return read_date(text, region).isoformat()
    except AmbiguousValue:
        raise Refused("could have the day or the month first. Write it like 2030-12-31.") from None
    except BadInput:
        raise Refused("must be a date, such as 2030-12-31.") from None


def _with_decimal_point(text: str, region: Region) -> str:
    """Where decimals follow a comma, 12,50 is 12.50. The form shows numbers with a point, so 1.300 could be either."""
    if region.decimal_mark != ",":
        return text
    if "." in text and len(set(number_readings(text).values())) > 1:
        raise Refused(
            f"could have decimals or be in thousands. Write {text.replace('.', ',')} or {text.replace('.', '')}."
        )
    return text if "." in text else text.replace(",", ".")


def _parse_number_without_loss(text: str, types: list[str]) -> Any:
    """Parse a number or raise Refused. Text that would lose a leading 0 or digits stays text, if `types` allows it."""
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
