import json
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import check_grad

from monitor.replay.fit_command import example_from_recording
from monitor.replay.recordings import read_recording
from monitor.replay.steps import conversation_steps
from monitor.replay.verdict import replay_policy
from monitor.risk.fitting import assign_folds, fit
from monitor.risk.regression import _StepMatrix
from monitor.risk.score import Scorer, Trial
from monitor.watcher.policy import BUILT_IN_POLICY, BadPolicy, build_policy
from tests.monitor.triggers.playing import Play
from tests.support.files import agent_file
from tests.support.mock import call, say
from tests.support.recordings import labelled_runs
from workflows.engine.events import RunStarted

RECORDINGS = [read_recording(json.dumps(run)) for run in labelled_runs()]
EXAMPLES = [example_from_recording(one, BUILT_IN_POLICY) for one in RECORDINGS]
QUIET = {kind: {"mode": "off"} for kind, one in BUILT_IN_POLICY.items() if hasattr(one, "mode")}


@cache
def score():
    return fit(EXAMPLES).model_dump()


def playing(mode):
    play = Play(**QUIET | {"risk": {"mode": mode, "score": score()}})
    play.add(RunStarted({"message": "My sofa is broken."}))
    play.think()
    return play


@pytest.mark.one_mode
class TestWithoutASite:
    def test_the_stored_weights_score_a_step_as_the_fit_did(self):
        steps = _StepMatrix(EXAMPLES)
        weights = np.random.default_rng(0).normal(size=steps.ends[-1])
        stored = steps.as_weights(weights)
        scorers = [(Scorer(stored, one.marks), one) for one in EXAMPLES]
        odds = [scorer.odds(look) for scorer, one in scorers for look in one.step_features]
        assert odds == pytest.approx(steps.odds(weights), abs=0.01)
        slope = np.random.default_rng(1).normal(size=len(odds))
        assert check_grad(lambda w: steps.odds(w) @ slope, lambda _: steps.gradient(slope), weights) < 1e-3

    def test_a_step_is_scored_by_what_came_before_it_alone(self):
        policy = build_policy({"risk": {"score": score()}})
        for recording, example in list(zip(RECORDINGS, EXAMPLES, strict=True))[:6]:
            steps, risks = list(conversation_steps(recording.messages)), example.risks(policy["risk"].score.weights)
            of_beginnings = [replay_policy(steps[:end], policy).risk for end in range(1, len(steps) + 1)]
            assert {*of_beginnings} - {None} == {*np.maximum.accumulate(risks)}

    def test_a_replay_scores_each_step_once(self, monkeypatch):
        policy, looks, odds = build_policy(QUIET | {"risk": {"mode": "handoff", "score": score()}}), [], Scorer.odds
        monkeypatch.setattr(Scorer, "odds", lambda scorer, look: looks.append(look) or odds(scorer, look))
        replay_policy(conversation_steps(RECORDINGS[0].messages), policy)
        assert looks == list(EXAMPLES[0].step_features)

    def test_a_task_is_held_out_whole(self):
        assert len({*zip((one.task for one in EXAMPLES), assign_folds(EXAMPLES), strict=True)}) == 12

    @given(st.lists(st.floats(0, 1), min_size=1, max_size=200), st.integers(0, 9), st.floats(0.001, 0.5))
    def test_the_threshold_stops_no_more_good_runs_than_the_other_triggers_leave(self, good, stopped, share):
        trial = Trial(good=good, failed=[], good_already_stopped=stopped, auroc=1, auroc_at_least=1)
        above = sum(risk > trial.threshold(share) for risk in good)
        assert above == 0 or above + stopped <= share * (len(good) + stopped)

    def test_what_a_person_has_seen_does_not_fire_again(self):
        play = playing("handoff")
        assert play.call("add_note", "write", order="OR-55555") or play.ask_to_answer("That is noted.")
        assert "came from nowhere" in play.alarms[0].reason or "before looking" in play.alarms[0].reason
        play.decide("approve")
        assert play.ask_to_answer("That is noted.") == ""
        assert "handoff" in [play.call("add_note", "write", order=f"OR-6666{n}") for n in range(8)]

    @pytest.mark.parametrize("spoil", [{"format": 2}, {"weights": "cos\nsystem"}, {"trial": {}}])
    def test_a_spoiled_score_is_refused_by_name(self, spoil):
        with pytest.raises(BadPolicy, match=f"risk.score.{next(iter(spoil))}"):
            build_policy({"risk": {"score": score() | spoil}})


def test_a_fitted_policy_acts_on_a_live_run_and_comes_back_whole(site, mock):
    policy = QUIET | {"risk": {"mode": "handoff", "score": score()}}
    workflow = site.publish(agent_file(mock), **policy)
    assert site.api("GET", f"/workflows/{workflow}/policy") == policy

    mock.tools["get_order"] = lambda _: {"order": "OR-55555", "item": "sofa"}
    mock.script(call("get_order", item="sofa"), call("add_note", order="OR-55555"), say("That is noted."))
    assert site.start(workflow, "My sofa is broken.").output() == "That is noted."

    mock.script(call("add_note", order="OR-77777"), say("That is noted."))
    run = site.start(workflow, "My sofa is broken.")
    assert "looks like earlier ones that failed: " in run.case("risk")["summary"]
    assert run.events("alarm")[0]["evidence"]["reasons"]
