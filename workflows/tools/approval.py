"""A write that needs approval only above a limit. Whatever cannot be shown to be within the limit is over it."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

from workflows.engine.call import Call
from workflows.engine.tool import Tool
from workflows.engine.writes import unapproved_values
from workflows.graph.file import Action
from workflows.lib.values import Json, as_text, in_words, shorten


def why_approval_is_needed(
    action: Action | None, tool: Tool, arguments: Json, writes: Callable[[], Sequence[Call]] = list
) -> str:
    """Why this call is over its tool's limit, alone or with the unapproved among the earlier `writes`. Or ""."""
    if action is None or action.approve_over is None or tool.effect != "write":
        return ""
    limit = action.approve_over
    given, maximum = as_text(arguments.get(limit.input)).strip(), _unsigned_decimal(limit.amount)
    if not given:
        found = "none was given"
    elif (amount := _unsigned_decimal(given)) is None or maximum is None:
        found = f"“{shorten(given, 40)}” is not a plain amount"
    elif amount > maximum:
        found = f"here it is {shorten(given, 40)}"
    elif amount + (before := _sum(unapproved_values(writes(), tool.name, limit.input))) > maximum and amount:
        total = shorten(f"{amount + before:f}", 40)
        found = f"this {shorten(given, 40)} makes {total} with the earlier ones that nobody approved"
    else:
        return ""
    return f"“{in_words(tool.name)}” needs approval when “{in_words(limit.input)}” is over {limit.amount}, and {found}."


def _sum(values: list[Any]) -> Decimal:
    return sum(filter(None, map(_unsigned_decimal, values)), Decimal(0))


def approval_fault(action: Action, tool: Tool) -> str:
    """Say what is wrong with the approval limit of an otherwise sound action, worded to follow "The tool “name” …"."""
    if (limit := action.approve_over) is None or tool.effect != "write":
        return ""
    if not limit.input:
        return "needs approval above a limit. Choose the input that the limit is for"
    if limit.input not in tool.parameters.get("properties", {}):
        return f"needs approval when “{in_words(limit.input)}” is over a limit, and has no such input. Choose another"
    if _unsigned_decimal(limit.amount) is None:
        return "needs its limit for approval as a plain number, such as 100 or 99.50"
    return ""


def _unsigned_decimal(value: Any) -> Decimal | None:
    """Parse a number that has no sign, because another system may well take a refund of -900 as one of 900."""
    text = as_text(value).strip()
    return Decimal(text) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text) else None
