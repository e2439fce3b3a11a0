"""Feeds a watcher as the engine does, one step at a time."""

from monitor.watcher.policy import build_policy
from monitor.watcher.watcher import Watcher
from workflows.engine.events import CallFinished, CallPlanned, Decided, ModelReplied, Paused
from workflows.engine.guard import Answering, Calling, Thinking

# In their order. A test that names every trigger names these, so that it passes unchanged when another is added.
FIRST_TRIGGERS = (
    "complexity",
    "ungrounded_argument",
    "unsupported_claim",
    "repetition",
    "latency",
    "errors",
    "budget",
    "data_quality",
    "tool_misuse",
    "own_rule",
    "risk",
)


class Play:
    def __init__(self, **policy):
        self.set(**policy)
        self.watcher = Watcher(lambda: self.policy)
        self.journal, self.alarms, self.held = [], [], None

    def set(self, **policy):
        self.policy = build_policy(policy)

    def add(self, *events):
        for event in events:
            self.journal.append(event)
            self.watcher.observe(event)

    def ask(self, intent, can_nudge=True):
        """The modes of the alarms, as one text."""
        alarms = self.watcher.check(intent, can_nudge=can_nudge)
        self.alarms += alarms
        self.add(*alarms)
        if handoff := next((alarm for alarm in alarms if alarm.mode == "handoff"), None):
            self.add(Paused(handoff.kind, handoff.reason, [], handoff.call))
        return " ".join(alarm.mode for alarm in alarms)

    def think(self, seconds=0):
        if "handoff" not in (modes := self.ask(Thinking())):
            self.add(ModelReplied(seconds=seconds))
        return modes

    def ask_to_answer(self, text):
        self.add(ModelReplied(text))
        return self.ask(Answering(text))

    def plan(self, tool="get_order", effect="read", fault="", **arguments):
        call = CallPlanned(f"call-{len(self.journal)}", tool, arguments, effect, fault)
        self.add(call)
        return call

    def call(self, tool="get_order", effect="read", outcome="ok", result="same", seconds=0, **arguments):
        call = self.plan(tool, effect, **arguments)
        modes = self.ask(Calling(call))
        if "handoff" in modes:
            self.held = call
        elif "nudge" in modes:
            self.add(CallFinished(call.call, "skipped"))
        else:
            self.add(CallFinished(call.call, outcome, result, seconds))
        return modes

    def calls(self, count, **how):
        return [self.call(**how) for _ in range(count)]

    def decide(self, action="resume", arguments=None):
        self.add(Decided(action, "Operator", arguments=arguments))
        if self.held:
            outcome = {"approve": "ok", "reject": "rejected", "supply": "supplied"}.get(action, "skipped")
            self.add(CallFinished(self.held.call, outcome, "same"))
        self.held = None
