"""Who may open each socket of the real application. A new socket fails here until it is given a rule."""

import asyncio
from contextlib import AsyncExitStack

import pytest
from channels.db import database_sync_to_async
from channels.layers import get_channel_layer
from django.test import Client

from accounts import invites, people
from accounts.sockets import NOT_ALLOWED
from config.asgi import application, sockets
from handoffs.cases.signals import INBOX
from handoffs.teams.changes import change_team
from tests.accounts.test_every_route import OPERATORS, SIGNED_IN
from tests.accounts.test_sockets import WAIT, close_code, connected, opens, run
from tests.support.teams import open_case, published, rule, started, team_of

pytestmark = pytest.mark.django_db(transaction=True)
SOCKETS = {"ws/runs/{run}/": SIGNED_IN, "ws/inbox/": OPERATORS, "ws/inbox/{case}/": OPERATORS}


def addresses_of(waiting):
    return {name: name.format(run=waiting.pk, case=open_case(waiting).pk) for name in SOCKETS}


def test_every_socket_has_a_rule():
    matched = [[name for name in SOCKETS if one.resolve(name.format(run=1, case=1))] for one in sockets]
    assert sorted(matched) == sorted([name] for name in SOCKETS)


def test_each_lets_in_exactly_those_whom_the_rule_names_and_only_from_handrails_pages(signed_in):
    requester = Client()
    requester.cookies["handrail_visitor"] = "r" * 32
    clients = {role: signed_in(role) for role in SIGNED_IN} | {"stranger": Client(), "requester": requester}
    for name, address in addresses_of(started(published())).items():
        assert {who for who, one in clients.items() if run(opens(one, address, app=application))} == SOCKETS[name]
        for origin in (None, "null", "http://localhost:9000", "https://other.example"):
            assert not run(opens(clients["admin"], address, app=application, origin=origin))


def reset_password(client, _team):
    invites.join(invites.password_link(client.user, None).split("/")[2], "", "another long password")


@pytest.mark.parametrize(
    ("lose_access", "kept"),
    [
        (lambda client, _: Client(headers={"Cookie": cookie_of(client)}).post("/sign-out/"), ()),
        (lambda client, _: people.deactivate(client.user, by=client.user), ()),
        (reset_password, ()),
        (lambda client, _: people.change_role(client.user, "builder", by=client.user), ("ws/runs/{run}/",)),
        (
            lambda client, team: change_team(team, team.name, team.members.exclude(pk=client.user.pk), by=client.user),
            ("ws/inbox/",),
        ),
    ],
    ids=["signed out", "deactivated", "password reset", "new role", "out of the team"],
)
def test_each_closes_when_access_ends(signed_in, lose_access, kept):
    operator = signed_in("operator")
    team, workflow = team_of("Payments", operator, signed_in("operator")), published()
    rule(team, workflow, limited=True)
    lost = [address for name, address in addresses_of(started(workflow)).items() if name not in kept]

    async def scenario():
        async with AsyncExitStack() as stack:
            opened = [await stack.enter_async_context(connected(operator, one, app=application)) for one in lost]
            for socket in opened:
                assert (await socket.receive_output(WAIT))["type"] == "websocket.send"
            await database_sync_to_async(lose_access)(operator, team)
            await get_channel_layer().group_send(INBOX, {"type": "changed"})  # sooner than its tick
            assert await asyncio.gather(*map(close_code, opened)) == [NOT_ALLOWED] * len(lost)

    run(scenario())


def cookie_of(client):
    """For another tab of the same browser."""
    return f"handrail_session={client.cookies['handrail_session'].value}"
