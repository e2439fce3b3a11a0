import pytest

from tests.support.files import block, chain
from tests.support.mock import Http

pytestmark = pytest.mark.one_mode
END = block("end", output="{{http.result}}")


def start(site, mock, message="A17", end=END, path="/tools/shop", links=(), beside=(), **settings):
    fields = [{"name": "order", "value": "{{start.message}}"}]
    http = block("http", **{"url": mock.url + path, "fields": fields} | settings) | {"name": "Tell the shop"}
    return site.start(site.publish(chain(http, end, links=links, beside=beside)), message)


def test_it_sends_values_and_later_blocks_use_its_reply(site, mock):
    mock.tools["shop"] = lambda given: {"order": {"state": f"{given['order']} is packed"}}
    assert start(site, mock, end=block("end", output="{{http.result.order.state}}")).output() == "A17 is packed"


def test_a_value_in_the_address_cannot_change_its_structure(site, mock):
    path = "/tools/shop/{{start.message}}/lines?x=1"
    start(site, mock, "z/a b?c=d&e#f", path=path, method="GET", effect="read").output()
    encoded = "z%2Fa%20b%3Fc%3Dd%26e%23f"
    assert mock.received[0].path == f"/tools/shop/{encoded}/lines?x=1&order={encoded.replace('%20', '+')}"
    assert "cannot be empty or only dots" in start(site, mock, "..", path=path).case("errors")["summary"]
    assert "cannot hold “../”" in start(site, mock, "../a", path=path).case("errors")["summary"]
    assert len(mock.received) == 1


def test_a_failure_goes_to_a_person_who_can_correct_it_and_try_again(site, mock):
    mock.tools["shop"] = lambda given: "found" if given["order"] == "A18" else Http(404, "no such order")
    run = start(site, mock)
    case = run.case("errors")
    assert "“Tell the shop” failed with" in case["summary"]
    assert site.send("POST", f"/handoffs/{case['id']}/decision", {"action": "resume"})[0] == 422
    run.decide("approve", arguments={"order": "A18"})
    assert run.output() == "found"


def test_it_can_try_again_by_itself(site, mock):
    mock.tools["shop"] = lambda _: Http(429)
    start(site, mock, on_failure="retry").case("errors")
    assert len(mock.calls("shop")) == 3


def test_it_never_tries_a_doubtful_write_again_by_itself(site, mock):
    mock.tools["shop"] = lambda _: Http(500)
    start(site, mock, on_failure="retry").case("unknown_outcome")
    assert len(mock.calls("shop")) == 1


def test_it_can_take_another_path(site, mock):
    mock.tools["shop"] = lambda _: Http(404, "no such order")
    other = block("sorry", "end", output="Sorry: {{http.error}}")
    run = start(site, mock, on_failure="port", beside=[other], links=[("http", "error", "sorry")])
    assert run.output() == "Sorry: The service answered 404 Not Found: no such order"


@pytest.mark.parametrize(("action", "field"), [("supply", "result"), ("finish", "output")])
def test_a_person_can_answer_for_a_held_call(site, mock, action, field):
    run = start(site, mock, effect="high_stakes")
    run.case("complexity")
    run.decide(action, **{field: "Done by phone."})
    assert run.output() == "Done by phone."
    assert mock.calls("shop") == []


def test_a_rejected_call_fails_the_run_with_the_reason(site, mock):
    run = start(site, mock, effect="high_stakes")
    run.decide("reject", guidance="Not ours.")
    state = run.rest()
    assert (state["status"], state["message"]) == ("failed", "admin stopped “Tell the shop”. Not ours.")


def test_a_missing_value_is_never_sent_as_a_blank(site, mock):
    assert start(site, mock, {"other": 1}).case("errors")["bundle"]["pending"]["arguments"] == {"order": ""}
    assert mock.calls("shop") == []


def test_blocks_that_send_the_same_values_to_different_places_are_no_loop(site, mock):
    blocks = [block(f"http{n}", "http", url=f"{mock.url}/tools/shop/{n}") for n in range(5)]
    assert site.start(site.publish(chain(*blocks, block("end", output="Done")))).output() == "Done"


def test_stopping_a_doubtful_write_says_that_it_may_have_gone_through(site, mock):
    mock.tools["shop"] = lambda _: Http(504)
    run = start(site, mock)
    run.decide("reject")
    assert "may have gone through" in run.rest()["message"]


def test_a_simulated_block_needs_no_address_sends_nothing_and_is_never_listed_as_done(site):
    http = block("http", sending="simulated", simulated_reply=[{"name": "size", "value": "40"}])
    ask = block("ask", question="Is {{http.result.size}} enough?", answer="text")
    case = site.start(site.publish(chain(http, ask, block("end")))).case("asked")
    assert "Is 40 enough?" in case["summary"]
    assert case["bundle"]["done"] == []
