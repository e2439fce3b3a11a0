import pytest

from tests.monitor.triggers.playing import Play
from workflows.engine.events import CallFinished

HELD_AT_THE_FOURTH = ["", "", "", "handoff"]


def test_the_limit_is_made_and_the_next_is_held():
    play = Play()
    assert play.calls(4, id="A1") == HELD_AT_THE_FOURTH
    (alarm,) = play.alarms
    assert alarm.reason == "The repetition trigger allows 3 identical calls."
    assert (alarm.call, alarm.evidence) == (play.held.call, {"tool": "get_order", "count": 3, "limit": 3})


def test_neither_key_order_nor_calls_in_between_hide_a_loop():
    play, modes = Play(), []
    for page in range(4):
        play.call("search", page=page)
        modes.append(play.call(where={"a": 1, "b": 2} if page % 2 else {"b": 2, "a": 1}))
    assert modes == HELD_AT_THE_FOURTH


def test_a_read_is_progress_only_while_its_result_changes():
    play = Play()
    assert [play.call(result=percent) for percent in range(10)] == [""] * 10
    assert play.calls(3, result=9) == ["", "", "handoff"]


def test_a_result_that_flips_between_two_values_is_no_progress():
    play = Play()
    assert [play.call(result=number % 2) for number in range(5)] == ["", *HELD_AT_THE_FOURTH]


@pytest.mark.parametrize("how", [{"effect": "write"}, {"outcome": "error"}])
def test_a_new_receipt_or_a_reworded_error_is_no_progress(how):
    play = Play()
    assert [play.call(result=number, **how) for number in range(4)] == HELD_AT_THE_FOURTH


@pytest.mark.parametrize(("fault", "outcome"), [("", "skipped"), ("", "rejected"), ("cut short", "error")])
def test_calls_that_were_never_made_are_not_counted(fault, outcome):
    play = Play()
    for _ in range(5):
        play.add(CallFinished(play.plan(fault=fault).call, outcome))
    assert play.calls(4) == HELD_AT_THE_FOURTH


def test_watch_records_each_loop_once():
    play = Play(repetition={"mode": "watch", "limit": 1})
    assert play.calls(3, id=1) + play.calls(3, id=2) == ["", "watch", ""] * 2


def test_a_nudge_is_given_once_and_names_the_tool():
    play = Play(repetition={"mode": "nudge"})
    assert play.calls(5) == ["", "", "", "nudge", "handoff"]
    assert "get_order" in play.alarms[0].advice


def test_a_decision_clears_only_the_loop_that_the_person_saw():
    play = Play()
    play.calls(3, id="other")
    play.calls(4)
    play.decide()
    assert play.calls(4) == HELD_AT_THE_FOURTH
    play.decide()
    assert play.call(id="other") == "handoff"


def test_decisions_on_other_calls_hide_no_loop():
    play, modes = Play(), []
    for amount in range(4):
        play.call("refund", "high_stakes", amount=amount)
        play.decide("reject")
        modes.append(play.call())
    assert modes == HELD_AT_THE_FOURTH


def test_an_edited_call_counts_as_it_was_made():
    play = Play(repetition={"limit": 1})
    play.call("refund", "high_stakes", amount=90)
    play.decide("approve", arguments={"amount": 9})
    play.set(repetition={"limit": 1}, complexity={"mode": "off"})
    assert [play.call("refund", "high_stakes", amount=amount) for amount in (90, 9)] == ["", "handoff"]


def test_a_trigger_that_is_switched_on_mid_run_knows_what_came_before():
    play = Play(repetition={"mode": "off"})
    assert play.calls(6) == [""] * 6
    play.set()
    assert play.call() == "handoff"
