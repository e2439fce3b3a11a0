import threading

import psycopg
import pytest
from django.db import IntegrityError, connection, transaction

from accounts.models import User
from tests.support.waiting import eventually
from workflows.database.sqlite.base import _writers
from workflows.engine import heartbeat

pytestmark = pytest.mark.django_db(transaction=True)
sqlite_only = pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL has no single write lock")


@sqlite_only
def test_sqlites_writers_go_in_order_and_the_heartbeat_first(monkeypatch):
    def write(name):
        if name == "heartbeat":
            heartbeat.jump_the_queues()
        create = transaction.atomic(User.objects.create) if name == "second" else User.objects.create
        create(name=name, role="admin")
        connection.close()

    monkeypatch.setattr(_writers, "_max_hold_seconds", 60)
    threads = [threading.Thread(target=write, args=[name]) for name in ("first", "second", "third", "heartbeat")]
    with transaction.atomic():
        for waiting, thread in enumerate(threads, 1):
            thread.start()
            eventually(lambda waiting=waiting: len(_writers._waiting) == waiting)
    for thread in threads:
        thread.join()
    assert list(User.objects.order_by("pk").values_list("name", flat=True)) == ["heartbeat", "first", "second", "third"]


@sqlite_only
def test_a_write_that_fails_lets_the_next_one_in():
    user = User.objects.create(name="ann", role="admin")
    for create in (User.objects.create, transaction.atomic(User.objects.create)):
        with pytest.raises(IntegrityError):
            create(pk=user.pk, name="bob", role="admin")
        assert not _writers._held_since


@pytest.mark.production_only
def test_a_pooled_connection_that_the_server_has_ended_is_not_lent():
    for _ in range(connection.pool.max_size + 1):  # so that each was lent lately, and is spared the round trip
        assert User.objects.count() == 0
        connection.close()
    with psycopg.connect(**connection.get_connection_params()) as other:
        ours = "datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'"
        assert other.execute(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {ours}").fetchall()
    assert User.objects.count() == 0
