"""Live pages: WebSockets that only the right people can open or keep open, and polling for when none is open."""

import asyncio
import contextlib
import logging
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic
from typing import Any, TypeVar

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from channels.routing import URLRouter
from channels.sessions import CookieMiddleware
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.http.request import split_domain_port, validate_host
from django.urls import re_path
from django.utils.cache import add_never_cache_headers

from accounts.models import Role, User
from accounts.secrets import digest
from accounts.sessions import user_for_session

T = TypeVar("T")
log = logging.getLogger(__name__)

NOT_ALLOWED = 1008
TRY_AGAIN_LATER = 1013  # htmx reconnects after this code
MIN_GAP_SECONDS = 0.02
TIME_SHARE = 0.4  # of the process's time that all sockets may take, so that they never crowd out requests
MAX_COST_SECONDS = 1  # a catch-up that took longer was waiting for the database


@dataclass
class Pacer:
    """Hands out starting times. With few sockets nobody waits; with many, each is brought up to date less often."""

    free_at: float = 0

    def reserve(self, cost: float) -> float:
        """Books a catch-up that is expected to take `cost` seconds, and returns how long it must wait."""
        now = monotonic()
        start = max(now, self.free_at)
        self.free_at = start + min(cost, MAX_COST_SECONDS) / TIME_SHARE
        return start - now


_pacer = Pacer()


class NoLongerAllowed(Exception):
    """Raised by a `catch_up` that finds, before the next check would, that its reader's access has ended."""


class GuardedConsumer(AsyncWebsocketConsumer):
    """Keeps one browser up to date.

    A subclass names its `roles` and its `group`, and writes `catch_up`. That runs on connecting, after the group
    is sent {"type": "changed"}, and on every tick, so a dropped broadcast loses nothing. It never runs twice at once.
    Access is checked afresh before each, so nothing that happens after it has ended is sent.
    """

    roles: tuple[Role, ...] | None = None
    extra_groups: tuple[str, ...] = ()
    tick_seconds: float = 5
    changes_skip_pacing = False  # suits a group with few listeners
    user: User
    _update_task: asyncio.Task[None] | None = None
    _cost: float = 0

    @property
    def group(self) -> str:
        raise NotImplementedError

    async def catch_up(self) -> None:
        """Sends whatever the browser lacks."""
        raise NotImplementedError

    def may_follow(self, user: User) -> bool:
        """Whether the user may get updates, beyond what a role settles. Asked before each catch-up; may query."""
        return True

    async def on_disconnect(self) -> None:
        """Runs once the socket of someone who was let in has closed."""

    async def query(self, work: Callable[[], T]) -> T:
        """Runs `work` in the one thread that all sockets share. The time that it takes sets the socket's pace."""

        def timed() -> T:
            started = monotonic()
            try:
                return work()
            finally:
                self._cost += monotonic() - started

        result: T = await database_sync_to_async(timed)()
        return result

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        """Serves the socket. Once one that was let in ends, stops its updates, leaves groups, runs `on_disconnect`."""
        self._stale = asyncio.Event()
        try:
            await super().__call__(scope, receive, send)
        finally:
            if self._update_task:
                self._update_task.cancel()
                for group in (self.group, *self.extra_groups):
                    await self.channel_layer.group_discard(group, self.channel_name)
                await self.on_disconnect()

    async def connect(self) -> None:
        """Closes the socket if access is denied. Otherwise joins the groups and starts the task that accepts it."""
        if not await self._is_allowed():
            await self.close(NOT_ALLOWED)
            return
        for group in (self.group, *self.extra_groups):
            await self.channel_layer.group_add(group, self.channel_name)
        self._update_task = asyncio.create_task(self._send_updates_until_closed())

    async def changed(self, _message: object) -> None:
        """Handles the group's "changed" broadcast, by marking the browser as out of date."""
        self._stale.set()

    async def _send_updates_until_closed(self) -> None:
        """Accepts the socket and updates it. Closes it with NOT_ALLOWED once access ends, TRY_AGAIN_LATER on error."""
        try:
            await self.accept()
            await self._catch_up_while_allowed()
            code = NOT_ALLOWED
        except NoLongerAllowed:
            code = NOT_ALLOWED
        except Exception as error:
            if not isinstance(error, OSError):  # which is how the server says that the browser has gone
                log.exception("%s could not catch up", type(self).__name__)
            code = TRY_AGAIN_LATER
        with contextlib.suppress(OSError, RuntimeError):  # already closed
            await self.close(code)

    async def _catch_up_while_allowed(self) -> None:
        while True:
            self._stale.clear()
            await self.catch_up()
            await self._wait_for_change_or_tick_then_pace()
            if not await self._is_allowed():
                return

    async def _wait_for_change_or_tick_then_pace(self) -> None:
        cost, self._cost = self._cost, 0
        await asyncio.sleep(MIN_GAP_SECONDS)
        await self._wait_until_stale(self.tick_seconds - MIN_GAP_SECONDS)
        if not self.changes_skip_pacing:
            await asyncio.sleep(_pacer.reserve(cost))
        elif not self._stale.is_set():
            await self._wait_until_stale(_pacer.reserve(cost))

    async def _wait_until_stale(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._stale.wait()

    async def _is_allowed(self) -> bool:
        return await self.query(self._reload_user_and_check_access)

    def _reload_user_and_check_access(self) -> bool:
        scope: Any = self.scope
        user = user_for_session(scope["cookies"].get(settings.SESSION_COOKIE_NAME))
        if user is None or self.roles is None or not user.may_act_as(*self.roles):
            return False
        self.user = scope["user"] = user
        return self.may_follow(user)


def guarded_socket_app(router: URLRouter) -> Any:
    """The ASGI app for all sockets. It refuses pages of other sites, and paths that `router` does not know."""
    unknown: Any = _refuse_socket
    routed = CookieMiddleware(URLRouter([*router.routes, re_path("", unknown)]))

    async def app(scope: Any, receive: Any, send: Any) -> None:
        await (routed if _is_same_origin(dict(scope["headers"])) else _refuse_socket)(scope, receive, send)

    return app


def _is_same_origin(headers: dict[bytes, bytes]) -> bool:
    origin, host = (headers.get(name, b"").decode("latin-1").lower() for name in (b"origin", b"host"))
    if not origin or not validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS):
        return False  # another site's name can be made to point at this server
    schemes = ("https",) if settings.SECURE_SSL_REDIRECT else ("http", "https")
    return origin in (settings.HANDRAIL_URL.lower(), *(f"{scheme}://{host}" for scheme in schemes))


async def _refuse_socket(scope: Any, receive: Any, send: Any) -> None:
    await receive()
    await send({"type": "websocket.close", "code": NOT_ALLOWED})


def poll_response(request: HttpRequest, fragments: str, mark: str | None = None) -> HttpResponse:
    """Answers frontend/page/polling.ts with the fragments, or 204 if `mark` (or else the text) is unchanged."""
    seen = digest(fragments if mark is None else mark)[:16]
    response = HttpResponse(status=204) if request.GET.get("seen") == seen else HttpResponse(fragments)
    response.headers["X-Seen"] = seen
    add_never_cache_headers(response)
    return response
