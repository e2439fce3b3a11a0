"""High stakes' tools and rules are picked from real tools, refused if they fit none, and flagged if stored so."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from accounts.tokens import issue_token
from console.operations.doctor import check_policies
from monitor.models import StoredPolicy
from monitor.policies.form import build_policy_form
from monitor.policies.stakes_check import Scope
from monitor.policies.store import own_policy, policy_for, set_policy, versions_of
from monitor.triggers.complexity.stakes import WrittenCondition, WrittenRule, split_rule, written_name
from tests.monitor.triggers.test_complexity import held_by
from tests.support.browser import assert_accessible, assert_fits
from tests.support.files import action, agent_file, block, chain
from tests.support.mock import call, say
from workflows.blocks import BLOCKS
from workflows.builder.drafts import create_workflow
from workflows.graph.file import read_workflow
from workflows.tools.kinds import TOOL_KINDS

pytestmark = pytest.mark.one_mode
RELEASE = Path(__file__).parents[2] / "upgrades" / "0.1.0"
RULE = {"name": "Small refunds only", "tool": "refund_order", "require": "{{call.refunded}} < 500"}


def taking(**inputs):
    return {"type": "object", "properties": inputs}


REFUND = taking(
    refunded={"type": "number"},
    country={"enum": ["NO", "SE"]},
    gift={"type": "boolean"},
    lines={"type": "array", "items": taking(unitPrice={"type": "number"})},
)
TOOLS = [
    {"name": "get_order", "effect": "read", "parameters": taking(amount={"type": "number"})},
    {"name": "refund_order", "parameters": REFUND},
    {"name": "close_ticket"},
]


def make(name="Desk", tools=TOOLS, *blocks):
    actions = [{"kind": "simulated", **tool} for tool in tools]
    return create_workflow(read_workflow(chain(*blocks, block("end"), name=name, actions=actions)), by=None)


@pytest.fixture
def desk(db):
    return make()


@pytest.fixture
def admin(signed_in):
    client = signed_in("admin")
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {issue_token(client.user, 'Tests')}"
    return client


def put(admin, workflow, **complexity):
    body = json.dumps({"complexity": complexity})
    return admin.put(f"/api/v1/workflows/{workflow.pk}/policy", body, "application/json")


def picked(*rules):
    """What the drop-downs post for these rules."""
    posted = {}
    for number, rule in enumerate(rules):
        columns = {"input": "name", "test": "test", "value": "value"}
        posted[f"complexity-rules-{number}-tool"] = rule.tool
        for column, part in columns.items():
            posted[f"complexity-rules-{number}-{column}"] = [getattr(one, part) for one in rule.conditions]
    return posted


FAULTS = {
    "refunds over 200": "has an input called “refunds”. Choose from “refunded”, “country”",
    "amount over 200": "no tool that changes something has an input called “amount”",
    "refund: amount at least 200": "no tool called “refund”. Choose from “get_order”, “refund_order”",
    "refund_order: amount over 200": "“refund_order” has no input called “amount”",
    "country is Norway": "never has such a value. Choose from “NO”, “SE”.",
    "gift is yes": "Choose from “true”, “false”.",
    "refunded is big": "“refunded” is a number",
    "refunded over 200 and refunded under 100": "Make it two rules",
    "country is NO and country is SE": "never has such a value",
    "refunded over 200": "",
    "Refund order: refunded > 0.1 and refunded < 0.2 and country is no, dk and gift is true": "",
    "unit price at least 5": "",
    "get_order: amount over 1": "",
}


def test_the_api_refuses_a_rule_or_a_tool_that_can_match_nothing_and_says_what_there_is(admin, desk):
    for line, fault in FAULTS.items():
        response = put(admin, desk, rules=[line])
        assert response.status_code == (422 if fault else 200), line
        assert fault in response.json()["detail"] if fault else response.json() == {"complexity": {"rules": [line]}}
    assert "no tool called “wipe”" in put(admin, desk, tools=["Close ticket, wipe"]).json()["detail"]
    assert put(admin, desk, tools=["Close ticket, refund_order"]).status_code == 200


def test_money_a_blocks_own_call_and_a_tool_of_unknown_inputs_can_be_matched(db):
    money = {"name": "pay", "parameters": REFUND, "input_kinds": {"refunded": {"currency": "EUR"}}}
    assert not Scope(make("Money", [money])).fault("rules", "amount over 200 and currency is EUR")
    assert not Scope(make("Open", [{"name": "pay", "parameters": {"type": "object"}}])).fault("rules", "sum over 2")
    sending = block("http", fields=[{"name": "total", "value": "5"}]) | {"name": "Hand over"}
    scope = Scope(make("Blocks", [], sending))
    assert [bool(scope.fault("rules", f"Hand_over: {name} over 2")) for name in ("total", "sum")] == [False, True]


def test_a_draft_with_unfinished_tools_and_blocks_breaks_no_page(admin):
    odd = {"properties": {"a": 5, "b": {"items": [], "enum": [[], None]}, "": {}}}
    tools = [{"name": kind, "kind": kind} for kind in TOOL_KINDS] + [{"name": "odd", "parameters": odd}]
    make("Unfinished", tools, *(block(kind) for kind in BLOCKS if kind not in ("start", "end")))
    set_policy(None, {"complexity": {"rules": ["b is 2", "nothing over 2"]}}, by=None)
    for page in ("/triggers/", "/triggers/choices/", "/dashboard/"):
        assert admin.get(page).status_code == 200


def test_the_default_picks_across_the_workflows_in_use(admin, desk):
    other = make("Bank", [{"name": "pay", "parameters": taking(sum={"type": "number"})}, TOOLS[1]])
    offered = {tool["name"]: tool["workflows"] for tool in admin.get("/triggers/choices/").json()["tools"]}
    assert offered == {
        "close_ticket": ["Desk"],
        "pay": ["Bank"],
        "refund_order": ["Bank", "Desk"],
        "get_order": ["Desk"],
    }
    shown = {key: value for key, value in admin.get("/triggers/").context["form"].initial.items() if value is not None}
    assert "no workflow has a tool called “wipe”" in admin.post("/triggers/", shown | {"complexity-tools": "wipe"}).text
    admin.post("/triggers/", shown | picked(split_rule("sum over 5")))
    assert own_policy(None) == {"complexity": {"rules": ["sum over 5"]}}
    assert "sum over 5 (fits no tool here)" in admin.get(f"/triggers/{desk.pk}/").text
    assert [one.level for one in check_policies()] == ["ok"]
    other.is_archived = True
    other.save()
    assert [one.level for one in check_policies()] == ["PROBLEM"]


def test_what_an_earlier_release_stored_opens_in_the_drop_downs_unchanged_and_is_flagged(admin, signed_in):
    workflow = create_workflow(read_workflow(json.loads((RELEASE / "workflow.json").read_text())), by=None)
    lines = ["refunds over 200", "Refund order:amount>=200 and order is not A or B", 'order = "x is y"']
    stored = {"tools": ["Refund Order"], "rules": lines, "topics": ["lawyer"]}
    StoredPolicy.objects.create(workflow=workflow, number=1, content={"complexity": stored})
    address, fault = f"/triggers/{workflow.pk}/", "“refunds over 200” cannot work"
    for page in (address, "/triggers/", "/dashboard/"):
        assert fault in admin.get(page).text
    assert fault not in signed_in("operator").get("/dashboard/").text
    assert fault in check_policies()[0].words
    assert '<option value="at least" selected>' in admin.get(address).text

    untouched = picked(*map(split_rule, lines)) | {"complexity-tools": "Refund Order", "complexity-topics": "lawyer"}
    admin.post(address, untouched | {"budget-turns": 7})
    assert own_policy(workflow) == {"complexity": stored, "budget": {"turns": 7}}
    assert put(admin, workflow, **stored).status_code == 200
    whole = json.loads((RELEASE / "policy.json").read_text())
    assert put(admin, workflow, **whole["complexity"]).status_code == 200
    assert "cannot work" not in admin.get("/dashboard/").text


NAMES = st.lists(
    st.sampled_from(["a", "is", "over", "and", "Ü", "toPay", ":", "(€)", ",", ">", "_"]), min_size=1, max_size=4
)


@given(NAMES.map(" ".join), NAMES.map(" ".join), NAMES.map(" ".join))
@settings(derandomize=True, max_examples=150, deadline=None)
def test_a_picked_rule_holds_its_own_tool_and_input_whatever_they_are_called(tool, outer, inner):
    condition = WrittenCondition(written_name([outer, inner]), "over", "5")
    if written_name([tool]) and condition.name:
        rule = WrittenRule(written_name([tool]), (condition, condition))
        assert split_rule(str(rule)) == rule
        assert [held_by(str(rule), tool, **{outer: {inner: value}}) for value in (5, 6)] == [False, True]


def test_a_half_made_rule_is_kept_on_the_page_also_through_a_preset(admin, desk):
    half = picked(WrittenRule("refund_order", (WrittenCondition("", "under", "77"),)))
    for more in ({}, {"preset": "careful"}):
        page = admin.post(f"/triggers/{desk.pk}/", half | more).text
        assert "Choose the input that rule 1 tests" in page
        assert 'value="77"' in page
    assert not versions_of(desk).exists()


def test_a_workflows_topics_add_to_the_defaults_and_its_page_shows_both(admin, desk):
    set_policy(None, {"complexity": {"topics": ["lawyer, court"]}}, by=None)
    address = f"/triggers/{desk.pk}/"
    page = admin.post(address, {"complexity-topics": "fraud, police"}, follow=True).text
    assert policy_for(desk.pk)["complexity"].topics == ["lawyer, court", "fraud", "police"]
    assert '<span class="badge">court</span>' in page and "fraud\npolice</textarea>" in page
    admin.post(address, {"complexity-topics": "fraud", "complexity-topics-none": "on"})
    assert policy_for(desk.pk)["complexity"].topics == ["fraud"]
    assert build_policy_form(desk, None)["complexity-topics-none"].value() is True
    assert "removed “police”; the default&#x27;s are left out" in admin.get(f"{address}history/").text


def test_a_reset_a_preset_and_a_restore_first_show_all_that_would_be_lost(admin, desk):
    set_policy(desk, {"errors": {"limit": 9}}, by=None)
    topics = [f"a rather long topic, number {number}" for number in range(100)]
    own = {"complexity": {"topics": topics}, "errors": {"limit": 77}, "business_rules": {"rules": [RULE]}}
    set_policy(desk, own, by=None)
    address = f"/triggers/{desk.pk}/"

    lost, kept = admin.get(f"{address}?reset").text.split("What stays")
    assert all(f"“{topic}”" in lost for topic in topics) and "from 77 to the default" in lost
    assert RULE["name"] in kept and RULE["name"] not in lost
    assert "from 77 to 5" in admin.post(address, {"errors-limit": 77, "preset": "relaxed"}).text
    restoring = admin.get(f"/triggers/versions/{versions_of(desk).last().pk}/").text.split("What restoring it")[1]
    assert f"removed “{RULE['name']}”" in restoring and topics[-1] in restoring
    assert own_policy(desk) == own


def test_a_rule_picked_on_screen_holds_the_refund_of_900(site, mock, visit):
    workflow = site.publish(agent_file(mock, [action(mock, "refund_order", "write", parameters=REFUND)]))
    mock.script(call("refund_order", refunded=35, country="NO"), say("Done."))
    site.start(workflow, "Refund 35 to NO.").output()
    page = visit("admin", f"/triggers/{workflow}/")
    page.locator("#trigger-complexity > summary").click()
    for _ in range(2):
        page.get_by_role("button", name="Add a rule").click()
    page.get_by_role("button", name="Remove this rule").first.click()
    rule = page.get_by_role("group", name="Rule for high stakes", exact=True)
    rule.get_by_label("Tool", exact=True).select_option(label="Refund order")
    rule.get_by_label("Input", exact=True).select_option(label="refunded")
    expect(rule.get_by_label("Value")).to_have_attribute("placeholder", "such as 35")
    rule.get_by_label("Value").fill("200")
    rule.get_by_role("button", name="Add a condition").click()
    rule.get_by_label("Input", exact=True).last.select_option(label="country")
    rule.get_by_label("Value").last.fill("Norway")
    page.get_by_role("button", name="Add a tool").click()
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#id_complexity-rules")).to_contain_text("never has such a value")
    assert_accessible(page)
    page.set_viewport_size({"width": 390, "height": 800})
    assert_fits(page)
    rule.get_by_label("Value").last.fill("NO, SE")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved. The settings apply")).to_be_visible()
    saved = site.api("GET", f"/workflows/{workflow}/policy")
    assert saved == {"complexity": {"rules": ["refund_order: refunded over 200 and country is NO, SE"]}}

    mock.script(call("refund_order", refunded=900, country="SE"))
    site.start(workflow, "Refund 900 to SE.").case("complexity")
    assert len(mock.calls("refund_order")) == 1
