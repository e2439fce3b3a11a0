"""Load, a starved process and an absent database are no evidence that a worker died."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psycopg
import pytest
from django.db import OperationalError, connection
from django.utils import timezone

from tests.workflows.engine.test_leases import END, let_time_pass, started, types
from workflows.engine import heartbeat, journal, lease
from workflows.engine.active import ActiveRun
from workflows.engine.events import BlockStarted
from workflows.models import Run
from workflows.runner import recovery


class Pulse:
    """A heartbeat whose clock the test moves."""

    def __init__(self):
        self.now = 0
        self.heartbeat = heartbeat.Heartbeat(lambda: self.now)

    def beat_after(self, *pauses):
        for seconds in pauses:
            self.now += seconds
            self.heartbeat.beat()


@pytest.fixture
def whole_pool(transactional_db):
    """A new pool, because threads of earlier tests may still hold connections of the old one."""
    connection.close()
    connection.close_pool()


def abandoned():
    run = started(END)
    with lease.claim(run.pk):
        let_time_pass()
    return run


def away(*_):
    raise OperationalError("the database is away")


def test_a_process_never_declares_dead_a_run_that_it_holds(db):
    run = started(END)
    with lease.claim(run.pk):
        let_time_pass()
        recovery.sweep()
        assert types(run) == ["run_started"]
    recovery.sweep()
    assert types(run) == ["run_started", "run_recovered"]


@pytest.mark.one_mode
@pytest.mark.parametrize("gap", ["just started", "frozen", "thawed", "database away"])
def test_after_a_gap_of_its_own_a_sweep_gives_other_workers_time_to_renew(db, gap):
    pulse = Pulse()
    pulse.beat_after(*([0] if gap == "just started" else [0, 2, 2, 2]))
    if gap == "database away":
        with connection.execute_wrapper(away), pytest.raises(OperationalError):
            pulse.beat_after(2)
    pulse.now += 15 if gap in ("frozen", "thawed") else 0
    if gap != "frozen":
        pulse.beat_after(0.5, 2)
    run = abandoned()
    recovery.sweep(pulse.heartbeat)
    assert types(run) == ["run_started"]
    pulse.beat_after(2, 2, 2, 2)
    recovery.sweep(pulse.heartbeat)
    assert types(run) == ["run_started", "run_recovered"]


@pytest.mark.production_only
def test_leases_are_renewed_while_every_pooled_connection_is_in_use(whole_pool):
    def beat():
        heartbeat.jump_the_queues()
        try:
            heartbeat.Heartbeat().beat()
        finally:
            connection.close()

    with lease.claim(started(END).pk), ExitStack() as borrowed, ThreadPoolExecutor(1) as thread:
        let_time_pass()
        for _ in range(connection.pool.max_size - 1):
            borrowed.enter_context(connection.pool.connection())
        thread.submit(beat).result(10)
        assert Run.objects.get().due_at > timezone.now()


@pytest.mark.production_only
@pytest.mark.django_db(transaction=True)
def test_a_lease_whose_row_the_heartbeat_found_locked_is_renewed_by_the_next_commit():
    locked, other = started(END), started(END)
    with lease.claim(locked.pk) as held, lease.claim(other.pk):
        let_time_pass()
        with psycopg.connect(**connection.get_connection_params()) as slow:
            slow.execute("SELECT FROM workflows_run WHERE id = %s FOR UPDATE", [locked.pk])
            lease.renew_all()
        assert list(Run.objects.filter(due_at__gt=timezone.now())) == [other] and not held.lost.done()
        opened = journal.Journal(Run.objects.get(pk=locked.pk), journal.read(locked.pk))
        opened.add(BlockStarted("start"))
        opened.commit(keep_lease=True)
        assert Run.objects.filter(due_at__gt=timezone.now()).count() == 2


@pytest.mark.production_only
def test_a_run_with_an_unsaved_result_outwaits_the_pool(whole_pool, monkeypatch):
    run = started(END)
    with lease.claim(run.pk) as held, ExitStack() as borrowed:
        active = ActiveRun(Run.objects.get(), held)
        connection.close()
        for _ in range(connection.pool.max_size):
            borrowed.enter_context(connection.pool.connection())
        monkeypatch.setattr(connection.pool, "timeout", 0.05)
        began = time.monotonic()
        threading.Timer(0.3, borrowed.close).start()
        assert active.listen() == {}
        assert time.monotonic() - began >= 0.3


@pytest.mark.production_only
@pytest.mark.django_db(transaction=True)
def test_a_step_is_committed_in_one_statement(django_assert_num_queries):
    run = started(END)
    with lease.claim(run.pk):
        opened = journal.Journal(Run.objects.get(), journal.read(run.pk))
        opened.add(BlockStarted("start"))
        opened.add(BlockStarted("100% of 'it' {0}"))
        with django_assert_num_queries(1):
            opened.commit(keep_lease=True)
    assert [(line.seq, line.event.block) for line in journal.read(run.pk, 1)] == [(2, "start"), (3, "100% of 'it' {0}")]
