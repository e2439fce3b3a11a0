"""Where a run stands. It is derived from the journal alone, one event at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from workflows.engine import events, recall
from workflows.engine.call import Call, add_if_succeeded
from workflows.engine.conversation import Context, Conversation
from workflows.engine.events import CallFinished, CallPlanned, Decided, Event, Paused, RunEnded
from workflows.engine.writes import REPEATED_WRITE
from workflows.graph.business_rules import KIND as BUSINESS_RULES
from workflows.graph.file import REQUESTER_SOURCE
from workflows.lib.arguments import without_arguments
from workflows.lib.references import with_value
from workflows.lib.values import Json


@dataclass(frozen=True)
class Rejection:
    """A person or a skill sent an answer back, or a person refused a call."""

    by: Decided | events.SkillUsed
    what: str | Call


@dataclass
class Visit:
    """The block that the run is in. A run enters each block at most once."""

    block: str
    conversation: Conversation = field(default_factory=Conversation)
    context: Context = field(default_factory=Context)
    acts: dict[str, list[events.SkillUsed]] = field(default_factory=dict)  # by skill
    turns: int = 0
    calls: list[Call] = field(default_factory=list)
    open_calls: list[Call] = field(default_factory=list)
    task: str = ""
    answer: str | None = None
    is_answer_approved: bool = False
    decision: Decided | None = None
    rejections: list[Rejection] = field(default_factory=list)
    guidance: str = ""  # with which a person last resumed it
    calls_before_guidance: int = 0
    repeats_told: dict[str, int] = field(default_factory=dict)  # a repeated write's signature → in which turn
    failures: int = 0  # model requests that have failed since the last reply or decision
    corrections: int = 0  # answers that did not fit, in this try at the block
    failed_tries: int = 0
    has_slept: bool = False
    paused_for: set[str] = field(default_factory=set)  # the kinds of alarm that have brought it to a person

    def was_told_of_repeat(self, call: Call) -> bool:
        """Whether the agent asked for this write knowing that it was made. Twins in one reply could not know."""
        return self.repeats_told.get(call.signature, self.turns) < self.turns


@dataclass
class RunState:
    started: events.RunStarted = field(default_factory=lambda: events.RunStarted({}))
    earlier: Sequence[recall.Turn] = ()  # of its conversation, where whoever folds it has read them
    outputs: dict[str, Json] = field(default_factory=dict)
    visits: list[Visit] = field(default_factory=list)
    visit: Visit | None = None
    left_by: events.BlockFinished | None = None
    calls: dict[str, Call] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)  # a call's signature → the trigger that held it
    writes: list[Call] = field(default_factory=list)  # and any read that turned out to be in doubt
    succeeded: dict[str, list[Call]] = field(default_factory=dict)  # by tool
    recoveries: int = 0  # since the run last got anywhere
    restored: str = ""  # the time of the backup that it came from
    last_failed: Literal["model", "call"] | None = None  # if the latest thing tried in this block failed
    said: list[events.Said] = field(default_factory=list)
    talk: list[events.Said | Decided] = field(default_factory=list)  # with each hand-back; later blocks hear it too
    pause: Paused | None = None
    asleep: events.TimerSet | events.ChildrenStarted | events.RequesterAsked | None = None
    ended: RunEnded | None = None
    requester: Json | None = None  # only a verified one
    verified_by: str = ""
    has_declined_code: bool = False
    confirmed: set[str] = field(default_factory=set)  # `Call.exactly` of what the requester confirmed, until it is made

    @property
    def question(self) -> events.RequesterAsked | None:
        """What the run is waiting for the requester to answer."""
        return self.asleep if isinstance(self.asleep, events.RequesterAsked) else None

    @property
    def input(self) -> Json:
        return self.started.input

    @property
    def history(self) -> list[Json]:
        """What was said in the conversation's latest earlier turns, as messages with a role and a content."""
        return self.started.history or recall.talk_in(self.earlier)

    @property
    def conversation_calls(self) -> list[Call]:
        """The calls of the earlier turns, then this run's own."""
        return [*(call for turn in self.earlier for call in turn.calls.values()), *self.calls.values()]

    def was_a_repeat(self, call: Call) -> bool:
        """Whether an agent was told that this write had been made already."""
        return any(call.signature in visit.repeats_told for visit in self.visits)

    def apply(self, event: Event) -> None:
        match event:
            case events.RunStarted():
                self.started, self.restored = event, event.restored
                if event.inside:
                    self.outputs = {**(event.known or {}), event.inside: event.input}
                    self.left_by = events.BlockFinished(event.inside, event.input)
                if event.requester:
                    self._set_requester(event.requester, event.verified_by or "api")
            case events.RequesterAsked():
                self.asleep = event
                if asked_about := self.calls.get(event.call):
                    asked_about.broken = set()  # no person has seen them, and they are checked again after the answer
            case events.RequesterVerified():
                self._set_requester(event.requester, event.verified_by)
                self._end_question()
            case events.RequesterAnswered():
                self._apply_answer(event)
            case events.Woke():
                self.asleep = None
            case events.BlockStarted():
                self.visit = Visit(event.block)
                self.visits.append(self.visit)
                for earlier in self.talk:
                    self._tell_agent_and_drop_answer(earlier)
            case events.Said():
                self.said.append(event)
                self.talk.append(event)
                self._tell_agent_and_drop_answer(event)
            case Decided() if self.pause and self.pause.asked_by:
                # The block did not ask, so this is not its `decision`, which may still have to be acted on.
                self.pause, self.recoveries = None, 0
                if event.action == "resume":
                    self.talk.append(event)
                    self._tell_agent_and_drop_answer(event)
            case Decided() if self.asleep and self.visit:
                # Its parts ran out of budget. The block did not ask, and goes on sleeping.
                self.pause = None
                self.visit.conversation.apply(event)
            case events.BlockFinished():
                self.outputs[event.block] = event.output
                self.visit, self.left_by, self.recoveries, self.last_failed = None, event, 0, None
            case events.RunRecovered():
                self.recoveries += 1
            case events.RunRestored():
                self.restored = event.taken_at
                for call in self.calls.values():
                    call.approved &= call.plan.effect == "read"  # the approval may have been spent since
                    call.is_after_restore |= call.end is None
            case events.RowReread():
                self.calls[event.call].reread = event.row
                for path, value in event.values.items():
                    self.outputs = with_value(self.outputs, path, value)
            case Paused():
                self.pause = event
                self._end_question()  # it is asked again after the decision, if it is still needed
                if self.visit:
                    self.visit.paused_for.add(event.kind)
                if held := self.calls.get(event.call):
                    held.held_as, held.held_because = event.kind, event.reason
            case RunEnded():
                self.ended, self.pause, self.asleep = event, None, None
            case _ if self.visit:
                if isinstance(event, events.AgentBriefed):
                    reader = recall.Reader.of(self.visit.block, event.tools or ())
                    self.visit.conversation.recalled = recall.last_recalled(self.earlier, reader, event.recalled)
                self.visit.conversation.apply(self._as_told_to_agent(event))
                self.visit.context.apply(event)
                self._apply_to_visit(self.visit, event)

    def _set_requester(self, requester: Json, verified_by: str) -> None:
        if self.outputs.get(REQUESTER_SOURCE, self.requester) == self.requester:  # or else a block has that id
            self.outputs[REQUESTER_SOURCE] = requester
        self.requester, self.verified_by = requester, verified_by

    def _apply_answer(self, event: events.RequesterAnswered) -> None:
        self.has_declined_code |= event.answer == "declined_code"
        if self.question and (call := self.calls.get(self.question.call)):
            if event.answer == "changed":
                call.change_wanted = event.words
            else:
                self.confirmed.add(call.exactly)
        self._end_question()

    def _end_question(self) -> None:
        if self.question:
            self.asleep = None

    def _as_told_to_agent(self, event: Event) -> Event:
        """The event, less the fixed inputs if it is an operator's edit of a call."""
        if isinstance(event, Decided) and event.arguments and self.pause and (held := self.calls.get(self.pause.call)):
            return replace(event, arguments=without_arguments(event.arguments, held.plan.fixed or ()))
        return event

    def _tell_agent_and_drop_answer(self, event: events.Said | Decided) -> None:
        if visit := self.visit:
            if isinstance(event, Decided):
                visit.conversation.hand_back(event)
                for call in visit.open_calls:
                    call.has_note = True
            else:
                visit.conversation.apply(event)
            if not self.pause:
                visit.answer = None  # it was written without knowing this

    def _apply_to_visit(self, visit: Visit, event: Event) -> None:
        match event:
            case events.ModelReplied():
                visit.answer, visit.is_answer_approved = None if event.calls else event.text, False
                visit.failures, self.recoveries, self.last_failed = 0, 0, None
                visit.turns += 1
            case events.SkillUsed():
                visit.acts.setdefault(event.skill, []).append(event)
                if event.sends_back and visit.answer is not None:
                    visit.rejections.append(Rejection(event, visit.answer))
                if event.sends_back or event.answer is not None:
                    visit.answer = event.answer
            case events.AgentBriefed():
                visit.task = event.task
            case events.ModelCorrected():
                visit.answer, visit.corrections = None, visit.corrections + 1
            case events.BlockFailed():
                visit.failures, visit.corrections, visit.failed_tries = 0, 0, visit.failed_tries + 1
            case events.TimerSet() | events.ChildrenStarted():
                self.asleep, visit.has_slept = event, True
                if isinstance(event, events.ChildrenStarted) and event.call:
                    self.calls[event.call].has_child = True
            case events.ModelFailed():
                visit.failures, self.last_failed = visit.failures + 1, "model"
            case events.Alarm(mode="handoff" | "watch") if event.kind == BUSINESS_RULES and event.call in self.calls:
                call = self.calls[event.call]
                (call.broken if event.mode == "handoff" else call.watched).add(event.evidence["rule"])
            case events.Alarm(mode="nudge"):
                if event.kind == BUSINESS_RULES and event.call in self.calls:
                    self.calls[event.call].refused_by.append(event.evidence["rule"])
                if event.evidence.get("pattern") == REPEATED_WRITE:
                    visit.repeats_told.setdefault(self.calls[event.call].signature, visit.turns)
                visit.answer = None
            case CallPlanned() if event.call in self.calls:
                self.calls[event.call].plan_again(event)
                if event.effect != "read":
                    self.writes = [*(write for write in self.writes if write.plan is not event), self.calls[event.call]]
            case CallPlanned():
                call = self.calls[event.call] = Call(event, len(self.calls) + 1, is_after_restore=bool(self.restored))
                visit.calls.append(call)
                if event.effect != "read":
                    self.writes.append(call)
                if outer := self.calls.get(event.within):
                    outer.inner.append(call)
                    call.stands_in_for = None if outer.plan.skill else outer
                visit.open_calls.insert(0 if event.within else len(visit.open_calls), call)
            case events.WriteStarted():
                # An approval is spent by sending, so a crash can never lead to a second sending.
                call = self.calls[event.call]
                call.started, call.approved, call.abandoned, call.key = True, False, "", event.key
            case events.CallAbandoned(will_retry=True):
                self.calls[event.call].is_second_try = True
            case events.CallAbandoned():
                call = self.calls[event.call]
                call.abandoned, call.approved, call.is_second_try = event.reason, False, False
            case CallFinished():
                call = self.calls[event.call]
                call.end, self.recoveries = event, 0
                add_if_succeeded(self.succeeded, call)
                visit.open_calls = [other for other in visit.open_calls if other is not call]
                if event.outcome not in ("skipped", "rejected"):
                    self.last_failed = "call" if event.outcome == "error" else None
                if self.confirmed and event.outcome not in ("skipped", "error"):
                    self.confirmed -= {alias.exactly for alias in call.with_original()}
                if event.outcome == "unknown" and call.plan.effect == "read":
                    self.writes.append(call)
            case Decided():
                self._apply_decision(visit, event)

    def _apply_decision(self, visit: Visit, decision: Decided) -> None:
        """Ends the pause: approves (with any edits) or refuses the held call, or approves or sends back the answer."""
        if self.pause and (held := self.calls.get(self.pause.call)):
            held.has_note |= bool(decision.guidance) or decision.arguments is not None
            if decision.action == "approve":
                held.approved, held.was_approved = True, held.was_approved or not held.started
                held.confirmed = decision.confirmed or ()
                held.overruled |= held.broken
                if decision.arguments is not None:
                    held.edit(decision.arguments)
                    held.overruled, held.watched = set(), set()
            elif decision.action == "reject":
                self.refused[held.signature] = self.pause.kind
                visit.rejections.append(Rejection(decision, held))
            held.broken = set()
        elif decision.action == "resume" and visit.answer is not None:
            visit.rejections.append(Rejection(decision, visit.answer))
        if decision.action == "resume":
            visit.answer, visit.guidance, visit.calls_before_guidance = None, decision.guidance, len(visit.calls)
        visit.is_answer_approved = decision.action == "approve" and visit.answer is not None
        visit.decision, self.pause = decision, None
        visit.failures = self.recoveries = 0
