import gc
import json
import pickle
import sys
from pkgutil import iter_modules

from hypothesis import given
from hypothesis import strategies as st

from accounts.templatetags.screens import icon
from handoffs.models import Handoff
from monitor import triggers
from monitor.triggers import RULES
from monitor.watcher.kinds import ALWAYS_ON, KINDS
from monitor.watcher.policy import PRESETS, build_policy
from monitor.watcher.watcher import Watcher
from tests.monitor.triggers.playing import FIRST_TRIGGERS, Play
from workflows.engine.events import TYPES, CallFinished, CallPlanned, ModelFailed, Paused
from workflows.engine.guard import Calling, Thinking, Waiting


def policies(*modes):
    mode, limit = st.sampled_from(modes), st.integers(1, 3)
    counting = st.fixed_dictionaries({"mode": mode, "limit": limit})
    return st.fixed_dictionaries(
        {
            "repetition": counting,
            "errors": counting,
            "latency": st.fixed_dictionaries({"mode": mode, "run_seconds": limit}),
            "complexity": st.fixed_dictionaries({"mode": mode}),
            "budget": st.fixed_dictionaries({"turns": limit}),
        }
    )


EFFECTS = ("read", "write", "high_stakes")
ANY_POLICY = policies("off", "watch", "nudge", "handoff")
CALLS = st.fixed_dictionaries(
    {
        "effect": st.sampled_from(EFFECTS),
        "outcome": st.sampled_from(["ok", "error", "unknown"]),
        "result": st.integers(0, 2),
        "seconds": st.integers(0, 1),
        "id": st.integers(0, 1),
    }
)
DECISIONS = st.sampled_from(["resume", "approve", "reject", "supply"])
INTENTS = [Thinking(), Waiting(None, 60), *(Calling(CallPlanned("next", "get_order", {"id": 0}, e)) for e in EFFECTS)]


def steps(policy):
    return st.lists(st.tuples(policy, st.sampled_from(["think", "hang"]) | CALLS, DECISIONS), max_size=25)


def take(play, policy, step, decision):
    play.set(**policy)
    modes = play.think(1) if step == "think" else play.ask(Waiting(None, 60)) if step == "hang" else play.call(**step)
    if step == "hang":
        play.add(ModelFailed("slow", 1))
    if "handoff" in modes:
        play.decide(decision)
    return modes


def verdicts(watcher):
    return [watcher.check(intent, can_nudge=True) for intent in INTENTS], watcher.meters(), watcher.timeout()


@given(steps(ANY_POLICY), ANY_POLICY)
def test_a_guard_rebuilt_from_the_journal_is_the_same_guard_whatever_the_policy_was(script, last_policy):
    play = Play()
    for step in script:
        take(play, *step)
    play.set(**last_policy)
    rebuilt = Watcher(lambda: build_policy(last_policy))
    for event in play.journal:
        rebuilt.observe(TYPES[event.type](**json.loads(json.dumps(event.as_json()))))
    assert verdicts(rebuilt) == verdicts(play.watcher)


@given(steps(ANY_POLICY))
def test_asking_changes_nothing(script):
    play = Play()
    for step in script:
        take(play, *step)
        verdicts(play.watcher)  # some rules read what they were told only when they first need it
        before = pickle.dumps({kind: play.watcher._rule(kind) for kind in play.policy})
        verdicts(play.watcher)
        assert pickle.dumps({kind: play.watcher._rule(kind) for kind in play.policy}) == before


@given(steps(policies("nudge", "handoff")))
def test_no_high_stakes_call_is_made_without_a_person(script):
    play = Play()
    for policy, step, decision in script:
        modes = take(play, policy, step, decision)
        assert modes or step in ("think", "hang") or step["effect"] != "high_stakes"


