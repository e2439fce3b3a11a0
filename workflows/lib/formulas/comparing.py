import operator
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, Literal

from workflows.lib.formulas.amounts import MixedCurrencies, subtract
from workflows.lib.formulas.coercion import BadValue, parse_amount, parse_date, part_of, to_amount
from workflows.lib.formulas.equality import any_equal, are_equal, contains, folded
from workflows.lib.formulas.exact import FormulaError

Test = Literal[
    "is", "is_not", "one_of", "none_of", "contains", "lacks", "starts", "ends",
    "over", "at_least", "under", "at_most", "before", "after", "empty", "not_empty",
]  # fmt: skip
TESTS = {
    "is": "is",
    "is_not": "is not",
    "one_of": "is one of",
    "none_of": "is not one of",
    "contains": "contains",
    "lacks": "does not contain",
    "starts": "starts with",
    "ends": "ends with",
    "over": "is more than",
    "at_least": "is at least",
    "under": "is less than",
    "at_most": "is at most",
    "before": "is a date before",
    "after": "is a date after",
    "empty": "is empty",
    "not_empty": "is not empty",
}
NUMBER_TESTS: dict[str, Callable[[Decimal, Decimal], bool]] = {
    "over": operator.gt,
    "at_least": operator.ge,
    "under": operator.lt,
    "at_most": operator.le,
}
UNARY_TESTS = ("empty", "not_empty")
DATE_TESTS = ("before", "after")


class Undecidable(Exception):
    pass


def compare(value: Any, test: str, against: Any) -> bool:
    """Whether the value passes a two-sided test, such as "over", ignoring case and outer spaces. Raises Undecidable."""
    try:
        return _passes(value, test, against)
    except BadValue as error:
        kind = "dates" if test in DATE_TESTS else "numbers" if test in NUMBER_TESTS else "values"
        raise Undecidable(f"This block compares {kind}, and {error}.") from None
    except MixedCurrencies as error:
        raise Undecidable(f"The amounts are in different currencies, {' and '.join(error.currencies)}.") from None
    except FormulaError as error:
        raise Undecidable(str(error)) from None


def _passes(value: Any, test: str, against: Any) -> bool:
    if test in NUMBER_TESTS:
        (left, _), (right, _) = sides = parse_amount(value), parse_amount(against)
        if all(currency for _, currency in sides):
            subtract(to_amount(value), to_amount(against))  # raises for two currencies
        return NUMBER_TESTS[test](left, right)
    match test:
        case "before":
            return parse_date(value) < parse_date(against)
        case "after":
            return parse_date(value) > parse_date(against)
        case "contains" | "lacks":
            part = part_of(against, against.strip()) if isinstance(against, str) else against
            return contains(value, part) == (test == "contains")
        case "starts":
            return folded(value).strip().startswith(folded(against).strip())
        case "ends":
            return folded(value).strip().endswith(folded(against).strip())
        case "one_of" | "none_of":
            return any_equal(value, options_in(against)) == (test == "one_of")
    return are_equal(value, against) == (test == "is")


def options_in(listed: Any) -> list[Any]:
    """A list's items, or a text's parts. Where there are semicolons, a comma between digits is part of a number."""
    if isinstance(listed, str):
        between = r"[;\n]|,(?![0-9])|(?<![0-9])," if ";" in listed else r"[,\n]"
        listed = [part_of(listed, part.strip()) for part in re.split(between, listed)]
    return [option for option in (listed if isinstance(listed, list) else [listed]) if folded(option).strip()]
