import pytest

from tests.monitor.triggers.playing import Play
from workflows.engine.events import BlockStarted


def turns_after(play, *outcomes):
    modes = []
    for outcome in outcomes:
        play.call(outcome=outcome, page=len(play.journal))
        modes.append(play.think())
    return modes


def test_the_next_error_after_a_nudge_hands_off():
    play = Play()
    assert turns_after(play, "error", "error", "error", "skipped", "error") == ["", "", "nudge", "", "handoff"]
    assert play.alarms[-1].evidence == {"count": 4, "limit": 3, "last_error": "same"}


@pytest.mark.parametrize("outcome", ["ok", "supplied"])
def test_a_result_ends_the_row(outcome):
    assert turns_after(Play(errors={"limit": 2}), *["error", "error", outcome] * 2) == ["", "nudge", ""] * 2


def test_watch_records_a_row_once():
    play = Play(errors={"mode": "watch", "limit": 1})
    assert turns_after(play, "error", "error", "ok", "error") == ["watch", "", "", "watch"]


def test_after_a_decision_it_takes_a_whole_new_row():
    play = Play(errors={"mode": "handoff", "limit": 2})
    assert turns_after(play, "error", "error") == ["", "handoff"]
    play.decide()
    assert [play.think(), *turns_after(play, "error", "error")] == ["", "", "handoff"]


def test_an_agent_does_not_answer_for_the_errors_of_an_earlier_block():
    play = Play()
    play.calls(3, outcome="error")
    play.add(BlockStarted("agent"))
    assert play.think() == ""
