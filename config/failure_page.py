"""The answer to a request that raised. It needs no database."""

import sys

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views.defaults import server_error

from workflows.lib import storage_errors


def failure_page(request: HttpRequest) -> HttpResponse:
    """Django calls it while the exception is being handled, whether a view raised it or a middleware."""
    if not (cause := storage_errors.explain(sys.exception())):
        return server_error(request)
    again = {"Retry-After": "10"}
    if request.path.startswith("/api/"):
        detail = f"{cause} What was saved earlier is safe. Try again later."
        return JsonResponse({"detail": detail}, status=503, headers=again)
    return HttpResponse(render_to_string("503.html", {"cause": cause}), status=503, headers=again)
