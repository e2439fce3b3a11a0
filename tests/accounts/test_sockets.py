import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import pytest
from asgiref.testing import ApplicationCommunicator
from channels.db import database_sync_to_async
from channels.layers import get_channel_layer
from channels.routing import URLRouter
from django.test import Client
from django.urls import path

from accounts import people
from accounts.models import Role
from accounts.sockets import NOT_ALLOWED, TRY_AGAIN_LATER, GuardedConsumer, guarded_socket_app

pytestmark = pytest.mark.django_db(transaction=True)
WAIT = 30


class Counter(GuardedConsumer):
    roles = (Role.OPERATOR,)
    group = "counter"
    tick_seconds = 3600
    count = 0

    async def catch_up(self):
        self.count += 1
        await self.send(str(self.count))


class Ticking(Counter):
    tick_seconds = 0.2


class Busy(Ticking):
    async def catch_up(self):
        await super().catch_up()
        await self.channel_layer.group_send(self.group, {"type": "changed"})


class Slow(Counter):
    """Is told of twenty changes during its first catch-up."""

    heard = 0

    async def changed(self, message):
        self.heard += 1
        await super().changed(message)

    async def catch_up(self):
        await super().catch_up()
        if self.count == 1:
            for _ in range(20):
                await self.channel_layer.group_send(self.group, {"type": "changed"})
            while self.heard < 20:
                await asyncio.sleep(0.01)
            await self.send("first done")


class Unruled(Counter):
    roles = GuardedConsumer.roles


class Broken(Counter):
    async def catch_up(self):
        raise ValueError("no luck")


APP = guarded_socket_app(
    URLRouter([path(one.__name__, one.as_asgi()) for one in (Counter, Ticking, Busy, Slow, Unruled, Broken)])
)


def run(scenario):
    """In a thread of its own, since Playwright may have a loop running in this one."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, scenario).result()


@asynccontextmanager
async def connected(client, name, origin="http://localhost:8000", host="localhost:8000", app=APP):
    headers = {"host": host, "cookie": "; ".join(f"{k}={v.value}" for k, v in client.cookies.items())}
    headers |= {"origin": origin} if origin else {}
    scope = {"type": "websocket", "path": f"/{name}", "headers": [(k.encode(), v.encode()) for k, v in headers.items()]}
    socket = ApplicationCommunicator(app, scope | {"query_string": b""})
    await socket.send_input({"type": "websocket.connect"})
    socket.is_open = (await socket.receive_output(WAIT))["type"] == "websocket.accept"
    try:
        yield socket
    finally:
        await socket.send_input({"type": "websocket.disconnect", "code": 1000})
        await socket.wait(WAIT)


async def opens(client, name="Counter", **how):
    async with connected(client, name, **how) as socket:
        return socket.is_open


async def heard(socket, how_many):
    return [(await socket.receive_output(WAIT))["text"] for _ in range(how_many)]


async def close_code(socket):
    async with asyncio.timeout(WAIT):
        while (message := await socket.receive_output(WAIT))["type"] != "websocket.close":
            pass
    return message["code"]


def test_only_the_named_roles_and_admins_get_in(signed_in):
    assert [run(opens(signed_in(role))) for role in ("operator", "admin", "builder")] == [True, True, False]
    assert not run(opens(Client()))


def test_a_socket_that_names_no_roles_and_an_unknown_path_are_refused_even_to_admins(signed_in):
    assert not run(opens(signed_in("admin"), "Unruled"))
    assert not run(opens(signed_in("admin"), "Nowhere"))


def test_only_handrails_own_pages_may_connect(signed_in, settings):
    admin = signed_in("admin")
    for origin in (None, "null", "http://localhost:9000", "https://handrail.example"):
        assert not run(opens(admin, origin=origin))
    assert not run(opens(admin, origin="http://other.example", host="other.example"))
    settings.HANDRAIL_URL, settings.SECURE_SSL_REDIRECT = "https://handrail.example", True
    settings.ALLOWED_HOSTS = ["localhost", "handrail.example"]
    assert run(opens(admin, origin="https://handrail.example"))
    assert not run(opens(admin, origin="http://handrail.example", host="handrail.example"))


def test_it_sends_a_snapshot_then_follows_changes_and_ignores_the_browser(signed_in):
    async def scenario(client):
        async with connected(client, "Counter") as socket:
            assert await heard(socket, 1) == ["1"]
            await socket.send_input({"type": "websocket.receive", "bytes": b"\xff"})
            await get_channel_layer().group_send("counter", {"type": "changed"})
            assert await heard(socket, 1) == ["2"]

    run(scenario(signed_in("operator")))


def test_a_burst_during_a_catch_up_causes_one_more_afterwards(signed_in):
    async def scenario(client):
        async with connected(client, "Slow") as socket:
            assert await heard(socket, 3) == ["1", "first done", "2"]
            assert await socket.receive_nothing(0.3)

    run(scenario(signed_in("operator")))


def test_it_catches_up_with_no_broadcast_at_all(signed_in):
    async def scenario(client):
        async with connected(client, "Ticking") as socket:
            assert await heard(socket, 3) == ["1", "2", "3"]

    run(scenario(signed_in("operator")))


@pytest.mark.parametrize("name", ["Ticking", "Busy"])
@pytest.mark.parametrize(
    "lose_access",
    [
        lambda client: client.post("/sign-out/"),
        lambda client: people.deactivate(client.user, by=client.user),
        lambda client: people.change_role(client.user, "builder", by=client.user),
        lambda client: people.set_password(client.user, "another long password"),
    ],
    ids=["signed out", "deactivated", "new role", "new password"],
)
def test_it_closes_when_the_person_loses_access(signed_in, name, lose_access):
    async def scenario(client):
        async with connected(client, name) as socket:
            assert socket.is_open
            await database_sync_to_async(lose_access)(client)
            assert await close_code(socket) == NOT_ALLOWED

    run(scenario(signed_in("operator")))


def test_what_happens_after_access_has_ended_is_never_sent(signed_in):
    async def scenario(client):
        async with connected(client, "Counter") as socket:
            assert await heard(socket, 1) == ["1"]
            await database_sync_to_async(client.post)("/sign-out/")
            await get_channel_layer().group_send("counter", {"type": "changed"})
            assert await socket.receive_output(WAIT) == {"type": "websocket.close", "code": NOT_ALLOWED}

    run(scenario(signed_in("operator")))


def test_a_failure_is_logged_and_the_browser_is_told_to_reconnect(signed_in, caplog):
    async def scenario(client):
        async with connected(client, "Broken") as socket:
            assert await close_code(socket) == TRY_AGAIN_LATER

    run(scenario(signed_in("operator")))
    assert "no luck" in caplog.text