@given(policies("nudge", "handoff"), steps(st.none()))
def test_a_decision_never_leads_straight_back_to_the_same_case(policy, script):
    play = Play()
    for _, step, _ in script:
        if "handoff" in take(play, policy, step, "resume") and step != "hang":
            seen = next(event.kind for event in reversed(play.journal) if isinstance(event, Paused))
            again = Thinking() if step == "think" else Calling(CallPlanned("next", "get_order", {"id": step["id"]}))
            assert seen not in [alarm.kind for alarm in play.watcher.check(again, can_nudge=True)]


def test_a_step_runs_as_many_lines_at_500_as_at_5():
    def lines_of_step(number):
        play, lines = Play(budget={"turns": 1000}), []
        for page in range(number):
            play.think()
            play.call(page=page)

        def trace(*_):
            lines.append(1)
            return trace

        earlier = sys.gettrace()
        gc.disable()  # or its callbacks are counted too
        sys.settrace(trace)
        try:
            play.think()
            play.call(page=0)
        finally:
            sys.settrace(earlier)
            gc.enable()
        return len(lines)

    assert 0 < lines_of_step(500) <= lines_of_step(5)


def test_meters_say_how_near_each_trigger_is():
    play = Play(complexity={"mode": "off"})
    play.think(seconds=3)
    play.calls(2, outcome="error")
    meters = [meter for meter in play.watcher.meters(7) if meter.kind in FIRST_TRIGGERS]
    assert [(meter.kind, meter.mode, meter.value, meter.limit, meter.text) for meter in meters] == [
        ("complexity", "off", 0, 1, "No high-stakes calls so far"),
        ("repetition", "handoff", 2, 3, "2 of 3 identical calls"),
        ("latency", "handoff", 7, 60, "7 of 60 seconds for this call"),
        ("latency", "handoff", 10, 900, "10 of 900 seconds for the run"),
        ("errors", "nudge", 2, 3, "2 of 3 errors in a row"),
        ("budget", "handoff", 1, 40, "1 of 40 turns"),
    ]


def test_triggers_keep_their_order():
    assert tuple(kind for kind in RULES if kind in FIRST_TRIGGERS) == FIRST_TRIGGERS


def test_each_module_is_a_trigger_with_a_kind_of_its_own_that_can_be_stored():
    assert len(RULES) == len(list(iter_modules(triggers.__path__))), "two triggers have the same kind"
    assert all(len(kind) <= Handoff._meta.get_field("kind").max_length for kind in RULES)


def test_a_trigger_declares_only_presets_that_exist():
    assert {name for rule in RULES.values() for name in rule.presets} <= PRESETS.keys()


def test_every_kind_has_an_icon_that_exists():
    assert all(icon(kind.icon).startswith("<svg") for kind in (*KINDS.values(), *ALWAYS_ON))


def test_a_trigger_that_is_switched_on_midway_knows_what_came_before():
    play = Play(repetition={"mode": "off"})
    assert play.calls(5) == [""] * 5
    play.set(repetition={"mode": "handoff"})
    assert play.call() == "handoff"


def keep_books(play, **arguments):
    call = CallPlanned(f"own-{len(play.journal)}", "set_plan", arguments, skill="decomposition")
    play.add(call)
    modes = play.ask(Calling(call))
    play.add(CallFinished(call.call, "ok", arguments))
    return modes


def test_a_skills_bookkeeping_neither_grounds_a_value_nor_ends_a_row_of_errors():
    play = Play(ungrounded_argument={"mode": "handoff"})
    for number in range(3):
        play.call(outcome="error", result=f"failure {number}", page=number)
        keep_books(play, step=number, order="ZX-99417")
    assert play.think() == "nudge"
    assert "handoff" in play.call("refund", "write", order="ZX-99417")
    assert "ungrounded_argument" in {alarm.kind for alarm in play.alarms}


def test_a_loop_of_bookkeeping_is_still_a_loop():
    play = Play()
    assert [keep_books(play, step=1) for _ in range(4)] == ["", "", "", "handoff"]
