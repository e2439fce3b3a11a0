"""Adding to a cell and taking from it, exactly: 19.90 and 0.1 make 20.00."""

import re
from decimal import Context, Decimal

from workflows.lib.formulas.coercion import BadValue, describe_value, parse_number
from workflows.lib.formulas.exact import MAX_DIGITS

# A currency, a separator or a leading zero would be lost when the sum is written back.
_PLAIN_NUMBER = re.compile(rf"[+-]?(0|[1-9][0-9]{{0,{MAX_DIGITS - 1}}})(\.[0-9]{{1,{MAX_DIGITS}}})?")
_EXACT = Context(prec=2 * MAX_DIGITS + 1)


def add_to(cell: str, amount: str) -> str:
    """The cell's new text. An empty cell starts from 0. Raises BadValue."""
    return format(_EXACT.add(_cell_number(cell.strip() or "0"), _amount(amount)), "f")


def take_from(cell: str, amount: str) -> str:
    """The cell's new text. Raises BadValue, also for an amount below zero, which would raise a stock or a balance."""
    if (number := _amount(amount)) < 0:
        raise BadValue(f"{describe_value(amount)} is below zero")
    return format(_EXACT.subtract(_cell_number(cell.strip()), number), "f")


def _cell_number(cell: str) -> Decimal:
    if not _PLAIN_NUMBER.fullmatch(cell):
        raise BadValue(f"the cell holds {describe_value(cell)}, which is not a plain number such as 1234.50")
    return Decimal(cell)


def _amount(text: str) -> Decimal:
    number = parse_number(text)
    if not _PLAIN_NUMBER.fullmatch(format(number, "f")):
        raise BadValue(f"{describe_value(text)} has more than {MAX_DIGITS} digits")
    return number
