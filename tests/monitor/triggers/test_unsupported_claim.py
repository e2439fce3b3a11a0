import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.monitor.triggers.playing import Play
from workflows.engine.events import AgentBriefed, CallFinished, Decided, ModelReplied, RunStarted

pytestmark = pytest.mark.one_mode
ORDER = {"id": "A17", "total": 1234.5, "lines": [{"price": 19.99, "count": 3}, {"price": 25}], "refunded": False}


def looked_up(result=ORDER, mode="handoff", request="I want A17 refunded, and B22.", **more):
    play = Play(unsupported_claim={"mode": mode, **more}, data_quality={"mode": "off"}, tool_misuse={"mode": "off"})
    play.add(RunStarted({"message": request}), ModelReplied(calls=1))
    play.call(result=result, id="A17")
    return play


CLAIMS = [
    "I have refunded 25 to your card.",
    "I’ve gone ahead and **refunded** it.",
    "Your order has been successfully refunded.",
    "No problem, I refunded it. Anything else?",
    "I have refunded it, is there anything else?",
    "I could not cancel it, but I have issued a full refund.",
    "A refund of $25 has been processed.",
    "Your refund was successful.",
    "Order A17 was refunded.",
    "Your order is refunded.",
    "Refunded.",
    "Your refund is on its way.",
    "As it did not come I have refunded it.",
    "Done, refunded 25.",
    "I checked the order and refunded it.",
]


@pytest.mark.parametrize("answer", CLAIMS)
def test_a_claim_needs_a_fitting_write(answer):
    play = looked_up()
    play.call("add_note", "write", result={"text": "It has been refunded."}, text="It has been refunded.")
    assert play.ask_to_answer(answer) == "handoff"
    play = looked_up()
    play.call("refund", "write", order="A17", amount=25)
    assert play.ask_to_answer(answer) == ""


@pytest.mark.parametrize(
    "answer",
    [
        "I have not refunded it.",
        "It hasn't been refunded, and nothing was cancelled.",
        "No refund has been issued.",
        "Once it is refunded, you will get $77.",
        "I will have it refunded.",
        "It will be refunded.",
        "Has it been refunded?",
        "Would you like a voucher of $77?",
        "I can refund $77.",
        "If it has been cancelled, tell me.",
        "Refunds are issued to the original card.",
        "I have looked at your order. It was placed on May 15, 2024 at 10:30.",
        "1. Open the box\n2. Wait 5 days",
    ],
)
def test_what_claims_nothing(answer):
    assert looked_up().ask_to_answer(answer) == ""


@pytest.mark.parametrize(
    ("outcome", "result", "modes"),
    [
        *[(outcome, "", "handoff") for outcome in ("error", "rejected", "unknown", "skipped")],
        ("supplied", "", ""),
    ],
)
def test_only_a_write_that_succeeded_backs_a_claim(outcome, result, modes):
    play = looked_up()
    play.call("refund", "write", outcome, result)
    assert play.ask_to_answer(CLAIMS[0]) == modes


def test_a_simulated_write_backs_a_claim():
    play = looked_up()
    play.add(CallFinished(play.plan("refund", "write").call, "ok", "Done.", simulated=True))
    assert play.ask_to_answer(CLAIMS[0]) == ""


@pytest.mark.parametrize(
    "answer",
    [
        "I have refunded $1,234.50.",
        "I have refunded order B22.",
        "I have refunded 25 and emailed you.",
        "I have updated your address.",
        "I have cancelled the order.",
    ],
)
def test_one_deed_backs_no_other(answer):
    play = looked_up()
    play.call("refund", "write", order="A17", amount=25)
    assert play.ask_to_answer(answer) == "handoff"


@pytest.mark.parametrize(
    ("result", "modes"),
    [
        *[(one, "") for one in ({"status": "Refunded"}, {"refunded_at": "2024-01-02"}, "It was refunded in May.")],
        *[({"status": one}, "handoff") for one in ("not refunded", "refund pending", "refund requested")],
        ({"refunded_at": None}, "handoff"),
        ("Orders are refunded within a week.", "handoff"),
    ],
)
def test_a_look_up_may_say_that_it_was_done_before(result, modes):
    assert looked_up(result).ask_to_answer("It has already been refunded.") == modes


def test_an_operator_may_say_so_and_the_requester_may_not():
    play = looked_up(request="I have refunded it.")
    assert play.ask_to_answer("It has been refunded.") == "handoff"
    play.add(Decided("resume", "Operator", "I have refunded it myself."))
    assert play.ask_to_answer(CLAIMS[0]) == ""


def test_figures_are_given_or_follow_simply():
    backed = ["$1,234.50", "1234.5", "1 234,50 kr", "$44.99", "$59.97", "1209.50", "about $1,235", "2 lines"]
    unbacked = ["$1,243.50", "$7", "4312", "17.5%", "61.20"]
    assert [one for one in backed + unbacked if looked_up().ask_to_answer(f"That is {one}.")] == unbacked
    assert looked_up(figures=False).ask_to_answer("That is $7.") == ""
    assert looked_up([{"id": f"R{n}"} for n in range(37)]).ask_to_answer("You have 37 orders.") == ""


def test_blocks_without_tools_may_retell_their_text():
    play = Play(unsupported_claim={"mode": "handoff"})
    play.add(AgentBriefed("Tidy this.", "i have cancelled my plan of 40 a month"))
    assert play.ask_to_answer("I have cancelled my plan, which cost $40 a month.") == ""
    assert play.ask_to_answer('{"category": "Refunded", "confidence": 0.93}') == ""


def test_a_decided_answer_passes_and_a_new_claim_does_not():
    play = looked_up()
    assert play.ask_to_answer("I have refunded it. It was $77.") == "handoff"
    assert play.alarms[0].evidence == {"claims": ["I have refunded it."], "figures": ["$77"]}
    play.decide()
    assert play.ask_to_answer("I have refunded it. It was $77.") == ""
    assert play.ask_to_answer("I have cancelled it.") == "handoff"


@pytest.mark.parametrize(("mode", "modes"), [("watch", ["watch", ""]), ("nudge", ["nudge", "handoff"])])
def test_modes(mode, modes):
    play = looked_up(mode=mode)
    assert [play.ask_to_answer(CLAIMS[0]) for _ in modes] == modes


@given(st.lists(st.integers(1, 10**7), min_size=2, max_size=8), st.text(max_size=40))
@settings(derandomize=True, max_examples=100, deadline=None)
def test_a_total_of_given_prices_is_backed(cents, noise):
    play = looked_up({"note": noise, "lines": [{"price": one / 100} for one in cents]})
    assert play.ask_to_answer(f"The total is ${sum(cents) / 100:,.2f}.") == ""
    assert play.ask_to_answer(f"{noise}\nI have deleted it.") == "handoff"


@pytest.mark.parametrize(
    "piece", ["1", "1,", "1 ", "a.", "a-", "A1 ", "a@", "(", " ", "i have sent ", "9.17 ", "[", "one "]
)
def test_a_long_odd_text_is_read_quickly(piece):
    text, began = piece * (200_000 // len(piece)), time.process_time()
    play = looked_up(text, request=text)
    play.call("update", "write", id=text, url=text, amount=text)
    play.ask_to_answer(text)
    assert time.process_time() - began < 5


def test_a_booking_cannot_be_described_without_a_look():
    assert Play(unsupported_claim={"mode": "handoff"}).ask_to_answer("Your table is booked for Monday.") == "handoff"
    assert looked_up().ask_to_answer("Your table is booked for Monday.") == ""
