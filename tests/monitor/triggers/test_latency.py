from tests.monitor.triggers.playing import Play
from workflows.engine.events import CallAbandoned, CallFinished, ModelFailed
from workflows.engine.guard import Answering, Waiting


def hang(play, **how):
    call = play.plan()
    modes = play.ask(Waiting(call, 60.02), **how)
    play.add(CallFinished(call.call, "error"))
    return modes


def test_patience_is_the_limit_for_one_call_unless_the_trigger_is_off():
    assert Play(latency={"call_seconds": 2}).watcher.timeout() == 2
    assert Play(latency={"mode": "off"}).watcher.timeout() is None


def test_a_hanging_call_is_named_in_its_alarm():
    play = Play()
    call = play.plan()
    assert play.ask(Waiting(call, 60.02)) == "handoff"
    assert (play.alarms[0].call, play.alarms[0].evidence) == (call.call, {"seconds": 60, "limit": 60, "scope": "call"})


def test_a_limit_raised_during_a_call_is_not_given_as_the_reason():
    play = Play(latency={"call_seconds": 600})
    play.ask(Waiting(None, 60.02))
    assert play.alarms[0].reason == "The time limit for one call is 60 seconds."


def test_watch_records_each_slow_call_once():
    play = Play(latency={"mode": "watch"})
    call = play.plan()
    assert [play.ask(Waiting(call, seconds)) for seconds in (60, 120)] == ["watch", ""]
    play.add(CallFinished(call.call, "ok"))
    assert hang(play) == "watch"


def test_the_second_slow_call_after_a_nudge_is_handed_off():
    play = Play(latency={"mode": "nudge"})
    assert [hang(play), hang(play)] == ["nudge", "handoff"]


def test_with_no_agent_to_tell_a_nudge_is_a_handoff():
    assert hang(Play(latency={"mode": "nudge"}), can_nudge=False) == "handoff"


def test_a_run_is_timed_by_its_steps_and_a_decision_grants_the_time_again():
    play = Play()
    play.think(seconds=300)
    play.add(ModelFailed("busy", 200), CallAbandoned("earlier", "slow", 200))
    assert play.call(seconds=200) == ""
    assert play.think() == "handoff"
    assert play.alarms[0].evidence == {"seconds": 900, "limit": 900, "scope": "run"}
    assert play.alarms[0].reason == "The time limit for a run is 15 minutes of work."
    play.decide()
    assert [play.think(seconds=899), play.think(seconds=1), play.call()] == ["", "", "handoff"]


def test_a_decision_on_a_slow_call_grants_the_run_no_time():
    play = Play()
    play.think(seconds=850)
    play.ask(Waiting(None, 60))
    play.add(ModelFailed("slow", 60))
    play.decide()
    assert play.think() == "handoff"


def test_a_nudged_agent_gets_one_turn_in_which_to_answer():
    play = Play(latency={"mode": "nudge"})
    play.think(seconds=900)
    assert [play.call(), play.think(), play.ask(Answering("So far…")), play.call()] == ["nudge", "", "", "handoff"]
