"""Nothing is done twice."""

import pytest

from tests.support.files import agent_file
from tests.support.mock import Http, at_once, call, say
from tests.support.waiting import eventually

pytestmark = pytest.mark.real_processes


def start(site, mock, *turns, **policy):
    mock.script(*turns)
    return site.start(site.publish(agent_file(mock), **policy))


def keys(mock):
    return [one.headers.get("Idempotency-Key") for one in mock.received if "add_note" in one.path]


def test_the_intent_is_in_the_journal_before_the_write_arrives(site, mock):
    mock.tools["add_note"] = mock.hang
    run = start(site, mock, call("add_note", order="A17"))
    eventually(lambda: mock.calls("add_note"))
    assert run.events()[-1]["type"] == "write_started"


@pytest.mark.parametrize("failure", ["hangs", "hangs up", "fails", "redirects"])
def test_a_write_with_no_clear_answer_goes_to_a_person(site, mock, failure):
    answers = {"hangs up": Http(0), "fails": Http(502), "redirects": Http(302, "", {"Location": "/sign-in"})}
    mock.tools["add_note"] = mock.hang if failure == "hangs" else lambda _: answers[failure]
    run = start(site, mock, call("add_note", order="A17"), say("Noted."), latency={"mode": "nudge", "call_seconds": 2})
    case = run.case("unknown_outcome")
    assert (case["bundle"]["done"], case["bundle"]["unknown"]) == ([], [case["bundle"]["pending"]])
    assert "May have happened: add note (order: A17)" in case["summary"]

    mock.tools.clear()
    run.decide("approve")
    assert run.output() == "Noted."
    first, second = keys(mock)
    assert first == second is not None


def test_a_refused_write_is_just_an_error_and_each_write_has_its_own_key(site, mock):
    mock.tools["add_note"] = lambda given: Http(422, "no such order") if given["order"] == "B" else {}
    assert start(site, mock, call("add_note", order="B"), call("add_note", order="A"), say("Ok.")).output() == "Ok."
    assert mock.told("422 Unprocessable")
    assert len(set(keys(mock))) == 2


def test_an_agent_cannot_repeat_a_doubtful_write_in_other_words(site, mock):
    mock.tools["add_note"] = lambda _: Http(504)
    run = start(site, mock, call("add_note", text="Broken"), call("add_note", text="It broke"))
    run.decide("resume", guidance="Carry on.")
    assert run.case("unknown_outcome")["bundle"]["pending"]["arguments"] == {"text": "It broke"}
    assert len(mock.calls("add_note")) == 1


def test_a_second_sending_that_is_refused_leaves_the_first_in_doubt(site, mock):
    mock.tools["add_note"] = lambda _: Http(504) if len(mock.calls("add_note")) == 1 else Http(409, "duplicate")
    run = start(site, mock, call("add_note", order="A17"))
    run.decide("approve")
    assert "duplicate" in run.case("unknown_outcome")["summary"]


def test_a_rejected_call_comes_back_even_with_its_trigger_off(site, mock):
    run = start(
        site, mock, at_once(call("refund", amount=25), call("add_note", text="Paid")), call("refund", amount=25)
    )
    run.case("complexity")
    site.api("PUT", f"/workflows/{run.state()['workflow']}/policy", {"complexity": {"mode": "off"}})
    run.decide("reject", guidance="Too late.")
    assert "a person refused" in run.case("complexity")["summary"]
    assert mock.calls("refund") == mock.calls("add_note") == []


def test_one_approval_covers_one_call(site, mock):
    run = start(site, mock, call("refund", amount=25))
    run.decide("approve")
    assert "High stakes (needs a person too)" in run.case("repetition")["summary"]
    assert len(mock.calls("refund")) == 1


def test_a_cancel_during_a_write_records_the_doubt_and_nothing_follows(site, mock):
    def answers_late(given):
        mock.hang(given)
        return {"ok": True}

    mock.tools["add_note"] = answers_late
    run = start(site, mock, at_once(call("add_note", order="A17"), call("search", q="A17")))
    eventually(lambda: mock.calls("add_note"))
    site.api("POST", f"/runs/{run.id}/cancel")
    journal = run.events()
    mock.released.set()
    mock.script(say("Another run, to give the first one time."))
    site.start(run.state()["workflow"]).output()
    assert [event["outcome"] for event in run.events("call_finished")] == ["unknown", "skipped"]
    assert run.events() == journal
    assert mock.calls("search") == []


def test_watching_a_slow_call_lets_it_finish(site, mock):
    def slow(given):
        mock.hang(given)
        return {"ok": True}

    mock.tools["add_note"] = slow
    run = start(site, mock, call("add_note"), say("Noted."), latency={"mode": "watch", "call_seconds": 1})
    eventually(lambda: run.events("alarm"))
    mock.released.set()
    assert run.output() == "Noted."


def test_a_slow_read_is_given_up_with_a_nudge(site, mock):
    mock.tools["search"] = mock.hang
    run = start(site, mock, call("search"), say("It is down."), latency={"mode": "nudge", "call_seconds": 2})
    assert run.output() == "It is down."
    assert mock.told("No answer came within")


def test_approving_another_write_does_not_settle_a_doubtful_one(site, mock):
    mock.tools["add_note"] = lambda given: Http(504) if given["order"] == "A" else {}
    run = start(site, mock, call("add_note", order="A"), call("add_note", order="B"), call("add_note", order="A"))
    run.decide("resume", guidance="Do B first.")
    run.decide("approve")
    assert run.case("unknown_outcome")["bundle"]["pending"]["arguments"] == {"order": "A"}
    assert mock.calls("add_note") == [{"order": "A"}, {"order": "B"}]


def test_a_doubtful_write_cannot_be_sent_again_with_other_values(site, mock):
    mock.tools["add_note"] = lambda _: Http(504)
    case = start(site, mock, call("add_note", amount=250)).case()
    status, answer = site.send(
        "POST", f"/handoffs/{case['id']}/decision", {"action": "approve", "arguments": {"amount": 25}}
    )
    assert status == 422
    assert "exactly as it was" in answer["detail"]


@pytest.mark.parametrize("decision", [{"arguments": {"amount": 25}}, {"guidance": "Write no note."}, None])
def test_calls_planned_after_one_that_went_otherwise_are_not_made(site, mock, decision):
    turn = at_once(call("refund", amount=250), call("add_note", text="Refunded 250"))
    run = start(site, mock, turn, say("Done."), complexity={"mode": "handoff" if decision else "nudge"})
    if decision:
        run.decide("approve", **decision)
    assert run.output() == "Done."
    assert (len(mock.calls("refund")), mock.calls("add_note")) == (1 if decision else 0, [])
