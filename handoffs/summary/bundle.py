from dataclasses import asdict

from handoffs.cases.case import Case
from workflows.agent.skills.decomposition import plan_of
from workflows.engine.state import Call
from workflows.lib.values import Json


def bundle_of(case: Case) -> Json:
    """Everything that an operator, or a program in their place, needs in order to decide."""
    calls = case.state.calls.values()
    return {
        "request": case.state.input,
        "messages": [message.as_json() for visit in case.state.visits for message in visit.conversation.messages],
        "results": case.state.outputs,
        "done": [_named(call) | {"result": call.end.result} for call in calls if call.end and call.changed_something],
        "unknown": [_named(call) for call in calls if call.is_in_doubt],
        "pending": _named(case.held) if case.held else None,
        "plan": [asdict(step) for step in plan_of(case.state)],
    }


def _named(call: Call) -> Json:
    return {"tool": call.plan.tool, "arguments": call.plan.arguments}
