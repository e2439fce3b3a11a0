"""What is beside the editor: the draft as a sentence, its verdict on one past call, and its back-test."""

from dataclasses import dataclass
from typing import Any

from monitor.backtest.rules import TriedCall, backtest_rules
from workflows.graph.business_rules import BusinessRule
from workflows.graph.rule_sentence import value_words
from workflows.lib.formulas.parse import paths_in
from workflows.lib.region import Region
from workflows.lib.values import Json, gist, shorten
from workflows.lib.writing import written
from workflows.models import Workflow

MAX_CALLS_OFFERED = 50  # of those that the rule stops, and of the others
MAX_VALUE_LENGTH = 300


@dataclass(frozen=True)
class ShownCall:
    """`values` are those that the rule names, each with its words."""

    call: TriedCall
    values: list[tuple[str, str]]


def shown_call(call: TriedCall, region: Region) -> ShownCall:
    rule, found = call.verdict.rule, call.verdict.values

    def text(value: Any) -> str:
        return shorten(written(value, region), MAX_VALUE_LENGTH) or "(empty)"

    values = [
        (value_words(path, list(rule.lookups)), text(found[path]) if path in found else "(no value)")
        for path in dict.fromkeys(paths_in(rule.formula))
    ]
    return ShownCall(call, values)


def trial_of(workflow: Workflow, rule: BusinessRule, chosen_key: str, region: Region) -> Json:
    """Back-test the rule. Try it stays on the chosen call, or takes the latest that the rule stops or can judge."""
    backtest = backtest_rules(workflow, [rule])
    (results,) = backtest.results
    stopping = [call for call in results.calls if call.verdict.is_breach][:MAX_CALLS_OFFERED]
    others = [call for call in results.calls if not call.verdict.is_breach][:MAX_CALLS_OFFERED]
    chosen = [call for call in results.calls if call.key == chosen_key]
    tried = next(
        iter([*chosen, *stopping, *(call for call in others if call.verdict.outcome == "kept"), *others]), None
    )
    offered = {call.key for call in (*chosen, *stopping, *others)}
    stopped = [shown_call(calls[0], region) for calls in results.stopped]
    return {
        "backtest": backtest,
        "results": results,
        "stopped": stopped,
        "went_well": sum(one.call.did_well is True for one in stopped),
        "calls": [(call, shorten(gist(call.arguments), 60)) for call in results.calls if call.key in offered],
        "tried": tried and shown_call(tried, region),
        "suggested": tried.key if tried and not chosen else "",
    }
