"""What a notice says outside Handrail. It holds a case's headline, and never its notes or messages."""

from collections import Counter
from collections.abc import Sequence

from django.conf import settings
from django.urls import reverse

from handoffs.models.notice import Kind, Notice
from workflows.lib.values import Json, shorten

MOST_LISTED = 10
_COUNTED = {
    Kind.TIMED_OUT: "timed out",
    Kind.OVERDUE: "overdue",
    Kind.MENTIONED: "mentioning you",
    Kind.ASSIGNED: "assigned to you",
    Kind.REQUESTER_WROTE: "with a new message",
    Kind.OPENED: "new",
}


def subject(notices: Sequence[Notice]) -> str:
    if len(notices) == 1:
        return f"[Case {notices[0].handoff_id}] {notices[0].words}: {shorten(notices[0].handoff.headline, 120)}"
    counts = Counter(kind for kind, _ in {(one.kind, one.handoff_id) for one in notices})
    return "Cases in Handrail: " + ", ".join(
        f"{counts[kind]} {said}" for kind, said in _COUNTED.items() if counts[kind]
    )


def text(notices: Sequence[Notice]) -> str:
    """The most pressing come first, since only the first few are listed."""
    ordered = sorted(notices, key=lambda one: (list(_COUNTED).index(Kind(one.kind)), one.handoff.priority, one.pk))
    parts = [_paragraph(one) for one in ordered[:MOST_LISTED]]
    if more := len(ordered[MOST_LISTED:]):
        parts.append(f"And {more:,} more, in the inbox. {link('inbox')}".strip())
    return "\n\n".join(parts)


def email_text(notices: Sequence[Notice]) -> str:
    return f"{text(notices)}\n\nChoose which emails you get under Notices in Handrail. {link('notices')}".strip()


def event(notice: Notice) -> Json:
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
        "url": link("case", case.pk) or None,
    }
    return {"type": f"case.{notice.kind}", "timestamp": notice.created_at.isoformat(), "data": about}


def link(route: str, *arguments: int) -> str:
    """Nothing until Handrail has an address that works from elsewhere."""
    return settings.HANDRAIL_URL + reverse(route, args=arguments) if settings.HANDRAIL_URL else ""


def _paragraph(notice: Notice) -> str:
    case = notice.handoff
    head = f"{notice.words} (case {case.pk}, {case.get_priority_display().lower()} priority)"
    return f"{head}\n{shorten(case.headline, 300)}\n{link('case', case.pk)}".strip()
