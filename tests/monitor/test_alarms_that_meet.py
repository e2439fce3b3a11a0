"""Where one trigger's case could hide another's, and runs that ask no model and make no call."""

import pytest

from monitor.policies.store import policy_for, set_policy
from monitor.replay.steps import journal_steps
from monitor.replay.verdict import replay_policy
from tests.support.files import agent_file, block
from tests.support.mock import KEY, call, say
from tests.support.teams import published, started, work
from workflows.builder import drafts
from workflows.engine import journal
from workflows.engine.events import Alarm, Decided
from workflows.graph.file import read_workflow
from workflows.models import Run
from workflows.runner.decisions import apply_decision

pytestmark = [pytest.mark.one_mode, pytest.mark.django_db(transaction=True)]
TOPICS = {"complexity": {"topics": ["lawyer"]}}


@pytest.fixture
def agent(settings, mock):
    settings.HANDRAIL_PRIVATE_TARGETS = [mock.address]
    settings.OPENAI_BASE_URL, settings.OPENAI_API_KEY, settings.OPENAI_MODEL = f"{mock.url}/v1", KEY, "mock"
    return drafts.publish(drafts.create_workflow(read_workflow(agent_file(mock)), by=None).pk, by=None).workflow


def run_of(workflow, policy, message="Help me."):
    set_policy(workflow, policy, by=None)
    return started(workflow, {"message": message})


def state_of(run):
    return journal.fold(journal.read(run.pk))


def alarms_of(run):
    return [(line.event.kind, line.event.mode) for line in journal.read(run.pk) if isinstance(line.event, Alarm)]


def decide(run, action, **more):
    with journal.locked(run.pk) as opened:
        apply_decision(opened, Decided(action, "Operator", **more))
    work()
    return state_of(run)


def test_a_nudge_does_not_throw_away_an_answer_that_is_held_for_a_person(agent, mock):
    mock.script(say("I have refunded $25.", reasoning_content="Let me see. " * 1100), say("Another answer."))
    run = run_of(agent, {"unsupported_claim": {"mode": "nudge"}, "complexity": {"plan_mode": "handoff"}})
    assert [kind for kind, _ in alarms_of(run)] == ["complexity", "unsupported_claim"]
    assert decide(run, "approve").ended.output == "I have refunded $25."


def test_high_stakes_name_the_case_though_they_would_only_have_nudged(agent, mock):
    mock.script(call("add_note", order="ZX-99120", amount=900))
    policy = {"complexity": {"mode": "nudge", "rules": ["amount over 200"]}, "ungrounded_argument": {"mode": "handoff"}}
    assert state_of(run_of(agent, policy)).pause.kind == "complexity"


def test_a_call_held_for_another_cause_is_shown_to_be_high_stakes(agent, mock):
    fields = [{"name": "amount", "value": "900"}, {"name": "order", "value": "{{start.absent}}"}]
    http = block("send", "http", url=f"{mock.url}/tools/add_note", fields=fields)
    run = run_of(published(http, block("end", output="Sent")), {"complexity": {"rules": ["amount over 200"]}})
    assert state_of(run).pause.kind == "errors"
    assert ("complexity", "handoff") in alarms_of(run)


@pytest.mark.parametrize(("action", "output"), [("resume", "Noted"), ("finish", "I will call you.")])
def test_a_topic_stops_a_workflow_with_no_model_and_no_call(action, output):
    workflow = published(block("end", output="Noted"))
    assert state_of(run_of(workflow, TOPICS)).ended.output == "Noted"
    unwatched = run_of(workflow, {}, "My lawyer will call.")
    run = run_of(workflow, TOPICS, "My lawyer will call.")
    assert state_of(run).pause.kind == "complexity"
    for one in (run, unwatched):
        steps = journal_steps((line.seq, line.event) for line in journal.read(one.pk))
        assert replay_policy(steps, policy_for(workflow.pk)).stop[1].evidence == {"topics": ["lawyer"]}
    assert decide(run, action, output=output).ended.output == output


def test_a_topic_stops_a_request_before_its_items_start():
    each, inner = block("each", "for_each", items="{{start.lines}}"), block("inner", "end", output="{{each.item}}")
    links = [("each", "each", "inner"), ("each", "done", "end")]
    workflow = published(each, links=links, beside=[inner, block("end", output="Done")])
    set_policy(workflow, TOPICS, by=None)
    run = started(workflow, {"message": "My lawyer wants these.", "lines": ["one", "two"]})
    assert state_of(run).pause.kind == "complexity"
    assert not Run.objects.filter(parent=run).exists()
    assert decide(run, "resume").ended.output == "Done"


def test_a_decision_on_the_budget_does_not_excuse_a_claim_that_was_only_nudged(agent, mock):
    mock.script(say("I have refunded $25."), say("I have refunded $25."))
    run = run_of(agent, {"unsupported_claim": {"mode": "nudge"}, "budget": {"turns": 1}})
    assert alarms_of(run) == [("unsupported_claim", "nudge"), ("budget", "handoff")]
    assert decide(run, "resume").ended is None
    assert alarms_of(run)[-1] == ("unsupported_claim", "handoff")
