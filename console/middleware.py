"""What every request passes: a limit on its body, the cleaning of its text, and the Content-Security-Policy."""

import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from channels.db import database_sync_to_async
from django.conf import settings
from django.http import HttpRequest, HttpResponse, parse_cookie
from django.urls import Resolver404, resolve

from accounts.sessions import user_for_session
from accounts.tokens import user_for_token
from workflows.lib.values import clean_text
from workflows.resources.request_body import clean_query
from workflows.resources.uploads import MAX_UPLOAD_BYTES
from workflows.starts.links import is_shared_form

Message = Mapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[dict[str, Any], Receive, Send], Awaitable[None]]
View = Callable[[HttpRequest], HttpResponse]
CONTENT_SECURITY_POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)
# django-ninja makes these routes' views itself, so they cannot be marked.
_API_UPLOAD_ROUTES = ("api:tables", "api:table_rows", "api:files", "api:documents", "api:document")


def limit_body(application: Callable[..., Awaitable[None]]) -> Application:
    """Refuses a request that is too large as soon as that is known. Django would first spool all of it to disk."""

    async def limited_application(scope: dict[str, Any], receive: Receive, send: Send) -> None:
        limit, received = await _max_body_bytes(scope), 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received <= limit:
                return message
            await _send_too_large(scope, send, limit)
            return {"type": "http.disconnect"}

        if int(dict(scope["headers"]).get(b"content-length", 0)) > limit:
            await _send_too_large(scope, send, limit)
        else:
            await application(scope, receive_within_limit, send)

    return limited_application


async def _max_body_bytes(scope: dict[str, Any]) -> int:
    """Returns a request's body limit. A view raises it with `largest_body`; for strangers, only a shared form."""
    default: int = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    if scope["method"] == "GET":
        return default
    try:
        route = resolve(scope["path"])
    except Resolver404:
        return default
    view_limit = (
        MAX_UPLOAD_BYTES if route.view_name in _API_UPLOAD_ROUTES else getattr(route.func, "largest_body", default)
    )
    if view_limit <= default:
        return view_limit
    if route.url_name == "shared_form" and await database_sync_to_async(is_shared_form)(route.kwargs["key"]):
        return view_limit
    return view_limit if await database_sync_to_async(_has_valid_token_or_session)(dict(scope["headers"])) else default


def _has_valid_token_or_session(headers: dict[bytes, bytes]) -> bool:
    token = headers.get(b"authorization", b"").decode("latin-1").partition(" ")[2]
    if token and user_for_token(token):
        return True
    key = parse_cookie(headers.get(b"cookie", b"").decode("latin-1")).get(settings.SESSION_COOKIE_NAME, "")
    return user_for_session(key) is not None


async def _send_too_large(scope: dict[str, Any], send: Send, limit: int) -> None:
    text = f"This is too large. A request may have at most {limit:,} bytes."
    if limit == settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
        text += " Where files are taken, the limit is higher for those who are signed in or send a valid token."
    wants_page = b"text/html" in dict(scope["headers"]).get(b"accept", b"")
    kind, body = (b"text/plain", text) if wants_page else (b"application/json", json.dumps({"detail": text}))
    await send({"type": "http.response.start", "status": 413, "headers": [(b"content-type", kind)]})
    await send({"type": "http.response.body", "body": body.encode()})


def storable_text(get_response: View) -> View:
    """Makes the text of a query, a form and the cookies storable, once, before any view sees it."""

    def middleware(request: HttpRequest) -> HttpResponse:
        # A body is left unread for the API, which takes files and JSON under any content type.
        names = ("GET",) if request.path.startswith("/api/") else ("GET", "POST")
        for name in names:
            setattr(request, name, clean_query(getattr(request, name)))
        request.COOKIES = {name: clean_text(value) for name, value in request.COOKIES.items()}
        return get_response(request)

    return middleware


def content_security_policy(get_response: View) -> View:
    """Tells browsers to load nothing from other hosts, and to run no inline script or style."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers["Content-Security-Policy"] = CONTENT_SECURITY_POLICY
        return response

    return middleware
