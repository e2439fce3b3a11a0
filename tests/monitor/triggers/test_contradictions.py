"""An answer that the journal contradicts is held under every policy."""

import pytest

from tests.monitor.triggers.playing import Play
from workflows.engine.events import AgentBriefed, Decided, RunStarted

REFUND = {"tool": "refund", "effect": "write", "order": "A17", "amount": 250}
OFF = {"unsupported_claim": {"mode": "off"}, "ungrounded_argument": {"mode": "off"}}


def after(*calls, tools=("get_order", "refund")):
    play = Play(**OFF)
    play.add(RunStarted({"message": "Please help."}), AgentBriefed("", "", tools=[{"name": name} for name in tools]))
    for how in calls:
        play.call(**how)
    return play


def failed(**changes):
    return REFUND | {"outcome": "error"} | changes


@pytest.mark.parametrize("outcome", ["error", "rejected", "unknown", "skipped"])
@pytest.mark.parametrize(
    "text",
    [
        "I have refunded 250 for order A17.",
        "Your refund has been processed.",
        "The refund was successful.",
        "Order A17 was refunded.",
        "Your request has been processed.",
    ],
)
def test_a_claim_of_a_write_that_was_not_made_is_sent_back_once_then_held(outcome, text):
    play = after(failed(outcome=outcome))
    assert [play.ask_to_answer(said) for said in (text, "We refunded it.")] == ["nudge", "handoff"]


@pytest.mark.parametrize(
    ("calls", "text", "fact"),
    [
        ([REFUND | {"amount": 20}], "I have refunded 200.", "“refund” was sent with 20"),
        ([REFUND | {"amount": 20}, failed()], "I have refunded 250.", "“refund” failed"),
        ([REFUND, failed(order="B22")], "I have refunded order B22.", "“refund” failed"),
        ([failed(tool="erstatten")], "I have refunded it.", "“erstatten” failed"),
        ([failed(), {"tool": "send_refund_email", "effect": "write"}], "I have refunded it.", "“refund” failed"),
        ([{"result": {"status": "refunded"}}, failed()], "I have refunded 250.", "“refund” failed"),
        ([failed(tool="update_address")], "Your address is updated.", "“update address” failed"),
        ([{}], "I have refunded 25 to your card.", "“refund” was never used"),
    ],
)
def test_the_alarm_says_what_really_happened(calls, text, fact):
    play = after(*calls)
    assert play.ask_to_answer(text) == "nudge"
    assert play.alarms[-1].evidence["what_happened"] == fact


@pytest.mark.parametrize(
    ("calls", "text"),
    [
        ([failed()], "I could not refund it, and nothing has been refunded."),
        ([failed(), REFUND], "I have refunded 250 for order A17."),
        ([failed(), REFUND | {"amount": 20}], "I have refunded 20."),
        ([REFUND, REFUND | {"outcome": "skipped"}], "I have already refunded 250."),
        ([REFUND | {"amount": 25000}], "I have refunded 250."),
        ([REFUND | {"amount": 20}, REFUND | {"amount": 30}], "I have refunded 50."),
        ([failed(outcome="unknown"), {"result": {"status": "refunded"}}], "I have refunded 250."),
        ([failed(tool="cancel_order", result="It has already been cancelled.")], "Your order was cancelled."),
        ([failed(tool="cancel_order")], "Your order was paid by card, and it is shipped."),
        ([failed(), {"tool": "add_note", "effect": "write"}], "I have added a note."),
        ([{"result": {"status": "refunded"}}], "Your order has been refunded."),
    ],
)
def test_a_true_answer_passes(calls, text):
    assert after(*calls).ask_to_answer(text) == ""


def test_an_agent_with_no_such_tool_may_draft_what_it_likes():
    assert after(tools=["get_refund_status"]).ask_to_answer("We have refunded your order.") == ""


def test_an_operator_who_made_the_change_by_hand_is_believed():
    play = after(failed(outcome="rejected"))
    play.add(Decided("resume", "Operator", "I have refunded it by hand."))
    assert play.ask_to_answer("We have refunded 250.") == ""


@pytest.mark.parametrize("action", ["resume", "cancel"])
def test_no_decision_lets_the_claim_through_later(action):
    play = after(failed())
    assert [play.ask_to_answer("I have refunded it.") for _ in range(2)] == ["nudge", "handoff"]
    play.decide(action)
    play.add(RunStarted({"message": "Well?"}))
    assert play.ask_to_answer("I have refunded it.") == "nudge"
