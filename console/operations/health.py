"""Whether the install works: the health probe, the page for a request that raised, and runs that are stuck."""

import sys
from datetime import timedelta

from django.db import DatabaseError, connection
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils import timezone
from django.views.defaults import server_error

from accounts.access import public
from handoffs.models import Handoff
from workflows.lib import storage_errors
from workflows.models import ENDED, Run, Status, WaitsFor


@public
def healthz(_request: HttpRequest) -> HttpResponse:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except DatabaseError:
        return HttpResponse("The database does not answer.\n", "text/plain", status=503)
    return HttpResponse("ok\n", "text/plain")


def failure_page(request: HttpRequest) -> HttpResponse:
    """Answers a request that raised, without the database. Django calls it while it handles the exception."""
    if not (cause := storage_errors.explain(sys.exception())):
        return server_error(request)
    headers = {"Retry-After": "10"}
    if request.path.startswith("/api/"):
        detail = f"{cause} What was saved earlier is safe. Try again later."
        return JsonResponse({"detail": detail}, status=503, headers=headers)
    return HttpResponse(render_to_string("503.html", {"cause": cause}), status=503, headers=headers)


LATE_AFTER = timedelta(minutes=1)
QUEUED_TOO_LONG = timedelta(minutes=5)


def stuck_runs() -> dict[str, QuerySet[Run]]:
    """Returns the runs that should be moving and are not, by reason. Each query uses an index of unfinished runs."""
    now, waiting = timezone.now(), Run.objects.filter(status=Status.WAITING)
    cases = Handoff.objects.filter(run=OuterRef("pk"), closed_at=None)
    parts = Run.objects.filter(parent=OuterRef("pk"), status__in=[status for status in Status if status not in ENDED])
    return {
        "overdue": Run.objects.filter(due_at__lt=now - LATE_AFTER).exclude(status=Status.QUEUED),
        "queued": Run.objects.filter(status=Status.QUEUED, due_at__lt=now - QUEUED_TOO_LONG),
        "no_case": waiting.filter(~Exists(cases), waits_for=WaitsFor.PERSON, is_test=False),
        "no_parts": waiting.filter(~Exists(parts), waits_for=WaitsFor.RUNS),
    }
