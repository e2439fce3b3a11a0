"""Numbers, durations, tokens and money as they stand in a sentence. Tokens and money are never rounded."""

from decimal import Decimal

from workflows.engine.spending import Spending


def pluralize(number: float, noun: str) -> str:
    """The number and its noun, such as "1 turn" or "1,200 turns", with at most two decimals."""
    return f"{format(round(number, 2), ',').removesuffix('.0')} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    """A duration in words: whole minutes as minutes, anything else as seconds, so that a limit is never rounded."""
    return pluralize(seconds / 60, "minute") if seconds >= 120 and seconds % 60 == 0 else pluralize(seconds, "second")


def format_tokens(count: int) -> str:
    return f"{count:,} token{'' if count == 1 else 's'}"


def format_money(amount: Decimal) -> str:
    whole, _, fraction = f"{amount:,f}".partition(".")
    return f"{whole}.{fraction.rstrip('0'):0<2}"


def format_spending(spent: Spending) -> str:
    cost = "by a model with no price" if spent.unpriced else f"costing {format_money(spent.cost)}"
    return f"{format_tokens(spent.tokens)}{' (estimated)' if spent.estimated else ''}, {cost}"
