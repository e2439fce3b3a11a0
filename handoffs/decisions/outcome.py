"""What a closed case says of its decision."""

from dataclasses import dataclass
from typing import Any

from handoffs.cases.case import Case, decision_inputs
from handoffs.decisions.decide import describe_outcome
from handoffs.decisions.differences import Difference, diff_arguments
from handoffs.models import Handoff
from workflows.lib.values import Json
from workflows.runner.decisions import held_tool


@dataclass(frozen=True)
class DecisionOutcome:
    words: str
    given: list[tuple[str, Any]]
    changes: list[Difference]


def decision_outcome(handoff: Handoff, case: Case) -> DecisionOutcome:
    given = dict(decision_inputs(handoff))
    edits = given.pop("Changed to", None)
    changes: list[Difference] = []
    if case.held and edits is not None:
        changes = diff_arguments(held_tool_schema(case), case.held.plan.arguments, edits)
    if handoff.was_needed is not None:
        given["A person was needed"] = handoff.was_needed
    return DecisionOutcome(describe_outcome(handoff), list(given.items()), changes)


def held_tool_schema(case: Case) -> Json:
    tool = held_tool(case.file, case.state)
    return tool.form_schema if tool else {}
