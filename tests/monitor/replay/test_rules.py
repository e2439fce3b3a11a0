import json

import pytest

from monitor.replay.command import replay
from tests.monitor.replay.test_command import ASK, line, step

pytestmark = pytest.mark.one_mode
DELIVERED = '{{order.status}} = "delivered"'


def rule(require, tool="refund", order="{{call.order}}", name="Rule", **more):
    lookups = {"order": {"tool": "get_order", "arguments": {"id": order}}}
    return {"name": name, "tool": tool, "lookups": lookups, "require": require, **more}


def look(order=17, **found):
    return step("get_order", json.dumps(found), {"id": order})


def refund(amount=5, order="17", result="{}"):
    return step("refund", result, {"order": order, "amount": amount})


@pytest.fixture
def replayed(tmp_path, capsys):
    def run(rules, messages, as_json=True, **more):
        (tmp_path / "runs.jsonl").write_text(line([ASK, *messages], **more))
        (tmp_path / "policy.json").write_text(json.dumps({"business_rules": {"rules": rules}}))
        assert replay([tmp_path / "runs.jsonl"], tmp_path / "policy.json", as_json) == 0
        printed = capsys.readouterr().out
        return json.loads(printed) if as_json else printed

    return run


@pytest.mark.parametrize(
    ("messages", "is_broken"),
    [
        ([*look(status="packed"), *refund(), *refund(6)], True),
        ([*look(status="packed"), *look(status="delivered"), ASK, *refund(), *look(status="refunded")], False),
        ([*refund(), *look(status="packed")], False),
        ([*look(18, status="packed"), *refund()], False),
        ([*step("get_order", "Error: no such order", {"id": 17}), *refund()], True),
        ([*look(state="delivered"), *refund()[:1]], True),
    ],
)
def test_a_look_up_is_the_latest_result_before_the_call(replayed, messages, is_broken):
    verdict = replayed([rule(DELIVERED)], messages)
    assert (verdict["broken"], verdict["trigger"]) == (["Rule"] * is_broken, None)


def test_a_total_has_the_calls_that_were_made_or_are_in_doubt(replayed):
    rules, seen = [rule("{{total.amount}} <= {{order.price}}")], [*look(price=10), *look(18, price=10)]
    assert not replayed(rules, [*seen, *refund(6, result="Error: no"), *refund(7, "18"), ASK, *refund(8)])["broken"]
    assert replayed(rules, [*seen, *refund(6)[:1], ASK, *refund(5)])["broken"] == ["Rule"]


def test_only_after_a_call_that_succeeded(replayed):
    rules = [rule("ANY({{earlier.check}}, {{item.id}} = {{call.order}})", lookups={})]
    assert replayed(rules, [*step("check", "Error: no", {"id": 17}), *refund()])["broken"]
    assert not replayed(rules, [*step("check", "fine", {"id": 17}), ASK, *refund()])["broken"]


def test_the_time_and_the_requester_count_only_where_the_recording_has_them(replayed):
    rules = [
        rule("{{order.owner}} = {{requester.id}}", "get_order", "{{call.id}}", "Theirs", otherwise="watch"),
        rule("DAYS_BETWEEN({{order.sent}}, TODAY()) <= 30", name="Recent"),
    ]
    messages = [*look(owner="C-1", sent="2001-01-01"), *refund()]
    assert replayed(rules, messages, time=12.5)["broken"] == []
    assert replayed(rules, messages, time="2001-01-31T23:00:00Z", requester={"id": "C-1"})["broken"] == []
    assert replayed(rules, messages, time="2001-02-01", requester={"id": "C-2"})["broken"] == ["Theirs", "Recent"]


def test_a_rule_that_hands_off_stops_the_run_unless_another_refuses_the_call(replayed):
    held, messages = rule(DELIVERED, otherwise="handoff"), [*look(status="packed"), *refund()]
    assert replayed([held], messages) == {
        "id": "a",
        "at": 3,
        "trigger": "business_rules",
        "risk": None,
        "broken": ["Rule"],
    }
    assert replayed([held, rule("FALSE", name="Never")], messages)["trigger"] is None
    report = replayed([held], messages, as_json=False, success=False)
    assert report.splitlines()[-1].split() == ["Rule", "1", "1", "0"]
