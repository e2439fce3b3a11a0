"""The workflows that run while things break. Each write names its ticket and its step, so no two are alike."""

from dataclasses import dataclass
from typing import Any

from tests.support.files import action, agent_file, block, chain
from tests.support.mock import Mock

Json = dict[str, Any]
Write = tuple[str, str]  # a ticket and a step
ITEMS = 3
# How often each job is chosen.
SHARES = {"agent": 4, "approval": 2, "timer": 2, "question": 1, "each": 1, "conversation": 2, "webhook": 1}
TURNS = 3  # of a conversation
DELIVERIES = 3  # of one webhook
PROBE = "probe"
FORGETFUL = "Forget."  # the instructions by which the scripted model knows to ask for its write in every turn


@dataclass(frozen=True)
class Order:
    """One request. It may be cancelled some seconds after it was accepted."""

    ticket: str
    job: str
    cancel_after: float | None = None

    @property
    def later_messages(self) -> list[str]:
        """What the requester of a conversation goes on to write, without waiting for a reply."""
        return [f"{self.ticket} again, {turn}" for turn in range(2, TURNS + 1)] if self.job == "conversation" else []

    @property
    def input(self) -> Json:
        items = {"items": [f"{self.ticket}.{item}" for item in range(ITEMS)]} if self.job == "each" else {}
        return {"message": self.ticket, **items}

    @property
    def writes(self) -> list[Write]:
        """All that a run which succeeds must have written."""
        if self.job == "each":
            return [(item, "book") for item in self.input["items"]]
        steps = {"timer": ("reserve", "confirm"), "question": ("confirm",), PROBE: ()}.get(self.job, ("book",))
        return [(self.ticket, step) for step in steps]


def workflow_files(service: Mock) -> dict[str, Json]:
    def write(step: str) -> Json:
        fields = [{"name": "ticket", "value": "{{start.message}}"}, {"name": "step", "value": step}]
        return block(step, "http", url=f"{service.url}/tools/write", fields=fields)

    end, wait = block("end", output="Done"), block("wait", amount=2, unit="seconds")
    read, booking = action(service, "look_up"), action(service, "write", "write")
    return {
        "agent": agent_file(service, [read, booking], "Agent"),
        "approval": agent_file(service, [action(service, "write", "high_stakes")], "Approval"),
        "timer": chain(write("reserve"), wait, write("confirm"), end, name="Timer"),
        "question": chain(block("ask", question="Go on?", answer="text"), write("confirm"), end, name="Question"),
        "each": chain(
            block("each", "for_each", items="{{start.items}}", at_once=2),
            block("agent", task="{{each.item}}", tools=["write"]),
            wait,
            block("item_end", "end", output="Done"),
            name="For each",
            links=[("each", "done", "end")],
            beside=[end],
            actions=[booking],
        ),
        "conversation": agent_file(service, [booking], "Conversation", instructions=FORGETFUL),
        "webhook": agent_file(service, [booking], "Webhook"),
        PROBE: agent_file(service, [], "Probe"),
    }
