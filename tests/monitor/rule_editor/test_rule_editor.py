"""The rule editor's pages, used as a browser would use them: what a page holds is what is posted."""

import json
import random
from html.parser import HTMLParser

import pytest
from django.test import Client
from django.utils.datastructures import MultiValueDict

from accounts.models import AuditEntry, User
from monitor.models import Tally
from monitor.policies.store import own_policy, set_policy, stored_rules
from monitor.policies.tallies import rule_key
from tests.support.files import agent_file, block, chain
from tests.support.mock import call, say
from workflows.graph.business_rules import BusinessRule
from workflows.models import Workflow

pytestmark = pytest.mark.one_mode
ORDER = {"status": "<b>delivered</b>", "price": 22.5, "sent": "2030-04-03", "lines": [{"sku": "teapot"}]}
INPUTS = {"order": {"type": "string"}, "amount": {"type": "number"}, "why": {"enum": ["late", "broken"]}}
ACTIONS = [
    {"name": "refund", "kind": "simulated", "parameters": {"properties": INPUTS}},
    {"name": "cancel", "kind": "simulated", "parameters": {"properties": {"order": {"type": "string"}}}},
    {
        "name": "get_order",
        "kind": "simulated",
        "effect": "read",
        "reply": json.dumps(ORDER),
        "parameters": {"properties": {"id": {"type": "string"}, "page": {"type": "integer"}, "with": {}}},
    },
]
LOOKUPS = {"order": {"tool": "get_order", "arguments": {"id": "{{call.order}}"}}}
SMALL = {"name": "Small", "tool": "refund", "require": "{{call.amount}} <= 50"}


class Form(HTMLParser):
    """What a browser would post from a page."""

    def __init__(self, page):
        super().__init__()
        self.page, self.fields, self._open = page, MultiValueDict(), None
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag in ("input", "textarea", "select") and "name" in given:
            self.fields.appendlist(given["name"], given.get("value", ""))
            self._open = (tag, given["name"])
        elif tag == "option" and "selected" in given:
            self.fields.setlist(self._open[1], [*self.fields.getlist(self._open[1])[:-1], given["value"]])

    def handle_data(self, data):
        if self._open and self._open[0] == "textarea":
            self.fields[self._open[1]] += data

    def handle_endtag(self, tag):
        self._open = None if tag == "textarea" else self._open

    def posting(self, **changes):
        """With changes by name, or by the end of the last name that ends so."""
        posted = dict(self.fields.lists())
        for ending, value in changes.items():
            alike = (name for name in reversed(posted) if name.endswith(f"-{ending}"))
            posted[ending if ending in posted else next(alike, ending)] = value
        return posted


class Editor:
    def __init__(self, client, workflow, name="", suffix=""):
        self.client, self.base = client, f"/triggers/{workflow.pk}/rules/"
        self.address = f"{self.base}edit/?rule={rule_key(name) if name else ''}{suffix}"
        self.form = Form(client.get(self.address).text)

    def save(self, **changes):
        self.form = Form(self.client.post(self.address, self.form.posting(**changes), follow=True).text)
        return self.form.page

    def change(self, **changes):
        posted = self.form.posting(**changes)
        self.form = Form(self.client.post(f"{self.base}draft/", posted).text)
        self.form.fields.update({name: self.form.fields.get(name, posted[name][0]) for name in ("seen", "name")})
        return self.form.page


@pytest.fixture
def workflow(db):
    return Workflow.objects.create(name="Refunds", draft=chain(block("end"), actions=ACTIONS))


@pytest.fixture
def admin(signed_in, db):
    return signed_in("admin")


def keep(workflow, *rules):
    set_policy(workflow, {"business_rules": {"rules": list(rules)}}, by=None)


def rules_of(workflow):
    return [BusinessRule.model_validate(rule) for rule in stored_rules(own_policy(workflow))]


