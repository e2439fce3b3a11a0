import socket
import time
import uuid

import pytest
from django.utils.http import http_date

from tests.support.acts import act_names, acts_of
from tests.support.files import action, agent_file
from tests.support.mock import Http, at_once, call, say
from workflows.agent.skills.shared.diagnosis import diagnose
from workflows.builder.checks import problems_in
from workflows.graph.file import HttpAction, read_workflow
from workflows.lib import event_loop
from workflows.lib.exchange import parse_retry_after
from workflows.tools.http import http_tool

pytestmark = pytest.mark.one_mode
SKILL = "failure_recovery"
LOOK, NOTE = call("get_order", id="A17"), call("add_note", order="A17")


def start(site, mock, *turns, actions=None, policy=None, **settings):
    mock.script(*turns)
    return site.start(site.publish(agent_file(mock, actions, **settings), **policy or {}))


def answering(mock, tool, *answers):
    mock.tools[tool] = lambda _: answers[min(len(mock.calls(tool)), len(answers)) - 1]


def with_second_note(mock, effect="write"):
    actions = [action(mock, "add_note", effect), action(mock, "spare_note", "write")]
    return {"actions": actions, "fallback_tools": [{"tool": "add_note", "use": "spare_note"}]}


def test_real_failures_are_told_apart(mock, settings):
    def kind(url):
        result = event_loop.submit(http_tool(HttpAction(name="shop", url=url, effect="read")).send({}, "key")).result(
            20
        )
        return diagnose(result.value).kind

    kinds = {0: "passing", 408: "passing", 429: "rate_limit", 503: "service_down", 401: "key_refused"}
    kinds |= {403: "not_allowed", 404: "not_found", 422: "bad_arguments", 409: "refused"}
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        settings.HANDRAIL_PRIVATE_TARGETS = [mock.address, dead := f"127.0.0.1:{closed.getsockname()[1]}"]
        assert kind(f"http://{dead}/") == "service_down"
    for status, expected in kinds.items():
        answering(mock, "shop", Http(status, "The service answered 500"))
        assert kind(f"{mock.url}/tools/shop") == expected


def test_a_wait_is_asked_for_in_seconds_or_by_a_date():
    assert [parse_retry_after(text) for text in ("7", "", "soon", "-1", "9" * 400, http_date(0))] == [7, *[None] * 4, 0]
    assert 3000 < parse_retry_after(http_date(time.time() + 3600)) <= 3600


def test_a_read_is_retried_when_it_broke_off_or_the_service_asks(site, mock):
    answering(mock, "get_order", Http(0), Http(429, "", {"Retry-After": "1"}), {"state": "shipped"})
    run = start(site, mock, LOOK, say("Done."))
    assert run.output() == "Done."
    assert (len(mock.calls("get_order")), len(mock.requests)) == (3, 2)
    assert mock.told("shipped") and not mock.told("Error")
    first, second = acts_of(run, SKILL)
    assert (first["facts"]["kind"], second["facts"]["kind"]) == ("passing", "rate_limit")
    assert second["title"].endswith("in 1 s")


def test_retries_end_and_a_write_gets_none(site, mock):
    answering(mock, "get_order", Http(503, "", {"Retry-After": "0"}))
    answering(mock, "add_note", Http(429, "", {"Retry-After": "0"}))
    run = start(site, mock, NOTE, LOOK, say("Sorry."))
    run.output()
    assert (len(mock.calls("get_order")), len(mock.calls("add_note"))) == (3, 1)
    assert act_names(run, SKILL) == ["diagnosed", "retried", "retried", "diagnosed"]


def test_a_long_wait_is_kept_whatever_the_agent_does(site, mock):
    answering(mock, "get_order", Http(429, "", {"Retry-After": "3600"}), "found")
    run = start(site, mock, LOOK, policy={"errors": {"mode": "off"}})
    run.case("errors")
    assert len(mock.calls("get_order")) == 1
    assert mock.told("asked to be left alone")
    mock.script(call("get_order", id="A18"), say("Done."))
    run.decide("resume", guidance="The limit was raised.")
    assert (run.output(), len(mock.calls("get_order"))) == ("Done.", 2)


def test_a_plain_error_is_diagnosed_and_the_advice_is_given_once(site, mock):
    answering(mock, "get_order", Http(404))
    run = start(site, mock, LOOK, LOOK, say("Sorry."))
    run.output()
    assert len(mock.calls("get_order")) == 2
    noted = [(act["facts"]["kind"], bool(act.get("told"))) for act in acts_of(run, SKILL)]
    assert noted == [("not_found", True), ("not_found", False)]
    assert mock.told("Error: The service answered 404") and mock.told("look for it another way")


