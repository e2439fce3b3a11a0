"""Keeps the inbox and the count in the navigation up to date, by a socket or by polling."""

from django.http import QueryDict
from django.template.loader import render_to_string
from django.utils import timezone

from accounts.models import Role, User
from accounts.secrets import digest
from accounts.sockets import GuardedConsumer
from handoffs.cases.signals import INBOX
from handoffs.inbox.filters import InboxFilter
from handoffs.inbox.lists import count_label, counts_by_view, inbox_row, load_inbox_page
from handoffs.models import Handoff
from workflows.lib.values import Json
from workflows.resources.request_body import clean_query


def inbox_updates(user: User, query: QueryDict, seen: str) -> tuple[str, str]:
    """Return a fingerprint of the inbox and, unless that is `seen`, the fragments that show it.

    Every page has the count. The inbox asks for its `list` as well, and a case page for who has its `case`.
    """
    now, context = timezone.now(), Json()
    if "list" in query:
        filters = InboxFilter.from_query(query)
        context["counts"] = counts_by_view(user, now)
        context["count"] = context["counts"]["open"]
        if not (filters.view == "done" and filters.q):  # which may read every case ever closed
            context["listing"] = load_inbox_page(filters, user, now)
    else:
        context["count"] = count_label("open", user, now)
    if (number := query.get("case", "")).isdecimal() and len(number) < 18:
        cases = Handoff.objects.visible_to(user).select_related("run", "team", "assignee", "decided_by")
        if handoff := cases.filter(pk=int(number)).first():
            context["case_row"] = inbox_row(handoff, user, now)
    mark = digest(repr(context))[:16]
    return mark, "" if mark == seen else render_to_string("handoffs/inbox/news.html", context)


class InboxConsumer(GuardedConsumer):
    roles = (Role.OPERATOR,)
    _seen = ""

    @property
    def group(self) -> str:
        return INBOX

    async def catch_up(self) -> None:
        """Send the inbox's fragments if they have changed since the last update."""
        query = clean_query(QueryDict(self.scope["query_string"]))
        self._seen, fragments = await self.query(lambda: inbox_updates(self.user, query, self._seen))
        if fragments:
            await self.send(text_data=fragments)
