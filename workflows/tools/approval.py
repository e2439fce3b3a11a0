"""A write that needs approval only above a limit. Whatever cannot be shown to be within the limit is over it."""

import re
from collections.abc import Callable, Sequence
from decimal import MAX_PREC, Decimal, localcontext
from typing import Any

from workflows.engine.call import Call
from workflows.engine.tool import Tool
from workflows.engine.tool_values import input_schema, values_at
from workflows.engine.writes import unapproved_arguments
from workflows.graph.file import Action, ApproveOver, DateValue, MoneyValue
from workflows.lib.amounts import Amount, amount_of, are_in_other_currencies
from workflows.lib.minor_units import minor_places
from workflows.lib.money import Money
from workflows.lib.values import Json, as_text, gist, in_words, shorten
from workflows.models.workspace import current_region


def why_approval_is_needed(
    action: Action | None, tool: Tool, arguments: Json, writes: Callable[[], Sequence[Call]] = list
) -> str:
    """Why this call is over its tool's limit, alone or with the unapproved among the earlier `writes`. Or ""."""
    if action is None or action.approve_over is None or tool.effect != "write":
        return ""
    limit = action.approve_over
    currency, maximum = _currency_of(limit, tool), _unsigned_decimal(limit.amount)
    found = _excess(limit.input, maximum, currency, arguments, lambda: unapproved_arguments(writes(), tool.name))
    if not found:
        return ""
    shown = _written(maximum, currency) if maximum is not None and currency else limit.amount
    return f"“{in_words(tool.name)}” needs approval when “{in_words(limit.input)}” is over {shown}, and {found}."


def _excess(
    name: str, maximum: Decimal | None, currency: str, arguments: Json, earlier: Callable[[], list[Json]]
) -> str:
    """How the amounts under this name go over the maximum or cannot be held against it, as the end of a sentence."""
    given = [(value, holder) for value, holder in values_at(arguments, name) if as_text(value).strip()]
    if not given:
        return "none was given"
    amounts = []
    for value, holder in given:
        amount, shown = _plain_amount(value, holder, currency), shorten(gist(value), 40)
        if amount is None or maximum is None:
            return f"“{shown}” is not a plain amount"
        if min(amount.readings) <= maximum < max(amount.readings):
            return f"“{shown}” could be {max(amount.readings):f}"
        amounts.append(amount)
    if not (own := _largest_sum(amounts)):
        return ""
    found = (_plain_amount(*place, currency) for call in earlier() for place in values_at(call, name))
    before = [amount for amount in found if amount and any(amount.readings)]
    assert maximum is not None
    if other := next((one for one in amounts if are_in_other_currencies(one.currency, currency)), None):
        return f"{_written(max(other.readings), other.currency)} is in another currency"
    in_use = sorted({amount.currency for amount in (*amounts, *before)} - {""})
    unit = currency or (amounts[0].currency if len(in_use) == 1 else "")
    if own > maximum and len({amount.currency for amount in amounts}) == 1:
        return f"here it is {_written(own, amounts[0].currency or currency)}"
    if len(in_use) > 1:
        return f"the amounts that nobody approved are in {' and '.join(in_use)}, which cannot be added up"
    if (total := own + _largest_sum(before)) > maximum:
        return f"this {_written(own, unit)} makes {_written(total, unit)} with the earlier ones that nobody approved"
    return ""


def _plain_amount(value: Any, holder: Any, currency: str) -> Amount | None:
    """The amount, if it has no sign: another system may well take a refund of -900 as one of 900.

    Text such as "$50" counts only against a limit that has a currency.
    """
    amount = amount_of(value, holder)
    is_bare = not isinstance(value, str) or _unsigned_decimal(value) is not None
    return amount if amount and min(amount.readings) >= 0 and (is_bare or (currency and amount.currency)) else None


def _largest_sum(amounts: Sequence[Amount]) -> Decimal:
    with localcontext(prec=MAX_PREC):
        return sum((max(amount.readings) for amount in amounts), Decimal(0))


def _written(amount: Decimal, currency: str) -> str:
    if minor_places(currency) is None or amount.adjusted() > 20:
        return f"{shorten(f'{amount:f}', 40)} {currency}".strip()
    return Money(amount, currency).written(current_region())


def _currency_of(limit: ApproveOver, tool: Tool) -> str:
    kind = tool.values.inputs.get(limit.input)
    return limit.currency or (kind.currency if isinstance(kind, MoneyValue) else "")


def approval_fault(action: Action, tool: Tool) -> str:
    """Say what is wrong with the approval limit of an otherwise sound action, worded to follow "The tool “name” …"."""
    if (limit := action.approve_over) is None or tool.effect != "write":
        return ""
    if not limit.input:
        return "needs approval above a limit. Choose the input that the limit is for"
    kind, name = tool.values.inputs.get(limit.input), in_words(limit.input)
    if limit.input not in tool.parameters.get("properties", {}) and input_schema(tool.parameters, limit.input) is None:
        return f"needs approval when “{name}” is over a limit, and has no such input. Choose another"
    if isinstance(kind, DateValue):
        return f"has a limit for approval on “{name}”, which is a date. Choose an amount"
    if _unsigned_decimal(limit.amount) is None:
        return "needs its limit for approval as a plain number, such as 100 or 99.50"
    if (kind or limit.currency) and minor_places(_currency_of(limit, tool)) is None:
        return "needs the currency of its limit for approval. Choose one such as EUR"
    if kind and are_in_other_currencies(kind.currency, limit.currency):
        return f"has a limit in {limit.currency} on “{name}”, which is in {kind.currency}. Make them the same"
    return ""


def _unsigned_decimal(value: Any) -> Decimal | None:
    text = as_text(value).strip()
    return Decimal(text) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text) else None
