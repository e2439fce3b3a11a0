"""The personal values that 0.1.0 wrote into the audit log are moved out of it, in a database and in a backup."""

import json

import pytest
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor

from accounts import audit
from accounts.models import AuditEntry, AuditValues, User
from console.audit.sentences import describe_entry
from console.backups.dump import take_backup
from console.backups.restore import restore_backup

RELEASED = ("accounts", "0002_append_only")
WRITTEN = [
    ("handoff.looked_up", "case 1", {"tool": "find", "arguments": '{"name": "Quill", "email": "Änn@example.com"}'}),
    ("lesson.edited", "lesson 1", {"text": "Ask Quill", "request": "Quill’s kettle", "reply": "", "tool": "find"}),
    ("lesson.accepted", "lesson 1", {"text": "Ask Quill"}),
    ("lesson.restored", "lesson 1", {"text": "Ask Quill"}),
    ("audit.exported", "the audit log", {"search": "quill", "person": "", "from": None}),
    ("schedule.missed", "Reminder", {"reason": "“Quill.pdf” was never uploaded."}),
    ("table.imported", "Orders", {"file": "Quill.csv", "mode": "new"}),
    *((f"document.{what}", "Quill.pdf", {"collection": "Letters"}) for what in ("added", "replaced", "removed")),
    *((f"history.{what}", "Quill.jsonl", {"workflow": "Desk"}) for what in ("uploaded", "removed")),
    ("workflow.created", "Try quill@example.com", {"id": 1}),
    ("policy.set", "Desk", {"workflow": 1, "policy": {"own_rule": {"rules": ["Stop\nquill@example.com"]}}}),
    ("person.added", "sam@shop.example", {"role": "admin"}),
    ("seen", "run 1", {}),
]


def stored():
    entries = AuditEntry.objects.exclude(action="backup.restored").order_by("pk")
    return list(entries.values_list("action", "subject", "detail", "personal__subject", "personal__detail"))


@pytest.mark.django_db(transaction=True)
def test_they_end_up_as_if_written_today_and_can_still_be_read(tmp_path):
    User.objects.create(name="sam@shop.example", role="admin")
    executor = MigrationExecutor(connection)
    latest = executor.loader.graph.leaf_nodes()
    try:
        entries = executor.migrate([RELEASED]).apps.get_model("accounts", "AuditEntry").objects
        for action, subject, detail in WRITTEN:
            entries.create(action=action, subject=subject, detail=json.dumps(detail, ensure_ascii=False) * bool(detail))
        times = list(entries.order_by("pk").values_list("pk", "at"))
        take_backup(tmp_path / "released.backup")
    finally:
        MigrationExecutor(connection).migrate(latest)
    migrated = stored()
    assert list(AuditEntry.objects.order_by("pk").values_list("pk", "at")) == times
    assert [(entry.action, *audit.read(entry)) for entry in AuditEntry.objects.order_by("pk")] == WRITTEN
    log = str(list(AuditEntry.objects.values())).lower()
    assert "quill" not in log and "@example.com" not in log and "sam@shop.example" in log
    with pytest.raises(DatabaseError, match="append-only"), connection.cursor() as cursor:
        cursor.execute(f"UPDATE {AuditEntry._meta.db_table} SET actor = 'someone'")

    for action, subject, detail in WRITTEN:
        audit.record(None, action, subject, **detail)
    assert stored() == migrated * 2

    call_command("flush", interactive=False)
    restore_backup(tmp_path / "released.backup")
    assert stored() == migrated
    AuditValues.objects.all().delete()
    told = describe_entry(AuditEntry.objects.get(action="handoff.looked_up"))
    assert (told.did, told.details) == ("used the tool “find” from case 1", ["Arguments: [erased]"])
