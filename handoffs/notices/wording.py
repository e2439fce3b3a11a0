"""What a notice says outside Handrail. It holds a case's headline, and never its notes or messages."""

from collections import Counter
from collections.abc import Sequence

from django.conf import settings
from django.urls import reverse

from handoffs.models.notice import Kind, Notice
from workflows.lib.values import Json, shorten

MAX_LISTED = 10
_COUNT_LABELS = {
    Kind.TIMED_OUT: "timed out",
    Kind.OVERDUE: "overdue",
    Kind.MENTIONED: "mentioning you",
    Kind.ASSIGNED: "assigned to you",
    Kind.REQUESTER_WROTE: "with a new message",
    Kind.OPENED: "new",
}


def email_subject(notices: Sequence[Notice]) -> str:
    if len(notices) == 1:
        return f"[Case {notices[0].handoff_id}] {notices[0].words}: {shorten(notices[0].handoff.headline, 120)}"
    counts = Counter(kind for kind, _ in {(notice.kind, notice.handoff_id) for notice in notices})
    parts = (f"{counts[kind]} {label}" for kind, label in _COUNT_LABELS.items() if counts[kind])
    return "Cases in Handrail: " + ", ".join(parts)


def digest_text(notices: Sequence[Notice]) -> str:
    """List notices as plain text. The most pressing come first, since only the first few are listed."""
    kinds = list(_COUNT_LABELS)
    ordered = sorted(notices, key=lambda notice: (kinds.index(Kind(notice.kind)), notice.handoff.priority, notice.pk))
    parts = [_notice_paragraph(notice) for notice in ordered[:MAX_LISTED]]
    if more := len(ordered[MAX_LISTED:]):
        parts.append(f"And {more:,} more, in the inbox. {absolute_url('inbox')}".strip())
    return "\n\n".join(parts)


def email_text(notices: Sequence[Notice]) -> str:
    footer = f"Choose which emails you get under Notices in Handrail. {absolute_url('notices')}"
    return f"{digest_text(notices)}\n\n{footer}".strip()


def webhook_event(notice: Notice) -> Json:
    case = notice.handoff
    about = {
        "id": case.pk,
        "run": case.run_id,
        "workflow": case.workflow_id,
        "status": case.status,
        "headline": case.headline,
        "priority": case.get_priority_display().lower(),
        "team": case.team.name if case.team else None,
        "due_at": case.due_at.isoformat() if case.due_at else None,
        "url": absolute_url("case", case.pk) or None,
    }
    return {"type": f"case.{notice.kind}", "timestamp": notice.created_at.isoformat(), "data": about}


def absolute_url(route: str, *arguments: int) -> str:
    """Return a route's full URL, or "" until Handrail has an address that works from elsewhere."""
    return settings.HANDRAIL_URL + reverse(route, args=arguments) if settings.HANDRAIL_URL else ""


def _notice_paragraph(notice: Notice) -> str:
    case = notice.handoff
    head = f"{notice.words} (case {case.pk}, {case.get_priority_display().lower()} priority)"
    return f"{head}\n{shorten(case.headline, 300)}\n{absolute_url('case', case.pk)}".strip()
