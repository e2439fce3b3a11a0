"""The choices that the pages offer about a column's kind and about a value in doubt."""

from functools import cache

from babel.numbers import get_currency_name

from workflows.lib.documents.currency_signs import currencies_in_use
from workflows.lib.documents.notation import (
    DATE_ORDERS,
    DECIMAL_MARKS,
    date_in_words,
    read_date,
    read_number,
    split_currency,
)
from workflows.lib.region import Region
from workflows.resources.tables.kinds import DATE, NUMBER, TEXT, CellKind

Choices = list[tuple[str, str]]


@cache
def kind_choices(region: Region) -> tuple[Choices, Choices]:
    """Each kind's code and label: the usual ones, and money in the other currencies."""
    usual = dict.fromkeys(filter(None, (region.currency, "EUR", "USD", "GBP")))
    kinds = [TEXT, NUMBER, DATE, *(CellKind("money", currency) for currency in usual), CellKind("money")]
    others = [CellKind("money", currency) for currency in sorted(currencies_in_use() - usual.keys())]
    return (
        [(kind.code, kind.label) for kind in kinds],
        [(kind.code, f"{kind.currency}, {get_currency_name(kind.currency, locale='en')}") for kind in others],
    )


def answer_choices(question: str, value: str) -> Choices:
    """Each answer to a doubt, with what the value would then be."""
    if question == "date_order":
        firsts = zip(DATE_ORDERS, ("day", "month"), strict=True)
        return [(order, f"{date_in_words(read_date(value, order))} ({first} first)") for order, first in firsts]
    choices = []
    for mark, word in zip(DECIMAL_MARKS, ("point", "comma"), strict=True):
        number = read_number(split_currency(value)[1], mark)
        figure = f"{number.normalize():f}" if "." in str(number) else str(number)
        choices.append((str(mark), f"{figure} (the decimal mark is a {word})"))
    return choices
