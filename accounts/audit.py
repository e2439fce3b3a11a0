"""The audit log. Each change of state calls `record` inside its own transaction.

Nothing can be taken out of the log, so what may be personal never goes in. The entry holds WITHHELD in its place, and
the value is stored beside it, as AuditValues.
"""

import json
import re
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from accounts.models import AuditEntry, AuditKind, AuditValues, Link, User

SEEN = "seen"
SEEN_AGAIN_AFTER = timedelta(minutes=15)
# By an action's whole name, or else by its part before the dot.
_ACTIONS_BY_KIND = {
    AuditKind.SEEN: "seen audit handoff.downloaded",
    AuditKind.DECISIONS: "handoff.decided handoff.overruled run.cancelled",
    AuditKind.CASES: "handoff run briefing answer",
    AuditKind.RULES: "policy history score route due_times briefings",
    AuditKind.PEOPLE: "person team token link",
    AuditKind.WORKFLOWS: "workflow lesson test_case test_cases schedule webhook link.shared link.stopped",
    AuditKind.DATA: "table collection document memory backup retention requester region",
    AuditKind.CONNECTIONS: "connection model secret_key notices",
}
_KIND_BY_ACTION = {name: kind for kind, names in _ACTIONS_BY_KIND.items() for name in names.split()}

WITHHELD = "[…]"
# The details that may quote a requester, by action. An email address is withheld wherever it stands.
_PERSONAL_DETAILS = {
    "handoff.looked_up": ("arguments",),
    "policy.sampled": ("arguments",),
    "lesson.edited": ("text", "request", "reply"),
    "lesson.accepted": ("text",),
    "lesson.restored": ("text",),
    "audit.exported": ("search",),
    "schedule.missed": ("reason",),
    "table.imported": ("file",),
}
# The subject of these is a file's name, which is often a person's.
_PERSONAL_SUBJECTS = {"document.added", "document.replaced", "document.removed", "history.uploaded", "history.removed"}
_ADDRESS = re.compile(r"(?<![\w.+%'-])[\w.+%'-]+@[\w-]+(?:\.[\w-]+)+")


def record(actor: User | None, action: str, subject: object, **detail: object) -> None:
    """Adds an entry to the audit log. `actor` is None for what the command line or Handrail itself did."""
    name, given = str(subject)[:200], json.loads(_searchable_json(detail))
    logged = {
        key: WITHHELD if value and key in _PERSONAL_DETAILS.get(action, ()) else _without_addresses(value)
        for key, value in given.items()
    }
    entry = AuditEntry(
        actor=actor.name if actor else "",
        kind=_KIND_BY_ACTION.get(action) or _KIND_BY_ACTION.get(action.partition(".")[0], AuditKind.OTHER),
        action=action,
        subject=WITHHELD if action in _PERSONAL_SUBJECTS else _without_addresses(name),
        detail=_searchable_json(logged) if logged else "",
    )
    withheld = {key: value for key, value in given.items() if value != logged[key]}
    with transaction.atomic(savepoint=False):
        entry.save()
        if withheld or entry.subject != name:
            AuditValues.objects.create(
                entry=entry,
                subject=name if entry.subject != name else "",
                detail=_searchable_json(withheld) if withheld else "",
            )


def read(entry: AuditEntry) -> tuple[str, dict[str, Any]]:
    """Returns an entry's subject and details, with its personal values unless those have been erased."""
    values = getattr(entry, "personal", None) or AuditValues()
    return values.subject or entry.subject, json.loads(entry.detail or "{}") | json.loads(values.detail or "{}")


def erase_values(subjects: Iterable[object]) -> None:
    """Deletes the personal values of all entries about these subjects, such as cases and lessons."""
    AuditValues.objects.filter(entry__subject__in=[str(subject) for subject in subjects]).delete()


def record_seen(user: User, subject: object) -> None:
    """Logs that a user viewed something, only once in a while: reloads and polls would bury everything else."""
    since = timezone.now() - SEEN_AGAIN_AFTER
    recent = AuditEntry.objects.filter(subject=_without_addresses(str(subject)[:200]), at__gt=since)
    # Compared here, so that the database has only the index by subject to choose.
    if (user.name, SEEN) not in recent.values_list("actor", "action"):
        record(user, SEEN, subject)


def _without_addresses(value: Any) -> Any:
    """Returns a JSON value with its email addresses withheld, but for any that is the name of an account."""
    if isinstance(value, dict):
        return {_without_addresses(key): _without_addresses(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_addresses(item) for item in value]
    if isinstance(value, str) and "@" in value:
        return _ADDRESS.sub(lambda found: found[0] if _is_account_name(found[0]) else WITHHELD, value)
    return value


def _is_account_name(name: str) -> bool:
    return User.objects.filter(name=name).exists() or Link.objects.filter(name=name).exists()


def _searchable_json(detail: object) -> str:
    """Returns JSON with letters of every script unescaped. Lone surrogates, which no database stores, are replaced."""
    return json.dumps(detail, default=str, ensure_ascii=False).encode(errors="replace").decode()
