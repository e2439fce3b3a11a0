"""What an open page must be told, whether it listens on a socket or polls."""

from django.http import QueryDict
from django.template.loader import render_to_string
from django.utils import timezone

from accounts.models import User
from accounts.secrets import digest
from handoffs.models import Handoff
from handoffs.queue.filters import Look
from handoffs.queue.lists import count, counts, listing, row_of
from workflows.lib.values import Json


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
    return mark, "" if mark == seen else render_to_string("handoffs/queue/news.html", shown)
