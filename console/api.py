"""Puts the API together, and turns each kind of refusal into a status and a `detail`."""

from django.http import Http404, HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, ValidationError

from accounts.rates import RateLimited
from accounts.refusal import Conflict, Refused
from console.middleware import View
from console.privacy.api import router as erasures
from handoffs.api import router as handoffs
from monitor.api import router as policies
from monitor.watcher.policy import BadPolicy
from workflows.api.blocks import router as blocks
from workflows.api.conventions import TokenOf
from workflows.api.files import router as files
from workflows.api.knowledge import router as knowledge
from workflows.api.runs import router as runs
from workflows.api.tables import router as tables
from workflows.api.workflows import router as workflows
from workflows.graph.file import BadWorkflow
from workflows.starts.api import router as webhooks

# A route that names no rule is for admins alone.
api = NinjaAPI(
    title="Handrail",
    version="1",
    description="Replies may gain fields from one release to the next.",
    auth=TokenOf(),
    urls_namespace="api",
    docs_url=None,
    openapi_url=None,
)
# In the order in which the API reference shows them.
for router in (runs, files, webhooks, workflows, policies, blocks, handoffs, erasures, tables, knowledge):
    api.add_router("", router)


def _json_error(request: HttpRequest, status: int, detail: str) -> HttpResponse:
    return api.create_response(request, {"detail": detail}, status=status)


@api.exception_handler(Refused)
@api.exception_handler(BadWorkflow)
@api.exception_handler(BadPolicy)
def _handle_refusal(request: HttpRequest, error: Exception) -> HttpResponse:
    return _json_error(request, 409 if isinstance(error, Conflict) else 422, str(error))


@api.exception_handler(RateLimited)
def _handle_rate_limit(request: HttpRequest, error: RateLimited) -> HttpResponse:
    response = _json_error(request, 429, str(error))
    response.headers["Retry-After"] = str(error.seconds)
    return response


@api.exception_handler(Http404)
def _handle_not_found(request: HttpRequest, _error: Exception) -> HttpResponse:
    return _json_error(request, 404, f"There is nothing at {request.path}. Check the address and its id.")


@api.exception_handler(AuthenticationError)
def _handle_missing_token(request: HttpRequest, _error: Exception) -> HttpResponse:
    detail = "Send a valid token as “Authorization: Bearer TOKEN”. Make one on your account page."
    return _json_error(request, 401, detail)


@api.exception_handler(ValidationError)
def _handle_bad_parameter(request: HttpRequest, error: ValidationError) -> HttpResponse:
    return _json_error(request, 422, "; ".join(f"{issue['loc'][-1]}: {issue['msg']}" for issue in error.errors))


def unknown_route(request: HttpRequest) -> HttpResponse:
    return _handle_not_found(request, Http404())


def explain_wrong_method(get_response: View) -> View:
    """Middleware that turns the API's 405 into JSON. django-ninja sends plain text, and has no handler for it."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if response.status_code == 405 and request.path.startswith("/api/"):
            allowed = response.headers["Allow"]
            response = _json_error(request, 405, f"This address takes {allowed}, not {request.method}.")
            response.headers["Allow"] = allowed
        return response

    return middleware
