import operator
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, Literal

from workflows.lib.formulas.coercion import PLAIN_NUMBER, BadValue, parse_date, parse_number
from workflows.lib.values import as_text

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
    left, right = _casefolded_text(value), _casefolded_text(against)
    try:
        if test in NUMBER_TESTS:
            return NUMBER_TESTS[test](parse_number(value), parse_number(against))
        if test in DATE_TESTS:
            return (
                parse_date(value) < parse_date(against) if test == "before" else parse_date(value) > parse_date(against)
            )
    except BadValue as error:
        raise Undecidable(f"This block compares {'dates' if test in DATE_TESTS else 'numbers'}, and {error}.") from None
    match test:
        case "contains" | "lacks":
            return (right in left) == (test == "contains")
        case "starts":
            return left.startswith(right)
        case "ends":
            return left.endswith(right)
        case "one_of" | "none_of":
            listed = against if isinstance(against, list) else re.split(r"[,;\n]", right)
            return any(_equals(value, option) for option in listed if _casefolded_text(option)) == (test == "one_of")
    return _equals(value, against) == (test == "is")


def _equals(value: Any, against: Any) -> bool:
    """Equality in any letter case, with True as "yes". Only plain numbers compare as numbers, so 00123 is not 123."""
    left, right = _casefolded_text(value), _casefolded_text(against)
    if isinstance(value, bool):
        return right in (("yes", "true") if value else ("no", "false"))
    are_numbers = all(PLAIN_NUMBER.fullmatch(side) and not re.match(r"0[0-9]|.*e", side) for side in (left, right))
    return Decimal(left) == Decimal(right) if are_numbers else left == right


def _casefolded_text(value: Any) -> str:
    return as_text(value).strip().casefold()
