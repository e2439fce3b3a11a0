import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.triggers.data_quality.flaws import find_flaw
from tests.monitor.triggers.playing import Play

SIGN_IN = '<!DOCTYPE html><html><title>Acme</title><form><input type="password"></form></html>'
ORDER = {"id": "A1", "lines": [1], "state": "sent"}


def after(*results, mode="handoff", **how):
    play, modes = Play(data_quality={"mode": mode}), []
    for number, result in enumerate(results):
        play.call(result=result, number=number, **how)
        modes.append(play.think())
        if modes[-1] == "handoff":
            play.decide()
            assert play.think() == ""
    return modes, " ".join(alarm.reason for alarm in play.alarms)


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (" ", "an empty reply"),
        (SIGN_IN, "a sign-in page"),
        ("Please log in to continue.", "a sign-in page"),
        ("<html><head><title>502 Bad Gateway</title></head></html>", "an error page"),
        ("<html><body>Welcome to our shop</body></html>", "a web page"),
        ({"error": "token expired"}, "an error"),
        ('{"id": "A1", "lines": [{"sku', "cut off"),
        ("Line 1, line 2 … [output truncated]", "cut off"),
        ('{"id": A1}', "malformed"),
        ("\ufffd\ufffdPK\ufffd\ufffd", "cannot be read"),
    ],
)
def test_bad_data_is_raised_before_the_model_reads_it(result, words):
    modes, said = after(result)
    assert modes == ["handoff"]
    assert words in said


@pytest.mark.parametrize(
    "result", [[], {}, {"rows": []}, "No orders found.", "not found", {"error": "Order not found"}]
)
def test_an_honest_nothing_is_not_bad_data(result):
    assert after(ORDER, result)[0][1] == after(result)[0][0] == ""


@pytest.mark.parametrize("result", ["To sign in, press the button.", '{"a": 1}\n{"a": 2}', "[1] A note", "<b>Hi</b>"])
def test_ordinary_text_is_sound(result):
    assert after(result)[0] == [""]


@pytest.mark.parametrize("changed", ["OK", [ORDER], {"colour": "red"}, ORDER | {"lines": "1"}])
def test_a_new_shape_is_raised_once(changed):
    assert after(ORDER, changed, changed, ORDER)[0] == ["", "handoff", "", ""]


def test_fields_may_come_and_go_and_be_asked_for():
    assert after(ORDER, {"id": "A2", "lines": None, "note": "x"}, {"colour": "red"}, field="colour")[0] == [""] * 3
    assert after({"2026-01-01": 4}, {"2026-02-01": 5})[0] == ["", ""]


def test_a_page_is_sound_from_a_tool_that_fetches_pages_unless_it_asks_to_sign_in():
    assert after("<html><body>News</body></html>", SIGN_IN, url="https://news.example")[0] == ["", "handoff"]


def test_a_write_needs_no_receipt_but_must_get_through():
    assert after("", ORDER, "OK", SIGN_IN, effect="write")[0] == ["", "", "", "handoff"]


def test_each_bad_result_is_new_evidence():
    assert after("", ORDER, "", mode="watch")[0] == ["watch", "", "watch"]
    assert after("", ORDER, "", mode="nudge")[0] == ["nudge", "", "handoff"]


@given(st.dictionaries(st.text(max_size=5), st.text(max_size=5) | st.lists(st.integers()), min_size=1), st.data())
def test_data_cut_anywhere_is_noticed_and_whole_data_is_not(record, data):
    text = json.dumps(record)
    assert find_flaw(text) == ""
    assert find_flaw(text[: data.draw(st.integers(2, len(text) - 1))])


def test_the_agents_own_code_may_give_any_form():
    play = Play(data_quality={"mode": "handoff"})
    for number, result in enumerate([{"value": 1}, {"value": [1]}, {"printed": "2"}]):
        play.call("work_out", result=result, code=f"step({number})")
        assert play.think() == ""
