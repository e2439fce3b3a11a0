import pytest

from monitor.learning.past import is_stopped_by_others, unaided_steps
from monitor.replay.steps import journal_steps
from monitor.watcher.policy import BUILT_IN_POLICY, build_policy
from workflows.engine import events as e
from workflows.engine.guard import Calling

pytestmark = pytest.mark.one_mode
REFUND = e.CallPlanned("1", "refund", {"order": "A17"}, "high_stakes")
HELD = [
    e.RunStarted({"message": "Refund order A17."}),
    e.ModelReplied(calls=1),
    REFUND,
    e.Paused("complexity", "", ["approve"], "1"),
]
AFTER = [e.CallFinished("1", "ok", {"refunded": "A17"}), e.ModelReplied("Here you are.")]


def steps(*events):
    return list(journal_steps(enumerate(events)))


@pytest.mark.parametrize(
    "help_given",
    [
        [e.Decided("reject", "Ann")],
        [e.Decided("supply", "Ann")],
        [e.Decided("finish", "Ann", output="No.")],
        [e.Decided("resume", "Ann", guidance="Look first.")],
        [e.Decided("approve", "Ann", arguments={"order": "A18"})],
        [e.Said("Which order?", "Ann"), e.Decided("approve", "Ann")],
        [],  # cancelled while it waited
    ],
)
def test_a_run_ends_at_the_step_that_a_person_changed(help_given):
    assert unaided_steps(steps(*HELD, *help_given, *AFTER))[-1][1] == Calling(REFUND)


@pytest.mark.parametrize("decision", [e.Decided("resume", "Ann"), e.Decided("approve", "Ann", "", {"order": "A17"})])
def test_a_run_that_was_only_waved_on_is_whole(decision):
    assert unaided_steps(whole := steps(*HELD, decision, *AFTER)) == whole


def test_a_persons_answer_is_part_of_the_request_only_before_the_agent_has_acted():
    asked = [e.Paused("asked", "", ["finish"]), e.Decided("finish", "Ann", output="Gold")]
    assert unaided_steps(whole := steps(HELD[0], *asked, AFTER[1])) == whole
    assert unaided_steps(steps(HELD[0], AFTER[1], *asked, AFTER[1])) == steps(HELD[0], AFTER[1])


def test_an_approval_is_no_false_alarm_and_hides_none():
    approved = steps(*HELD, e.Decided("approve", "Ann"), *AFTER)
    assert not is_stopped_by_others(approved, BUILT_IN_POLICY)
    assert is_stopped_by_others(steps(*HELD[:3], *AFTER), build_policy({"budget": {"turns": 1}}))
