"""Each invariant of the fault harness can fail, and its mutants still fit the code."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from benchmarks.faults import promises
from benchmarks.faults.breaking import FAULTS
from benchmarks.faults.jobs import Order
from benchmarks.faults.mutants import MUTANTS, mutated
from benchmarks.faults.record import Case, Record, Run
from benchmarks.faults.round import schedule

pytestmark = pytest.mark.one_mode
NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)
WRITE = ("T-1", "book")
JOURNAL = {
    "call_planned": {"call": "a", "arguments": {"ticket": "T-1", "step": "book"}},
    "paused": {"kind": "complexity"},
    "decided": {"action": "approve"},
    "call_finished": {"call": "a", "outcome": "ok"},
    "timer_set": {"until": (NOON + timedelta(seconds=6)).isoformat()},
    "woke": {},
    "run_ended": {"status": "succeeded"},
}


def record(journal=JOURNAL, status="succeeded", waits_for="", **changes):
    events = [
        {"seq": seq, "at": NOON + timedelta(seconds=seq), "type": kind, **data}
        for seq, (kind, data) in enumerate(journal.items(), 1)
    ]
    runs, cases = {1: Run(1, None, status, waits_for, "T-1", None, events)}, {7: Case(7, 1, 2, "decided", "complexity")}
    sound = Record(runs, cases, set(), [WRITE], {1: Order("T-1", "approval")}, {}, {7: "approve"}, {})
    return replace(sound, **changes)


def with_second_run(request="T-1 again", status="succeeded", begun_after=60, first=None):
    """A record in which a second run is the next turn of the first one's conversation."""
    first = first or record()
    kind = "run_started" if status == "queued" else "block_started"
    events = [{"seq": 1, "at": NOON + timedelta(seconds=begun_after), "type": kind}]
    return replace(
        first, runs={1: replace(first.runs[1], conversation=5), 2: Run(2, None, status, "", request, 5, events)}
    )


def without(*kinds):
    return {kind: data for kind, data in JOURNAL.items() if kind not in kinds}


def breached(record):
    return [promise for promise in promises.PROMISES.values() if list(promise(record))]


def test_a_sound_record_breaches_nothing():
    assert breached(record()) == []
    assert breached(record(JOURNAL | {"call_finished": {"call": "a", "outcome": "error"}}, ledger=[])) == []
    assert breached(record(without("run_ended"), "waiting", "person", inbox={1})) == []
    assert breached(replace(with_second_run(), messages={"T-1 again": 2})) == []
    held = record(without("run_ended"), "waiting", "person", inbox={1})
    assert breached(with_second_run(status="queued", first=held)) == []


def test_only_what_the_requester_wrote_may_come_between_a_pause_and_its_decision():
    def between(kind):
        return record({"call_planned": JOURNAL["call_planned"], "paused": JOURNAL["paused"], kind: {}} | JOURNAL)

    assert breached(between("said")) == []
    assert breached(between("block_started")) == [promises.no_decision_is_lost]


@pytest.mark.parametrize(
    ("promise", "broken"),
    [
        (promises.runs_end_or_wait, record(accepted={2: Order("T-2", "agent")})),
        (promises.runs_end_or_wait, record(status="queued")),
        (promises.runs_end_or_wait, record(status="failed")),
        (promises.runs_end_or_wait, record(status="waiting", waits_for="person")),
        (promises.runs_end_or_wait, record(status="waiting", waits_for="runs")),
        (promises.runs_end_or_wait, record(messages={"T-1 again": 1})),
        (promises.runs_end_or_wait, with_second_run(status="queued")),
        (promises.one_run_for_each_request, with_second_run("T-1")),
        (promises.turns_never_overlap, with_second_run(begun_after=3)),
        (promises.no_write_twice, record(ledger=[WRITE, WRITE])),
        (promises.writes_are_journaled, record(ledger=[WRITE, ("T-2", "book")])),
        (promises.writes_are_journaled, record(JOURNAL | {"call_finished": {"call": "a", "outcome": "skipped"}})),
        (promises.what_is_done_was_written, record(ledger=[])),
        (
            promises.what_is_done_was_written,
            record(JOURNAL | {"call_planned": {"call": "a", "arguments": {}}}, ledger=[]),
        ),
        (promises.what_is_done_was_written, record(accepted={1: Order("T-1", "timer")})),
        (promises.no_decision_is_lost, record(without("decided") | {"timer_set": {"until": NOON.isoformat()}})),
        (promises.no_decision_is_lost, record(decided={7: "cancel"})),
        (promises.no_decision_is_lost, record(cases={})),
        (promises.no_timer_is_lost, record(without("woke", "run_ended"))),
        (promises.no_timer_is_lost, record(JOURNAL | {"timer_set": {"until": "2031-01-01T00:00:00+00:00"}})),
        (promises.no_step_after_a_cancel, record(JOURNAL | {"block_started": {}})),
        (promises.no_step_after_a_cancel, record(cancelled={1: NOON + timedelta(hours=1)})),
        (promises.no_step_after_a_cancel, record(status="cancelled", cancelled={1: NOON})),
    ],
)
def test_a_breach_is_reported_under_its_own_promise(promise, broken):
    assert breached(broken) == [promise]


def test_a_seed_fixes_a_schedule_that_has_every_run_and_every_kind_of_fault():
    steps = schedule(3, 50, len(FAULTS), list(FAULTS))
    assert steps == schedule(3, 50, len(FAULTS), list(FAULTS)) != schedule(4, 50, len(FAULTS), list(FAULTS))
    assert {step.fault for step in steps} == set(FAULTS)
    assert len({order.ticket for step in steps for order in step.orders}) == 50


@pytest.mark.parametrize("name", MUTANTS)
def test_a_mutant_still_fits_the_code(name, tmp_path):
    code = mutated(name, tmp_path)
    for path, safeguard, _ in MUTANTS[name]:
        source = (code / path).read_text()
        assert safeguard not in source
        compile(source, path, "exec")
