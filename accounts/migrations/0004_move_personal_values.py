"""Moves personal values out of the audit log, to AuditValues. Every entry reads as it did before.

The log's triggers are off only inside this transaction. The rules are a copy of those in `accounts.audit`, so that
this does the same whenever it is run.
"""

import json
import re
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from django.db import migrations
from django.db.models import Q

triggers = import_module("accounts.migrations.0002_append_only")

WITHHELD = "[…]"
DETAILS = {
    "handoff.looked_up": ("arguments",),
    "lesson.edited": ("text", "request", "reply"),
    "lesson.accepted": ("text",),
    "lesson.restored": ("text",),
    "audit.exported": ("search",),
    "schedule.missed": ("reason",),
    "table.imported": ("file",),
}
SUBJECTS = ("document.added", "document.replaced", "document.removed", "history.uploaded", "history.removed")
ADDRESS = re.compile(r"(?<![\w.+%'-])[\w.+%'-]+@[\w-]+(?:\.[\w-]+)+")
BATCH = 500


def move_out(apps: Any, editor: Any) -> None:
    entries, values = apps.get_model("accounts", "AuditEntry"), apps.get_model("accounts", "AuditValues")
    named = (apps.get_model("accounts", model)._base_manager for model in ("User", "Link"))
    accounts = {name for rows in named for name in rows.values_list("name", flat=True)}
    personal = Q(action__in=[*DETAILS, *SUBJECTS]) | Q(subject__contains="@") | Q(detail__contains="@")
    for entry in in_batches(entries._base_manager.filter(personal)):
        given = json.loads(entry.detail or "{}")
        logged = {
            key: WITHHELD if value and key in DETAILS.get(entry.action, ()) else without_addresses(value, accounts)
            for key, value in given.items()
        }
        subject = WITHHELD if entry.action in SUBJECTS else without_addresses(entry.subject, accounts)
        withheld = {key: value for key, value in given.items() if value != logged[key]}
        if withheld or subject != entry.subject:
            rewrite(editor, entry.pk, subject, logged)
            moved = entry.subject if subject != entry.subject else ""
            values._base_manager.create(entry_id=entry.pk, subject=moved, detail=as_json(withheld))


def move_back(apps: Any, editor: Any) -> None:
    values = apps.get_model("accounts", "AuditValues")._base_manager
    for moved in in_batches(values.select_related("entry")):
        detail = json.loads(moved.entry.detail or "{}") | json.loads(moved.detail or "{}")
        rewrite(editor, moved.pk, moved.subject or moved.entry.subject, detail)
    values.all().delete()


def in_batches(rows: Any) -> Iterator[Any]:
    last = 0
    while batch := list(rows.filter(pk__gt=last).order_by("pk")[:BATCH]):
        yield from batch
        last = batch[-1].pk


def rewrite(editor: Any, entry: int, subject: str, detail: dict[str, Any]) -> None:
    statement = f"UPDATE {triggers.TABLE} SET subject = %s, detail = %s WHERE id = %s"
    with editor.connection.cursor() as cursor:
        cursor.execute(statement, [subject, as_json(detail), entry])


def as_json(detail: dict[str, Any]) -> str:
    return json.dumps(detail, ensure_ascii=False) if detail else ""


def without_addresses(value: Any, accounts: set[str]) -> Any:
    if isinstance(value, dict):
        return {without_addresses(key, accounts): without_addresses(item, accounts) for key, item in value.items()}
    if isinstance(value, list):
        return [without_addresses(item, accounts) for item in value]
    if isinstance(value, str):
        return ADDRESS.sub(lambda found: found[0] if found[0] in accounts else WITHHELD, value)
    return value


class Migration(migrations.Migration):
    dependencies = [("accounts", "0003_audit_values")]
    operations = [
        migrations.RunPython(triggers.running(triggers.UNGUARD), triggers.running(triggers.GUARD)),
        migrations.RunPython(move_out, move_back),
        migrations.RunPython(triggers.running(triggers.GUARD), triggers.running(triggers.UNGUARD)),
    ]
