"""Every service repeats its secret in every form. Then all that Handrail keeps, shows and sends is searched."""

import re
import sqlite3
from contextlib import closing

import httpx2
import psycopg
import pytest

from tests.support.connections import connect
from tests.support.echoes import echoed, traces
from tests.support.files import action, agent_file, block, chain
from tests.support.mock import KEY, Http, call
from tests.support.site import IS_PRODUCTION
from workflows.lib.exchange import MAX_BODY_BYTES
from workflows.lib.redaction import HIDDEN

KINDS = ("header", "query", "bearer", "basic", "oauth", "token", "smtp", "slack", "notice", "mcp")
SECRETS = {kind: f"{kind}-7c/1+d9&{kind[::-1]}-0ab44e52" for kind in KINDS}
SECRETS |= {"slack": "Xq81hTz5Lm20vBn7Kd93", "notice": "Pw64jRc1Ye58sGa2Uf07", "model": KEY}


def everything_stored(site):
    if not IS_PRODUCTION:
        with closing(sqlite3.connect(site.folder / "data/handrail.sqlite3", timeout=30)) as database:
            tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
            return str([database.execute(f'SELECT * FROM "{name}"').fetchall() for (name,) in tables])
    with psycopg.connect(site.environment["DATABASE_URL"]) as database:
        tables = database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall()
        return str([database.execute(f'SELECT * FROM "{name}"').fetchall() for (name,) in tables])


@pytest.fixture
def own_site(new_site, with_mock, mock):
    return new_site(**with_mock)


def test_no_secret_is_kept_shown_or_passed_on_though_every_service_repeats_it(own_site, mock, smtp, mcp):
    site, said = own_site, {kind: echoed(secret) for kind, secret in SECRETS.items()}
    web = {
        "header": ("api_key", {}),
        "query": ("api_key", {"place": "query"}),
        "bearer": ("bearer", {}),
        "basic": ("basic", {"username": "ann"}),
        "oauth": ("oauth", {"token_url": f"{mock.url}/tools/token", "client_id": "app"}),
    }
    usual = {"address": mock.url, "place": "header", "key_name": "X-Key"}
    names = {one: connect(site, kind, secret=SECRETS[one], **usual | more) for one, (kind, more) in web.items()}
    mock.tools["token"] = lambda _: {"access_token": SECRETS["token"]}
    said["oauth"] += f" {said['token']}"
    answers = {
        "header": lambda text: {"got": text, "headers": str(mock.received[-1].headers)},
        "query": lambda text: Http(302, text, {"Location": mock.received[-1].path, "X-Got": SECRETS["query"]}),
        "bearer": lambda text: Http(400, "x " * 485 + text),  # across the end of what an error keeps
        "basic": lambda text: Http(400, f"{mock.received[-1].headers['Authorization']} {text}" + " " * MAX_BODY_BYTES),
        "oauth": lambda text: Http(200, text.encode("utf-16-le")),
    }
    for one, answer in answers.items():
        mock.tools[one] = lambda _, one=one, answer=answer: answer(said[one])
    mcp.token = SECRETS["mcp"]
    remote = {"kind": "mcp", "name": "order", "effect": "read", "url": mcp.url, "tool": "get_order"}
    remote["connection"] = connect(site, "bearer", address=mcp.url, secret=mcp.token)
    remote["parameters"] = {"type": "object", "properties": {"number": {"type": "string"}}}
    tools = [*(action(mock, one, connection=name) for one, name in names.items()), remote]
    turns = iter([*map(call, ("bearer", "header", "query", "oauth", "basic")), call("order", number="A17")])

    def model(_request):
        turn = next(turns, None)
        return turn | {"content": said["model"]} if turn else Http(400, {"error": {"message": said["model"]}})

    mock.script(model)
    mock.tools["slack"] = lambda _: Http(404, said["slack"])
    mock.tools["notice"] = lambda _: Http(404, said["notice"])
    chat = connect(site, "slack", secret=f"{mock.url}/tools/slack/{SECRETS['slack']}")
    connect(site, "smtp", **smtp.details(username="ann", secret=SECRETS["smtp"]))
    notify = block("notify", channel="chat", chat_connection=chat, message="Hello")
    workflows = [site.publish(agent_file(mock, tools)), site.publish(chain(notify, block("end"), name="Tell"))]

    with httpx2.Client(base_url=site.url, cookies=site.cookies("admin"), timeout=60, follow_redirects=True) as admin:
        token = {"csrfmiddlewaretoken": site.cookies("admin")["handrail_csrf"]}
        hook = {"name": "Pager", "way": "slack", "url": f"{mock.url}/tools/notice/{SECRETS['notice']}"}
        kinds = re.findall(r'name="kinds" value="(\w+)"', admin.get("/due-times/notices/").text)
        admin.post("/due-times/notices/", data=token | hook | {"kinds": kinds})
        shown = {"notice test": admin.post("/due-times/notices/1/test/", data=token).text}
        assert HIDDEN in shown["notice test"]

        runs = [site.start(workflow) for workflow in workflows]
        while runs[0].case() and len(runs[0].events("call_finished")) < len(tools):
            runs[0].decide("resume")
        results = [str(event["result"]) for run in runs if run.rest() for event in run.events("call_finished")]
        assert len(results) > len(tools) and all(HIDDEN in result for result in results), results

        paths = ["/audit/export.csv", "/connections/", "/models/", "/due-times/notices/", "/inbox/"]
        paths += [f"/connections/{pk}/" for pk in range(1, len(names) + 4)] + [f"/runs/{run.id}/" for run in runs]
        for case in site.api("GET", "/handoffs")["items"]:
            paths += [f"/inbox/{case['id']}/{part}" for part in ("", "bundle.json", "bundle.md")]
        shown |= {path: admin.get(path).raise_for_status().text for path in paths}
        shown |= {f"test {pk}": admin.post(f"/connections/{pk}/test/", data=token).text for pk in range(1, 9)}

    shown["journals"] = str([run.events() for run in runs])
    shown["exports"] = str([site.api("GET", f"/workflows/{workflow}/export") for workflow in workflows])
    shown |= {"model requests": str(mock.requests), "database": everything_stored(site), "log": site.log.read_text()}
    found = {(place, kind): traces(one, text) for place, text in shown.items() for kind, one in SECRETS.items()}
    assert {where: pieces for where, pieces in found.items() if pieces} == {}
