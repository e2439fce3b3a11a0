"""The admin's rules for high stakes, such as "refund: amount over 200". What cannot be shown to be safe is held."""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any

from monitor.triggers.complexity.topics import fold_text, split_list
from workflows.engine.events import CallPlanned
from workflows.lib.amounts import Amount, amount_of, are_in_other_currencies
from workflows.lib.grounding.leaves import KeyPath, name_words, nodes
from workflows.lib.money import Money
from workflows.lib.region import Region
from workflows.lib.values import as_text, in_words, shorten

_COMPARISONS: dict[str, Callable[[Decimal, Decimal], bool]] = {
    **dict.fromkeys(("at least", ">="), operator.ge),
    **dict.fromkeys(("at most", "<="), operator.le),
    **dict.fromkeys(("over", "above", "more than", "greater than", "exceeds", ">"), operator.gt),
    **dict.fromkeys(("under", "below", "less than", "<"), operator.lt),
}
_WORDS = "|".join(word for word in _COMPARISONS if word[0].isalpha())
_TEST = re.compile(rf" (?:is )?({_WORDS})(?: |$)| (is not|is|contains)(?: |$)| ?(>=|<=|!=|[<>=]) ?", re.IGNORECASE)
_NAME = re.compile(r"\w[\w .-]*")
_SAFE_NAME = re.compile(r"\w[\w-]*")
_EXAMPLE = "Write it like “amount over 200”, “refund: amount at least 200” or “country is NO”"


@dataclass(frozen=True)
class Condition:
    """A comparison has a `limit`; any other test has `values`, of which one is enough."""

    argument: KeyPath
    test: str
    limit: Decimal | None = None
    values: tuple[str, ...] = ()
    currency: str = ""  # of the limit

    def describe_match(self, call: CallPlanned, region: Callable[[], Region], *, is_expected: bool) -> str:
        """How the call meets this condition, as part of a sentence, or "" if it does not."""
        is_given, holders = False, {}
        for path, value in nodes(call.arguments):
            holders[path] = value
            if not self.applies_to_path(path) or (isinstance(value, list) and value):
                continue
            is_given, name = True, shorten(in_words(path[-1]), 40)
            holder = holders.get(path[:-1])
            if len(path) > 1 and path[-1] == "amount" and Money.from_json(holder):  # "amount" fits any money
                value, name = holder, shorten(in_words(path[-2]), 40)
            if self.limit is None:
                if self._matches_value(value):
                    return f"“{name}” is “{_shown(value, region)}”"
            elif (amount := amount_of(value, holder)) is None:
                shown = _shown(value, region)
                return f"“{name}” is “{shown}”, which cannot be read as a number" if shown else f"“{name}” is empty"
            elif are_in_other_currencies(amount.currency, self.currency):
                return f"“{name}” is in {amount.currency}, which cannot be compared with {self.currency}"
            elif met := [number for number in amount.readings if self._meets_limit(number, self.limit)]:
                return f"“{name}” is {_shown(value, region)}" + (
                    f", which could be {met[0]}" if len(met) < len(amount.readings) else ""
                )
        is_missed = is_expected and not is_given and (self.limit is not None or self.test == "is not")
        return f"no “{' '.join(self.argument)}” was given" if is_missed else ""

    def could_hold(self, value: Any) -> bool:
        """Whether the value meets the condition as it is meant, rather than because it cannot be read."""
        if self.limit is None:
            return self._matches_value(value)
        return (number := parse_number(value)) is not None and _COMPARISONS[self.test](number, self.limit)

    def _meets_limit(self, number: Decimal, limit: Decimal) -> bool:
        """Whether the number meets the comparison. Another system may well take a refund of -900 as one of 900."""
        compare = _COMPARISONS[self.test]
        is_ceiling = compare in (operator.gt, operator.ge) and limit > 0
        return compare(number, limit) or (is_ceiling and compare(number.copy_abs(), limit))

    def applies_to_path(self, path: KeyPath) -> bool:
        """Whether this is the argument meant. "amount" fits refund_amount, and "payment amount" payment.amount."""
        words = tuple(word for key in path[-len(self.argument) :] for word in name_words(key))
        return words[-len(self.argument) :] == self.argument

    def _matches_value(self, value: Any) -> bool:
        """Whether the value passes this "contains", "is" or "is not" test, as folded text or as an equal number."""
        text, number = fold_text(value["amount"] if Money.from_json(value) else as_text(value)), parse_number(value)
        if self.test == "contains":
            return any(fold_text(wanted) in text for wanted in self.values)
        is_same_number = number is not None and number in map(parse_number, self.values)
        return (text in map(fold_text, self.values) or is_same_number) == (self.test == "is")


@dataclass(frozen=True)
class StakesRule:
    tool: str
    conditions: tuple[Condition, ...]

    def is_about(self, tool: str, effect: str) -> bool:
        """With no tool, a rule is about every change, and about no look-up."""
        return tool_has_name(tool, self.tool) if self.tool else effect != "read"

    def describe_match(self, call: CallPlanned, region: Callable[[], Region] = Region) -> str:
        """How the call meets this rule, or ""."""
        if not self.is_about(call.tool, call.effect):
            return ""
        found = [condition.describe_match(call, region, is_expected=bool(self.tool)) for condition in self.conditions]
        return " and ".join(found) if all(found) else ""


