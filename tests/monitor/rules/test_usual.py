import pytest

from monitor.replay.verdict import replay_policy
from monitor.rules.usual import UNKNOWN_USUAL, Usual, compute_usual
from monitor.watcher.policy import build_policy
from monitor.watcher.watcher import Watcher
from tests.monitor.triggers.playing import Play
from workflows.engine.events import CallFinished, CallPlanned, ModelReplied
from workflows.engine.guard import Waiting

pytestmark = pytest.mark.one_mode
USUAL = Usual(model_seconds=4, tool_seconds={"get_order": 2, "quick": 0.003, "slow": 20})


def run(seconds=1, outcome="ok", practice=False):
    reply = ModelReplied("Look.", 1, "Why?", practice=practice, seconds=seconds)
    return [reply, CallPlanned("a", "get_order", {}), CallFinished("a", outcome, seconds=seconds, simulated=practice)]


def playing(**latency):
    play = Play(latency=latency)
    play.watcher = Watcher(lambda: play.policy, USUAL)
    return play


def test_nothing_is_usual_until_ten_runs_have_shown_it_and_one_freak_never_is():
    assert compute_usual([run()] * 9 + [run(practice=True)]) == compute_usual([run() * 50]) == UNKNOWN_USUAL
    assert compute_usual([run()] * 9 + [run(500)]) == Usual(9, 1, 1, {"get_order": 1})
    assert compute_usual([run(outcome="error")] * 10).tool_seconds == {}


def test_the_expectation_has_a_floor_and_never_passes_the_hard_limit():
    play = playing()
    expected = [play.watcher.expected_seconds(play.plan(tool)) for tool in ("get_order", "quick", "slow", "new")]
    assert expected == [10, 5, None, None]
    assert (play.watcher.expected_seconds(None), play.watcher.timeout()) == (20, 60)
    assert (
        playing(usual_mode="off").watcher.expected_seconds(None)
        is playing(mode="off").watcher.expected_seconds(None)
        is None
    )


def test_it_starts_in_watch_and_the_hard_limit_still_hands_off():
    play = playing()
    call = play.plan()
    assert [play.ask(Waiting(call, 10, is_early=True)), play.ask(Waiting(call, 60))] == ["watch", "handoff"]
    assert play.alarms[0].reason == "“get order” usually answers within 2 seconds, and had not after 10 seconds."


def test_a_write_is_only_recorded_and_a_tool_that_a_person_knows_to_be_slow_is_left_alone():
    play = playing(usual_mode="handoff")
    write = play.plan(effect="write")
    assert play.ask(Waiting(write, 10, is_early=True)) == "watch"
    play.add(CallFinished(write.call, "ok"))
    assert play.ask(Waiting(read := play.plan(), 10, is_early=True)) == "handoff"
    play.decide()
    assert (play.watcher.expected_seconds(read), play.watcher.expected_seconds(None)) == (None, 20)


@pytest.mark.parametrize(("seconds", "modes"), [(9, []), (10, ["watch"]), (60, ["watch", "handoff"])])
def test_a_back_test_asks_where_the_engine_would_have(seconds, modes):
    verdict = replay_policy([(1, Waiting(CallPlanned("a", "get_order", {}), seconds))], build_policy(), USUAL)
    assert [alarm.mode for _, alarm in verdict.alarms] == modes
