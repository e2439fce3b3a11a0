"""What a person's decision does to a paused run."""

from dataclasses import replace
from typing import Any

from django.utils import timezone

from accounts.refusal import Refused
from workflows.blocks import settings_of
from workflows.engine import child_scheduler, ledger
from workflows.engine.call import Call
from workflows.engine.calls import dropped_call_event
from workflows.engine.events import CallFinished, Decided, Outcome, RunEnded
from workflows.engine.fixed_inputs import edited_arguments
from workflows.engine.journal import Journal, locked
from workflows.engine.rules import counted_calls
from workflows.engine.state import RunState
from workflows.engine.tool import Tool
from workflows.graph.fields import stored_fields, validate_answers
from workflows.graph.file import WorkflowFile
from workflows.lib.values import canonical
from workflows.models import ENDED, Entry, Run, Status, WaitsFor
from workflows.models.starts import PauseRequest
from workflows.resources.uploads import link_uploads_to_run


def apply_decision(journal: Journal, decision: Decided, result: Any = None) -> None:
    """Checks a person's decision, journals it, closes the calls that it drops, and commits. Raises Refused."""
    state = journal.state
    assert state.pause, "only a paused run can be decided"
    if decision.action not in state.pause.choices:
        allowed = ", ".join(state.pause.choices)
        raise Refused(f"“{decision.action}” does not fit this case. Choose one of: {allowed}.")
    held = state.calls.get(state.pause.call)
    if decision.action == "approve":
        decision = _with_checked_arguments(decision, held, held_tool(journal.run.version.file, state))
    if decision.action == "finish" and state.pause.form:
        fields = stored_fields(state.pause.form)
        decision = replace(decision, output=validate_answers(fields, decision.output, "The output"))

    is_takeover = bool(state.pause.asked_by or state.asleep)  # it sleeps if its parts ran out of budget
    PauseRequest.objects.filter(run=journal.run).delete()
    journal.add_new_remarks()
    journal.add(decision)
    link_uploads_to_run(journal.run, [decision.arguments, decision.output, result])
    if is_takeover:
        _end_takeover(journal, decision)
        return
    if decision.action == "supply" and held:
        journal.add(CallFinished(held.plan.call, "supplied", result))
        counted_calls.note_uncounted_call(journal.run)
    # The other calls of the turn were planned on the belief that the held one would be made as it stood.
    match decision.action:
        case "approve" | "supply" if decision.guidance or decision.arguments is not None:
            drop_open_calls(journal, "Read the operator's note first, and ask again if it is still needed.", but=held)
        case "reject":
            if held:
                _close_dropped_call(journal, held, "rejected", "")
            drop_open_calls(journal, "A person refused the call before it.")
        case "resume":
            drop_open_calls(journal, "The operator stepped in; their guidance follows." if decision.guidance else "")
        case "finish":
            drop_open_calls(journal, "A person answered instead.")
        case "cancel":
            drop_open_calls(journal, "The run was cancelled.")
            journal.add(_cancellation_event(decision))
    journal.commit()


def _cancellation_event(decision: Decided) -> RunEnded:
    return RunEnded("cancelled", reason=f"Cancelled by {decision.by}. {decision.guidance}".strip())


def _end_takeover(journal: Journal, decision: Decided) -> None:
    """Resumes, answers or cancels a run that was paused from outside, as the decision says."""
    run, visit = journal.run, journal.state.visits[-1]
    if decision.action != "resume":
        is_answered = decision.action == "finish"
        drop_open_calls(journal, "A person answered instead." if is_answered else "The run was cancelled.")
        ending = RunEnded("succeeded", decision.output) if is_answered else _cancellation_event(decision)
        end_with_children(journal, ending, ending.reason or f"{decision.by} answered the whole request instead.")
        return
    # An agent plans afresh from what was said. Any other block still needs its call, and a sent call its result.
    for call in list(visit.open_calls) if visit.conversation.messages else ():
        if not call.has_child and not call.started and all(inner.end for inner in call.inner):
            _close_dropped_call(journal, call, "skipped", "A person stepped in. Ask again if it is still needed.")
    journal.commit()
    if run.waits_for == WaitsFor.RUNS:
        ledger.open_ledger(run, journal.tally.spent)
        sleeping = child_scheduler.descendants([run.pk]).filter(status=Status.WAITING, waits_for=WaitsFor.RUNS)
        for part_id in sleeping.values_list("pk", flat=True):
            child_scheduler.queue_children(part_id)
        if child_scheduler.queue_children(run.pk):  # its last part ended during the pause
            journal.wake()