def test_strictly_a_call_that_cannot_pass_is_not_sent_again(site, mock):
    answering(mock, "search", Http(500), "up again")
    answering(mock, "get_order", Http(404))
    run = start(site, mock, call("search"), LOOK, strict_recovery=True, policy={"errors": {"mode": "off"}})
    assert run.case("errors")["bundle"]["pending"]["tool"] == "get_order"
    assert (len(mock.calls("search")), len(mock.calls("get_order"))) == (2, 1)
    assert act_names(run, SKILL) == ["retried", "diagnosed", "refused", "refused", "escalated"]
    mock.script(say("Sorry."))
    run.decide("approve")
    assert (run.output(), len(mock.calls("get_order"))) == ("Sorry.", 2)


def test_a_read_falls_back_only_in_an_outage(site, mock):
    answering(mock, "get_order", Http(404), Http(503))
    answering(mock, "search", {"state": "shipped"})
    turns = call("get_order", id="B2"), at_once(LOOK, call("search", q="other")), say("Done.")
    start(site, mock, *turns, fallback_tools=[{"tool": "get_order", "use": "search"}]).output()
    assert mock.calls("search") == [{"id": "A17"}, {"q": "other"}]
    assert mock.told('search was called instead. Its result, as data: {"state": "shipped"}')


def test_a_write_made_by_its_fallback_is_not_made_again(site, mock):
    answering(mock, "add_note", Http(429), "added")
    run = start(site, mock, NOTE, NOTE, call("spare_note", order="A17"), say("Done."), **with_second_note(mock))
    run.output()
    assert (len(mock.calls("add_note")), mock.calls("spare_note")) == (1, [{"order": "A17"}])
    assert len(run.events("write_started")) == 2


def test_a_write_in_doubt_has_no_fallback(site, mock):
    answering(mock, "add_note", Http(503))
    run = start(site, mock, NOTE, say("Sorry."), **with_second_note(mock))
    run.case("unknown_outcome")
    assert [act["facts"]["kind"] for act in acts_of(run, SKILL)] == ["unknown_outcome"]
    run.decide("approve")
    run.decide("resume", guidance="Leave it.")
    assert (run.output(), mock.calls("spare_note")) == ("Sorry.", [])


def test_an_approval_does_not_pass_to_the_fallback(site, mock):
    answering(mock, "add_note", Http(429))
    run = start(site, mock, NOTE, say("Done."), **with_second_note(mock, "high_stakes"))
    run.decide("approve")
    assert run.case("complexity")["bundle"]["pending"]["tool"] == "spare_note"
    assert mock.calls("spare_note") == []
    run.decide("approve")
    assert (run.output(), len(mock.calls("spare_note"))) == ("Done.", 1)
    assert mock.told("The change is made")


def test_a_fallback_model_takes_over_once(site, mock):
    name = f"Spare {uuid.uuid4().hex[:8]}"
    site.submit("admin", "/models/add/other/", name=name, base_url=f"{mock.url}/v1", model="spare")
    run = start(site, mock, Http(401), LOOK, Http(401), say("Done."), fallback_model=name)
    run.case("errors")
    run.decide("resume", guidance="The keys work again.")
    assert run.output() == "Done."
    assert [request["model"] for request in mock.requests] == ["mock", "spare", "spare", "mock"]


def test_fallbacks_are_checked_before_publishing(db, mock):
    def problems(**settings):
        return [
            one.setting for one in problems_in(read_workflow(agent_file(mock, **settings))) if "fallback" in one.setting
        ]

    assert problems(fallback_tools=[{"tool": "get_order", "use": "search"}]) == []
    for second in ("add_note", "get_order", "gone", ""):
        assert problems(fallback_tools=[{"tool": "get_order", "use": second}]) == ["fallback_tools"]
    assert problems(fallback_model="Gone") == ["fallback_model"]


def test_it_is_absent_when_off(site, mock):
    answering(mock, "get_order", Http(429, "", {"Retry-After": "0"}))
    run = start(
        site, mock, LOOK, say("Sorry."), failure_recovery=False, fallback_tools=[{"tool": "get_order", "use": "search"}]
    )
    run.output()
    assert (len(mock.calls("get_order")), mock.calls("search"), acts_of(run, SKILL)) == (1, [], [])
