"""Which queued runs a worker starts, and in what order."""

import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from config.celery import app
from tests.support.chatting import SiteChat
from tests.support.files import agent_file, block
from tests.support.mock import say
from tests.support.site import SiteRun
from tests.support.teams import ask, published, work
from tests.support.waiting import eventually
from workflows.engine import cpu, journal, priority, queue
from workflows.engine.events import Decided, RunStarted, TimerSet
from workflows.models import Run, RunPriority, Via
from workflows.runner import advance, dispatcher
from workflows.runner.decisions import apply_decision
from workflows.runner.runs import create_run, start_run

AWAITED, SOON, BACKGROUND = RunPriority
END = block("end", output="Done")


def queued(workflow, via=Via.API):
    return start_run(workflow, {"message": "Hi"}, by=None, via=via).pk


class Worker:
    """A dispatcher whose threads never start, so each run keeps its place."""

    def __init__(self, places):
        self.started = []
        self.dispatch = dispatcher.Dispatcher(places, lambda work: self.started.append(work.args[0])).dispatch


def test_waiting_people_go_first_then_workflows_take_turns(db):
    busy, other = published(END), published(END)
    backlog, late = [queued(busy) for _ in range(3)], queued(other)
    chat, worker = queued(busy, Via.CHAT), Worker(50)
    worker.dispatch()
    worker.dispatch()
    assert worker.started == [chat, backlog[0], late, *backlog[1:]]


def test_a_run_that_waits_for_its_turn_starts_only_once_it_is_due(db):
    run, worker = queued(published(END)), Worker(5)
    Run.objects.update(due_at=None)
    worker.dispatch()
    assert worker.started == []
    Run.objects.update(due_at=timezone.now() + timedelta(seconds=5))  # by another machine's clock
    worker.dispatch()
    assert worker.started == [run]


def test_the_queue_has_each_lane_once(db):
    one, other, done = published(END), published(END), published(END)
    queued(done)
    work()
    for workflow, via in [(one, Via.API), (one, Via.WEBHOOK), (one, Via.FORM), (other, Via.SCHEDULE)]:
        queued(workflow, via)
    assert sorted(queue.occupied_lanes()) == [(AWAITED, one.pk), (BACKGROUND, one.pk), (BACKGROUND, other.pk)]


@pytest.mark.one_mode
def test_tests_and_decided_runs_have_someone_waiting(signed_in):
    workflow, started = published(ask(), END), RunStarted({"message": "Hi"})
    assert (
        create_run(workflow.published, started, is_test=True, started_by=signed_in("builder").user).priority == AWAITED
    )
    assert create_run(workflow.published, started, is_test=True).priority == SOON
    runs = [queued(workflow, Via.API), queued(workflow, Via.CHAT)]
    work()
    for run_id in runs:
        with journal.locked(run_id) as opened:
            apply_decision(opened, Decided("finish", "Ann", output="Yes"))
    assert [Run.objects.get(pk=run_id).priority for run_id in runs] == [SOON, AWAITED]


@pytest.mark.one_mode
def test_nobody_is_taken_to_wait_for_a_batch_or_a_long_timer():
    chat = Run(priority=AWAITED)
    assert [priority.of_children(chat, count) for count in (1, 10, 11)] == [AWAITED, AWAITED, BACKGROUND]
    timers = [TimerSet((timezone.now() + timedelta(seconds=seconds)).isoformat()) for seconds in (5, 3600)]
    assert [priority.after_events(chat, [timer]) for timer in timers] == [AWAITED, BACKGROUND]


@pytest.mark.one_mode
def test_each_turn_of_an_api_conversation_is_awaited_even_one_that_waits_for_the_last(site, mock):
    mock.script(lambda request: mock.hang(request) and say("Done."))
    address, body = f"/workflows/{site.publish(agent_file(mock))}/runs", {"input": {"message": "Hi"}}
    runs = [site.api("POST", address, body | more)["id"] for more in ({}, *[{"conversation": "one"}] * 2)]
    mock.released.set()
    assert SiteRun(site, runs[-1]).output() == "Done."
    assert [Run.objects.get(pk=run_id).priority for run_id in runs] == [BACKGROUND, AWAITED, AWAITED]


@pytest.fixture
def few_places(settings):
    settings.HANDRAIL_CONCURRENCY = 4


def test_slow_runs_hold_up_neither_a_chat_of_their_workflow_nor_another_workflow(few_places, site, mock):
    mock.script(lambda request: (request["messages"][-1]["content"] != "slow" or mock.hang(request)) and say("Done."))
    workflow = site.publish(agent_file(mock))
    slow = [site.start(workflow, "slow") for _ in range(6)]
    assert SiteChat(site, workflow).say("Hello").output() == "Done."
    assert site.start(site.publish(agent_file(mock, name="Other"))).output() == "Done."
    assert [run.state()["status"] for run in slow[2:]] == ["queued"] * 4
    mock.released.set()
    assert [run.output() for run in slow] == ["Done."] * 6


@pytest.mark.one_mode
def test_a_run_whose_message_is_lost_still_starts(site, mock, monkeypatch):
    monkeypatch.setattr(app, "send_task", lambda *_, **__: None)
    assert site.start(site.publish(agent_file(mock))).output() == "Done."


@pytest.mark.one_mode
def test_a_run_that_cannot_be_claimed_is_not_tried_again_at_once(transactional_db, monkeypatch):
    tries, threads = [], []

    def start(work):
        threads.append(threading.Thread(target=work))
        threads[-1].start()

    monkeypatch.setattr(advance, "advance", lambda run_id: tries.append(run_id) or 1 / 0)
    run, worker = queued(published(END)), dispatcher.Dispatcher(5, start)
    worker.dispatch()
    eventually(lambda: tries)
    worker.dispatch()
    threads[0].join(0.1)
    worker.close()
    threads[0].join()
    assert tries == [run]


@pytest.mark.one_mode
def test_background_runs_wait_to_compute_and_an_awaited_one_does_not(monkeypatch):
    monkeypatch.setattr(cpu._for_others, "_max_hold_seconds", 60)
    computing, done = [], threading.Event()

    def compute(rank):
        with cpu.shared(rank):
            computing.append(rank)
            done.wait()

    threads = [threading.Thread(target=compute, args=[rank]) for rank in [*[BACKGROUND] * 8, AWAITED]]
    for thread in threads:
        thread.start()
    try:
        eventually(lambda: AWAITED in computing and len(computing) > cpu.PERMITS)
        assert computing.count(BACKGROUND) == cpu.PERMITS
    finally:
        done.set()
    for thread in threads:
        thread.join()
    assert len(computing) == 9


@pytest.mark.one_mode
def test_every_task_gives_its_connection_back_even_if_it_fails(monkeypatch):
    closed = []
    app.loader.import_default_modules()
    monkeypatch.setattr(connection, "close", lambda: closed.append(True))
    tasks = [task for name, task in app.tasks.items() if name.startswith("handrail.")]
    for task in tasks:
        with pytest.raises(TypeError):
            task()
    assert len(closed) == len(tasks) > 0
