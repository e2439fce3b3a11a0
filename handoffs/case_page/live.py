"""Keeps an open case page up to date, by its socket or by polling."""

from channels.db import database_sync_to_async
from django.template.loader import render_to_string

from accounts.models import Role, User
from accounts.sockets import GuardedConsumer, NoLongerAllowed
from handoffs.case_page.notes import notes_of
from handoffs.case_page.presence import case_broadcast_group, clear_presence, record_presence
from handoffs.cases.case import load_case
from handoffs.cases.signals import INBOX
from handoffs.decisions.outcome import decision_outcome
from handoffs.models import Handoff
from handoffs.models.handoff import Handoffs


def case_fingerprint(handoff: Handoff) -> str:
    """Return a string whose change makes the page refetch its assignment and due time, which cost more to draw."""
    times = [moment and int(moment.timestamp()) for moment in (handoff.due_at, handoff.snoozed_until)]
    facts = (handoff.status, handoff.assignee_id, handoff.team_id, handoff.is_limited, handoff.priority, *times)
    return " ".join(map(str, facts))


def render_live_fragments(handoff: Handoff, user: User) -> dict[str, str]:
    """Render the case's fingerprint, viewers and notes. This also tells the others that `user` has the case open."""
    others = record_presence(handoff, user) if handoff.is_open else []
    return {
        "mark": render_to_string("handoffs/case_page/mark.html", {"mark": case_fingerprint(handoff)}),
        "presence": render_to_string("handoffs/case_page/presence.html", {"others": others}),
        "notes": render_to_string("handoffs/case_page/note_list.html", {"notes": notes_of(handoff)}),
    }


def render_closed_notice(handoff: Handoff) -> str:
    context = {"handoff": handoff, "outcome": decision_outcome(handoff, load_case(handoff))}
    return render_to_string("handoffs/decisions/closed.html", context)


class CaseConsumer(GuardedConsumer):
    roles = (Role.OPERATOR,)
    extra_groups = (INBOX,)

    def __init__(self) -> None:
        super().__init__()
        self._shown: dict[str, str] = {}

    @property
    def handoff_id(self) -> int:
        return int(self.scope["url_route"]["kwargs"]["handoff_id"])

    @property
    def group(self) -> str:
        return case_broadcast_group(self.handoff_id)

    def may_follow(self, user: User) -> bool:
        return self._case_if_visible(user).exists()

    async def catch_up(self) -> None:
        """Send the page's fragments that have changed since the last update."""
        if fragments := await self.query(self._render_unsent_fragments):
            await self.send(text_data=fragments)

    async def on_disconnect(self) -> None:
        """Clear the user's presence on the case when the socket closes."""
        await database_sync_to_async(clear_presence)(self.handoff_id, self.user)

    def _case_if_visible(self, user: User) -> Handoffs:
        return Handoff.objects.visible_to(user).filter(pk=self.handoff_id)

    def _render_unsent_fragments(self) -> str:
        """Render the changed fragments and note them as shown. Raise NoLongerAllowed if the case is now hidden."""
        if (handoff := self._case_if_visible(self.user).first()) is None:
            raise NoLongerAllowed
        parts = render_live_fragments(handoff, self.user)
        if not handoff.is_open and "closed" not in self._shown:
            parts["closed"] = render_closed_notice(handoff)
        changed = [html for name, html in parts.items() if html != self._shown.get(name)]
        self._shown |= parts
        return "".join(changed)
