import pytest

from monitor.watcher.policy import BadPolicy, build_policy


def test_a_new_install_has_the_documented_policy():
    documented = {
        "repetition": {"mode": "handoff", "limit": 3},
        "latency": {"mode": "handoff", "call_seconds": 60, "run_seconds": 900},
        "complexity": {"mode": "handoff"},
        "errors": {"mode": "nudge", "limit": 3},
        "budget": {"turns": 40},
    }
    policy = build_policy()
    assert {kind: policy[kind].model_dump(include={*its}) for kind, its in documented.items()} == documented


def test_a_layer_overrides_single_settings():
    policy = build_policy({"latency": {"mode": "watch", "call_seconds": 9}}, {"latency": {"call_seconds": 2}})
    latency = policy["latency"]
    assert (latency.mode, latency.call_seconds, latency.run_seconds) == ("watch", 2, 900)


@pytest.mark.parametrize(
    ("data", "named"),
    [
        ([], "should be an object"),
        ({"repitition": {}}, '"repitition" is not a trigger'),
        ({"asked": {"mode": "off"}}, '"asked" is not a trigger that can be set'),
        ({"errors": "off"}, "errors should be an object"),
        ({"budget": {"mode": "off"}}, 'budget has no setting "mode"; it has turns'),
        ({"errors": {"mode": "loud"}}, "errors.mode should be 'off', 'watch', 'nudge' or 'handoff'"),
        *(({"errors": {"limit": silly}}, "errors.limit") for silly in (0, -1, 2.5, True, "3", None, 10**30)),
        *(({"latency": {"call_seconds": silly}}, "latency.call_seconds") for silly in (0, float("nan"), True, 10**400)),
    ],
)
def test_what_makes_no_sense_is_refused_by_name(data, named):
    with pytest.raises(BadPolicy, match=named):
        build_policy(data)


def test_a_whole_number_may_be_written_with_a_point():
    assert build_policy({"repetition": {"limit": 5.0}})["repetition"].limit == 5
