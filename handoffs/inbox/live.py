"""Keeps the inbox and the count in the navigation up to date, by a socket or by polling."""

from django.http import QueryDict
from django.template.loader import render_to_string
from django.utils import timezone

from accounts.models import Role, User
from accounts.secrets import digest
from accounts.sockets import GuardedConsumer
from handoffs.cases.signals import INBOX
from handoffs.inbox.filters import Look
from handoffs.inbox.lists import count, counts, listing, row_of
from handoffs.models import Handoff
from workflows.lib.values import Json
from workflows.resources.request_body import clean_query


def news(user: User, query: QueryDict, seen: str) -> tuple[str, str]:
    """A mark of how things stand and, unless that is `seen`, the fragments that show it.

    Every page has the count. The inbox asks for its `list` as well, and a case page for who has its `case`.
    """
    now, shown = timezone.now(), Json()
    if "list" in query:
        look = Look.of(query)
        shown["counts"] = counts(user, now)
        shown["count"] = shown["counts"]["open"]
        if not (look.view == "done" and look.q):  # which may read every case ever closed
            shown["listing"] = listing(look, user, now)
    else:
        shown["count"] = count("open", user, now)
    if (number := query.get("case", "")).isdecimal() and len(number) < 18:
        cases = Handoff.objects.visible_to(user).select_related("run", "team", "assignee", "decided_by")
        if handoff := cases.filter(pk=int(number)).first():
            shown["case_row"] = row_of(handoff, user, now)
    mark = digest(repr(shown))[:16]
    return mark, "" if mark == seen else render_to_string("handoffs/inbox/news.html", shown)


class InboxConsumer(GuardedConsumer):
    roles = (Role.OPERATOR,)
    _seen = ""

    @property
    def group(self) -> str:
        return INBOX

    async def catch_up(self) -> None:
        query = clean_query(QueryDict(self.scope["query_string"]))
        self._seen, fragments = await self.query(lambda: news(self.user, query, self._seen))
        if fragments:
            await self.send(text_data=fragments)
