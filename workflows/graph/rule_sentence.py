"""A business rule as people read it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from workflows.graph.business_rules import BusinessRule
from workflows.graph.rule_conditions import COMPARISONS, Condition, read_formula
from workflows.lib.formulas.pieces import WHOLE
from workflows.lib.values import in_words
from workflows.lib.writing import label_of

OTHERWISE = {"refuse": "refuse", "handoff": "ask a person", "watch": "only record it"}
QUANTIFIER_WORDS = {"each": "each", "any": "at least one", "none": "none"}
_FIGURE = re.compile(r"[^\w\s]?[0-9][0-9.,:-]*( ?[A-Z]{3}| ?[^\w\s])?")


@dataclass(frozen=True)
class Words:
    """A stretch of a sentence. One that `is_chosen` is what an admin picked or typed, and a page stresses it."""

    text: str
    is_chosen: bool = False


def rule_sentence(rule: BusinessRule) -> str:
    """Such as: Before Refund, look up the order. The order's status must be “delivered”. Otherwise refuse."""
    return "".join(words.text for words in sentence_words(rule))


def sentence_words(rule: BusinessRule) -> list[Words]:
    """The rule's sentence in stretches. A formula that the drop-downs cannot show is quoted."""
    lookups = list(rule.lookups)
    opening = [Words("Before "), Words(label_of(rule.tool), True), Words(", ")]
    body = _requirement(rule.require, lookups)
    if lookups:
        named = _listed([[Words(f"the {in_words(name)}", True)] for name in lookups], " and ")
        opening += [Words("look up "), *named, Words(". ")]
        body[0] = Words(body[0].text[0].upper() + body[0].text[1:], body[0].is_chosen)
    return [*opening, *body, Words(". Otherwise "), Words(OTHERWISE[rule.otherwise], True), Words(".")]


def _requirement(formula: str, lookups: Sequence[str]) -> list[Words]:
    if (conditions := read_formula(formula)) is None:
        return [Words("this formula must hold: "), Words(" ".join(formula.split()), True)]
    must = [_condition_words(condition, lookups, is_demand=True) for condition in conditions.must]
    when = [_condition_words(condition, lookups, is_demand=False) for condition in conditions.when]
    guard = [Words("when "), *_listed(when, " and "), Words(", then ")] if when else []
    return [*guard, *_listed(must, ", or " if conditions.needs_one else ", and ")]


def _listed(parts: Iterable[list[Words]], between: str) -> list[Words]:
    return [words for at, part in enumerate(parts) for words in ([Words(between), *part] if at else part)]


def _condition_words(condition: Condition, lookups: Sequence[str], *, is_demand: bool) -> list[Words]:
    comparison = COMPARISONS[condition.comparison]
    subject = [Words(value_words(condition.path, lookups), True)]
    if condition.quantifier:
        items = Words(items_words(condition.quantifier, condition.items_of, lookups), True)
        if condition.quantifier != "each":
            verb = " must be one whose " if is_demand else " is one whose "
            subject, is_demand = [items, Words(verb), Words(part_words(condition.path.partition(".")[2]), True)], False
        else:
            subject = [Words("for "), items, Words(", "), *subject]
    verb = f"must {comparison.must}" if is_demand else comparison.holds
    typed = ", ".join(text if _FIGURE.fullmatch(text) else f"“{text}”" for text in condition.typed)
    against = value_words(condition.other, lookups) if condition.other else typed
    unit = comparison.unit.replace("s", "", 1) if typed == "1" else comparison.unit
    return [*subject, Words(f" {verb}"), *([Words(" "), Words(f"{against} {unit}".strip(), True)] if against else [])]


def items_words(quantifier: str, path: str, lookups: Sequence[str]) -> str:
    """Such as "each of the order's lines"."""
    source, _, tool = path.partition(".")
    listed = f"the earlier {label_of(tool)} calls" if source == "earlier" else value_words(path, lookups)
    return f"{QUANTIFIER_WORDS[quantifier]} of {listed}"


def value_words(path: str, lookups: Sequence[str]) -> str:
    """A value that a rule names, such as "the order's status". `lookups` are the names of the rule's look-ups."""
    source, _, rest = path.partition(".")
    scope = f"for that {' and '.join(map(in_words, lookups))}" if lookups else "ever made"
    match source:
        case "total":
            return f"the total {part_words(rest)} of all calls {scope}"
        case "count":
            return f"the number of calls {scope}"
        case "today" if rest.startswith("total."):
            return f"the total {part_words(rest.removeprefix('total.'))} of the requester’s calls today"
        case "today":
            return "the number of the requester’s calls today"
        case "earlier":
            return f"an earlier {label_of(rest)} call"
        case "item":
            return f"its {part_words(rest)}"
    return f"the {in_words(source)}" + ("" if rest == WHOLE else f"’s {part_words(rest)}")


def part_words(path: str) -> str:
    """A path below its source. A look-up is for one record, so the first row that it finds is not spelled out."""
    parts = re.sub(r"^(rows\.)?0\.", "", path).split(".")
    return " › ".join(f"item {int(part) + 1}" if re.fullmatch("[0-9]{1,9}", part) else in_words(part) for part in parts)
