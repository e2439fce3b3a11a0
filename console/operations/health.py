"""The answers that say whether the database works: the health probe, and the page for a request that raised."""

import sys

from django.db import DatabaseError, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views.defaults import server_error

from accounts.access import public
from workflows.lib import storage_errors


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
    again = {"Retry-After": "10"}
    if request.path.startswith("/api/"):
        detail = f"{cause} What was saved earlier is safe. Try again later."
        return JsonResponse({"detail": detail}, status=503, headers=again)
    return HttpResponse(render_to_string("503.html", {"cause": cause}), status=503, headers=again)
