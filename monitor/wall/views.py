"""The live wall. It asks for its rows by plain requests, so it needs no socket."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from accounts.access import ANYONE_SIGNED_IN, allow, signed_in
from monitor.wall.rows import wall_for


@allow(*ANYONE_SIGNED_IN)
@require_safe
@never_cache
def wall(request: HttpRequest) -> HttpResponse:
    """`have` holds the marks of the rows that the page shows. Of those, only the place is sent."""
    is_refresh = "HX-Request" in request.headers
    have = set(request.GET.get("have", "").split(".")) if is_refresh else set()
    context = {"wall": wall_for(signed_in(request)), "have": have, "now": timezone.now()}
    return render(request, "monitor/wall/rows.html" if is_refresh else "monitor/wall/page.html", context)
