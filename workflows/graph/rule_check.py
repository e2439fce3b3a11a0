"""Working a business rule out for one call. A live run, a recording and Try it differ only in their `Facts`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from fractions import Fraction
from typing import Any, Literal, Protocol

from workflows.graph.business_rules import BusinessRule
from workflows.graph.rule_tallies import Tally, record_tally
from workflows.lib.formulas.amounts import result_as_json
from workflows.lib.formulas.evaluate import Scope, evaluate
from workflows.lib.formulas.exact import FormulaError
from workflows.lib.formulas.parse import parse
from workflows.lib.references import MISSING, fill, look_up, references_in
from workflows.lib.region import Region
from workflows.lib.values import Json

_SUM = parse("SUM({{calls.values}})")


class LookupFailed(Exception):
    """The look-up has no result. The text is for staff."""


class NotRecorded(Exception):
    """A finished run does not hold what the rule needs, so nobody can say whether it was kept."""


class Facts(Protocol):
    """What a rule may know besides the call. Each method is asked only if the rule needs it."""

    @property
    def requester(self) -> Json | None: ...

    @property
    def region(self) -> Region: ...

    @property
    def now(self) -> datetime | None: ...

    def look_up(self, tool: str, arguments: Json) -> Any:
        """The result of that read. Raises LookupFailed or NotRecorded."""

    def counted_calls(self, tally: Tally, subject: str) -> Sequence[Json]:
        """`tally.amounts` of the workflow's earlier live calls, made or in doubt, whose `tally.subject` is this one.

        They come from an index that holds no more of a call than that. Raises LookupFailed or NotRecorded.
        """


@dataclass(frozen=True)
class RuleVerdict:
    """`values` are those that the formula names, by path. They are for staff: the agent is never shown them."""

    rule: BusinessRule
    outcome: Literal["kept", "broken", "undecidable", "not_recorded"]
    values: Json = field(default_factory=dict)
    reason: str = ""  # why it is neither kept nor broken


def check_rule(rule: BusinessRule, arguments: Json, facts: Facts) -> RuleVerdict:
    """Makes the rule's look-ups in order, and works its formula out for a call with these inputs."""
    known: Json = {"call": arguments, "requester": facts.requester or {}}
    paths = references_in(rule.require)
    try:
        for name, lookup in rule.lookups.items():
            known[name] = facts.look_up(lookup.tool, _filled(lookup.arguments, known))
        if tally := record_tally(rule):
            known["total"] = _totals(tally, arguments, facts)
        holds = evaluate(rule.formula, Scope(known, region=facts.region), "yes_no")
    except NotRecorded as error:
        return RuleVerdict(rule, "not_recorded", _named_values(paths, known), str(error))
    except (LookupFailed, FormulaError) as error:
        return RuleVerdict(rule, "undecidable", _named_values(paths, known), str(error))
    return RuleVerdict(rule, "kept" if holds else "broken", _named_values(paths, known))


def _filled(arguments: Json, known: Json) -> Json:
    filled = {name: fill(given, known) for name, given in arguments.items() if isinstance(given, str)}
    if missing := next((path for one in filled.values() for path in one.missing), ""):
        raise LookupFailed(f"A look-up needs “{missing}”, which has no value.")
    return arguments | {name: one.value for name, one in filled.items()}


def _totals(tally: Tally, arguments: Json, facts: Facts) -> Json:
    """Each input, summed over this call and the earlier ones whose look-ups had the same arguments."""
    calls = [tally.amounts(arguments), *facts.counted_calls(tally, tally.subject(arguments, facts.requester))]
    return {name: _sum([call[name] or Fraction(0) for call in calls], facts.region) for name in tally.inputs}


def _sum(values: list[Any], region: Region) -> Any:
    return result_as_json(evaluate(_SUM, Scope({"calls": {"values": values}}, region=region)))


def _named_values(paths: list[str], known: Mapping[str, Any]) -> Json:
    return {path: value for path in paths if (value := look_up(path, known)) is not MISSING}
