"""The banner that says that the workers or Redis are missing, for a page that is already open."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from accounts.access import ANYONE_SIGNED_IN, allow


@allow(*ANYONE_SIGNED_IN)
@require_safe
@never_cache
def outage_banner(request: HttpRequest) -> HttpResponse:
    return render(request, "monitor/operations/outage.html")
