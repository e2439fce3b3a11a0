from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.files import agent_file, block, chain
from tests.support.mock import call, say

ECHO = chain(block("end", output="{{start.message}}"))


def test_an_export_imports_as_the_same_workflow(site, mock):
    exported = site.api("GET", f"/workflows/{site.publish(agent_file(mock))}/export")
    assert site.api("GET", f"/workflows/{site.publish(exported)}/export") == exported


@pytest.mark.real_processes
def test_twenty_starts_with_one_key_are_one_run(site):
    workflow = site.publish(ECHO)

    def start(message):
        return site.send("POST", f"/workflows/{workflow}/runs", {"input": {"message": message}}, headers=key)

    key = {"Idempotency-Key": "ticket-7"}
    with ThreadPoolExecutor(20) as pool:
        assert len({answer["id"] for _, answer in pool.map(start, ["Hi"] * 20)}) == 1
    status, answer = start("Something else")
    assert status == 409
    assert "other input" in answer["detail"]


def test_events_are_numbered_and_paged(site):
    run = site.start(site.publish(ECHO))
    run.output()
    assert [event["seq"] for event in run.events()] == [1, 2, 3, 4, 5, 6]
    page = site.api("GET", f"/runs/{run.id}/events?limit=2&offset=4")["items"]
    assert [event["type"] for event in page] == ["block_finished", "run_ended"]


def test_the_requester_is_told_that_a_person_has_it(site, mock):
    mock.script(call("refund"), say("Done."))
    run = site.start(site.publish(agent_file(mock)))
    assert "A person has this request" in run.rest()["message"]
    site.api("POST", f"/runs/{run.id}/cancel", role="operator")
    assert run.state()["message"] == "Cancelled by operator."
    assert site.send("POST", f"/runs/{run.id}/cancel")[0] == 409
    assert site.api("GET", f"/handoffs?run={run.id}")["items"][0]["status"] == "cancelled"


def test_text_that_a_database_cannot_hold_is_made_harmless(site):
    body = b'{"input": {"message": "a\\u0000b\\ud800c"}}'
    run = site.start(site.publish(ECHO))
    run.id = site.api("POST", f"/workflows/{run.state()['workflow']}/runs", body)["id"]
    assert run.output() == "a\ufffdb\ufffdc"


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("POST", "/workflows/{}/runs", b"{", 422, "not valid JSON"),
        ("POST", "/workflows/{}/runs", {"message": "Hi"}, 422, "input is missing"),
        ("POST", "/workflows/{}/runs", {"input": {"message": "x" * 200_001}}, 422, "200,000 characters"),
        ("POST", "/workflows/{}/runs", {"input": {}}, 422, "needs “amount”"),
        ("POST", "/workflows/{}/runs", {"input": {"amount": "25"}}, 422, "should be a number"),
        pytest.param(
            "PUT", "/workflows/{}", b" " * 2_000_001, 413, "2,000,000 bytes", marks=pytest.mark.real_processes
        ),
        ("PUT", "/workflows/{}/policy", {"repetition": {"limt": 2}}, 422, "limt"),
        ("GET", "/workflows?limit=1001", None, 422, "limit"),
        ("GET", "/handoffs?status=odd", None, 422, "status"),
        ("GET", "/runs/" + "9" * 30, None, 404, "nothing at"),
        ("GET", "/runs/abc", None, 404, "nothing at"),
        ("DELETE", "/workflows/{}", None, 405, "PUT"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_is_refused_with_its_cause(site, method, path, body, status, words):
    workflow = site.publish(chain(block("start", fields=[{"name": "Amount", "kind": "number"}]), block("end")))
    found, answer = site.send(method, path.format(workflow), body)
    assert found == status
    assert words in answer["detail"]


def test_a_draft_cannot_be_run(site):
    status, answer = site.send("POST", f"/workflows/{site.api('POST', '/workflows', ECHO)['id']}/runs", {"input": {}})
    assert status == 409
    assert "Publish it" in answer["detail"]


def test_an_id_too_large_for_the_database_matches_nothing(site):
    assert site.api("GET", "/handoffs?run=" + "9" * 30) == {"items": []}


def test_an_export_leaves_out_a_key_that_was_typed_into_an_address(site):
    http = block("http", url="https://shop.example/a?api_key=SECRET&page=2&token={{start.message}}")
    file = chain(http, actions=[{"name": "look", "url": "https://shop.example/b?access_token=SECRET"}])
    exported = site.api("GET", f"/workflows/{site.api('POST', '/workflows', file)['id']}/export")
    assert "SECRET" not in str(exported)
    assert exported["blocks"][1]["settings"]["url"].endswith("?api_key=&page=2&token={{start.message}}")
