"""A full disk, a database or a Redis that is away, and a process that froze with a lock in its hand."""

import errno
import resource
import signal
import socket
import sqlite3
from contextlib import ExitStack, closing

import kombu.exceptions
import psycopg
import pytest
import redis
from django.db import DatabaseError, connection, transaction
from django.test import Client

from accounts.models import User
from config.celery import app
from console.operations import database
from scripts.tooling.services import redis_service
from tests.support.files import agent_file
from tests.support.mock import call, say
from tests.support.site import IS_PRODUCTION
from tests.support.waiting import eventually
from tests.workflows.engine.test_leases import END, let_time_pass, started, types
from workflows.engine import lease
from workflows.lib import storage_errors
from workflows.runner import recovery

# No test may fill a real disk, so PostgreSQL is made to give the error that it gives for one.
_FILL = """
    CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
    CREATE TRIGGER no_room BEFORE INSERT ON workflows_entry EXECUTE FUNCTION no_room()
"""


def set_disk_full(site, is_full):
    if IS_PRODUCTION:
        with psycopg.connect(site.environment["DATABASE_URL"]) as database:
            database.execute(_FILL if is_full else "DROP FUNCTION no_room CASCADE")
        return
    # The server may then write no byte of a file past this one. SQLite's log is longer; its own is not.
    _, most = resource.getrlimit(resource.RLIMIT_FSIZE)
    assert (site.folder / "data/handrail.sqlite3-wal").stat().st_size > 100_000
    resource.prlimit(site.processes[0].pid, resource.RLIMIT_FSIZE, (100_000 if is_full else most, most))


