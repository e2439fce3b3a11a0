"""The live wall. It asks for its rows by plain requests, so it needs no socket."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from accounts.access import ANYONE_SIGNED_IN, allow, current_user
from monitor.wall.rows import build_wall


@allow(*ANYONE_SIGNED_IN)
@require_safe
@never_cache
def wall(request: HttpRequest) -> HttpResponse:
    """Show the wall. `have` holds the marks of the rows that the page has already; of those, only the place is sent."""
    is_refresh = "HX-Request" in request.headers
    have = set(request.GET.get("have", "").split(".")) if is_refresh else set()
    context = {"wall": build_wall(current_user(request)), "have": have, "now": timezone.now()}
    return render(request, "monitor/wall/rows.html" if is_refresh else "monitor/wall/page.html", context)
