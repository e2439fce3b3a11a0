import random

import pytest

from tests.support.files import agent_file
from tests.support.mock import Http, at_once, call, say
from workflows.agent.skills.decomposition import BadPlan, Checklist, close_steps, plan_facts, revise_plan
from workflows.engine.events import BlockStarted, CallFinished, CallPlanned, SkillUsed
from workflows.engine.state import RunState

pytestmark = pytest.mark.one_mode
FIND = {"step": "Find the order", "tool": "get_order", "done_when": "its total is known"}
WEIGH = {"step": "Weigh the claim", "done_when": "it is clear who pays"}
REFUND = {"step": "Refund it", "tool": "refund", "done_when": "the money is back"}


def start(site, mock, *turns):
    mock.script(*turns)
    return site.start(site.publish(agent_file(mock, decomposition=True)))


def plan(*steps, **more):
    return call("set_plan", steps=steps, **more)


def close(number, status, reason="Because."):
    return call("close_steps", numbers=[number], status=status, reason=reason)


def standing(case):
    return [step["status"] for step in case["bundle"]["plan"]]


def test_no_tool_is_used_before_a_plan_of_real_tools(site, mock):
    invented = plan(FIND | {"tool": "teleport"})
    run = start(site, mock, call("add_note"), say("Noted."), invented, plan(FIND), call("get_order"), say("Found."))
    assert run.output() == "Found."
    assert (mock.calls("add_note"), mock.calls("get_order")) == ([], [{}])
    assert mock.told("You have no tool teleport")


def test_an_agent_that_will_not_plan_goes_to_a_person(site, mock):
    run = start(site, mock, *(at_once(call("search", page=n), call("get_order", id=n)) for n in range(9)))
    run.case("errors")
    assert len(mock.requests) <= 4
    assert not mock.calls("search")


def test_a_greeting_and_a_question_to_a_person_need_no_plan(site, mock):
    run = start(site, mock, call("ask_person", question="Who is this?"), say("Hello!"))
    run.decide("supply", result="Ann.")
    assert run.output() == "Hello!"


def test_a_step_whose_call_failed_stays_open_whatever_the_agent_says(site, mock):
    mock.tools["get_order"] = lambda _: Http(404)
    run = start(site, mock, plan(FIND), call("get_order"), close(1, "done"), say("All done."))
    case = run.case("errors")
    assert "Still open: Find the order" in case["summary"]
    assert standing(case) == ["open"]
    run.decide("approve")
    assert run.output() == "All done."


def test_the_plan_outlives_a_pause_and_a_step_is_dropped_only_with_a_reason(site, mock):
    first = at_once(plan(FIND, WEIGH, REFUND), call("get_order"), close(2, "done"), call("refund"))
    run = start(site, mock, first, plan(FIND), close(3, "dropped", "A person refused it."), say("No refund."))
    assert standing(run.case("complexity")) == ["done", "done", "open"]
    run.decide("reject", guidance="Too late.")
    assert run.output() == "No refund."
    assert mock.told("leaves out open steps")
    assert run.events("skill_used")[-1]["facts"]["steps"][2]["note"] == "A person refused it."


def test_switched_off_there_is_no_plan(site, mock):
    mock.script(call("refund"))
    assert site.start(site.publish(agent_file(mock))).case("complexity")["bundle"]["plan"] == []
    assert "set_plan" not in str(mock.requests)


@pytest.mark.parametrize("seed", range(20))
def test_a_checklist_kept_up_equals_a_fresh_one_and_ticks_no_more_than_was_done(seed):
    dice, state, tools = random.Random(seed), RunState(), ["get_order", "refund"]
    state.apply(BlockStarted("agent"))
    kept, succeeded = Checklist(state.visit), 0
    for number in map(str, range(40)):
        tool, outcome = dice.choice([*tools, "set_plan", "close_steps"]), dice.choice(["ok", "error"])
        state.apply(CallPlanned(number, tool, {}))
        given = {"steps": dice.choices([FIND, WEIGH, REFUND], k=3), "reason": dice.choice(["", "Changed"])}
        given |= {"numbers": [dice.randrange(6)], "status": dice.choice(["done", "dropped"])}
        try:
            if tool not in tools:
                steps = revise_plan(kept.steps, given, tools) if tool == "set_plan" else close_steps(kept.steps, given)
                state.apply(SkillUsed("decomposition", "planned", "", plan_facts(steps, state.calls[number])))
        except BadPlan:
            outcome = "error"
        state.apply(CallFinished(number, outcome))
        succeeded += tool in tools and outcome == "ok"
        assert kept.steps == Checklist(state.visit).steps
        assert sum(step.status == "done" for step in kept.steps if step.tool) <= succeeded
