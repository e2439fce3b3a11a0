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
from accounts.access import current_user
from accounts.models import User
from accounts.refusal import Refused
from workflows.blocks.start import Start, start_of
from workflows.engine import daily_cap
from workflows.graph.file import WorkflowFile
from workflows.models import SharedLink, Workflow, requesters
from workflows.models.starts import new_key
from workflows.starts.open_tools import unagreed_tools

View = Callable[..., HttpResponse]
COOKIE = "handrail_visitor"
COOKIE_AGE = timedelta(days=90)
KEY_PATTERN = re.compile(r"[\w-]{32}", re.ASCII)


class PageClosed(Refused):
    """There is no such page, or not any more. It tells a stranger nothing about why."""


@dataclass(frozen=True)
class Access:
    """A published workflow as someone reached it: by its shared `link`, or signed in as `by`."""

    workflow: Workflow
    file: WorkflowFile
    link: SharedLink | None
    by: User | None
    requester: str

    @property
    def start(self) -> Start:
        return start_of(self.file)

    def check_rate_limits(self, request: HttpRequest) -> None:
        """Count the request against a shared link's limits, or raise RateLimited. Access by account has none."""
        if self.link:
            rates.count_or_refuse(rates.PER_VISITOR, self.link.key, rates.client_address(request))
            rates.count_or_refuse(rates.PER_LINK, self.link.key)

    def record_refusal(self, refusal: Refused) -> None:
        """Count a request that the daily cap turned away, outside its transaction, which the refusal has undone."""
        if isinstance(refusal, daily_cap.CapReached):
            daily_cap.count_refused_request(self.workflow)

    def cap_warning(self) -> Refused | None:
        """The refusal that a used-up daily cap would give, so that nobody fills in a form that cannot be sent."""
        return daily_cap.CapReached() if self.link and daily_cap.usage_today(self.workflow.pk).is_used_up else None


def access_by_link(request: HttpRequest, page: str, key: str) -> Access:
    """Find the workflow behind a shared link. The view must be `@sets_visitor_cookie`."""
    links = SharedLink.objects.select_related("workflow__published").defer("workflow__draft")
    link = links.filter(page=page, key=key).first()
    if link is None or link.workflow.published is None or link.workflow.is_archived:
        raise PageClosed("This link does not work, or not any more. Ask whoever gave it to you for a new one.")
    if unagreed_tools(link):
        raise PageClosed("This page is paused for now. Try again later, or ask whoever gave you the link.")
    requester = requesters.from_browser_cookie(request.COOKIES[COOKIE])
    return Access(link.workflow, link.workflow.published.file, link, None, requester)


def access_by_account(request: HttpRequest, workflow_id: int) -> Access:
    """The signed-in user's access to a workflow's hosted pages. Raise PageClosed unless published and not archived."""
    workflow = Workflow.objects.select_related("published").defer("draft").filter(pk=workflow_id).first()
    if workflow is None or workflow.published is None or workflow.is_archived:
        raise PageClosed("This workflow is not published, or it is archived. A builder can publish or restore it.")
    user = current_user(request)
    return Access(workflow, workflow.published.file, None, user, requesters.from_account(user))


def requester_ids(request: HttpRequest) -> list[str]:
    """Whose chats this browser may read: those of its cookie, and those of its account."""
    cookie = request.COOKIES.get(COOKIE, "")
    found = [requesters.from_browser_cookie(cookie)] if KEY_PATTERN.fullmatch(cookie) else []
    return [*found, requesters.from_account(current_user(request))] if request.user.pk else found


def sets_visitor_cookie(view: View) -> View:
    """Make a view give the browser a cookie that nobody can guess, or renew the one that it has."""

    @wraps(view)
    def page(request: HttpRequest, **route: Any) -> HttpResponse:
        if not KEY_PATTERN.fullmatch(request.COOKIES.get(COOKIE, "")):
            request.COOKIES[COOKIE] = new_key()
        response, secure = view(request, **route), settings.SESSION_COOKIE_SECURE
        response.set_cookie(COOKIE, request.COOKIES[COOKIE], COOKIE_AGE, secure=secure, httponly=True, samesite="Lax")
        return response

    return page


def hosted_page(view: View) -> View:
    """Shows PageClosed as a 404, and keeps a page out of caches and search engines and its address from other sites."""

    @wraps(view)
    def page(request: HttpRequest, **route: Any) -> HttpResponse:
        try:
            response = view(request, **route)
        except PageClosed as closed:
            if "HX-Request" in request.headers and request.method == "GET":
                return HttpResponseClientRefresh()
            response = render(request, "workflows/starts/closed.html", {"reason": closed}, status=404)
        add_never_cache_headers(response)
        response.headers["X-Robots-Tag"] = "noindex, nofollow"
        # Under "no-referrer" browsers also blank a form's Origin, which the check against forgery needs.
        response.headers["Referrer-Policy"] = "same-origin"
        return response

    return page


def http_status(request: HttpRequest, refusal: Refused | None) -> int:
    """429 for a rate limit, and otherwise 200. Always 200 for htmx, which shows nothing else."""
    return 429 if isinstance(refusal, rates.RateLimited) and "HX-Request" not in request.headers else 200
