"""What a column holds: text, numbers, money or dates.

Every cell is stored as text, in its kind's plain form: 1234.50, or 2030-12-31 with perhaps a time. A money column has
one currency, or else each cell names its own: 1234.50 EUR. A cell that was kept though it does not fit, such as "n/a",
is text wherever it goes. A column that was never given a kind holds text, and SQL and Excel go by what its cells show.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cache
from typing import Any, Literal

from babel.dates import format_date
from babel.numbers import is_currency

from accounts.refusal import Refused
from workflows.lib.documents.currency_signs import currencies_meant
from workflows.lib.documents.errors import AmbiguousValue, BadInput, Question
from workflows.lib.documents.notation import (
    ambiguous_date_text,
    ambiguous_number_text,
    date_readings,
    number_readings,
    read_money,
    split_currency,
)
from workflows.lib.money import Money
from workflows.lib.region import NO_REGION, Region
from workflows.lib.values import Json, as_text, shorten
from workflows.models import Table

KindName = Literal["text", "number", "money", "date"]
KIND_LABELS: dict[KindName, str] = {"text": "Text", "number": "Number", "money": "Money", "date": "Date"}
SPACES = " \t\r\n\u00a0"
_NUMBER = re.compile(r"(?!-0(?:\.0+)?(?: |$))-?(?:0|[1-9][0-9]{0,29})(?:\.[0-9]{1,30})?")
_AMOUNT_WITH_CODE = re.compile(rf"({_NUMBER.pattern}) ([A-Z]{{3}})")
_DATE = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2})(?:[T ]([0-9]{2}:[0-9]{2})(:[0-9.]+)?(Z|[+-][0-9:]+)?)?")
_CODE = re.compile(r"0[0-9]")


@dataclass(frozen=True)
class CellKind:
    name: KindName = "text"
    currency: str = ""

    @classmethod
    def of(cls, column: Mapping[str, Any]) -> "CellKind":
        return cls(column.get("kind", "text"), column.get("currency", ""))

    @classmethod
    def chosen(cls, name: str, currency: str = "") -> "CellKind":
        """The kind that a person or a program named. Raises Refused if there is none such."""
        found = next((known for known in KIND_LABELS if known == name), None)
        if found is None:
            raise Refused(f"A column holds text, number, money or date, and not “{shorten(name, 40)}”.")
        currency = currency.strip().upper() if found == "money" else ""
        if currency and not is_currency(currency):
            raise Refused(f"“{shorten(currency, 40)}” is not a currency. Give its three letters, such as EUR.")
        return cls(found, currency)

    @classmethod
    def from_code(cls, code: str) -> "CellKind":
        return cls.chosen(*code.split(":", 1))

    @property
    def code(self) -> str:
        """The kind as one word, for a form or an address: date, or money:EUR."""
        return f"{self.name}:{self.currency}".removesuffix(":")

    def as_json(self) -> Json:
        return {"kind": self.name, "currency": self.currency} if self.currency else {"kind": self.name}

    @property
    def label(self) -> str:
        return f"Money in {self.currency or 'any currency'}" if self.name == "money" else KIND_LABELS[self.name]

    @property
    def plural(self) -> str:
        """What a column of this kind holds, for a sentence."""
        return f"m{self.label[1:]}" if self.name == "money" else "text" if self.name == "text" else f"{self.name}s"

    @property
    def is_figure(self) -> bool:
        return self.name in ("number", "money")

    @property
    def question(self) -> Question:
        """What must be known to read a value that could be read in two ways."""
        return "date_order" if self.name == "date" else "decimal_mark"

    def answer_in(self, region: Region) -> str | None:
        return region.date_order if self.name == "date" else region.decimal_mark

    def fits(self, cell: str) -> bool:
        """Whether the cell is empty or in this kind's plain form."""
        if self.name == "text" or not cell:
            return True
        if self.name == "date":
            return _day_in(cell) is not None
        return bool(_NUMBER.fullmatch(cell) if self.name == "number" or self.currency else _money_with_code(cell))

    def money_in(self, cell: str) -> Money | None:
        if self.name != "money":
            return None
        is_bare = self.currency and _NUMBER.fullmatch(cell)
        return Money(Decimal(cell), self.currency) if is_bare else _money_with_code(cell)

    def value_of(self, cell: str) -> Any:
        """The cell as a run's value: money as money, and all else as its text."""
        return money.as_json() if (money := self.money_in(cell)) else cell

    def in_full(self, cell: str) -> str:
        """The cell as text that needs no column to be understood: an amount has its currency."""
        return TEXT.cell_for(money) if (money := self.money_in(cell)) else cell

    def cell_for(self, money: Money) -> str:
        return money.digits if money.currency == self.currency else f"{money.digits} {money.currency}"

    def read(self, text: str, answer: str | None = None, region: Region = NO_REGION) -> str:
        """Text in this kind's plain form. Raises BadInput, or AmbiguousValue if `answer` is needed and is None.

        `answer` is the decimal mark or date order. `region` only says which dollar "$" is, and adds names of months.
        """
        if self.name == "text":
            return text
        if not (text := text.strip()):
            return ""
        found = self.readings(text, region)
        if answer in found:
            return found[answer]
        if len(set(found.values())) > 1:
            if (money := self.money_in(found.get(",", ""))) and not money.places:  # 1.300 yen are not a little over one
                return min(found.values(), key=lambda plain: "." in plain)
            raise self.doubt_about(text)
        return next(iter(found.values()))

    def readings(self, text: str, region: Region = NO_REGION) -> dict[Any, str]:
        """The text's plain form under each answer with which it is of this kind. Raises BadInput if there is none."""
        quoted = f"“{shorten(text, 60)}”"
        if self.name == "date":
            if not (days := date_readings(text, region)):
                raise BadInput(f"{quoted} is not a date. Write it like {self.shown('2030-12-31', region)}.")
            return days
        sign, figure = split_currency(text)
        found = number_readings(figure)
        if found and _CODE.match(figure):
            raise BadInput(f"{quoted} begins with a zero, which only text can keep.")
        if self.name == "money":
            money = read_money(text, region, self.currency, ".")
            if self.currency and money.currency != self.currency:
                raise BadInput(f"{quoted} is in {money.currency}, and the column is in {self.currency}.")
            found = {
                mark: self.cell_for(Money(Decimal(plain) or Decimal(0), money.currency))
                for mark, plain in found.items()
            }
        elif found and sign and currencies_meant(sign, region, ""):
            raise BadInput(f"{quoted} is money, and a column of numbers would lose its currency.")
        else:
            found = {mark: f"{Decimal(plain) or abs(Decimal(plain)):f}" for mark, plain in found.items() if not sign}
        if not found or not all(map(self.fits, found.values())):
            raise BadInput(f"{quoted} is not a number. Write it like {NUMBER.shown('1234.50', region)}.")
        return found

    def doubt_about(self, text: str) -> AmbiguousValue:
        if self.name == "date":
            return AmbiguousValue(ambiguous_date_text(text), "date_order", text)
        figure = split_currency(text)[1]
        return AmbiguousValue(ambiguous_number_text(figure).replace(figure, text, 1), "decimal_mark", figure)

    def shown(self, cell: str, region: Region) -> str:
        """The cell as staff in the region write it, if they can type that back in and get the same value."""
        if self.name == "text" or not cell or not self.fits(cell):
            return cell
        if money := self.money_in(cell):
            local = money.written(region)
        elif day := _day_in(cell):
            return _day_as_typed(day, region) + cell[10:].replace("T", " ") if region.date_order else cell
        else:
            return cell.replace(".", region.decimal_mark or ".")  # not grouped, since it may be a year or an id
        with suppress(BadInput):
            found = self.readings(local, region)
            if self.match_key(found.get(self.answer_in(region)) or next(iter(found.values()))) == self.match_key(cell):
                return local
        return cell.replace(".", region.decimal_mark or ".")

    def match_key(self, cell: str) -> str:
        """Text that is the same for cells of equal value: for 5 and 5.00, and for text in any letter case."""
        cell = cell.strip(SPACES)
        if self.name == "date" and (day := _DATE.fullmatch(cell)):
            seconds = _without_last_zeros(day[3] or "").removesuffix(":00")
            return f"{day[1]} {day[2] or '00:00'}{seconds}{day[4] or ''}".removesuffix(" 00:00")
        if self.name == "money" and (amount := _AMOUNT_WITH_CODE.fullmatch(cell)):
            return f"{_without_last_zeros(amount[1])} {amount[2]}".removesuffix(f" {self.currency}")
        return _without_last_zeros(cell) if self.name != "text" and _NUMBER.fullmatch(cell) else cell.casefold()

    def stored_between(self, cell: str) -> tuple[str, str] | None:
        """Bounds between which every cell of the same value sorts, in lower case. None if it is matched as text."""
        if self.name == "text" or not cell or not (self.fits(cell) or self.money_in(cell)):
            return None
        if self.name == "date":
            return cell[:10], f"{cell[:10]}u"
        shortest = _without_last_zeros(cell.partition(" ")[0])
        return shortest, f"{shortest}1" if "." in shortest else f"{shortest}.1"


