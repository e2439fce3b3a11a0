"""The requester confirms a change before it is made.

The invariant: a call of a tool with `confirm` is sent only with the very inputs that its requester confirmed, and one
confirmation makes at most one change. Where nobody can be asked, an operator decides, and is told why.
"""

import json
from collections.abc import Sequence

from workflows.engine.active import ActiveRun
from workflows.engine.call import Call
from workflows.engine.channels import requesters_channel
from workflows.engine.events import UNCONFIRMED, Choice, RequesterAnswered, RequesterAsked
from workflows.graph.block_kinds import kind_of

_NOBODY_TO_ASK = "The requester should confirm this change, but cannot be asked by the way that the request came."


def needs_confirmation(active: ActiveRun, call: Call) -> bool:
    actions = (active.file.action.get(alias.plan.tool) for alias in call.with_original())
    return call.plan.effect != "read" and not call.started and any(action and action.confirm for action in actions)


def why_not_confirmed(active: ActiveRun, call: Call, choices: Sequence[Choice]) -> str:
    """What the agent is told if the requester declined the call, or "" if it may go on. Releases the run to ask."""
    plan = call.plan
    if not needs_confirmation(active, call):
        return ""
    if call.change_wanted is not None:
        said = f" They said: {json.dumps(call.change_wanted, ensure_ascii=False)}" if call.change_wanted else ""
        return f"The requester was shown it, and did not confirm it.{said or ' Do not try it again unless they ask.'}"
    # A fallback does the work of the call that was confirmed, unless an operator has edited it since.
    aliases = call.with_original() if call.proposed is None else [call]
    if any(alias.exactly in active.state.confirmed for alias in aliases):
        return ""
    if call.approved and call.held_as == UNCONFIRMED:
        return ""
    is_agent = kind_of(active.file.block[active.visit.block]).is_agent
    question = RequesterAsked(
        "confirmation", call=plan.call, tool=plan.tool, arguments=plan.arguments, can_change=is_agent
    )
    if not active.run.is_test:
        if requesters_channel(active.run).can_confirm:
            active.ask_requester(question)
        active.hand_off(UNCONFIRMED, _NOBODY_TO_ASK, choices, plan.call)
    active.add(question)
    active.add(RequesterAnswered("assumed"))
    return ""
