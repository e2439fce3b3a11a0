"""The ways in which a builder's rule compares two values."""

import operator
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, Literal

from workflows.lib.formulas.reading import PLAIN_NUMBER, BadValue, date_in, number_in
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
ORDER: dict[str, Callable[[Decimal, Decimal], bool]] = {
    "over": operator.gt,
    "at_least": operator.ge,
    "under": operator.lt,
    "at_most": operator.le,
}
ALONE = ("empty", "not_empty")
DATED = ("before", "after")


class Undecidable(Exception):
    pass


def compare(value: Any, test: str, against: Any) -> bool:
    """Letter case and outer spaces do not matter."""
    left, right = _plain(value), _plain(against)
    try:
        if test in ORDER:
            return ORDER[test](number_in(value), number_in(against))
        if test in DATED:
            return date_in(value) < date_in(against) if test == "before" else date_in(value) > date_in(against)
    except BadValue as error:
        raise Undecidable(f"This block compares {'dates' if test in DATED else 'numbers'}, and {error}.") from None
    match test:
        case "contains" | "lacks":
            return (right in left) == (test == "contains")
        case "starts":
            return left.startswith(right)
        case "ends":
            return left.endswith(right)
        case "one_of" | "none_of":
            listed = against if isinstance(against, list) else re.split(r"[,;\n]", right)
            return any(_is(value, one) for one in listed if _plain(one)) == (test == "one_of")
    return _is(value, against) == (test == "is")


def _is(value: Any, against: Any) -> bool:
    """Only plain numbers are compared as numbers, so 00123 is not 123."""
    left, right = _plain(value), _plain(against)
    if isinstance(value, bool):
        return right in (("yes", "true") if value else ("no", "false"))
    are_numbers = all(PLAIN_NUMBER.fullmatch(one) and not re.match(r"0[0-9]|.*e", one) for one in (left, right))
    return Decimal(left) == Decimal(right) if are_numbers else left == right


def _plain(value: Any) -> str:
    return as_text(value).strip().casefold()
