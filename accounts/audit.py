"""The audit log. Each change of state calls `record` inside its own transaction."""

import json
from datetime import timedelta

from django.utils import timezone

from accounts.models import AuditEntry, AuditKind, User

SEEN = "seen"
SEEN_AGAIN_AFTER = timedelta(minutes=15)
# By an action's whole name, or else by its part before the dot.
_ACTIONS_BY_KIND = {
    AuditKind.SEEN: "seen audit handoff.downloaded",
    AuditKind.DECISIONS: "handoff.decided run.cancelled",
    AuditKind.CASES: "handoff run briefing answer",
    AuditKind.RULES: "policy history score route due_times briefings",
    AuditKind.PEOPLE: "person team token link",
    AuditKind.WORKFLOWS: "workflow lesson test_case test_cases schedule webhook link.shared link.stopped",
    AuditKind.DATA: "table collection document memory backup retention requester",
    AuditKind.CONNECTIONS: "connection model secret_key notices",
}
_KIND_BY_ACTION = {name: kind for kind, names in _ACTIONS_BY_KIND.items() for name in names.split()}


def record(actor: User | None, action: str, subject: object, **detail: object) -> None:
    """Adds an entry to the audit log. `actor` is None for what the command line or Handrail itself did."""
    AuditEntry.objects.create(
        actor=actor.name if actor else "",
        kind=_KIND_BY_ACTION.get(action) or _KIND_BY_ACTION.get(action.partition(".")[0], AuditKind.OTHER),
        action=action,
        subject=str(subject)[:200],
        detail=_searchable_json(detail) if detail else "",
    )


def record_seen(user: User, subject: object) -> None:
    """Logs that a user viewed something, only once in a while: reloads and polls would bury everything else."""
    since = timezone.now() - SEEN_AGAIN_AFTER
    recent = AuditEntry.objects.filter(subject=str(subject)[:200], at__gt=since)
    # Compared here, so that the database has only the index by subject to choose.
    if (user.name, SEEN) not in recent.values_list("actor", "action"):
        record(user, SEEN, subject)


def _searchable_json(detail: object) -> str:
    """Returns JSON with letters of every script unescaped. Lone surrogates, which no database stores, are replaced."""
    return json.dumps(detail, default=str, ensure_ascii=False).encode(errors="replace").decode()
