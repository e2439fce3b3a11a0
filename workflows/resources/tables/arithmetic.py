"""Adding to a cell and taking from it, exactly: 19.90 and 0.1 make 20.00."""

import re
from collections.abc import Callable
from decimal import Context, Decimal

from workflows.lib.formulas.coercion import BadValue, describe_value, parse_number
from workflows.lib.formulas.exact import MAX_DIGITS
from workflows.lib.money import Money
from workflows.resources.tables.kinds import TEXT, CellKind

# A currency, a separator or a leading zero would be lost when the sum is written back.
_PLAIN_NUMBER = re.compile(rf"[+-]?(0|[1-9][0-9]{{0,{MAX_DIGITS - 1}}})(\.[0-9]{{1,{MAX_DIGITS}}})?")
_EXACT = Context(prec=2 * MAX_DIGITS + 1)


def add_to(cell: str, amount: str, kind: CellKind = TEXT) -> str:
    """The cell's new text. An empty cell starts from 0. Raises BadValue."""
    return _work_out(_EXACT.add, cell.strip(), amount, kind)


def take_from(cell: str, amount: str, kind: CellKind = TEXT) -> str:
    """The cell's new text. Raises BadValue, also for an amount below zero, which would raise a stock or a balance."""

    def subtract(held: Decimal, taken: Decimal) -> Decimal:
        if taken < 0:
            raise BadValue(f"{describe_value(amount)} is below zero")
        if not cell.strip():
            raise BadValue("the cell is empty")
        return _EXACT.subtract(held, taken)

    return _work_out(subtract, cell.strip(), amount, kind)


def _work_out(operation: Callable[[Decimal, Decimal], Decimal], cell: str, amount: str, kind: CellKind) -> str:
    """Apply the operation to the cell and an amount, which is in its plain form unless the column holds text."""
    if kind.name == "date":
        raise BadValue("it holds dates")
    if kind.name != "money":
        return format(operation(_cell_number(cell or "0"), _amount(amount)), "f")
    if (given := kind.money_in(amount)) is None:
        raise BadValue(f"{describe_value(amount)} is not an amount of money")
    held = kind.money_in(cell) if cell else Money(Decimal(0), given.currency)
    if held is None:
        raise BadValue(f"the cell holds {describe_value(cell)}, which is not an amount of money")
    if held.currency != given.currency:
        raise BadValue(f"the cell is in {held.currency}, and the amount is in {given.currency}")
    return kind.cell_for(Money(operation(held.amount, given.amount), held.currency))


def _cell_number(cell: str) -> Decimal:
    if not _PLAIN_NUMBER.fullmatch(cell):
        raise BadValue(f"the cell holds {describe_value(cell)}, which is not a plain number such as 1234.50")
    return Decimal(cell)


def _amount(text: str) -> Decimal:
    number = Decimal(text) if _PLAIN_NUMBER.fullmatch(text) else parse_number(text)
    if not _PLAIN_NUMBER.fullmatch(format(number, "f")):
        raise BadValue(f"{describe_value(text)} has more than {MAX_DIGITS} digits")
    return number
