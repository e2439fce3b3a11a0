"""The engine in this process, against the real database, so that a test can stand between its steps."""

from datetime import timedelta

import pytest
from django.utils import timezone

from handoffs.models import Handoff
from tests.support.files import block, chain
from workflows.builder import drafts
from workflows.engine import journal, lease, signals
from workflows.engine.events import BlockStarted
from workflows.graph.file import read_workflow
from workflows.models import Entry, Run, Version
from workflows.runner import recovery
from workflows.runner.advance import MAX_RECOVERIES, advance
from workflows.runner.runs import start_run

pytestmark = pytest.mark.django_db
END = block("end", output="Done")


def started(*blocks, **more):
    workflow = drafts.create_workflow(read_workflow(chain(*blocks, **more)), by=None)
    return start_run(drafts.publish(workflow.pk, by=None).workflow, {"message": "Hi"}, by=None)


def types(run):
    return [line.event.type for line in journal.read(run.pk)]


def let_time_pass():
    Run.objects.exclude(due_at=None).update(due_at=timezone.now() - timedelta(seconds=1))


def broken_guard(_run):
    raise RuntimeError("a fault in the monitor")


def test_a_doubled_message_does_no_harm():
    run = started(END)
    with lease.claim(run.pk) as held:
        advance(run.pk)
        assert held
        assert types(run) == ["run_started"]
    let_time_pass()
    recovery.sweep()
    advance(run.pk)
    advance(run.pk)
    assert types(run).count("run_ended") == 1


def test_a_worker_that_lost_its_lease_can_write_nothing(monkeypatch):
    run = started(END)
    with lease.claim(run.pk) as held:
        frozen = journal.Journal(Run.objects.get(), journal.read(run.pk))
        let_time_pass()
        with monkeypatch.context() as another_process:
            another_process.setattr(lease, "_held", {})
            recovery.sweep()
        frozen.add(BlockStarted("start"))
        with pytest.raises(lease.LeaseLost):
            frozen.commit(keep_lease=True)
        lease.renew_all()
        assert held.lost.done()
    assert types(run) == ["run_started", "run_recovered"]


def test_a_heartbeat_keeps_the_sweep_away():
    run = started(END)
    with lease.claim(run.pk) as held:
        let_time_pass()
        lease.renew_all()
        assert not held.lost.done()
    recovery.sweep()
    assert types(run) == ["run_started"]


def test_a_queued_run_is_never_sent_to_the_broker_again(django_capture_on_commit_callbacks):
    started(END)
    let_time_pass()
    with django_capture_on_commit_callbacks() as sent:
        recovery.sweep()
        recovery.sweep()
    assert sent == []


def test_a_run_that_keeps_killing_its_worker_goes_to_a_person():
    run = started(END)
    for _ in range(MAX_RECOVERIES):
        with lease.claim(run.pk):
            let_time_pass()
        recovery.sweep()
    advance(run.pk)
    assert "worker stopped 5 times" in journal.read(run.pk)[-1].event.reason
    assert Handoff.objects.get().is_open


def test_a_run_whose_guard_fails_is_handed_off_before_it_acts(settings):
    settings.HANDRAIL_GUARD = f"{__name__}.broken_guard"
    run = started(block("http", url="https://shop.example/"), END)
    advance(run.pk)
    assert "write_started" not in types(run)
    assert "The monitor failed" in journal.read(run.pk)[-1].event.reason


def test_a_pause_is_not_stored_without_its_handoff():
    def fail(**_):
        raise OSError("the disk is full")

    run = started(block("ask", question="Fine?", answer="text"), END)
    signals.run_paused.connect(fail)
    try:
        with pytest.raises(OSError, match="disk"):
            advance(run.pk)
    finally:
        signals.run_paused.disconnect(fail)
    assert "paused" not in types(run)
    assert not Handoff.objects.exists()


def test_one_unreadable_run_keeps_no_other_from_being_recovered():
    unreadable, healthy = started(END), started(END)
    Entry.objects.filter(run=unreadable).update(type="from_a_newer_release")
    with lease.claim(unreadable.pk), lease.claim(healthy.pk):
        let_time_pass()
    recovery.sweep()
    assert types(healthy)[-1] == "run_recovered"


def test_a_run_that_no_worker_can_open_fails_in_the_end():
    run = started(END)
    Version.objects.update(content={"format": 1})
    for _ in range(recovery.GIVE_UP_AFTER + 1):
        with pytest.raises(ValueError, match="not a valid workflow"):
            advance(run.pk)
        let_time_pass()
        recovery.sweep()
    assert Run.objects.get().status == "failed"
