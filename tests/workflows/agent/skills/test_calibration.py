import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.files import agent_file
from tests.support.mock import Http, call, say
from workflows.agent.skills.calibration import assess, claim_in, without_markers
from workflows.engine.call import Call
from workflows.engine.events import CallFinished, CallPlanned

pytestmark = pytest.mark.one_mode
ORDER = {"state": "packed", "total": 1042.5, "fee": 7, "due": "2031-03-09T14:30:00", "parcel": "ZX-991", "rows": [1, 2]}


def start(site, mock, *turns, policy=None, **settings):
    mock.tools["get_order"] = lambda _: ORDER
    mock.script(*turns)
    file = agent_file(mock, output="{{agent.answer}} ({{agent.level}})", calibration=True, **settings)
    return site.start(site.publish(file, **policy or {}))


def test_a_backed_answer_is_verified_at_no_further_request_and_nobody_sees_its_marker(site, mock):
    run = start(site, mock, call("get_order", id="A17"), say("A17 is packed, at $1,042.50. [verified: get_order]"))
    assert run.output() == "A17 is packed, at $1,042.50. (verified)"
    assert len(mock.requests) == 2
    assert "[verified" not in str(run.events("model_replied"))


def test_a_bluff_is_lowered_and_goes_to_a_person_who_can_approve_it(site, mock):
    run = start(site, mock, call("get_order", id="A17"), say("It costs $311.20. [verified: get_order]"))
    summary = run.case("unsupported_claim")["summary"]
    assert "claims to be verified, but nothing in the run shows “311.20”" in summary and "[verified" not in summary
    run.decide("approve")
    assert run.output() == "It costs $311.20. (guess)"


def test_a_failed_step_verifies_nothing_and_a_person_may_answer_instead(site, mock):
    mock.tools["search"] = lambda _: Http(404, "no")
    run = start(site, mock, call("search"), say("It is packed. [verified: search]"))
    assert "“search”, which did not succeed" in run.case()["summary"]
    run.decide("finish", output="It is lost.")
    assert run.output() == "It is lost. (person)"


def test_a_missing_level_is_asked_for_once(site, mock):
    assert start(site, mock, say("Soon."), minimum_level="guess").output() == "Soon. (guess)"
    assert len(mock.requests) == 2
    assert start(site, mock, say("Soon."), say("[likely]")).output() == "Soon. (likely)"


def test_the_builders_minimum_decides(site, mock):
    run = start(site, mock, say("Soon. [likely]"), say("It is packed. [likely]"), minimum_level="verified")
    assert "must be verified" in run.case()["summary"]
    mock.script(call("get_order", id="A17"), say("It is packed. [verified: get_order]"))
    run.decide("resume", guidance="Look it up.")
    assert run.output() == "It is packed. (verified)"


def test_switched_off_nothing_is_asked_or_checked(site, mock):
    mock.script(say("It costs $311.20. [guess]"))
    run = site.start(site.publish(agent_file(mock)))
    assert run.output() == "It costs $311.20. [guess]"
    assert not mock.told("[likely]") and not run.events("skill_used")


@pytest.mark.parametrize(
    ("written", "level"),
    [
        ("Parcel zx991 is due on 9 March 2031 at 14:30. [Verified: get order]", "verified"),
        ("1. Packed\n2. Due 2031-03-09, in 2 rows **[verified: `c1`]**", "verified"),
        ("With the fee it is 1,049.50. [verified: get_order]", "likely"),
        ("It is packed, and you paid 88. [verified: get_order]", "likely"),
        ("It was delivered. [verified: get_order]", "likely"),
        ("It is packed. [verified]", "likely"),
        ("It is packed. [verified: get_order] It is heavy. [guess]", "guess"),
        ("It is packed. [verified: get_order, track]", "guess"),
        ("Parcel ZX-992 is packed. [verified: get_order]", "guess"),
        ("Write to help@shop.example. [likely]", "guess"),
        ("Order B55 is packed. [verified: get_order]", "guess"),
    ],
)
def test_what_the_steps_bear_out(written, level):
    step = Call(CallPlanned("c1", "get_order", {"id": "A17", "or": "B55"}), 1, end=CallFinished("c1", "ok", ORDER))
    assert assess(without_markers(written), claim_in(written), [step], ["I paid 88 for A17."])[0] == level


@given(st.lists(st.sampled_from(["[", "]", "guess", "verified", ":", " ", "*", "\n", "x", "[likely]", "("])))
def test_no_marker_is_ever_left_and_other_text_is_untouched(pieces):
    text = "".join(pieces)
    assert claim_in(without_markers(text)) is None
    assert claim_in(text) or without_markers(text) == text