def end_with_children(journal: Journal, ending: RunEnded, why: str) -> None:
    """Ends the run, and cancels its unfinished parts for this reason."""
    journal.add_child_spending()
    journal.add(ending)
    journal.commit()
    cancelled, parts = RunEnded("cancelled", reason=why), Run.objects.filter(parent=journal.run)
    # Those still waiting for their first turn go all at once: one by one, thousands would keep the database locked.
    unbegun, now = parts.filter(status=Status.QUEUED, due_at=None, last_seq=1), timezone.now()
    entry = {"seq": 2, "at": now, "type": cancelled.type, "data": cancelled.as_json()}
    Entry.objects.bulk_create(Entry(run_id=pk, **entry) for pk in unbegun.values_list("pk", flat=True))
    unbegun.update(status=Status.CANCELLED, last_seq=2, ended_at=now)
    for part_id in parts.exclude(status__in=ENDED).order_by("place").values_list("pk", flat=True):
        with locked(part_id) as part:
            drop_open_calls(part, "The run was cancelled.")
            end_with_children(part, cancelled, why)
    ledger.close_ledger(journal.run)
    PauseRequest.objects.filter(run=journal.run).delete()


def held_tool(file: WorkflowFile, state: RunState) -> Tool | None:
    """The tool of the call that a paused run holds for a person, if there is one."""
    if not (state.pause and state.visit and (held := state.calls.get(state.pause.call))):
        return None
    block = file.block[state.visit.block]
    return settings_of(block).toolbox(block, file).get(held.plan.tool)


def drop_open_calls(journal: Journal, why: str, but: Call | None = None) -> None:
    """Journals each open call, except `but` and its outer call, as skipped, or as unknown or failed if it was tried."""
    for call in list(journal.state.visit.open_calls) if journal.state.visit else []:
        if not (but and call.plan.call in (but.plan.call, but.plan.within)):
            _close_dropped_call(journal, call, "skipped", why)


def _close_dropped_call(journal: Journal, call: Call, outcome: Outcome, why: str) -> None:
    """Journals the call's end with this outcome, except: "unknown" if in doubt, "error" if abandoned and skipped."""
    if call.is_in_doubt:
        outcome, why = "unknown", call.abandoned or why
    elif call.abandoned:
        outcome, why = "error" if outcome == "skipped" else outcome, call.abandoned
    journal.add(dropped_call_event(call, outcome, why))


def _with_checked_arguments(decision: Decided, held: Call | None, tool: Tool | None) -> Decided:
    """The decision, less its arguments if unchanged. Refuses any that do not fit, have no call or edit a sent one."""
    if held is None or tool is None:
        if decision.arguments is not None:
            raise Refused("This case holds no call, so there are no arguments to change.")
        return decision
    edited = held.plan.arguments if decision.arguments is None else decision.arguments
    arguments = edited_arguments(tool, held.plan.arguments, edited)
    if fault := tool.argument_error(arguments):
        raise Refused(f"The call cannot be made like this: {fault}")
    if canonical(arguments) == canonical(held.plan.arguments):
        return replace(decision, arguments=None)
    if held.started:
        raise Refused("This call may already have gone through, so it can only be sent again exactly as it was.")
    return replace(decision, arguments=arguments)