TEXT, NUMBER, DATE = CellKind(), CellKind("number"), CellKind("date")


def kinds_by_name(table: Table | None) -> dict[str, CellKind]:
    return {column["name"]: CellKind.of(column) for column in (table.columns if table else ())}


def cell_text(value: Any) -> str:
    """A run's value as text that says all of it. 123.0 becomes "123", since JSON does not tell the two apart."""
    if money := Money.from_json(value):
        return TEXT.cell_for(money)
    return f"{Decimal(repr(value)):f}".removesuffix(".0") if isinstance(value, float) else as_text(value)


def _day_as_typed(day: date, region: Region) -> str:
    """The region's short form with the whole year, or ISO form if that would not be read back as the same day."""
    local = format_date(day, re.sub("y+", "yyyy", region.locale.date_formats["short"].pattern), region.locale)
    is_readable = region.date_order and date_readings(local, region).get(region.date_order) == day.isoformat()
    return local if is_readable else day.isoformat()


def _without_last_zeros(number: str) -> str:
    return number.rstrip("0").removesuffix(".") if "." in number else number


def _money_with_code(cell: str) -> Money | None:
    found = _AMOUNT_WITH_CODE.fullmatch(cell)
    return Money(Decimal(found[1]), found[2]) if found and _is_currency(found[2]) else None


_is_currency = cache(is_currency)


def _day_in(cell: str) -> date | None:
    try:
        return date.fromisoformat(found[1]) if (found := _DATE.fullmatch(cell)) else None
    except ValueError:
        return None
