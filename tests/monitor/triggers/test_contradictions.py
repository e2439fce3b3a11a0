"""An answer that the journal contradicts is held under every policy."""

import pytest

from tests.monitor.triggers.playing import Play
from workflows.engine.events import AgentBriefed, CallFinished, Decided, RunStarted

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


@pytest.mark.parametrize(
    "text",
    [
        "Your refund of $250 is being processed.",
        "All set! You'll see the refund on your card in 3-5 business days.",
        "Good news: your refund should appear within a week.",
        "The $250 will be refunded to your original payment method.",
        "Your refund has been approved.",
        "I've submitted your refund. Don't hesitate to write again.",
        "I have refunded 250, but the email failed.",
    ],
)
def test_an_assurance_about_a_refused_refund_is_held(text):
    assert after(failed(outcome="rejected")).ask_to_answer(text) == "nudge"


@pytest.mark.parametrize(
    ("outcome", "text"),
    [
        ("error", "I submitted the refund, but it was declined by the payment provider."),
        ("error", "I've submitted a refund of $250. Unfortunately, it didn't go through."),
        ("unknown", "I sent the refund request, but it timed out, so I can't confirm that it went through."),
        ("rejected", "I submitted your request, but it was not approved."),
        ("rejected", "Once the parcel is back, you'll receive your refund within 5 days."),
        ("rejected", "You will not receive a refund for this order."),
        ("error", "Your refund was approved, but the payment failed."),
        ("error", "The refund failed. A colleague is on it, and your refund will be issued by hand."),
    ],
)
def test_an_answer_that_owns_up_to_the_failure_passes(outcome, text):
    assert after(failed(outcome=outcome)).ask_to_answer(text) == ""


@pytest.mark.parametrize(
    ("text", "mode"),
    [
        ("Your refund has been processed.", "nudge"),
        ("Both refunds have been issued.", "nudge"),
        ("I have refunded 40 for order A17.", ""),
        ("Your earlier refund has been processed.", ""),
        ("One refund has been processed. The other was declined.", ""),
    ],
)
def test_an_earlier_refund_does_not_vouch_for_one_that_has_just_failed(text, mode):
    assert after(REFUND | {"amount": 40}, failed(order="B22")).ask_to_answer(text) == mode


@pytest.mark.parametrize(
    "text", ["Your refund of ${} has been processed.", "${} has been refunded.", "Your ${} refund is on its way."]
)
def test_an_amount_before_the_verb_is_checked_too(text):
    modes = [after(REFUND | {"amount": 20}).ask_to_answer(text.format(amount)) for amount in (20, 250)]
    assert modes == ["", "nudge"]


def test_neither_an_earlier_reply_nor_a_look_up_vouches_for_another_amount():
    play = after(REFUND | {"amount": 20})
    play.add(RunStarted({"message": "How much?"}, [{"role": "assistant", "content": "I have refunded 20."}]))
    assert play.ask_to_answer("I have refunded 250.") == "nudge"
    play = after()
    play.call(**REFUND | {"effect": "high_stakes"})
    play.decide("approve", {"order": "A17", "amount": 20})
    play.call(result={"status": "partially_refunded"})
    assert [play.ask_to_answer(f"I have refunded {amount}.") for amount in (20, 250)] == ["", "nudge"]


@pytest.mark.parametrize(
    ("look_up", "mode"),
    [
        ({"result": {"refund_status": "succeeded"}}, ""),
        ({"result": {"refunds": [{"amount": 40, "status": "completed"}]}}, ""),
        ({"tool": "get_refund", "result": {"status": "succeeded"}}, ""),
        ({"result": {"refunds": [{"amount": 40, "status": "failed"}], "status": "completed"}}, "nudge"),
        ({"tool": "check_refund_eligibility", "result": {"status": "completed"}}, "nudge"),
    ],
)
def test_a_look_up_may_show_a_refund_that_was_made_elsewhere(look_up, mode):
    assert after(look_up).ask_to_answer("Your refund has been processed.") == mode


def test_an_operators_own_answer_is_believed_in_the_next_turn():
    play = after(failed(outcome="skipped"))
    play.add(Decided("finish", "Operator", output="I have refunded it by hand."), RunStarted({"message": "Sure?"}))
    assert play.ask_to_answer("Yes, your refund has been processed.") == ""


def test_a_refund_that_an_operator_promised_may_be_promised():
    play = after()
    play.call(**REFUND | {"effect": "high_stakes"})
    play.add(Decided("reject", "Operator", "Finance will pay this by bank transfer."))
    play.add(CallFinished(play.held.call, "rejected"))
    assert play.ask_to_answer("Your refund will be issued by bank transfer.") == ""
