"""Asking a person: the ask_person tool, what a person may decide, and holding a call or an answer for them."""

from dataclasses import replace
from typing import NoReturn

from workflows.engine.active import ActiveRun
from workflows.engine.call import Call
from workflows.engine.events import Alarm, Choice
from workflows.engine.guard import Answering, Calling
from workflows.engine.tool import Tool, never_sent
from workflows.lib.values import as_text

ANSWER_CHOICES: tuple[Choice, ...] = ("approve", "resume", "finish")  # for a held answer
ASK_PERSON = Tool(
    name="ask_person",
    description="Ask a human operator for help, when you cannot go on safely or the requester wants a person. "
    "The requester does not see this question: to ask them something, just reply.",
    effect="read",
    parameters={
        "type": "object",
        "properties": {
            "question": {
                "type": "string",
                "description": "The question first, then the facts needed to answer it, in plain sentences for "
                "someone who has not read the conversation",
            }
        },
        "required": ["question"],
    },
    send=never_sent,
)
MAX_GUESS_LENGTH = 300
# Replaces ASK_PERSON for an agent that knows when to ask.
ASK_WITH_A_GUESS = replace(
    ASK_PERSON,
    description="Ask when unsure, or when the requester wants a person. It is decided for you who answers, so word "
    "the question such that the requester may read it.",
    parameters={
        "type": "object",
        "properties": {
            "question": {"type": "string", "minLength": 1},
            "best_guess": {"type": "string", "maxLength": MAX_GUESS_LENGTH, "description": "The reply that you expect"},
            "doubt": {"type": "string", "enum": ["little", "much"]},
            "next_tool": {"type": "string", "description": "The tool whose call depends on the reply"},
            "for_operator": {"type": "boolean", "description": "Only staff can help, or a person was asked for"},
        },
        "required": ["question"],
    },
)


def is_question(call: Call | None) -> bool:
    """Whether this is a call of ask_person. The engine holds every such call, and a person gives its result."""
    return call is not None and call.plan.tool == ASK_PERSON.name


def best_guess_of(call: Call | None) -> str:
    """The reply that the agent expects to its question. Empty if it gave none, or this is another call."""
    return as_text(call.plan.arguments.get("best_guess")).strip() if call and is_question(call) else ""


def decision_choices(held: Call | None) -> tuple[Choice, ...]:
    """What a person may decide when an agent stops, given the call that is held, if any."""
    if held is None:
        return ("resume", "finish")
    if held.plan.tool == ASK_PERSON.name:
        return ("supply", "resume", "finish")
    return ("resume", "approve", "reject", "supply", "finish")


def hold_answer(active: ActiveRun, kind: str, reason: str) -> NoReturn:
    """Pause the run for a person to decide on the answer. The guard is asked first: an approved one skips it."""
    active.consult(Answering(active.visit.answer or ""), can_nudge=False)
    active.hand_off(kind, reason, ANSWER_CHOICES)


def hold_call(active: ActiveRun, call: Call, kind: str, reason: str) -> NoReturn:
    """Pause the run for a person to decide on the call. The guard is asked first: an approved call skips it."""
    active.consult(Calling(call.plan), can_nudge=False, call=call.plan.call)
    active.add(alarm := Alarm(kind, "handoff", reason, call=call.plan.call))
    active.pause(alarm, decision_choices(call))
