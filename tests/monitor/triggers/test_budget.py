from decimal import Decimal

from hypothesis import given
from hypothesis import strategies as st

from tests.monitor.triggers.playing import Play
from workflows.engine.events import ModelFailed, ModelReplied, RunStarted
from workflows.engine.guard import Answering, Thinking
from workflows.engine.spending import Charged, PartsSpent


def turn(play, cost=None, tokens=10, estimated=False):
    if "handoff" not in (modes := play.ask(Thinking())):
        play.add(Charged("small", tokens, cost, estimated), ModelReplied(model="small"))
    return modes


def meters(play):
    return [meter.text for meter in play.watcher.meters() if meter.kind == "budget"]


def test_running_out_hands_off_and_a_decision_grants_as_many_again():
    play = Play(budget={"turns": 2})
    for _ in range(2):
        assert [play.think() for _ in range(3)] == ["", "", "handoff"]
        play.decide()
    assert play.alarms[0].evidence == {"turns": 2, "limit": 2}


def test_a_decision_on_something_else_grants_no_turns():
    play = Play(budget={"turns": 1})
    play.think()
    play.call(effect="high_stakes")
    play.decide("approve")
    assert play.think() == "handoff"


def test_tokens_are_counted_from_replies_failed_requests_and_parts():
    play = Play(budget={"tokens": 100})
    play.add(ModelReplied(tokens_in=30, tokens_out=9), Charged("small", 30), ModelFailed("Empty."), PartsSpent(2, 30))
    assert meters(play) == ["3 of 40 turns", "99 of 100 tokens"]
    assert [turn(play, tokens=1), turn(play)] == ["", "handoff"]
    play.decide()
    assert meters(play) == ["0 of 40 turns", "0 of 100 tokens"]


@given(st.integers(1, 30), st.decimals("0.000001", "9", places=6))
def test_money_runs_out_at_the_very_turn_that_reaches_it(turns, cost):
    play = Play(budget={"money": float(cost * turns)})
    assert [turn(play, str(cost)) for _ in range(turns + 1)] == [""] * turns + ["handoff"]
    assert Decimal(play.alarms[0].evidence["money"]) == cost * turns


def test_money_with_no_price_goes_to_a_person_once_and_is_noted_on_a_run_of_one_turn():
    play = Play(budget={"money": 1})
    assert [turn(play), turn(play)] == ["", "handoff"]
    assert "gives “small” a price" in play.alarms[0].reason
    play.decide()
    assert [turn(play), turn(play)] == ["", ""]
    short = Play(budget={"money": 1})
    turn(short)
    assert short.ask(Answering("Hello.")) == "watch"
    assert meters(short)[1] == "0.00 of 1.00 spent, without “small”, which has no price"


def test_an_estimate_is_noted_once_and_only_where_a_limit_rests_on_it():
    play, unlimited = Play(budget={"tokens": 30}), Play()
    assert [turn(play, estimated=True) for _ in range(4)] == ["", "watch", "", "handoff"]
    assert "by an estimate" in play.alarms[1].reason
    assert [turn(unlimited, estimated=True) for _ in range(4)] == [""] * 4


def test_an_item_answers_only_for_its_turns():
    play = Play(budget={"turns": 3, "tokens": 1})
    play.add(RunStarted({"item": 1}, inside="each"))
    assert [turn(play) for _ in range(4)] == ["", "", "", "handoff"]
