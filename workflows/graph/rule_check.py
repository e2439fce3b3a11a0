"""Working a business rule out for one call. A live run, a recording and Try it differ only in their `Facts`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from fractions import Fraction
from functools import lru_cache
from typing import Any, Literal, Protocol

from workflows.graph.business_rules import MAX_ITEMS_LOOKED_UP, BusinessRule, Lookup
from workflows.graph.rule_tallies import CURRENCY_OF, Tally, daily_tally, record_tally
from workflows.lib.formulas.amounts import Amount, in_common_currency
from workflows.lib.formulas.coercion import BadValue, TypedText, to_amount
from workflows.lib.formulas.evaluate import Compiled, Scope, compile_formula, evaluate
from workflows.lib.formulas.exact import FormulaError, as_json
from workflows.lib.formulas.functions import add_up
from workflows.lib.formulas.parse import ITEM, parse, paths_in
from workflows.lib.formulas.pieces import with_named_parts
from workflows.lib.money import Money
from workflows.lib.owners import OwnerCell
from workflows.lib.references import MISSING, TooMuchInserted, fill, look_up
from workflows.lib.region import NO_REGION, Region
from workflows.lib.values import Json, in_words

_NOT_VERIFIED = "The requester is not verified."


class LookupFailed(Exception):
    """The look-up has no result. The text is for staff."""


class NotRecorded(Exception):
    """A finished run does not hold what the rule needs, so nobody can say whether it was kept."""


class Facts(Protocol):
    """What a rule may know besides the call. Each is asked only if the rule needs it, and may raise NotRecorded."""

    @property
    def requester(self) -> Json | None: ...

    @property
    def region(self) -> Region: ...

    @property
    def now(self) -> datetime: ...

    def look_up(self, tool: str, arguments: Json) -> Any:
        """The result of that read. Raises LookupFailed."""

    def counted_calls(self, tally: Tally, subject: str) -> Sequence[Json]:
        """`tally.amounts` of the workflow's earlier live calls, made or in doubt, whose `tally.subject` is this one.

        They come from an index that holds no more of a call than that. Raises LookupFailed.
        """

    def calls_of_conversation(self, tool: str) -> Sequence[Json]:
        """The inputs of this conversation's successful calls of the tool, the earliest first."""


@dataclass
class RuleVerdict:
    """`known` is all that the rule was worked out from. It is for staff: the agent is never shown any of it."""

    rule: BusinessRule
    outcome: Literal["kept", "broken", "undecidable", "not_recorded"]
    known: Json = field(default_factory=dict, repr=False)
    reason: str = ""  # why it is neither kept nor broken

    @property
    def is_breach(self) -> bool:
        """Whether the rule's `otherwise` applies, as it does to a rule that cannot be worked out."""
        return self.outcome in ("broken", "undecidable")

    def sentence(self, tool: str) -> str:
        """What a breach means for a call of the tool. It has no value in it, so anyone may read it."""
        if self.outcome == "broken":
            return f"“{in_words(tool).capitalize()}” would break the rule “{self.rule.name}”."
        return f"The rule “{self.rule.name}” could not be worked out for “{in_words(tool)}”."

    @property
    def values(self) -> Json:
        """The values that the formula names, by path."""
        found = ((path, look_up(path, self.known)) for path in _prepared(self.rule.require).paths)
        return {path: _shown(value) for path, value in found if value is not MISSING}


@dataclass(frozen=True)
class _Formula:
    """`needs` has, for each source that is named, the rest of each of its paths."""

    holds: Compiled
    paths: tuple[str, ...]
    needs: dict[str, list[str]]


@lru_cache(maxsize=4096)
def _prepared(require: str) -> _Formula:
    tree, needs = parse(require), dict[str, list[str]]()
    paths = tuple(dict.fromkeys(paths_in(tree)))
    for source, _, rest in (path.partition(".") for path in paths):
        needs.setdefault(source, []).append(rest)
    return _Formula(compile_formula(tree, "yes_no"), paths, needs)


def check_rule(rule: BusinessRule, arguments: Json, facts: Facts) -> RuleVerdict:
    """Makes the rule's look-ups in order, and works its formula out for a call with these inputs."""
    formula, known = _prepared(rule.require), {"call": arguments}
    scope = Scope(known, known, str, facts.region, _marked, lambda: facts.now)
    try:
        if rule.lookups or len(formula.needs) > ("call" in formula.needs):
            _gather(rule, formula.needs, known, scope, facts)
        return RuleVerdict(rule, "kept" if formula.holds(scope, None) else "broken", known)
    except NotRecorded as error:
        return RuleVerdict(rule, "not_recorded", known, str(error))
    except (LookupFailed, FormulaError, TooMuchInserted) as error:
        return RuleVerdict(rule, "undecidable", known, _reason(error, known))


