"""Keeps an open case page up to date, by its socket or by polling."""

from channels.db import database_sync_to_async
from django.template.loader import render_to_string

from accounts.models import Role, User
from accounts.sockets import GuardedConsumer, NoLongerAllowed
from handoffs.case_page.notes import notes_on
from handoffs.case_page.presence import be_present, case_group, leave
from handoffs.cases.case import case_of
from handoffs.cases.signals import INBOX
from handoffs.decisions.outcome import outcome_for
from handoffs.models import Handoff
from handoffs.models.handoff import Handoffs


def mark_of(handoff: Handoff) -> str:
    """When this changes, the page asks again for its assignment and due time, which cost more to draw."""
    times = [moment and int(moment.timestamp()) for moment in (handoff.due_at, handoff.snoozed_until)]
    facts = (handoff.status, handoff.assignee_id, handoff.team_id, handoff.is_limited, handoff.priority, *times)
    return " ".join(map(str, facts))


def news_of(handoff: Handoff, user: User) -> dict[str, str]:
    """Asking for it is what tells the others that `user` has the case open."""
    others = be_present(handoff, user) if handoff.is_open else []
    return {
        "mark": render_to_string("handoffs/case_page/mark.html", {"mark": mark_of(handoff)}),
        "presence": render_to_string("handoffs/case_page/presence.html", {"others": others}),
        "notes": render_to_string("handoffs/case_page/note_list.html", {"notes": notes_on(handoff)}),
    }


def closing_of(handoff: Handoff) -> str:
    context = {"handoff": handoff, "outcome": outcome_for(handoff, case_of(handoff))}
    return render_to_string("handoffs/decisions/closed.html", context)


class CaseConsumer(GuardedConsumer):
    roles = (Role.OPERATOR,)
    further_groups = (INBOX,)

    def __init__(self) -> None:
        super().__init__()
        self._shown: dict[str, str] = {}

    @property
    def handoff_id(self) -> int:
        return int(self.scope["url_route"]["kwargs"]["handoff_id"])

    @property
    def group(self) -> str:
        return case_group(self.handoff_id)

    def may_follow(self, user: User) -> bool:
        return self._visible_to(user).exists()

    async def catch_up(self) -> None:
        if fragments := await self.query(self._news):
            await self.send(text_data=fragments)

    async def left(self) -> None:
        await database_sync_to_async(leave)(self.handoff_id, self.user)

    def _visible_to(self, user: User) -> Handoffs:
        return Handoff.objects.visible_to(user).filter(pk=self.handoff_id)

    def _news(self) -> str:
        if (handoff := self._visible_to(self.user).first()) is None:
            raise NoLongerAllowed
        parts = news_of(handoff, self.user)
        if not handoff.is_open and "closed" not in self._shown:
            parts["closed"] = closing_of(handoff)
        changed = [html for name, html in parts.items() if html != self._shown.get(name)]
        self._shown |= parts
        return "".join(changed)