@pytest.mark.skipif(not IS_PRODUCTION and not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_full_disk_is_named_and_nothing_is_corrupted_or_sent_unrecorded(new_site, with_mock, mock):
    def note(request):
        mock.hang(request)
        return say("Done.") if mock.calls("add_note") else call("add_note")

    site = new_site(**with_mock)
    file, key = site.folder / "data/handrail.sqlite3", {"Idempotency-Key": "once"}
    with closing(sqlite3.connect(":memory:" if IS_PRODUCTION else file)) as reader:
        # An open read keeps SQLite's log from being begun afresh, so each write goes to its end.
        reader.executescript("BEGIN; SELECT * FROM sqlite_master")
        workflow = site.publish(agent_file(mock, instructions="Help. " * 1500))
        mock.script(note)
        run = site.start(workflow)
        eventually(lambda: mock.requests)

        set_disk_full(site, True)
        mock.released.set()
        eventually(lambda: "from its last saved step" in site.log.read_text(), "the worker's complaint", 60)
        status, refusal = site.send("POST", f"/workflows/{workflow}/runs", {"input": {"message": "Hi"}}, headers=key)
        assert (status, "disk" in refusal["detail"], "full" in refusal["detail"]) == (503, True, True)
        assert mock.calls("add_note") == []
        set_disk_full(site, False)

        assert run.output() == "Done."
        assert len(mock.calls("add_note")) == 1
        assert [event["seq"] for event in run.events()] == list(range(1, len(run.events()) + 1))
        # The refused start left nothing behind, or its key would be taken.
        site.api("POST", f"/workflows/{workflow}/runs", {"input": {"message": "Other"}}, headers=key)
        if not IS_PRODUCTION:
            reader.rollback()
            assert reader.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.one_mode
def test_each_outage_is_told_from_a_fault(tmp_path):
    with closing(sqlite3.connect(tmp_path / "small")) as small:
        with pytest.raises(sqlite3.OperationalError) as full:
            small.executescript("PRAGMA max_page_count = 2; CREATE TABLE big AS SELECT zeroblob(100000)")
        with pytest.raises(sqlite3.OperationalError) as slip:
            small.execute("SELECT * FROM nowhere")
    with socket.socket() as deaf, pytest.raises(psycopg.OperationalError) as away:
        deaf.bind(("127.0.0.1", 0))
        psycopg.connect(host="127.0.0.1", port=deaf.getsockname()[1], connect_timeout=2)
    assert "disk is full" in storage_errors.explain(full.value)
    assert "does not answer" in storage_errors.explain(away.value)
    assert "does not answer" in storage_errors.explain(psycopg.errors.AdminShutdown())
    for fault in (slip.value, psycopg.errors.QueryCanceled(), OSError(errno.ENOENT, "gone"), KeyError(), None):
        assert storage_errors.explain(fault) == ""


@pytest.mark.one_mode
@pytest.mark.parametrize(
    ("error", "status", "words"),
    [(OSError(errno.ENOSPC, "No space"), 503, "The disk is full"), (RuntimeError(), 500, "Something went wrong")],
)
def test_a_page_names_the_outage(signed_in, error, status, words):
    def fail(*_):
        raise error

    client = Client(raise_request_exception=False)
    client.force_login(signed_in("admin").user)
    with connection.execute_wrapper(fail):
        page = client.get("/people/")
    assert (page.status_code, words in page.text) == (status, True)


@pytest.mark.production_only
@pytest.mark.django_db(transaction=True)
def test_a_run_that_a_frozen_worker_has_locked_holds_up_no_other():
    locked, other = started(END), started(END)
    with lease.claim(locked.pk), lease.claim(other.pk):
        let_time_pass()
    with psycopg.connect(**connection.get_connection_params()) as frozen:
        frozen.execute("SET idle_in_transaction_session_timeout = '30s'")  # so that a sweep which waits fails the test
        frozen.execute("SELECT FROM workflows_run WHERE id = %s FOR UPDATE", [locked.pk])
        recovery.sweep()
        assert (types(locked)[-1], types(other)[-1]) == ("run_started", "run_recovered")
    recovery.sweep()
    assert types(locked)[-1] == "run_recovered"


@pytest.mark.production_only
@pytest.mark.django_db(transaction=True)
def test_a_transaction_that_stalls_is_ended_and_its_locks_are_freed(monkeypatch):
    user = User.objects.create(name="before", role="admin")
    monkeypatch.setattr(database, "MAX_STALL_SECONDS", 2)
    database.set_idle_transaction_timeout(connection)
    with pytest.raises(DatabaseError) as ended, transaction.atomic():
        User.objects.update(name="stalled")
        with psycopg.connect(**connection.get_connection_params()) as other:
            other.execute("SET lock_timeout = '60s'")
            other.execute("UPDATE accounts_user SET name = 'after'")
        User.objects.count()
    connection.close()
    user.refresh_from_db()
    assert (user.name, "does not answer" in storage_errors.explain(ended.value)) == ("after", True)


@pytest.mark.production_only
def test_a_sender_does_not_wait_for_redis_to_come_back():
    waits = []
    options = {"errback": lambda _error, seconds: waits.append(seconds)}
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        broker = app.connection_for_write(f"redis://127.0.0.1:{deaf.getsockname()[1]}", transport_options=options)
        with pytest.raises(kombu.exceptions.OperationalError):
            app.send_task("handrail.advance", (1,), retry=False, ignore_result=True, connection=broker)
    assert waits == []


@pytest.mark.production_only
def test_a_worker_outlives_a_redis_that_dies_while_it_holds_a_message(make_site, migrated, with_mock, mock):
    site = make_site(template=migrated, workers=1, **with_mock)
    with redis_service() as broker, ExitStack() as afterwards:
        afterwards.callback(site.remove)
        site.environment["REDIS_URL"] = broker.url
        workflow = site.up().publish(agent_file(mock))
        mock.script(lambda request: mock.hang(request) and say("Done."))
        runs = [site.start(workflow)]
        eventually(lambda: mock.requests, "the first request", 120)
        # A message for later stays unacknowledged while the worker asks for more, as any does for a moment.
        with app.connection_for_write(broker.url) as sender, redis.from_url(broker.url) as queue:
            app.send_task("handrail.advance", (0,), countdown=600, ignore_result=True, connection=sender)
            eventually(lambda: not queue.llen("handrail") and queue.info()["blocked_clients"], "the worker's taking it")

        broker.crash(signal.SIGKILL)
        eventually(lambda: "Connection to broker lost" in site.log.read_text())
        runs.append(site.start(workflow))
        broker.start()
        mock.released.set()
        assert [run.output() for run in runs] == ["Done.", "Done."]
        assert [process.poll() for process in site.processes] == [None, None]
