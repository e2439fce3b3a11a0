import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.replay.command import replay
from monitor.replay.steps import journal_steps
from monitor.replay.verdict import replay_policy
from monitor.watcher.policy import build_policy
from monitor.watcher.watcher import Watcher
from tests.monitor.triggers.playing import Play
from workflows.engine.events import AgentBriefed, CallFinished, ModelReplied, RunStarted
from workflows.engine.guard import Answering, Calling, Thinking
from workflows.engine.spending import Judged

pytestmark = pytest.mark.one_mode
RULE = "Never promise a date."


class Judging(Play):
    """Its judge gives `breaks`, whatever it is asked."""

    def __init__(self, mode="handoff", breaks=True, **policy):
        super().__init__(own_rule={"mode": mode, "rule": RULE}, **policy)
        self.breaks, self.questions = breaks, []

    def ask(self, intent, can_nudge=True):
        if question := self.watcher.question_for_judge(intent):
            self.questions.append(question)
            self.add(Judged(question.rule, question.step, self.breaks, "It names Friday.", "small", 100, "0.002"))
        super().ask(intent, can_nudge)
        own, self.alarms = [alarm for alarm in self.alarms if alarm.kind == "own_rule"], []
        self.own = own or getattr(self, "own", [])
        return " ".join(alarm.mode for alarm in own)


def test_it_is_off_until_it_is_switched_on_and_written():
    for settings in ({}, {"rule": RULE}, {"mode": "handoff", "rule": " "}):
        assert Play(own_rule=settings).watcher.question_for_judge(Answering("Friday.")) is None


def test_only_changes_and_answers_are_judged():
    play = Judging(breaks=False)
    assert [play.think(), play.call(), play.call(effect="write"), play.ask_to_answer("Soon.")] == [""] * 4
    assert len(play.questions) == 2
    (meter,) = [meter for meter in play.watcher.meters() if meter.kind == "own_rule"]
    assert meter.text == "Broken in 0 of 2 judgements: 200 tokens, costing 0.004"


@pytest.mark.parametrize(
    ("mode", "breaks", "modes"),
    [
        ("watch", True, ["watch", "watch"]),
        ("nudge", True, ["nudge", "handoff"]),
        ("handoff", True, ["handoff", "handoff"]),
        ("watch", None, ["watch", "watch"]),
        ("nudge", None, ["handoff", "handoff"]),
    ],
)
def test_the_modes_for_a_broken_rule_and_for_a_judge_that_fails(mode, breaks, modes):
    play = Judging(mode, breaks)
    assert [play.ask_to_answer("Friday."), play.ask_to_answer("Monday.")] == modes
    assert ("could not be checked" in play.own[0].reason) == (breaks is None)


def test_what_a_person_saw_is_neither_judged_nor_held_again_until_it_has_been_done():
    play = Judging()
    assert play.call(effect="write", id=1) == "handoff"
    play.decide("resume")
    assert (play.call(effect="write", id=1), len(play.questions)) == ("", 1)
    assert play.call(effect="write", id=1) == "handoff"
    play.decide("resume")
    assert play.call(effect="write", id=2) == "handoff"


def test_a_guard_rebuilt_after_a_crash_does_not_ask_again_unless_the_rule_has_changed():
    play = Judging(breaks=False)
    intent = Calling(play.plan(effect="write"))
    play.ask(intent)
    rebuilt = Watcher(lambda: play.policy)
    for event in play.journal:
        rebuilt.observe(event)
    assert rebuilt.question_for_judge(intent) is None
    play.set(own_rule={"mode": "handoff", "rule": "Another rule."})
    assert rebuilt.question_for_judge(intent)


def test_judgements_count_in_the_budget():
    play = Judging(breaks=False, budget={"tokens": 100})
    play.call(effect="write")
    assert [alarm.kind for alarm in play.watcher.check(Thinking(), can_nudge=True) if alarm.mode == "handoff"] == [
        "budget"
    ]


@given(st.text(max_size=200))
def test_the_runs_text_reaches_the_judge_only_as_data(text):
    play = Judging()
    play.add(RunStarted({"message": text}), AgentBriefed(text, text))
    system, account = play.watcher.question_for_judge(Answering(text)).messages
    assert system == Judging().watcher.question_for_judge(Answering("")).messages[0]
    assert RULE in system.text
    assert json.loads(account.text)["next_step"] == {"answer": text}


def test_the_account_does_not_grow_with_the_run():
    play, sizes = Judging(), []
    for number in range(500):
        play.add(CallFinished(play.plan(effect="write", id=f"{number:03}").call, "ok", "x" * 5000))
        sizes.append(len(play.watcher.question_for_judge(Answering("y" * 50_000)).messages[1].text))
    assert sizes[499] <= sizes[20] + 1 < 25_000


@pytest.mark.parametrize("step", ["answer", "write"])
def test_a_back_test_uses_the_judgements_of_the_same_rule_and_of_no_other(step):
    play = Judging("watch")
    play.add(ModelReplied(calls=1))
    play.ask_to_answer("Friday.") if step == "answer" else play.call(effect="write")
    steps = list(journal_steps(enumerate(play.journal)))
    assert (
        replay_policy(steps, build_policy({"own_rule": {"mode": "handoff", "rule": RULE}})).stop[1].kind == "own_rule"
    )
    assert replay_policy(steps, build_policy({"own_rule": {"mode": "handoff", "rule": "Be kind."}})).stop is None


def test_replay_says_what_it_left_out(tmp_path, capsys):
    runs, policy = tmp_path / "runs.jsonl", tmp_path / "policy.json"
    runs.write_text(json.dumps({"id": "r", "messages": [{"role": "assistant", "content": "Friday."}]}))
    policy.write_text(json.dumps({"own_rule": {"mode": "handoff", "rule": RULE}, "budget": {"money": 1}}))
    assert replay([runs], policy, True) == 0
    said = capsys.readouterr()
    assert json.loads(said.out)["at"] is None
    assert "own rule was left out" in said.err
    assert "tokens and money was left out" in said.err