def _gather(rule: BusinessRule, needs: dict[str, list[str]], known: Json, scope: Scope, facts: Facts) -> None:
    """Adds to `known`, which `scope` reads, each source that the rule names."""
    if (
        "requester" in needs
        or "today" in needs
        or any(path.startswith("requester.") for one in rule.lookups.values() for path in one.paths)
    ):
        known["requester"] = _identity(facts.requester)
    for name, lookup in rule.lookups.items():
        results = [facts.look_up(lookup.tool, given) for given in _arguments_of(lookup, scope)]
        known[name] = with_named_parts(results if lookup.each else results[0])
    if ("total" in needs or "count" in needs) and (tally := record_tally(rule)):
        count, known["total"] = _counted(tally, known, facts)
        known["count"] = {"calls": count}
    if "today" in needs and (tally := daily_tally(rule)):
        if not known["requester"]:
            raise LookupFailed(_NOT_VERIFIED)
        count, totals = _counted(tally, known, facts)
        known["today"] = {"count": count, "total": totals}
    if "earlier" in needs:
        tools = {rest.partition(".")[0] for rest in needs["earlier"]}
        known["earlier"] = {tool: list(facts.calls_of_conversation(tool)) for tool in tools}


def _reason(error: Exception, known: Json) -> str:
    is_about_stranger = known.get("requester") == {} and "“requester." in str(error)
    return _NOT_VERIFIED if is_about_stranger else str(error)


def _identity(requester: Json | None) -> Json:
    """What is known of them. A part that is empty is left out, so that it never equals an empty cell."""
    return {name: value for name, value in (requester or {}).items() if value and not str(value).isspace()}


def _marked(path: str, value: Any) -> Any:
    """A model may have written the inputs of a call, so its 1.000 is never taken for 1. An ID has one spelling."""
    if path in ("requester.id", "requester.email") and isinstance(value, str):
        return OwnerCell(value)
    return _with_texts(value, TypedText) if path.startswith(("call.", "earlier.")) else value


def _with_texts(value: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [_with_texts(item, change) for item in value]
    if isinstance(value, dict) and not Money.from_json(value):
        return {key: _with_texts(part, change) for key, part in value.items()}
    return value


def _arguments_of(lookup: Lookup, scope: Scope) -> list[Json]:
    """The arguments of each read that the look-up makes. Raises LookupFailed or FormulaError."""
    known = dict(scope.outputs)
    if not lookup.each:
        return [_filled(lookup.arguments, known)]
    if len(items := evaluate(parse(lookup.each), scope, "list")) > MAX_ITEMS_LOOKED_UP:
        raise LookupFailed(f"A look-up would be made for more than {MAX_ITEMS_LOOKED_UP} items.")
    return [_filled(lookup.arguments, known | {ITEM: with_named_parts(item)}) for item in items]


def _filled(arguments: Json, known: Json) -> Json:
    def value_of(template: str) -> Any:
        if (filled := fill(template, known)).missing:
            raise LookupFailed(f"A look-up needs “{filled.missing[0]}”, which has no value.")
        return _with_texts(filled.value, str)

    return {name: _with_texts(given, value_of) for name, given in arguments.items()}


def _counted(tally: Tally, known: Json, facts: Facts) -> tuple[int, Json]:
    """The number of calls, this one included, and the total of each input that this one gives."""
    own = tally.amounts(known["call"])
    calls = [own, *facts.counted_calls(tally, tally.subject(known["call"], known.get("requester")))]
    totals = {
        name: add_up([_amount_in(call, name) for call in calls if call.get(name) is not None])
        for name in tally.inputs
        if own[name] is not None
    }
    return len(calls), {name: total if total.currency else total.number for name, total in totals.items()}


def _amount_in(amounts: Json, name: str) -> Amount:
    """The input, in the currency that it or an input beside it names. Less than nothing counts as nothing."""
    try:
        amount = to_amount(_with_texts(amounts[name], TypedText))
    except BadValue as error:
        raise FormulaError(f"The total of “{name}” cannot be worked out: {error}.") from None
    beside = Amount(Fraction(0), amounts.get(CURRENCY_OF.format(name), ""))
    return in_common_currency(max(amount.number, Fraction(0)), (amount, beside))


def _shown(value: Any) -> Any:
    if isinstance(value, Amount):
        return value.as_money(NO_REGION).as_json() if value.is_money else str(value)
    return as_json(value)
