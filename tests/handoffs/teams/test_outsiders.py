"""What is limited to a team reaches nobody else. Routes come from the resolver, so a new one is covered by itself."""

import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from types import SimpleNamespace

import pytest
from asgiref.testing import ApplicationCommunicator
from django.apps import apps
from django.urls import get_resolver

from accounts.tokens import issue_token
from config.asgi import application
from handoffs.decisions.decide import Decision, decide
from handoffs.models import Handoff
from handoffs.teams.routing import move_to_team
from handoffs.urls import sockets as case_sockets
from monitor.urls import sockets as run_sockets
from tests.support.files import block
from tests.support.teams import ask, open_case, published, rule, started, team_of, work
from workflows.models import Run, SavedCase
from workflows.resources.uploads import store_upload
from workflows.runner.runs import cancel_run

MARKER = "Zebracorn"
PARAMETER = re.compile(r"\(\?P<(\w+)>[^)]*\)|<(?:\w+:)?(\w+)>")
FILLERS = {"extension": ["csv", "json", "md"], "seq": [1, 2, 3], "number": [0]}
# Enough for a route that forgot its check to do something, and for a list to be asked for the limited cases.
ASKED = {"action": "cancel", "text": "Hello", "message": "Hello", "label": "wrong", "priority": 1}


@pytest.fixture
def limited(signed_in):
    """A waiting run, a finished one, and one with an item that waits. Each holds the marker, as does a file."""
    member, starter = signed_in("operator"), signed_in("builder")
    rule(team := team_of("HR", member), limited=True)
    file = store_upload("pay.txt", MARKER.encode())
    given = {"message": MARKER, "list": [MARKER], "slip": file.as_value}
    plain = published(ask(), block("end", output="{{start.list}}"))
    waiting, finished = (started(plain, given, starter.user) for _ in range(2))
    decide(open_case(finished), Decision(action="finish", output=MARKER), member.user)
    each = block("each", "for_each", items="{{start.list}}")
    links = [("each", "each", "ask"), ("ask", "next", "one"), ("each", "done", "end")]
    beside = [ask(question="{{each.item}}?"), block("one", "end", output="Yes"), block("end", output="Done")]
    started(published(each, links=links, beside=beside), given, starter.user)
    work()
    assert (Handoff.objects.filter(is_limited=True).count(), Run.objects.count()) == (3, 4)
    ids = {
        "run_id": list(Run.objects.values_list("pk", flat=True)),
        "handoff_id": list(Handoff.objects.values_list("pk", flat=True)),
        "workflow_id": [plain.pk],
        "key": [file.key.hex],
    }
    return SimpleNamespace(**locals())


def patterns(found=None, prefix="/"):
    for one in get_resolver().url_patterns if found is None else found:
        pattern = prefix + str(one.pattern).strip("^$")
        yield from patterns(one.url_patterns, pattern) if hasattr(one, "url_patterns") else [pattern]


def addresses(pattern, ids):
    names = [by_regex or by_path for by_regex, by_path in PARAMETER.findall(pattern)]
    for values in product(*((ids | FILLERS).get(name, [1]) for name in names)):
        yield PARAMETER.sub("{}", pattern).format(*values)


def names_a_case(pattern):
    return bool(re.search("<(int:)?(run_id|handoff_id)>|^/files/", pattern))


def send(client, method, address, **fields):
    if not address.startswith("/api/"):
        return client.get(address, fields) if method == "GET" else client.post(address, ASKED | fields)
    client.token = getattr(client, "token", None) or issue_token(client.user, "Test")
    body, headers = json.dumps(fields or {"action": "cancel"}), {"Authorization": f"Bearer {client.token}"}
    return client.generic(method, address, body, "application/json", headers=headers)


def everything_stored():
    models = [one for name in ("workflows", "monitor", "handoffs") for one in apps.get_app_config(name).get_models()]
    return {model.__name__: sorted(map(repr, model.objects.values())) for model in models}


def heard(client, addresses):
    """All that each socket sends until it closes or falls silent."""
    cookie = "; ".join(f"{name}={one.value}" for name, one in client.cookies.items()).encode()
    headers = [(b"host", b"localhost"), (b"origin", b"http://localhost"), (b"cookie", cookie)]

    async def listen(address):
        scope = {"type": "websocket", "path": address, "headers": headers, "query_string": b""}
        socket, text = ApplicationCommunicator(application, scope), ""
        await socket.send_input({"type": "websocket.connect"})
        message = await socket.receive_output(30)
        while message["type"] != "websocket.close" and not await socket.receive_nothing(0.3 if text else 5):
            message = await socket.receive_output(30)
            text += message.get("text", "")
        await socket.send_input({"type": "websocket.disconnect", "code": 1000})
        await socket.wait(30)
        return text

    async def listen_to_all():
        return dict(zip(addresses, await asyncio.gather(*map(listen, addresses)), strict=True))

    with ThreadPoolExecutor(1) as pool:  # Playwright may have a loop running in this thread
        return pool.submit(asyncio.run, listen_to_all()).result()


def test_the_walk_knows_every_way_in_which_a_route_names_a_case_or_a_run():
    named = [one for one in patterns() if re.search(r"/(runs?|inbox|handoffs|cases?)/<", one) and "workflow" not in one]
    assert len(named) > 10
    assert [one for one in named if not names_a_case(one) and "<int" in one] == []


