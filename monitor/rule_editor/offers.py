"""The values that a rule's drop-downs offer, given its tool and its look-ups."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from workflows.builder.tool_catalog import CatalogTool, ValuePart
from workflows.graph.file import REQUESTER_FIELDS
from workflows.graph.rule_sentence import value_words
from workflows.lib.formulas.coercion import BadValue, to_amount, to_date
from workflows.lib.formulas.exact import FormulaError
from workflows.lib.references import REFERENCE
from workflows.lib.values import in_words

THE_CALL, THE_REQUESTER = "The call", "The verified requester"
TOGETHER, EARLIER = "Together with earlier calls", "Earlier in the conversation"
ANY_KIND = frozenset({"text", "number", "date", "yes_no", "list"})


@dataclass(frozen=True)
class Offer:
    """A value that can be picked. `kinds` are all that it may be: text that holds figures may be a number too."""

    path: str
    words: str
    group: str
    kinds: frozenset[str]
    samples: tuple[Any, ...] = ()
    choices: tuple[Any, ...] = ()
    items: tuple["Offer", ...] = ()


def offered_values(catalog: Mapping[str, CatalogTool], tool_name: str, lookups: Mapping[str, str]) -> dict[str, Offer]:
    """By path, what a rule for this tool can name. `lookups` has each look-up's tool, by its name."""
    names = list(lookups)
    inputs = catalog[tool_name].inputs if tool_name in catalog else ()
    namesakes = {part.label: part for tool in catalog.values() for part in tool.results if part.samples}

    def may_be_summed(part: ValuePart) -> bool:
        """An input that has had no value is taken to be like a result's part of the same name."""
        like = part if part.samples else namesakes.get(part.label, part)
        return not part.is_fixed and bool(_kinds_of(like) & {"number", "money"})

    def number(path: str) -> Offer:
        return Offer(path, value_words(path, names), TOGETHER, frozenset({"number"}))

    def every_offer() -> Iterator[Offer]:
        for name, read in lookups.items():
            results = catalog[read].results if read in catalog else ()
            yield from (_offer(name, part, f"The {in_words(name)}", names) for part in results)
        yield from (_offer("call", part, THE_CALL, names) for part in inputs)
        for part in REQUESTER_FIELDS:
            yield Offer(path := f"requester.{part}", value_words(path, names), THE_REQUESTER, frozenset({"text"}))
        amounts = [part for part in inputs if part.kind in ("number", "money")]
        amounts = amounts or [part for part in inputs if may_be_summed(part)]
        yield from (number(f"total.{part.path}") for part in amounts)
        yield number("count.calls")
        yield from (number(f"today.total.{part.path}") for part in amounts)
        yield number("today.count")
        for tool in catalog.values():
            if REFERENCE.fullmatch(f"{{{{{(path := f'earlier.{tool.name}')}}}}}"):
                items = tuple(_offer("item", part, "", names) for part in tool.inputs)
                yield Offer(path, value_words(path, names), EARLIER, frozenset({"calls"}), items=items)

    return {offer.path: offer for offer in every_offer()}


def _offer(source: str, part: ValuePart, group: str, lookups: list[str]) -> Offer:
    path = f"{source}.{part.path}"
    items = tuple(_offer("item", item, "", lookups) for item in part.items)
    return Offer(path, value_words(path, lookups), group, _kinds_of(part), part.samples, part.choices, items)


def _kinds_of(part: ValuePart) -> frozenset[str]:
    if part.kind != "text":
        return frozenset({part.kind})
    seen = (*part.samples, *part.choices)
    readers = {"number": to_amount, "date": to_date}
    return frozenset({"text", *(kind for kind, read in readers.items() if all(_reads(read, one) for one in seen))})


def _reads(read: Callable[[Any], object], value: Any) -> bool:
    try:
        read(value)
    except (BadValue, FormulaError):
        return False
    return True
