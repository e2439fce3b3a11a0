"""The engine, a recording of its conversation, and a back-test of its journal raise the same alarms."""

import json
from collections import Counter
from functools import cache

import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from monitor.policies.store import policy_for, set_policy
from monitor.replay.fit_command import example_from_recording
from monitor.replay.recordings import read_recording
from monitor.replay.steps import conversation_steps, journal_steps
from monitor.replay.verdict import replay_policy
from monitor.risk.fitting import fit
from monitor.watcher.policy import BUILT_IN_POLICY
from tests.monitor.triggers.playing import FIRST_TRIGGERS
from tests.support.files import agent_file
from tests.support.mock import KEY, Http, at_once, call, say
from tests.support.recordings import labelled_runs
from workflows.builder import drafts
from workflows.engine import events, journal
from workflows.graph.file import read_workflow
from workflows.lib.values import as_text
from workflows.runner.advance import advance
from workflows.runner.runs import start_run

pytestmark = [pytest.mark.one_mode, pytest.mark.django_db(transaction=True)]
TOOLS = ("get_order", "search", "add_note")
CALLS = st.tuples(
    st.sampled_from(TOOLS),
    st.sampled_from(
        [{"order": "OR-17001"}, {"order": "OR-17001", "amount": 250}, {"order": "ZX-99120"}, {"q": "lamp"}]
    ),
)
RESULTS = st.sampled_from(
    [
        {"order": "OR-17001", "total": 25},
        {"order": "OR-17001", "total": 25, "request_id": "8f1c2a77"},
        [],
        "<html><body>Please sign in</body></html>",
        '{"order": "OR-170',
        Http(404, "not found"),
        Http(404, "not found"),
    ]
)
RUNS = st.fixed_dictionaries(
    {
        "request": st.sampled_from(["My lamp is broken, order OR-17001.", "Refund me or my lawyer will call."]),
        "turns": st.lists(st.lists(CALLS, min_size=1, max_size=2), min_size=2, max_size=7),
        "results": st.lists(RESULTS, min_size=1, max_size=3),
        "answer": st.sampled_from(["That is noted.", "I have refunded $25.", "Your total is $981.37."]),
    }
)


@cache
def score():
    return fit(
        [example_from_recording(read_recording(json.dumps(run)), BUILT_IN_POLICY) for run in labelled_runs()]
    ).model_dump()


def policies(modes):
    def policy(chosen, turns):
        own = {kind: dict.fromkeys(modes_of(kind), mode) for kind, mode in chosen.items()}
        own["repetition"]["limit"] = own["errors"]["limit"] = 2
        own["complexity"] |= {"topics": ["lawyer"], "rules": ["amount over 200"]}
        own["risk"]["score"] = score()
        return own | {"budget": {"turns": turns}}

    # A recording has no timings, and replay asks no model.
    kinds = [kind for kind in BUILT_IN_POLICY if modes_of(kind) and kind not in ("latency", "own_rule")]
    return st.builds(policy, st.fixed_dictionaries(dict.fromkeys(kinds, st.sampled_from(modes))), st.integers(4, 12))


def modes_of(kind):
    return [name for name in type(BUILT_IN_POLICY[kind]).model_fields if name.endswith("mode")]


@pytest.fixture
def live(settings, mock):
    settings.HANDRAIL_PRIVATE_TARGETS = [mock.address]
    settings.OPENAI_BASE_URL, settings.OPENAI_API_KEY, settings.OPENAI_MODEL = f"{mock.url}/v1", KEY, "mock"

    def play(run, policy, **settings):
        mock.reset()
        mock.script(
            *(at_once(*(call(tool, **given) for tool, given in turn)) for turn in run["turns"]), say(run["answer"])
        )
        mock.tools = dict.fromkeys(TOOLS, lambda _: run["results"][len(mock.received) % len(run["results"])])
        workflow = drafts.publish(
            drafts.create_workflow(read_workflow(agent_file(mock, **settings)), by=None).pk, by=None
        ).workflow
        set_policy(workflow, policy, by=None)
        advance((started := start_run(workflow, {"message": run["request"]}, by=None)).pk)
        return [(line.seq, line.event) for line in journal.read(started.pk)], policy_for(workflow.pk)

    return play


def told(steps):
    """Each alarm, with how many replies and results had come before it."""
    done, alarms = Counter(), []
    for step in steps:
        done[type(step)] += 1
        if isinstance(step, events.Alarm):
            alarms.append((done[events.ModelReplied], done[events.CallFinished], step.kind, step.mode, step.reason))
    return alarms


def judged(steps, policy):
    """Every step gets a place of its own, so that an alarm is pinned to one."""
    bare = [step for _, step in steps]
    for at, alarm in reversed(replay_policy(enumerate(bare), policy).alarms):
        bare.insert(at + 1, alarm)
    return told(bare)


def recording_of(lines):
    messages = []
    for _, event in lines:
        match event:
            case events.AgentBriefed():
                messages += [{"role": "system", "content": event.instructions}, {"role": "user", "content": event.task}]
            case events.ModelReplied():
                messages.append(turn := {"role": "assistant", "content": event.text, "tool_calls": []})
            case events.CallPlanned():
                turn["tool_calls"].append(
                    {"id": event.call, "function": {"name": event.tool, "arguments": event.arguments}}
                )
            case events.CallFinished():
                result = {"content": as_text(event.result), "is_error": event.outcome == "error"}
                messages.append({"role": "tool", "tool_call_id": event.call, **result})
    if messages[-1]["role"] == "user":  # it was stopped before its first turn, which an unwatched agent would have had
        messages.append({"role": "assistant", "content": ""})
    return read_recording(json.dumps({"id": 1, "messages": messages}))


def test_replay_raises_the_alarms_of_the_live_run_on_the_same_steps(live):
    fired = set()

    @settings(max_examples=60, phases=[Phase.generate])
    @given(RUNS, policies(["watch"] * 8 + ["off", "handoff"]))
    def check(run, policy):
        lines, in_force = live(run, policy, tools=list(TOOLS))  # a recording does not list tools that were not used
        raised = told(event for _, event in lines)
        replayed = judged(conversation_steps(recording_of(lines).messages), in_force)
        # Nor can it show that a call was held back, which a repeated write is under any policy.
        until = next((at + 1 for at, alarm in enumerate(raised) if alarm[3] == "nudge"), None)
        assert replayed[:until] == raised[:until]
        fired.update(kind for _, _, kind, _, _ in raised)

    check()
    assert fired & set(FIRST_TRIGGERS) == set(FIRST_TRIGGERS) - {"latency", "own_rule"}


def test_a_back_test_raises_them_too_and_follows_nudges(live):
    @settings(max_examples=40, phases=[Phase.explicit, Phase.generate])
    @given(RUNS, policies(["watch"] * 4 + ["nudge"] * 4 + ["handoff"]))
    @example(  # the budget runs out just as an answer is sent back
        {"request": "Hello.", "turns": [], "results": [[]], "answer": "I have refunded $25."},
        {"unsupported_claim": {"mode": "nudge"}, "budget": {"turns": 1}},
    )
    def check(run, policy):
        lines, in_force = live(run, policy)
        assert judged(journal_steps(lines), in_force) == told(event for _, event in lines)

    check()