@pytest.mark.parametrize(
    "changes",
    [
        {"require": 'OR({{order.status}} = "a ""b""", {{order.never_seen}} <= {{total.amount}})'},
        {"require": "IF(COUNT({{earlier.cancel}}) > 0, ANY({{order.lines}}, {{item.sku}} = {{call.order}}), TRUE)"},
        {"require": "{{call.amount}} * 2 <\n  {{order.price}}", "otherwise": "watch"},
        {"lookups": {"it": {"tool": "get_order", "arguments": {"id": "A-{{call.order}}", "page": 2, "with": ["x"]}}}},
        {"lookups": {"it": {"tool": "get_order", "arguments": {"with": "7"}}}},
        {
            "lookups": LOOKUPS
            | {"all": {"tool": "get_order", "arguments": {"id": "{{item.sku}}"}, "each": "{{order.lines}}"}}
        },
    ],
    ids=range(6),
)
def test_a_rule_that_is_opened_and_saved_is_the_same_rule(admin, workflow, changes):
    keep(workflow, rule := SMALL | {"lookups": LOOKUPS} | changes)
    editor = Editor(admin, workflow, "Small")
    editor.change()
    assert "Nothing had changed" in editor.save()
    assert stored_rules(own_policy(workflow)) == [rule]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"typed": "1.300"}, "could be 1.300 or 1300"),
        ({"typed": " "}, "Type what to compare the call’s amount with."),
        ({"other": "call.amount"}, "compares a value with itself"),
        ({"subject": "call.why", "comparison": "is", "typed": "lat"}, "is not among its values: late, broken."),
        ({"subject": "call.amount}} > 0, {{call.amount"}, "Choose a value from the list."),
        ({"tool": "cancel"}, "Choose a value to test, or remove the line."),
        ({"tool": "gone"}, "no longer has this tool"),
        ({"name": "OTHER"}, "Another rule has this name."),
        ({"name": ""}, "Give the rule a name."),
        ({"formula": "{{call.amount}} <"}, "A value is missing at the end."),
        ({"formula": "{{order.price}} < 3"}, "there is no “order”"),
    ],
    ids=lambda given: str(given)[:30],
)
def test_a_rule_that_cannot_work_is_refused_and_stays_as_typed(admin, workflow, changes, message):
    keep(workflow, SMALL, SMALL | {"name": "Other"})
    before, editor = rules_of(workflow), Editor(admin, workflow, "Small")
    assert message in editor.save(**changes, otherwise="handoff")
    assert rules_of(workflow) == before
    assert editor.form.fields["otherwise"] == "handoff"
    assert editor.form.fields["name"] == changes.get("name", "Small")


def test_a_condition_does_not_vanish_with_its_look_up(admin, workflow):
    keep(workflow, SMALL | {"lookups": LOOKUPS, "require": "AND({{call.amount}} < 9, {{order.price}} > 1)"})
    editor = Editor(admin, workflow, "Small")
    editor.change(do=f"remove:{editor.form.fields['lookup']}")
    assert "Choose a value to test, or remove the line." in editor.save()


def test_a_date_is_offered_a_window_and_samples_stay_text(admin, workflow):
    editor = Editor(admin, workflow)
    editor.change(tool="refund")
    page = editor.change(do="add:lookup")
    assert "&lt;b&gt;delivered" in page
    assert "<b>" not in page
    editor.change(subject="order.sent")
    editor.save(name="Recent", typed="30")
    assert [rule.require for rule in rules_of(workflow)] == ["DAYS_BETWEEN({{order.sent}}, TODAY()) <= 30"]


def test_a_sample_is_audited_and_only_a_read_gives_one(admin, workflow):
    editor = Editor(admin, workflow)
    editor.change(do="add:lookup")
    key = editor.form.fields["lookup"]
    assert "is not a number" in editor.change(do=f"fetch:{key}", sample=["A17", "two", ""])
    editor.change(do=f"fetch:{key}", sample=["A17", "", ""])
    assert json.loads(editor.form.fields["fetched"]) == {"get_order": ORDER}
    assert "Only a tool that reads" in editor.change(do=f"fetch:{key}", **{f"{key}-tool": "refund"})
    assert AuditEntry.objects.filter(action="policy.sampled").count() == 1


def test_rules_that_share_a_name_in_a_policy_file_are_edited_apart(admin, workflow):
    keep(workflow, SMALL, SMALL | {"otherwise": "watch"})
    assert f"?rule={rule_key('Small')}-1" in admin.get(f"/triggers/{workflow.pk}/rules/").text
    Editor(admin, workflow, "Small", "-1").save(typed="20")
    assert [rule.require for rule in rules_of(workflow)] == ["{{call.amount}} <= 50", "{{call.amount}} <= 20"]


def test_whatever_is_posted_is_answered_without_a_crash(admin, workflow):
    keep(workflow, SMALL | {"lookups": LOOKUPS, "require": 'ALL({{order.lines}}, {{item.sku}} = "x")'})
    editor, chance = Editor(admin, workflow, "Small"), random.Random(15)
    odd = ["", "kept", "typed", "each:", "any:x", "call", "a.b", "one_of", "in", "made", "[1]", "{{", "9" * 400, "\n"]
    actions = ["", "formula", "rows", "add:must", "add:x", "remove:r1", f"fetch:{editor.form.fields['lookup']}"]
    for _ in range(60):
        changes = {name: chance.choice(odd) for name in chance.sample(sorted(editor.form.fields), 3)}
        posted = editor.form.posting(**changes, do=chance.choice(actions))
        page = chance.choice(["draft", "draft", "backtest", "try", "edit"])
        assert admin.post(f"{editor.base}{page}/", posted).status_code in (200, 302), (page, changes)


