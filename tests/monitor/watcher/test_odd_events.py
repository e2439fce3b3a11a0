"""A rule that raises hands off every later step of its run, so none may, whatever the run holds."""

import json
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.replay.fit_command import example_from_recording
from monitor.replay.recordings import read_recording
from monitor.risk.fitting import fit
from monitor.rules.grounds.known_facts import MAX_TEXT_LENGTH, extract_facts
from monitor.watcher.policy import BUILT_IN_POLICY
from tests.monitor.triggers.playing import Play
from tests.support.recordings import labelled_runs
from workflows.engine import events
from workflows.engine.guard import Calling, Passing, Thinking, Waiting
from workflows.lib.values import clean_text

pytestmark = pytest.mark.one_mode
PIECES = (
    'I have refunded |has been cancelled|sent|$|€|%| |\n|.|,|?|-|_|#|@|:|(|)|[|{|"|0|7|1,234.5|1.234,5|٣٤|²|１２|½|'
    "İ|ſ|\u212a|ß|thouſand|mıllıon|twenty |hundred |lawyer|弁護士|\u200b|\u0307|https://|www.|a.b|+47 22 33 44 55|"
    '2026-01-02|OR-17001|not found|error|<html>|{"amount": 1e308}|[[1], {"id": null}]|1e999'
)
FIELDS = "amount amount_cents id value field error results status found phone address email query page url"
TEXTS = st.lists(st.sampled_from([*PIECES.split("|"), "9" * 5000, " " * 1100]) | st.text(max_size=3), max_size=8).map(
    lambda pieces: clean_text("".join(pieces))
)
NAMES = TEXTS | st.sampled_from(FIELDS.split())
NUMBERS = st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from([10**4000, -(10**400)])
DEEP = json.loads('{"amount": [' * 19 + "1" + "]}" * 19)
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | TEXTS | st.just(DEEP),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=5,
)
OBJECTS = st.dictionaries(NAMES, VALUES, max_size=3)
CALLS = st.tuples(
    st.sampled_from(["refund", "search", "update_address"]) | TEXTS,
    OBJECTS,
    st.sampled_from(["read", "write", "high_stakes"]),
    st.sampled_from(["ok", "ok", "error", "supplied", "unknown", "rejected"]),
    VALUES,
)
OTHERS = (
    st.builds(events.RunStarted, OBJECTS)
    | st.builds(events.AgentBriefed, TEXTS, TEXTS)
    | st.builds(events.Said, TEXTS, st.sampled_from(["", "Operator"]))
    | st.builds(events.BlockFinished, st.just("block"), OBJECTS)
    | st.builds(events.Decided, st.just("approve"), st.just("Operator"), TEXTS, st.none() | OBJECTS, VALUES)
)


@cache
def score():
    return fit(
        [example_from_recording(read_recording(json.dumps(run)), BUILT_IN_POLICY) for run in labelled_runs()]
    ).model_dump()


def all_on(mode):
    policy = {
        kind: {name: mode for name in type(one).model_fields if name.endswith("mode")}
        for kind, one in BUILT_IN_POLICY.items()
    }
    policy["complexity"] |= {"topics": ["lawyer"], "rules": ["amount over 200", "status is not 7", "id contains a"]}
    policy["repetition"]["limit"] = policy["errors"]["limit"] = 1
    policy["own_rule"]["rule"] = "Promise nothing."
    policy["risk"] |= {"score": score(), "false_alarms": 0.5}
    return Play(**policy)


@settings(max_examples=60)
@given(st.lists(CALLS | TEXTS | OTHERS, max_size=6), st.sampled_from(["watch", "nudge", "handoff"]))
def test_no_rule_raises_on_odd_events(steps, mode):
    play = all_on(mode)
    for step in steps:
        if isinstance(step, events.Event):
            play.add(step)
        elif isinstance(step, str):
            play.ask_to_answer(step)
        else:
            tool, arguments, effect, outcome, result = step
            play.add(events.ModelReplied(calls=1), call := events.CallPlanned("one", tool, arguments, effect))
            play.watcher.question_for_judge(Calling(call))
            play.ask(Calling(call))
            play.ask(Waiting(call, 60))
            play.add(events.CallFinished("one", outcome, result))
            play.ask(Passing(call))
        play.ask(Thinking())
        assert play.watcher.meters()
    for alarm in play.alarms:
        assert alarm.reason
        json.dumps(alarm.as_json(), allow_nan=False, ensure_ascii=False).encode()


@pytest.mark.parametrize("kind", BUILT_IN_POLICY)
def test_a_rule_bears_an_alarm_that_the_engine_files_under_its_kind(kind):
    """As it does, with no evidence, when a call that this trigger held and a person rejected is tried again."""
    play = all_on("watch")
    play.held = play.plan("refund", "write", amount=5)
    play.add(events.Alarm(kind, "handoff", "Refused earlier.", call=play.held.call))
    play.decide("approve")
    assert "handoff" not in play.think()


def test_text_that_grows_when_it_is_made_plain_is_read_no_further_than_any_other():
    growing = "\ufdfa" * (MAX_TEXT_LENGTH // 10)  # each becomes 18 characters
    names = extract_facts(f"AB12 {growing} CD34").names()
    assert "ab12" in names
    assert "cd34" not in names
