"""Form fields for a number and for money. Both are text inputs, since a browser's number input drops a comma."""

import unicodedata
from decimal import Decimal
from typing import Any

from django import forms

from workflows.lib.documents.errors import AmbiguousValue, BadInput
from workflows.lib.documents.notation import CURRENCY, number_readings, read_money, read_number, split_currency
from workflows.lib.formulas.coercion import POINT_OR_THOUSANDS
from workflows.lib.money import Money
from workflows.lib.numerals import parse_decimal
from workflows.lib.region import NO_REGION, Region
from workflows.lib.values import Json, shorten

EXACT_DIGITS = 15  # as many as a JSON number is sure to keep


class _TypedField(forms.CharField):
    """`typist` is the region that settles 1.300, which for a stranger is none."""

    def __init__(self, typist: Region, **options: Any) -> None:
        super().__init__(widget=forms.TextInput({"autocomplete": "off"}), **options)
        self.typist = typist

    def to_python(self, value: Any) -> Any:
        typed = super().to_python(value) or ""
        text = "".join(str(unicodedata.decimal(sign)) if sign.isdecimal() else sign for sign in typed)
        try:
            return self.read(text) if text else None
        except AmbiguousValue as doubt:
            small, large = sorted(number_readings(doubt.value).items(), key=lambda reading: "." not in reading[1])
            decimal = (small[1][:-1] if small[1].endswith("0") else f"{small[1]}0").replace(".", small[0])
            raise forms.ValidationError(
                f"“{typed}” could be read in two ways. Write {large[1]} or {decimal}."
            ) from None
        except BadInput as error:
            raise forms.ValidationError(str(error)) from None

    def read(self, text: str) -> Any:
        raise NotImplementedError

    def typed_form(self, digits: str) -> str:
        """Plain digits as this field reads them back."""
        if self.typist.decimal_mark is None and POINT_OR_THOUSANDS.fullmatch(digits):
            return f"{digits}0"
        return digits.replace(".", self.typist.decimal_mark or ".")


class NumberField(_TypedField):
    def read(self, text: str) -> int | float:
        if not number_readings(text):
            raise BadInput(f"“{shorten(text, 60)}” is not a number. Write it like {self.typed_form('1234.5')}.")
        if CURRENCY.search(text):
            raise BadInput("Enter only the number, without a currency.")
        number = read_number(text, self.typist)
        if len(number.as_tuple().digits) > EXACT_DIGITS:
            raise BadInput(f"A number can have at most {EXACT_DIGITS} digits.")
        return int(number) if number == number.to_integral_value() else parse_decimal(f"{number:f}")

    def prepare_value(self, value: Any) -> Any:
        return self.typed_form(f"{Decimal(repr(value)):f}") if isinstance(value, float) else value


class MoneyField(_TypedField):
    """`currency` is that of an amount which names none. It, or else `workspace`, says which dollar "$" is."""

    def __init__(self, currency: str, workspace: Region, typist: Region = NO_REGION, **options: Any) -> None:
        super().__init__(typist, **options)
        self.currency, self.workspace = currency, workspace
        example = self.typed_form("12.50")
        self.help_text = (
            f"In {currency}, unless you name another currency."
            if currency
            else f"With its currency, such as {example} {workspace.currency or 'EUR'}."
        )

    def read(self, text: str) -> Json:
        currency = read_money(text, self.workspace, self.currency, ".").currency
        money = read_money(split_currency(text)[1], self.typist, currency)
        if Money.from_json(money.as_json()) is None:
            raise BadInput("That amount has too many digits.")
        return money.as_json()

    def prepare_value(self, value: Any) -> Any:
        money = Money.from_json(value)
        return f"{self.typed_form(money.digits)} {money.currency}" if money else value
