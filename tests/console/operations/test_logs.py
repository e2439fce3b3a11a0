import json
import logging
import re
import secrets
from urllib.parse import quote

import pytest
from django.test import Client
from hypothesis import example, given
from hypothesis import strategies as st

from accounts.invites import first_admin_link
from console.operations.logs import JsonLines, Text
from tests.accounts.test_every_route import routes
from tests.support.files import agent_file
from tests.support.mock import call, say
from tests.support.waiting import eventually
from workflows.lib import event_loop
from workflows.runner import advance, dispatcher
from workflows.starts import api

FORGED = 'a\n{"level": "error"}\r2026-01-01 ERROR b\u2028c\x85d\x1b[2K\ud800\0'


@pytest.mark.one_mode
@given(st.text(st.characters()))
@example(FORGED)
def test_no_text_can_begin_another_entry(text):
    record = logging.LogRecord("any", logging.ERROR, "", 0, "It said %s", (text,), (ValueError, ValueError(text), None))
    (line,) = JsonLines().format(record).encode().decode().splitlines()
    assert json.loads(line)["message"].startswith("It said ")
    _, *later = (plain := Text().format(record)).encode().decode().splitlines()
    assert later and all(one.startswith("    ") for one in later)
    assert "\x1b" not in plain


@pytest.mark.one_mode
def test_the_key_of_every_route_is_hidden():
    key, part = secrets.token_urlsafe(24), r"<(?!int:)(?:\w+:)?(?!(?:extension|ending|kind|preset|sheet)>)\w+>"
    keyed = [one.pattern for one in routes() if re.search(part, one.pattern) and one.name != "save_cell"]
    assert len(keyed) >= 10
    for pattern in keyed:
        path = re.sub(part, key, pattern)
        record = logging.LogRecord("any", logging.ERROR, "", 0, "%s, from ?next=%s", (path, quote(path, "")), None)
        assert key not in Text().format(record), f"add {pattern} to console/operations/logs.py"


@pytest.mark.one_mode
@pytest.mark.parametrize("form", [JsonLines, Text])
def test_a_request_that_is_refused_or_fails_is_logged_without_its_key(db, monkeypatch, caplog, form):
    def fail(_rows, key):
        raise ValueError(f"no luck with {key}")

    caplog.handler.setFormatter(form())
    client, link = Client(enforce_csrf_checks=True, raise_request_exception=False), first_admin_link()
    assert client.post(link).status_code == 403
    monkeypatch.setattr(api, "get_object_or_404", fail)
    assert client.post(f"/api/v1/hooks/{(key := secrets.token_urlsafe(24))}").status_code == 500
    assert all(one in caplog.text for one in ("/join/[hidden]/", "/api/v1/hooks/[hidden]", "no luck with [hidden]"))
    assert key not in caplog.text and link not in caplog.text


def test_a_failure_carries_its_run_and_so_does_what_its_outside_call_logs(transactional_db, monkeypatch, caplog):
    async def outside():
        logging.getLogger("any").warning("From the shared loop")
        raise ValueError("no luck")

    monkeypatch.setattr(advance, "advance", lambda _: event_loop.submit(outside()).result(60))
    caplog.handler.setFormatter(JsonLines())
    dispatcher.advance_and_log(41)
    logging.getLogger("any").warning("Afterwards")
    lines = [json.loads(line) for line in caplog.text.splitlines()]
    assert [line.get("run") for line in lines] == [41, 41, None]
    assert lines[1]["exception"].endswith("ValueError: no luck")


@pytest.mark.production_only  # embedded mode logs only warnings, as text
@pytest.mark.real_processes
def test_a_run_can_be_followed_by_its_id_and_nothing_that_was_said_is_logged(site, mock):
    mock.script(call("refund", order="a private order"), say("A private answer."))
    run = site.start(site.publish(agent_file(mock)), "A private request: a private order")
    run.decide("approve")

    def logged():
        lines = [json.loads(line) for line in site.log.read_text().split("\n")[:-1] if line.startswith("{")]
        ours = sorted((line for line in lines if line.get("run") == run.id and "seq" in line), key=lambda o: o["seq"])
        return [line["message"] for line in ours]

    course = ["run_started", "alarm", "paused", "decided", "write_started", "run_ended"]
    eventually(lambda: logged() == course, "each line")
    assert "private order" not in site.log.read_text() and "private answer" not in site.log.read_text()
