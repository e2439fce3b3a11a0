import gzip
import json
import threading
import tracemalloc
import uuid
from datetime import timedelta
from random import Random

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command
from django.db import DatabaseError, connection
from django.utils import timezone

from accounts.invites import password_link
from accounts.models import AuditEntry, Link, Team, User
from console.backups import dump, restore
from console.backups.file import models_by_table
from console.commands import backup_command, restore_command
from console.operations.database import prepare_database
from monitor.models import Worker
from tests.support.lived_in import Shop, all_rows
from workflows.lib.result import read_result
from workflows.models import Entry, Run, Schedule, Upload, Workflow
from workflows.resources.connections.changes import add_connection
from workflows.resources.uploads import store_upload
from workflows.starts.schedules import set_schedule, start_due_runs
from workflows.starts.timing import Timing

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "handrail.backup"


def start_afresh():
    call_command("flush", interactive=False)


def test_no_table_is_left_out_but_those_of_django():
    left_out = [model for model in apps.get_models() if model not in models_by_table(apps).values()]
    assert {model._meta.app_label for model in left_out} == {"auth", "contenttypes", "sessions"}


def test_every_row_comes_back_as_it_was_into_an_install_that_was_only_started(file, capsys):
    shop = Shop()
    shop.serve("C-100001", "Quillfeather")
    store_upload("Größe 😀.bin", bytes(range(256)))
    entry = Entry.objects.filter(type="call_finished").first()
    Entry.objects.filter(pk=entry.pk).update(data=entry.data | {"result": read_result("[249.90]")})
    before = all_rows()
    backup_command(file)
    start_afresh()
    prepare_database()
    restore_command(file)
    assert str(Entry.objects.get(pk=entry.pk).data["result"]) == "[249.90]"
    after = all_rows()
    (added,) = set(after.pop("accounts_auditentry")) ^ set(before.pop("accounts_auditentry"))
    assert after == before and "backup.restored" in added
    assert capsys.readouterr().err == ""
    assert Team.objects.create(name="New").pk > Team.objects.get(name="Refunds").pk
    with pytest.raises(DatabaseError, match="append-only"), connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {AuditEntry._meta.db_table}")


def test_what_may_have_been_used_since_is_not_used_again_and_another_key_is_reported(file, settings, capsys):
    add_connection("bearer", {"name": "Orders", "address": "shop.example", "secret": "token"}, by=None)
    Worker(uuid.uuid4(), "of the old install", timezone.now(), True, 1, "").save()
    shop = Shop()
    set_schedule(shop.desk, Timing(), {"message": "Hello"}, shop.admin)
    Schedule.objects.update(next_at=timezone.now() - timedelta(hours=1))
    password_link(shop.operator, None)
    # Half-way through a rotation: the new key is in place, and nothing is encrypted with it yet.
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = "the key that replaces it", [old := settings.SECRET_KEY]
    backup_command(file)
    assert not any(key.encode() in gzip.decompress(file.read_bytes()) for key in (old, settings.SECRET_KEY))
    start_afresh()
    settings.SECRET_KEY_FALLBACKS = []
    restore_command(file)
    assert "“Orders” were saved with another secret key" in capsys.readouterr().err
    assert not Worker.objects.exists()
    assert Link.objects.get().state == "revoked"
    assert "restored" in Schedule.objects.get().missed_because
    start_due_runs()
    assert not Run.objects.filter(start_key=f"schedule:{Schedule.objects.get().missed_at}").exists()


def test_a_backup_is_of_one_moment_and_holds_up_no_writer(file, monkeypatch):
    def write():
        User.objects.create(name="Late", role="admin")
        store_upload("late.txt", b"Late")
        connection.close()

    def tables_after_a_write(models):
        writer = threading.Thread(target=write)
        writer.start()
        writer.join()
        return models_by_table(models)

    User.objects.create(name="Early", role="admin")
    monkeypatch.setattr(dump, "models_by_table", tables_after_a_write)
    backup_command(file)
    written = gzip.decompress(file.read_bytes())
    assert Upload.objects.exists() and b"Early" in written and b"Late" not in written and b"late.txt" not in written


def test_memory_does_not_grow_with_the_files_that_are_stored(file):
    for _ in range(40):
        store_upload("scan.pdf", bytes(1_000_000))
    tracemalloc.start()
    try:
        backup_command(file)
        start_afresh()
        restore._load_rows(file, models_by_table(apps))  # migrating would be slow to trace
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert Upload.objects.count() == 40 and peak < 30_000_000


def test_a_file_that_is_damaged_newer_or_foreign_is_refused_and_changes_nothing(file, tmp_path):
    Shop()
    backup_command(file)
    whole = file.read_bytes()
    header, *lines = gzip.decompress(whole).splitlines(keepends=True)
    user = next(line for line in lines if b'"Desk"' in line)

    def packed(rest=lines, **changes):
        return gzip.compress(json.dumps(json.loads(header) | changes).encode() + b"\n" + b"".join(rest))

    start_afresh()
    prepare_database()
    before, flipped = all_rows(), bytearray(whole)
    flipped[-6] ^= 1  # in its checksum, so that all the rows are read first
    for content, why in (
        (b"", "not a Handrail backup"),
        (b"SQLite format 3\0" + Random(1).randbytes(500), "not a Handrail backup"),
        (gzip.compress(b'{"id": 1, "messages": []}\n'), "not a Handrail backup"),
        (packed(handrail_backup=2), "newer Handrail"),
        (packed(migrations=[["workflows", "0099_later"]]), "newer Handrail"),
        (packed(taken_at=None), "damaged"),
        (whole[:30], "damaged"),
        (whole[: len(whole) // 2], "damaged"),
        (bytes(flipped), "damaged"),
        (packed(lines[:-1]), "rows are missing"),
        (packed([b"[99" + user[user.index(b",") :] if line is user else line for line in lines]), "do not fit"),
    ):
        (bad := tmp_path / "bad").write_bytes(content)
        with pytest.raises(CommandError, match=f"{why}.*Nothing was changed"):
            restore_command(bad)
    with pytest.raises(CommandError, match="cannot be read"):
        restore_command(tmp_path / "missing")
    assert all_rows() == before and Workflow.objects.exists()


@pytest.mark.one_mode
def test_a_database_that_was_analysed_is_still_empty(file):
    backup_command(file)
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")
    restore_command(file)
    assert AuditEntry.objects.filter(action="backup.restored").count() == 1


def test_a_database_with_someone_elses_table_is_not_empty(file):
    backup_command(file)
    with connection.cursor() as cursor:
        cursor.execute("CREATE TABLE payroll (id integer)")
    try:
        with pytest.raises(CommandError, match="not empty"):
            restore_command(file)
    finally:
        with connection.cursor() as cursor:
            cursor.execute("DROP TABLE payroll")


@pytest.mark.one_mode
def test_a_backup_replaces_nothing_and_leaves_no_half_file(file, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    with pytest.raises(CommandError, match="cannot be written"):
        backup_command(tmp_path / "no folder" / "file")
    monkeypatch.setattr(dump.os, "fsync", full_disk)
    with pytest.raises(CommandError, match="No space left"):
        backup_command(file)
    assert list(tmp_path.iterdir()) == []
    file.write_text("Mine")
    with pytest.raises(CommandError, match="already exists"):
        backup_command(file)
    assert file.read_text() == "Mine"