def test_two_admins_on_different_rules_both_save(admin, workflow):
    keep(workflow, SMALL, SMALL | {"name": "Other"})
    first, second = Editor(admin, workflow, "Small"), Editor(admin, workflow, "Other")
    first.save(typed="60")
    second.save(typed="70")
    assert [rule.require for rule in rules_of(workflow)] == ["{{call.amount}} <= 60", "{{call.amount}} <= 70"]


def test_the_second_admin_on_one_rule_is_shown_the_change_and_may_save_over_it(admin, workflow):
    keep(workflow, SMALL)
    first, second, third = (Editor(admin, workflow, "Small") for _ in range(3))
    first.save(typed="60")
    assert "It now reads: Before Refund, the call’s amount must be at most 60." in second.save(typed="70")
    assert "It now reads" in third.save(remove="yes")
    assert [rule.require for rule in rules_of(workflow)] == ["{{call.amount}} <= 60"]
    second.save()
    assert [rule.require for rule in rules_of(workflow)] == ["{{call.amount}} <= 70"]


def test_a_rule_that_was_removed_meanwhile_can_be_added_again(admin, workflow):
    keep(workflow, SMALL)
    first, second = Editor(admin, workflow, "Small"), Editor(admin, workflow, "Small")
    first.save(remove="yes")
    assert "was renamed or removed" in second.save(typed="70")
    assert rules_of(workflow) == []
    second.save()
    assert [rule.require for rule in rules_of(workflow)] == ["{{call.amount}} <= 70"]


def test_versions_say_what_changed_and_a_record_follows_a_new_name(admin, workflow):
    keep(workflow, SMALL | {"lookups": LOOKUPS})
    Tally.objects.create(workflow=workflow, kind=rule_key("Small"), what="nudge", count=2)
    assert "Fired 2 times: 2 refused." in Editor(admin, workflow, "Small").save(name="Tiny")
    Editor(admin, workflow, "Tiny").save(typed="5", source=["requester.id", "", ""])
    Editor(admin, workflow, "Tiny").save(remove="yes")
    rows = admin.get(f"/triggers/{workflow.pk}/history/").context["rows"]
    was, now = (
        f"Before Refund, look up the order. The call’s amount must be at most {n}. Otherwise refuse." for n in (50, 5)
    )
    assert [line.removeprefix("Business rules: ") for _, told in reversed(rows) for line in told] == [
        f"added “Small”. {was}",
        "renamed “Small” to “Tiny”.",
        f"changed “Tiny”. It was: {was} The order comes from Get order, with the call’s order as its id. "
        f"It is now: {now} The order comes from Get order, with the requester’s id as its id.",
        f"removed “Tiny”. {now}",
    ]
    assert "Business rules: renamed “Small” to “Tiny”." in admin.get("/audit/").text


def test_the_back_test_counts_the_runs_that_it_cannot_judge_and_look_ups_give_samples(site, mock):
    mock.tools["get_order"] = lambda given: {"status": "packing"}
    workflow = Workflow.objects.get(pk=site.publish(agent_file(mock)))
    rule = {"name": "Sent", "tool": "add_note", "lookups": LOOKUPS, "require": '{{order.status}} = "sent"'}
    for _ in ("before the rule", "with it"):
        mock.script(call("add_note", order="A17"), say("I tried."))
        site.start(workflow.pk, "Add a note to A17.").output()
        keep(workflow, rule)
    admin = Client()
    admin.force_login(User.objects.get(role="admin"))
    editor = Editor(admin, workflow, "Sent")
    assert "Seen: <span>packing</span>" in editor.form.page
    page = admin.post(f"{editor.base}backtest/", editor.form.posting()).text
    assert "would have stopped 1 of 2 runs" in page
    assert "1 could not be judged" in page
    for typed, is_typo in (("pakcing", True), ("Packing ", False), ("sent", False)):
        shown = admin.post(f"{editor.base}backtest/", editor.form.posting(typed=typed)).text
        assert ("Did you mean “packing”?" in shown) == is_typo
    assert (
        "would have stopped 0 of 2 runs"
        in admin.post(f"{editor.base}backtest/", editor.form.posting(typed="packing")).text
    )