@pytest.mark.parametrize("role", ["operator", "builder"])
def test_no_route_shows_or_changes_a_limited_case_or_run(signed_in, limited, role):
    outsider, before = signed_in(role), everything_stored()
    team_of("Sales", outsider)
    faults = []
    for pattern in filter(names_a_case, patterns()):
        for address, method in product(addresses(pattern, limited.ids), ("GET", "POST", "PUT", "PATCH", "DELETE")):
            if method in ("GET", "POST") or address.startswith("/api/"):
                reply = send(outsider, method, address)
                if MARKER.encode() in reply.getvalue():
                    faults.append(f"{method} {address} shows it")
        if (after := everything_stored()) != before:
            faults.append(f"{pattern} changes it")
        before = after
    assert faults == []


def test_the_same_walk_shows_a_member_the_marker(limited):
    every = [one for pattern in filter(names_a_case, patterns()) for one in addresses(pattern, limited.ids)]
    showing = {
        re.sub(r"\w*\d\w*", "N", one) for one in every if MARKER.encode() in send(limited.member, "GET", one).getvalue()
    }
    pages = {"/inbox/N/", "/runs/N/", "/runs/N/live/", "/runs/N/results.csv", "/files/N/"}
    assert showing >= pages | {"/api/N/runs/N", "/api/N/runs/N/events", "/api/N/handoffs/N"}


@pytest.mark.parametrize("role", ["operator", "builder"])
def test_no_list_or_search_shows_one(signed_in, limited, role):
    outsider = signed_in(role)
    parent = Run.objects.get(is_item=True).parent_id
    for address in (one for one in patterns() if not PARAMETER.search(one)):
        for query in ("", f"?parent={parent}", f"?q={MARKER[:5]}", f"?run={limited.waiting.pk}", "?view=done"):
            assert MARKER.encode() not in send(outsider, "GET", address + query).getvalue(), address + query
    assert MARKER in limited.member.get(f"/runs/?parent={parent}").text


def test_the_builder_offers_no_value_of_a_limited_run_as_an_example(signed_in, limited):
    outsider = signed_in("builder")
    for pattern in (one for one in patterns() if "workflow_id" in one):
        for address in addresses(pattern, limited.ids):
            assert MARKER.encode() not in send(outsider, "GET", address).getvalue(), address


@pytest.mark.django_db(transaction=True)
def test_no_socket_tells_of_one(signed_in, limited):
    every = [one for pattern in patterns([*run_sockets, *case_sockets]) for one in addresses(pattern, limited.ids)]
    before = everything_stored()
    for role in ("operator", "builder"):
        assert [address for address, text in heard(signed_in(role), every).items() if MARKER in text] == []
    assert everything_stored() == before
    address = f"/ws/runs/{limited.waiting.pk}/"
    assert MARKER in heard(limited.member, [address])[address]


def test_whoever_started_a_run_gets_its_status_and_result_and_nothing_else(limited):
    starter, waiting, finished = limited.starter, limited.waiting.pk, limited.finished.pk
    assert send(starter, "GET", f"/api/v1/runs/{waiting}").json()["status"] == "waiting"
    assert send(starter, "GET", f"/api/v1/runs/{finished}").json()["output"] == [MARKER]
    for address in (f"/runs/{finished}/", f"/runs/{finished}/results.csv", f"/files/{limited.file.key.hex}/"):
        assert MARKER in starter.get(address).text
    assert MARKER not in starter.get(f"/runs/{waiting}/").text
    for method, end in (("GET", "events"), ("GET", "children"), ("POST", "cancel")):
        reply = send(starter, method, f"/api/v1/runs/{waiting}/{end}")
        assert (reply.status_code, "limited to a team" in reply.text) == (403, True)
    assert starter.post(f"/runs/{waiting}/cancel/").status_code == 404
    assert send(starter, "GET", f"/api/v1/runs/{Run.objects.get(is_item=True).pk}").status_code == 404
    cancel_run(limited.waiting, limited.member.user)
    assert send(starter, "GET", f"/api/v1/runs/{waiting}").json()["message"] == "The request did not finish."


def test_someone_elses_idempotency_key_does_not_fetch_a_limited_run(signed_in, limited):
    started(limited.plain, {"message": "guessable"}, limited.starter.user, key="one")
    headers = {"Authorization": f"Bearer {issue_token(signed_in('builder').user, 'Test')}", "Idempotency-Key": "one"}
    address, body = f"/api/v1/workflows/{limited.plain.pk}/runs", {"input": {"message": "guessable"}}
    assert limited.member.post(address, body, "application/json", headers=headers).status_code == 409


def test_not_even_an_admin_can_copy_a_limited_run_into_a_test_case_or_a_draft(signed_in, limited):
    addresses = [one for one in patterns() if one.startswith("/runs/") and re.search("save|test", one)]
    assert len(addresses) == 2
    for address in addresses:
        reply = signed_in("admin").post(PARAMETER.sub(str(limited.finished.pk), address), follow=True)
        assert "every builder can read a" in reply.text
    assert not SavedCase.objects.exists()


def test_the_file_of_a_limited_item_is_closed_and_its_siblings_stays_open(signed_in):
    files = [store_upload(f"{name}.txt", b"text") for name in ("first", "second")]
    each = block("each", "for_each", items="{{start.list}}")
    links = [("each", "each", "ask"), ("ask", "next", "one"), ("each", "done", "end")]
    beside = [ask(question="Well?"), block("one", "end", output="Yes"), block("end", output="Done")]
    run = started(published(each, links=links, beside=beside), {"message": "x", "list": [f.as_value for f in files]})
    move_to_team(open_case(run.children.get(place=1)), team_of("HR"), is_limited=True)
    outsider = signed_in("operator")
    assert [outsider.get(f"/files/{file.key.hex}/").status_code for file in files] == [404, 200]
