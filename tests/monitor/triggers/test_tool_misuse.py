import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.monitor.triggers.playing import Play
from workflows.engine.events import BlockStarted, CallFinished

UNKNOWN = "There is no tool called fly. The tools are: search."


def playing(mode="handoff"):
    return Play(tool_misuse={"mode": mode}, errors={"mode": "off"}, repetition={"mode": "off"})


def fumble(play, fault=UNKNOWN):
    play.add(CallFinished(play.plan("fly", fault=fault).call, "error", fault))
    return play.think()


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (UNKNOWN, "not one of its tools"),
        ("fly is not a valid tool, try one of [search].", "not one of its tools"),
        ("The arguments do not fit the tool: 'id' is a required property.", "does not accept"),
        ("TypeError: fly() got an unexpected keyword argument 'to'", "does not accept"),
    ],
)
def test_a_mistake_reads_the_same_as_a_fault_and_as_a_recorded_result(error, words):
    live, recorded = playing(), playing()
    recorded.call("fly", outcome="error", result=error)
    assert fumble(live, error) == recorded.think() == "handoff"
    assert live.alarms == recorded.alarms
    assert words in live.alarms[0].reason
    live.decide()
    assert live.think() == ""


def test_other_errors_are_no_misuse():
    play = playing()
    play.call(outcome="error", result="The service answered 503 Service Unavailable.")
    assert play.think() == ""


def test_the_agent_is_nudged_once():
    play = playing("nudge")
    assert [fumble(play), play.think(), fumble(play)] == ["nudge", "", "handoff"]


@pytest.mark.parametrize(
    "look_up",
    [{"outcome": "error"}, *({"result": one} for one in ([], "not found", "No rows found.", {"hits": [], "total": 0}))],
)
def test_a_write_after_a_failed_or_empty_look_up_is_held_once(look_up):
    play = playing()
    play.call(**look_up)
    assert play.call("add_note", "write", order_id="A1") == "handoff"
    play.decide()
    assert play.call("add_note", "write", order_id="A1") == ""


@pytest.mark.parametrize("result", [{"id": 1, "items": []}, {"status": "open", "notes": []}, "No pets, please.", 0])
def test_a_record_with_nothing_in_a_field_was_found(result):
    play = playing()
    play.call(result=result)
    assert play.call("update_order", "write") == ""


@pytest.mark.parametrize("tool", ["create_customer", "add_customer", "transfer_to_human"])
def test_making_what_was_not_found_or_reporting_it_is_right(tool):
    play = playing()
    play.call(result=[])
    assert play.call(tool, "write", name="Ann") == ""


def test_making_a_record_after_a_look_up_that_broke_could_make_it_twice():
    play = playing()
    play.call(outcome="error", result="Timed out.")
    assert play.call("create_customer", "write") == "handoff"


@given(st.lists(st.sampled_from(["empty", "found", "write", "block"]), max_size=15))
def test_exactly_the_writes_that_come_straight_after_nothing_are_recorded(steps):
    play = playing("watch")
    for before, step in zip(["", *steps], steps, strict=False):
        if step == "block":
            play.add(BlockStarted("next"))
        elif step == "write":
            assert play.call("update_order", "write") == ("watch" if before == "empty" else "")
        else:
            assert play.call(result=[] if step == "empty" else [1]) == ""
