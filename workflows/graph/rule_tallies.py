"""Which earlier calls a rule's `total`, `count` and `today` take together, and what they need of each."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any

from workflows.graph.business_rules import BusinessRule
from workflows.lib.amounts import currency_named_in
from workflows.lib.references import MISSING, look_up, references_in
from workflows.lib.values import Json, canonical
from workflows.lib.writing import exact_text

CURRENCY_OF = "currency of {}"
_NUMBER = re.compile(r"\W*0*([0-9]+?)(?:\.0*)?\W*")
_BETWEEN_DIGITS = re.compile(r"(?<=\d)[\W_]+(?=\d)")
_NOT_SPELLED = re.compile(r"[^\w\0]|_")


@dataclass(frozen=True)
class Tally:
    """The calls of `tool` that agree in the values at `paths`, such as "call.order". `inputs` are the ones summed."""

    tool: str
    paths: tuple[str, ...]
    inputs: tuple[str, ...]
    is_daily: bool = False  # only today's calls count

    def subject(self, arguments: Json, requester: Json | None) -> str:
        """What the call is about: the same text for all the calls that are counted together."""
        known = {"call": arguments, "requester": requester or {}}
        values = [None if (value := look_up(path, known)) is MISSING else value for path in self.paths]
        # Whoever vouches for a requester spells their ID one way.
        pairs = zip(self.paths, values, strict=True)
        return canonical([value if path == "requester.id" else unspelled(value) for path, value in pairs])

    def amounts(self, arguments: Json) -> Json:
        """The call's value for each summed input, or None. `CURRENCY_OF` it is any that an input beside it names."""
        amounts = {name: None if (value := look_up(name, arguments)) is MISSING else value for name in self.inputs}
        for name in self.inputs:
            holder = look_up(name.rpartition(".")[0], arguments) if "." in name else arguments
            if currency := currency_named_in(holder):
                amounts[CURRENCY_OF.format(name)] = currency
        return amounts


def record_tally(rule: BusinessRule) -> Tally | None:
    """What `total` and `count` go by: the values of the call and the requester that the rule's look-ups are given."""
    named = references_in(rule.require)
    if not any(path.startswith(("total.", "count.")) for path in named):
        return None
    given = (path for lookup in rule.lookups.values() for path in lookup.paths)
    paths = {path for path in given if path.startswith(("call.", "requester."))}
    return Tally(rule.tool, tuple(sorted(paths)), _inputs_after("total.", named))


def daily_tally(rule: BusinessRule) -> Tally | None:
    """What `today` goes by: the verified requester."""
    named = references_in(rule.require)
    if not any(path.startswith("today.") for path in named):
        return None
    return Tally(rule.tool, ("requester.id",), _inputs_after("today.total.", named), is_daily=True)


def unspelled(value: Any) -> Any:
    """The value without what a service may overlook: "A17", "a17 " and "#A-17" are one, as are 17 and "017".

    Taking two records for one can only refuse a call too many, where the reverse would let one through.
    """
    if isinstance(value, dict):
        return {name: unspelled(part) for name, part in value.items() if part is not None}
    if isinstance(value, list):
        return sorted((unspelled(part) for part in value), key=canonical)
    text = unicodedata.normalize("NFKC", exact_text(value)).casefold().strip()
    if number := _NUMBER.fullmatch(text):
        return number[1]
    # In an address every mark counts, and "1-23" is not "12-3".
    return text if "@" in text else _NOT_SPELLED.sub("", _BETWEEN_DIGITS.sub("\0", text)).replace("\0", " ")


def _inputs_after(prefix: str, paths: list[str]) -> tuple[str, ...]:
    return tuple(sorted({path.removeprefix(prefix) for path in paths if path.startswith(prefix)}))
