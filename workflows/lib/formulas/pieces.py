"""What formulas do with the parts of a value: the items of a list, a part by its key, and one that is missing."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from workflows.lib.formulas.amounts import Amount, result_as_json
from workflows.lib.formulas.coercion import describe_value
from workflows.lib.formulas.exact import FormulaError, MissingValue, check_length
from workflows.lib.money import Money
from workflows.lib.region import Region
from workflows.lib.values import Json

WHOLE = "value"


def with_named_parts(value: Any) -> Json:
    """A value as a reference can reach it. One that has no names of its own, such as a text or a list, is `value`."""
    if isinstance(value, dict):
        return value | {WHOLE: value} if Money.from_json(value) else value
    numbered = {str(index): item for index, item in enumerate(value)} if isinstance(value, list) else {}
    return numbered | {WHOLE: value}


def is_empty(value: Any) -> bool:
    return value in (None, [], {}) or (isinstance(value, str) and not value.strip())


def has(value: Callable[[], Any]) -> bool:
    try:
        return not is_empty(value())
    except MissingValue:
        return False


def if_missing(value: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
    try:
        found = value()
    except MissingValue:
        found = None
    return otherwise() if found is None else found


def part(whole: Any, *keys: str) -> Any:
    """The part that each key in turn picks: of named values by its exact name, and of a list by its place from 1."""
    for key in keys:
        if isinstance(whole, dict) and key in whole:
            whole = whole[key]
        elif isinstance(whole, list) and key.isdecimal() and len(key) < 10 and 0 < int(key) <= len(whole):
            whole = whole[int(key) - 1]
        else:
            raise MissingValue(f"There is no part called {describe_value(key)} in {describe_value(whole)}.")
    return whole


def pairs(firsts: list[Any], seconds: list[Any]) -> list[Json]:
    if len(firsts) != len(seconds):
        raise FormulaError(f"PAIRS needs lists of one length, and these have {len(firsts)} and {len(seconds)} items.")
    return [{"first": first, "second": second} for first, second in zip(firsts, seconds, strict=True)]


def each(region: Region, items: list[Any], value_for: Callable[[Any], Any]) -> list[Any]:
    """One single value for each item. They keep their currencies, and together are no longer than a text may be."""
    values, length = [], 0
    for value in map(value_for, items):
        if isinstance(value, list | dict) and not Money.from_json(value):
            raise FormulaError(f"EACH needs one value for each item, and was given {describe_value(value)}.")
        check_length(length := length + (len(value) if isinstance(value, str) else 0))
        values.append(result_as_json(replace(value, is_money=True) if isinstance(value, Amount) else value, region))
    return values