def _shown(value: Any, region: Callable[[], Region]) -> str:
    return money.written(region()) if (money := Money.from_json(value)) else shorten(as_text(value), 40)


def tool_has_name(tool: str, name: str) -> bool:
    """Whether `name` means this tool. It may leave out the server or group before the tool's own name."""
    return name_words(name) in (name_words(tool), name_words(re.split(r"[./:]|__", tool)[-1]))


def is_listed(tool: str, line: str) -> bool:
    """Whether a line of the list of high-stakes tools names this one, alone or between commas."""
    return any(tool_has_name(tool, name) for name in (line, *split_list(line)))


def parse_number(value: Any) -> Decimal | None:
    """A number, or text that is just one amount, as it is read in English. None for anything else."""
    return amount.readings[0] if (amount := amount_of(value)) else None


@dataclass(frozen=True)
class WrittenCondition:
    name: str
    test: str
    value: str


@dataclass(frozen=True)
class WrittenRule:
    """A rule's parts as the drop-downs hold them. As text, it is the policy's line."""

    tool: str
    conditions: tuple[WrittenCondition, ...]

    def __str__(self) -> str:
        tests = " and ".join(f"{one.name} {one.test} {one.value}".strip() for one in self.conditions)
        return f"{self.tool}: {tests}" if self.tool else tests


def written_name(keys: Sequence[str]) -> str:
    """How a line names a tool or an input, so that no word of the name is taken for a test. "" if it has no word."""
    parts = [key if _SAFE_NAME.fullmatch(key) else "_".join(name_words(key)) for key in keys]
    return ".".join(parts) if all(map(name_words, parts)) else ""


def split_rule(line: str) -> WrittenRule:
    """A line's parts, with each test under its usual name. Raises ValueError with the end of a sentence."""
    text = " ".join(line.split())
    test = _TEST.search(text)
    tool, colon, _ = text[: test.start() if test else 0].rpartition(":")
    if colon and not name_words(tool):
        raise ValueError(f"names no tool before the colon. {_EXAMPLE}")
    rest = text[len(tool + colon) :].strip()
    parts = re.split(" and ", rest, flags=re.IGNORECASE)
    is_several = all(_TEST.search(part) for part in parts)  # or else it is "Trinidad and Tobago"
    return WrittenRule(tool.strip(), tuple(map(_split_condition, parts if is_several else [rest])))


def _split_condition(text: str) -> WrittenCondition:
    found = _TEST.search(text)
    if found is None or not _NAME.fullmatch(name := text[: found.start()]) or not name_words(name):
        raise ValueError(f"is not a rule. {_EXAMPLE}")
    test = (found[1] or found[2] or found[3]).lower()
    usual = next((words for words, compare in _COMPARISONS.items() if compare is _COMPARISONS.get(test)), test)
    return WrittenCondition(name, {"=": "is", "!=": "is not"}.get(test, usual), text[found.end() :])


@lru_cache(maxsize=1024)
def parse_stakes_rule(line: str) -> StakesRule:
    """Parse one line of the admin's rules. Raises ValueError with a sentence for the admin."""
    try:
        written = split_rule(line)
        return StakesRule(written.tool, tuple(map(_parse_condition, written.conditions)))
    except ValueError as error:
        raise ValueError(f"“{shorten(line, 60)}” {error}") from None


def _parse_condition(written: WrittenCondition) -> Condition:
    """Parse a test such as "amount over 200". Raises ValueError, in words for the admin, if it is not one."""
    name, test, value = written.name, written.test, written.value
    if test in _COMPARISONS:
        if (limit := _parse_limit(value)) is None:
            raise ValueError(f"needs a plain number after “{test}”, such as 200 or 99.50")
        return Condition(name_words(name), test, limit.readings[0], currency=limit.currency)
    if len(value) > 2 and value[0] in '"“' and value[-1] in '"”' and not re.search('["“”]', value[1:-1]):
        values = [value[1:-1]]
    elif _TEST.search(f" {value}"):
        raise ValueError("has two tests in one. Give each its own line, or put the value in double quotes")
    else:
        values = [option.strip('"“”') for option in re.split(" or ", value, flags=re.IGNORECASE)]
        # A comma may part two values, or belong to one, as in "Washington, DC".
        values += [part for option in values for part in split_list(option) if part != option and fold_text(part)]
    if not all(map(fold_text, values)):
        raise ValueError(f"needs a value after “{test}”")
    return Condition(name_words(name), test, values=tuple(values))


def _parse_limit(text: str) -> Amount | None:
    """A rule's amount. Its currency may be in small letters, or stand on both sides, as in €200 EUR."""
    after = amount_of(re.sub(r"^[^\d+-]{1,4}(?=[\d+-])", "", text).upper())
    return amount_of(text) or amount_of(text.upper()) or (after if after and after.currency else None)
