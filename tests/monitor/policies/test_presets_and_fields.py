import pytest

from monitor.policies.form import build_policy_form
from monitor.policies.store import own_policy, policy_file, policy_for, set_policy
from monitor.watcher.policy import BUILT_IN_POLICY, PRESETS, build_policy
from tests.monitor.backtest.test_backtests import SCORE
from tests.support.files import block, chain
from workflows.models import ModelServer, Workflow

pytestmark = pytest.mark.one_mode
THE_ADMINS = {
    "complexity": {"topics": ["lawyer"], "rules": ["amount over 200"], "tools": ["refund"]},
    "budget": {"money": 2.5, "tokens": 9000},
    "own_rule": {"mode": "handoff", "rule": "Never promise\na date.", "model": "Judge"},
    "risk": {"mode": "handoff"},
}


@pytest.fixture
def workflow(db):
    ModelServer.objects.create(name="Judge")
    return Workflow.objects.create(name="Order help", draft=chain(block("end")))


def sent(form, **more):
    return {key: form[key].value() for key in form.fields if form[key].value() is not None} | more


def test_balanced_is_the_built_in_policy_and_no_two_presets_are_alike():
    assert build_policy(PRESETS["balanced"].values) == BUILT_IN_POLICY
    for preset in PRESETS.values():
        assert [one for one in PRESETS.values() if one.matches(build_policy(preset.values))] == [preset]


@pytest.mark.parametrize("name", PRESETS)
@pytest.mark.parametrize("is_default", [True, False])
def test_a_preset_keeps_what_is_the_admins_and_holds_high_stakes(signed_in, workflow, name, is_default):
    admin, scope = signed_in("admin"), None if is_default else workflow
    address = "/triggers/" if is_default else f"/triggers/{workflow.pk}/"
    set_policy(workflow, {"risk": {"score": SCORE}}, by=None)
    before = THE_ADMINS | {"complexity": THE_ADMINS["complexity"] | {"mode": "off"}, "errors": {"limit": 77}}
    set_policy(scope, before, by=None, keep_score=True)
    filled = admin.post(address, sent(build_policy_form(scope, None), preset=name)).context["form"]
    assert own_policy(scope) == before
    admin.post(address, sent(filled))
    policy = policy_for(workflow.pk)
    assert PRESETS[name].matches(policy)
    assert policy["complexity"].mode == "handoff"
    assert {kind: {one: getattr(policy[kind], one) for one in own} for kind, own in THE_ADMINS.items()} == THE_ADMINS
    assert policy_file(workflow)["risk"]["score"] == SCORE


def test_each_type_of_setting_is_read_from_what_is_typed(workflow):
    typed = {
        "complexity-topics": " lawyer \r\n\r\nfraud",
        "own_rule-rule": "One.\r\nTwo.",
        "own_rule-model": "Judge",
        "risk-false_alarms": "7",
        "unsupported_claim-figures": "no",
    }
    form = build_policy_form(workflow, typed)
    assert form.is_valid()
    assert form.layer() == {
        "complexity": {"topics": ["lawyer", "fraud"]},
        "own_rule": {"rule": "One.\nTwo.", "model": "Judge"},
        "risk": {"false_alarms": 0.07},
        "unsupported_claim": {"figures": False},
    }


def test_a_workflow_can_do_without_a_list_that_it_would_inherit(signed_in, workflow):
    set_policy(None, {"complexity": {"topics": ["lawyer"]}}, by=None)
    signed_in("admin").post(f"/triggers/{workflow.pk}/", {"complexity-topics-none": "on"})
    assert policy_for(workflow.pk)["complexity"].topics == []
    assert build_policy_form(workflow, None)["complexity-topics-none"].value() is True


def test_a_triggers_own_complaint_stands_at_its_field(signed_in, workflow):
    page = signed_in("admin").post(f"/triggers/{workflow.pk}/", {"complexity-rules": "gibberish"})
    assert list(page.context["form"].errors) == ["complexity-rules"]
    assert '<option value="gibberish">' in page.text


def test_the_own_rules_cost_is_shown_beside_it(signed_in, workflow):
    assert "one request to the model" in signed_in("admin").get(f"/triggers/{workflow.pk}/").text
