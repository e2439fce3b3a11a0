"""The invariants. Each yields a sentence for every breach of it."""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime

from benchmarks.faults.jobs import Order, Write
from benchmarks.faults.record import ENDED, Record, Run

Promise = Callable[[Record], Iterator[str]]


def runs_end_or_wait(record: Record) -> Iterator[str]:
    for run_id, order in record.accepted.items():
        if run_id not in record.runs or record.runs[run_id].request.split()[0] != order.ticket:
            yield f"Run {run_id} ({order.ticket}) was accepted and is gone."
    for message, run_id in record.messages.items():
        run = record.runs.get(run_id)
        if not run or message not in (run.request, *(said["text"] for said in run.of_type("said"))):
            # A cancel ends a run before it can take in a last remark.
            yield from [] if run and run.status == "cancelled" else [f"“{message}” was accepted and is gone."]
    for run in record.runs.values():
        if run.status == "failed":
            yield f"Run {run.id} failed: {run.events[-1].get('reason')}"
        elif run.status not in ENDED and not _is_with_a_person(run, record):
            yield f"Run {run.id} is {run.status}, and no case of it is in the inbox."


def one_run_for_each_request(record: Record) -> Iterator[str]:
    for request, times in Counter(run.request for run in record.runs.values() if not run.parent).items():
        if times > 1:
            yield f"{request} started {times} runs."


def turns_never_overlap(record: Record) -> Iterator[str]:
    for run in record.runs.values():
        for begun in run.of_type("block_started")[:1]:
            for earlier in record.turns_before(run):
                if earlier.status not in ENDED or earlier.events[-1]["at"] > begun["at"]:
                    yield f"Run {run.id} began before run {earlier.id}, an earlier turn, had ended."


def no_write_twice(record: Record) -> Iterator[str]:
    for write, times in Counter(record.ledger).items():
        if times > 1:
            yield f"{_named(write)} is in the ledger {times} times."


def writes_are_journaled(record: Record) -> Iterator[str]:
    outcomes = journaled_writes(record)
    for write in dict.fromkeys(record.ledger):
        if not outcomes.get(write, set()) & {"ok", "supplied", "unknown"}:
            yield f"{_named(write)} is in the ledger, and no journal has it as done or unknown."


def what_is_done_was_written(record: Record) -> Iterator[str]:
    ledger, journaled = set(record.ledger), journaled_writes(record)
    for write, outcomes in journaled.items():
        if "ok" in outcomes and write not in ledger:
            yield f"{_named(write)} is journaled as done, and is not in the ledger."
    for run_id, order in record.accepted.items():
        if {run.status for run in record.family(run_id)} == {"succeeded"}:
            for write in set(order.writes) - ledger:
                # An agent is told of a write that could not be sent, and the scripted one then ends all the same.
                if journaled.get(write) != {"error"} and not _failed_in(record.runs[run_id], order):
                    yield f"Run {run_id} succeeded without {_named(write)}, journaled as {journaled.get(write)}."


def no_decision_is_lost(record: Record) -> Iterator[str]:
    for case_id in record.decided.keys() - record.cases.keys():
        yield f"Case {case_id} was decided and is gone."
    for case in record.cases.values():
        if case.id in record.decided or case.status == "decided":
            # What the requester wrote while the case was open is journaled just before its decision.
            after = [one for one in record.runs[case.run].events if one["seq"] > case.seq and one["type"] != "said"]
            action = after[0]["action"] if after and after[0]["type"] == "decided" else None
            if case.status != "decided" or action is None or action != record.decided.get(case.id, action):
                yield f"The decision on case {case.id} is not what run {case.run} went on with."
    for run in record.runs.values():
        if len(run.of_type("decided")) > len(run.of_type("paused")):
            yield f"Run {run.id} took a decision twice."


def no_timer_is_lost(record: Record) -> Iterator[str]:
    for run in record.runs.values():
        for timer in run.of_type("timer_set"):
            then = next((event for event in run.events if event["seq"] > timer["seq"]), None)
            if then is None:
                yield f"The timer of run {run.id} never ended."
            elif then.get("status") != "cancelled" and then["at"] < datetime.fromisoformat(timer["until"]):
                yield f"Run {run.id} went on before its timer ended."


def no_step_after_a_cancel(record: Record) -> Iterator[str]:
    for run in record.runs.values():
        if (endings := run.of_type("run_ended")) and endings[0] is not run.events[-1]:
            yield f"Run {run.id} went on after it was {endings[0]['status']}."
    for run_id, moment in record.cancelled.items():
        for run in record.family(run_id):
            if run.status not in (("cancelled",) if run.id == run_id else ENDED):
                yield f"Run {run.id} is {run.status} after a cancel."
            elif run.events[-1]["at"] > moment:
                yield f"Run {run.id} took a step after its cancel was acknowledged."


def no_unknown_outcome(record: Record) -> Iterator[str]:
    """Only for a round whose faults cut nothing off."""
    for case in record.cases.values():
        if case.kind == "unknown_outcome":
            yield f"Run {case.run} has a write whose outcome is unknown."


PROMISES: dict[str, Promise] = {
    "Every accepted run has ended or waits in the inbox": runs_end_or_wait,
    "No write is in the ledger twice": no_write_twice,
    "Every write in the ledger is in a journal as done or unknown": writes_are_journaled,
    "Every write that is said to be done is in the ledger": what_is_done_was_written,
    "No decision is lost": no_decision_is_lost,
    "No timer is lost": no_timer_is_lost,
    "No step follows a cancel": no_step_after_a_cancel,
    "A request that is delivered again starts no second run": one_run_for_each_request,
    "The turns of a conversation never overlap": turns_never_overlap,
}
WHEN_GENTLE: dict[str, Promise] = {"No outcome is unknown": no_unknown_outcome}


def journaled_writes(record: Record) -> dict[Write, set[str]]:
    """The outcomes that the journals give each write. One that a person is being asked about is unknown."""
    outcomes: dict[Write, set[str]] = {}
    for run in record.runs.values():
        writes = {
            plan["call"]: (plan["arguments"]["ticket"], plan["arguments"]["step"])
            for plan in run.of_type("call_planned")
            if "step" in plan["arguments"]
        }
        ends = [(event["call"], event["outcome"]) for event in run.of_type("call_finished")]
        if (last := run.events[-1])["type"] == "paused" and last["kind"] == "unknown_outcome":
            ends.append((last.get("call"), "unknown"))
        for call, outcome in ends:
            if call in writes:
                outcomes.setdefault(writes[call], set()).add(outcome)
    return outcomes


def _failed_in(run: Run, order: Order) -> bool:
    """Whether this is a conversation's turn whose own tries all failed unsent."""
    return bool(order.later_messages) and {end["outcome"] for end in run.of_type("call_finished")} == {"error"}


def _is_with_a_person(run: Run, record: Record) -> bool:
    if run.status == "queued":
        unfinished = [turn for turn in record.turns_before(run) if turn.status not in ENDED]
        return bool(unfinished) and _is_with_a_person(unfinished[0], record)
    if run.waits_for == "runs":
        parts = [part for part in record.family(run.id) if part is not run and part.status not in ENDED]
        return bool(parts) and all(_is_with_a_person(part, record) for part in parts)
    return run.waits_for == "person" and run.id in record.inbox


def _named(write: Write) -> str:
    return "/".join(write)
