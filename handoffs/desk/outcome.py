"""What a closed case says of its decision."""

from dataclasses import dataclass
from typing import Any

from handoffs.case import Case, what_was_given
from handoffs.decide import outcome_of
from handoffs.desk.differences import Difference, differences
from handoffs.models import Handoff
from workflows.lib.values import Json
from workflows.runner.decisions import held_tool

_EDITS = "Changed to"


@dataclass(frozen=True)
class Outcome:
    words: str
    given: list[tuple[str, Any]]
    changes: list[Difference]


def outcome_for(handoff: Handoff, case: Case) -> Outcome:
    given = dict(what_was_given(handoff))
    edits = given.pop(_EDITS, None)
    changes = differences(held_schema(case), case.held.plan.arguments, edits) if case.held and edits is not None else []
    if handoff.was_needed is not None:
        given["A person was needed"] = handoff.was_needed
    return Outcome(outcome_of(handoff), list(given.items()), changes)


def held_schema(case: Case) -> Json:
    tool = held_tool(case.file, case.state)
    return tool.parameters if tool else {}
