"""A handoff together with its run as it stood at the pause."""

from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from handoffs.models import Handoff
from workflows.blocks import BLOCKS, settings_of
from workflows.blocks.block import BlockSettings, PartialAnswer
from workflows.engine import journal
from workflows.engine.call import Call
from workflows.engine.events import (
    OUTDATED_VALUE,
    REQUESTER,
    Alarm,
    BlockStarted,
    CallFinished,
    Decided,
    ModelReplied,
    Paused,
    RequesterAsked,
    RunEnded,
    RunRestored,
    Said,
)
from workflows.engine.journal import JournalLine
from workflows.engine.state import RunState
from workflows.engine.turns import earlier_turns
from workflows.graph.business_rules import KIND as BUSINESS_RULES
from workflows.graph.file import Block, WorkflowFile
from workflows.lib.values import Json
from workflows.models import Entry


@dataclass(frozen=True)
class Case:
    file: WorkflowFile
    lines: list[JournalLine]
    state: RunState

    @property
    def pause(self) -> Paused:
        assert self.state.pause
        return self.state.pause

    @property
    def is_takeover(self) -> bool:
        """Whether someone asked the run to pause. `resume` hands it back, and `finish` ends the whole run."""
        return bool(self.pause.asked_by)

    @property
    def requester_asked(self) -> bool:
        """Whether the run paused because the requester asked for a person."""
        return self.pause.asked_by == REQUESTER

    @property
    def held(self) -> Call | None:
        """The tool call that waits for the decision, if any."""
        return self.state.calls.get(self.pause.call)

    @property
    def block(self) -> Block:
        return self.file.block[self.state.visits[-1].block]

    @property
    def block_kind(self) -> type[BlockSettings]:
        """The class of the block in which the run stopped, which declares what sort of block that is."""
        return BLOCKS[self.block.type]

    @property
    def source_text(self) -> str:
        """What AI step, Extract or Classify was reading, which a person needs in order to answer for it."""
        return self.state.visits[-1].task if self.block_kind.reads_text else ""

    @property
    def held_text(self) -> Any:
        """What an End or a model's block would send, if that waits because it has a value from before an edit."""
        cause = stopping_alarm(self) if self.pause.kind == OUTDATED_VALUE else None
        return cause[1].evidence.get("text") if cause else None

    @property
    def partly_read(self) -> PartialAnswer:
        """The field values that the block could read from the model's answer, to prefill the decision's form."""
        block, visit = settings_of(self.block), self.state.visits[-1]
        return block.partial_answer(visit) if visit.answer else PartialAnswer()


def load_case(handoff: Handoff) -> Case:
    """Rebuild a case from the journal. `lines` end at the pause; `state` also has later talk with the requester."""
    lines = journal.read(handoff.run_id, until=handoff.seq)
    state = journal.fold(lines, earlier_turns(handoff.run))
    if handoff.is_open:
        talk = journal.new_remarks(handoff.run, state)
        for line in journal.read(handoff.run_id, handoff.seq, only=(RunRestored,)):
            state.apply(line.event)
    else:
        later = (line.event for line in journal.read(handoff.run_id, handoff.seq, only=(Said, Decided, RunEnded)))
        talk = [said for said in takewhile(lambda event: isinstance(event, Said), later) if isinstance(said, Said)]
    for said in talk:
        state.apply(said)
    if state.said:
        state.visits[-1].conversation.flush_notes()  # a model would hear them only after the held call's result
    return Case(handoff.run.version.file, lines, state)


def decision_lines(handoff: Handoff) -> list[JournalLine]:
    """Return the decision's journal line and the one after it. Talk may stand between them and the pause."""
    decisions = Entry.objects.filter(run=handoff.run_id, seq__gt=handoff.seq, type=Decided.type)
    seq = decisions.order_by("seq").values_list("seq", flat=True).first() if handoff.action else None
    return journal.read(handoff.run_id, seq - 1, seq + 1) if seq else []


def decision_inputs(handoff: Handoff) -> list[tuple[str, Any]]:
    """The words and values that came with the decision, each with its label."""
    given: Json = {}
    for line in decision_lines(handoff):
        match event := line.event:
            case Decided():
                given |= {"Changed to": event.arguments, "Their words": event.guidance, "Their answer": event.output}
            case CallFinished(outcome="supplied"):
                given["The result they gave"] = event.result
    return [(label, value) for label, value in given.items() if value not in (None, "")]


def handoff_alarms(case: Case) -> list[tuple[int, Alarm]]:
    """The alarms that asked for a person since the last decision, each with its journal sequence number."""
    decided = max((line.seq for line in case.lines if isinstance(line.event, Decided)), default=0)
    later = ((line.seq, line.event) for line in case.lines if line.seq > decided)
    return [(seq, event) for seq, event in later if isinstance(event, Alarm) and event.mode == "handoff"]


def stopping_alarm(case: Case) -> tuple[int, Alarm] | None:
    """The alarm whose reason the pause gives, if an alarm caused it."""
    return next(((seq, alarm) for seq, alarm in handoff_alarms(case) if alarm.reason == case.pause.reason), None)


def stopping_rules(case: Case) -> list[tuple[int, Alarm]]:
    """The latest alarm of each rule that holds the call, or that has refused it and so failed its block."""
    found: dict[str, tuple[int, Alarm]] = {}
    modes = ("handoff",) if case.block_kind.is_agent else ("handoff", "nudge")
    for line in case.lines:
        if isinstance(line.event, Decided | BlockStarted | ModelReplied | RequesterAsked):
            found = {}
        elif isinstance(alarm := line.event, Alarm) and alarm.kind == BUSINESS_RULES and alarm.mode in modes:
            found[alarm.evidence["rule"]] = line.seq, alarm
    return list(found.values())
