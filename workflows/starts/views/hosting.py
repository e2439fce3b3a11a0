"""What the form, the chat and the requester's page share."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import wraps
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.cache import add_never_cache_headers
from django_htmx.http import HttpResponseClientRefresh

from accounts import rates
from accounts.access import signed_in
from accounts.models import User
from accounts.refusal import Refused
from workflows.blocks.start import Start, start_of
from workflows.engine import daily_cap
from workflows.graph.file import WorkflowFile
from workflows.models import SharedLink, Workflow, requesters
from workflows.models.starts import new_key

View = Callable[..., HttpResponse]
COOKIE = "handrail_visitor"
KEPT_FOR = timedelta(days=90)
KEY = re.compile(r"[\w-]{32}", re.ASCII)


class Closed(Refused):
    """There is no such page, or not any more. It tells a stranger nothing about why."""


@dataclass(frozen=True)
class Entrance:
    """A published workflow as someone reached it: by its shared `link`, or signed in as `by`."""

    workflow: Workflow
    file: WorkflowFile
    link: SharedLink | None
    by: User | None
    requester: str

    @property
    def start(self) -> Start:
        return start_of(self.file)

    def count_request(self, request: HttpRequest) -> None:
        if self.link:
            rates.count(rates.PER_VISITOR, self.link.key, rates.visitor(request))
            rates.count(rates.PER_LINK, self.link.key)

    def note(self, refusal: Refused) -> None:
        """Outside the request's transaction, which the refusal has undone."""
        if isinstance(refusal, daily_cap.CapReached):
            daily_cap.note_turned_away(self.workflow)

    def warning(self) -> Refused | None:
        """So that nobody fills in a form that cannot be sent."""
        return daily_cap.CapReached() if self.link and daily_cap.today_of(self.workflow.pk).is_used_up else None


def by_link(request: HttpRequest, page: str, key: str) -> Entrance:
    """The view must be `@knows_the_browser`."""
    links = SharedLink.objects.select_related("workflow__published").defer("workflow__draft")
    link = links.filter(page=page, key=key).first()
    if link is None or link.workflow.published is None or link.workflow.is_archived:
        raise Closed("This link does not work, or not any more. Ask whoever gave it to you for a new one.")
    return Entrance(
        link.workflow, link.workflow.published.file, link, None, requesters.of_browser(request.COOKIES[COOKIE])
    )


def by_account(request: HttpRequest, workflow_id: int) -> Entrance:
    workflow = Workflow.objects.select_related("published").defer("draft").filter(pk=workflow_id).first()
    if workflow is None or workflow.published is None or workflow.is_archived:
        raise Closed("This workflow is not published, or it is archived. A builder can publish or restore it.")
    user = signed_in(request)
    return Entrance(workflow, workflow.published.file, None, user, requesters.of_account(user))


def requesters_at(request: HttpRequest) -> list[str]:
    """Whose chats this browser may read: those of its cookie, and those of its account."""
    cookie = request.COOKIES.get(COOKIE, "")
    found = [requesters.of_browser(cookie)] if KEY.fullmatch(cookie) else []
    return [*found, requesters.of_account(signed_in(request))] if request.user.pk else found


def knows_the_browser(view: View) -> View:
    """Gives it a cookie that nobody can guess, or renews the one that it has."""

    @wraps(view)
    def page(request: HttpRequest, **route: Any) -> HttpResponse:
        if not KEY.fullmatch(request.COOKIES.get(COOKIE, "")):
            request.COOKIES[COOKIE] = new_key()
        response, secure = view(request, **route), settings.SESSION_COOKIE_SECURE
        response.set_cookie(COOKIE, request.COOKIES[COOKIE], KEPT_FOR, secure=secure, httponly=True, samesite="Lax")
        return response

    return page


def hosted(view: View) -> View:
    """Keeps a page out of caches and search engines, and its address from every other site."""

    @wraps(view)
    def page(request: HttpRequest, **route: Any) -> HttpResponse:
        try:
            response = view(request, **route)
        except Closed as closed:
            if "HX-Request" in request.headers and request.method == "GET":
                return HttpResponseClientRefresh()
            response = render(request, "workflows/starts/closed.html", {"reason": closed}, status=404)
        add_never_cache_headers(response)
        response.headers["X-Robots-Tag"] = "noindex, nofollow"
        # Under "no-referrer" browsers also blank a form's Origin, which the check against forgery needs.
        response.headers["Referrer-Policy"] = "same-origin"
        return response

    return page


def status_for(request: HttpRequest, refusal: Refused | None) -> int:
    """htmx shows only what comes with a 200."""
    return 429 if isinstance(refusal, rates.TooMany) and "HX-Request" not in request.headers else 200
