import pytest
from django.test import Client

from accounts.models import AuditEntry, Role
from console.audit.sentences import describe_entry
from console.operations.doctor import check_shared_links
from monitor.policies.store import set_policy
from tests.support.files import block, chain
from workflows.builder import drafts
from workflows.graph.file import read_workflow
from workflows.models import SharedLink
from workflows.resources.tables.changes import create_table
from workflows.starts.links import replace_link, share_link
from workflows.starts.open_tools import NeedsAgreement, open_tools

pytestmark = pytest.mark.one_mode
FIND = {"kind": "table_find", "name": "find", "effect": "read", "table": "Orders", "match": ["order"]}
OWN = FIND | {"owner": {"column": "email"}}
SQL = {"kind": "sql", "name": "ask", "tables": ["Orders", "Prices"]}
HTTP = {"name": "get", "url": "https://shop.example/orders", "parameters": {"properties": {"account": {}}}}


@pytest.fixture
def builder(signed_in):
    create_table("Orders", ["order", "email"], by=None, rows=[["1", "ann@example.com"]])
    create_table("Prices", ["item"], by=None)
    return signed_in(Role.BUILDER)


def file_with(*actions, before=(), **settings):
    agent = block("agent", task="{{start.message}}", tools=[action["name"] for action in actions], **settings)
    return read_workflow(chain(*before, agent, block("end", output="{{agent.answer}}"), actions=actions))


def published(*actions):
    return drafts.publish(drafts.create_workflow(file_with(*actions), by=None).pk, by=None).workflow


def review(builder, workflow, purpose, **fields):
    address = f"/workflows/{workflow.pk}/access/?for={purpose}"
    page = builder.get(address).context
    likely = [fixes[0][0] for _, fixes in page["rows"] if fixes and fixes[0][1].is_likely]
    builder.post(address, {"keys": page["keys"], "fix": likely} | fields)
    workflow.refresh_from_db()


def is_open(workflow):
    return Client().get(f"/chat/{workflow.links.get().key}/").status_code == 200


def use_tool(action, **inputs):
    given = [{"name": name, "value": value} for name, value in inputs.items()]
    return read_workflow(chain(block("tool", tools=[action["name"]], inputs=given), block("end"), actions=[action]))


def table_block(value):
    return block("table", table="Orders", match=[{"column": "email", "value": value}])


@pytest.mark.parametrize(
    ("file", "count"),
    [
        (file_with(OWN, {"kind": "table_add", "name": "add", "table": "Orders", "change": ["order"]}), 0),
        (file_with(HTTP | {"fixed": {"account": "{{requester.id}}"}}), 0),
        (file_with(before=[table_block("{{requester.email}}")]), 0),
        (use_tool(FIND | {"match": ["email"]}, email="{{requester.email}}"), 0),
        (use_tool(FIND | {"kind": "table_update", "change": ["email"]}, email="{{requester.email}}"), 1),
        (file_with(HTTP | {"fixed": {"account": "{{requester.id}}{{start.message}}"}}), 1),
        (file_with(FIND, SQL, HTTP), 4),
        (file_with(SQL | {"owners": {"orders": {"column": "email"}}}), 1),
        (file_with(FIND | {"owner": {"column": "email", "value": "{{start.message}}"}}), 1),
        (file_with(HTTP | {"fixed": {"account": "{{requester.name}}"}}), 1),
        (file_with(OWN, before=[block("requester", "ai_step")]), 1),
        (file_with(before=[table_block("{{start.message}}")]), 1),
        (file_with(OWN, preloading=True, load_ahead=[{"table": "Orders"}]), 1),
        (file_with({"kind": "knowledge", "name": "search", "audience": "staff"}), 1),
    ],
)
def test_only_the_verified_requester_limits_a_tool(builder, file, count):
    assert len(open_tools(1, file)) == count


def test_sharing_offers_the_fix_and_one_click_makes_it(builder):
    workflow = published(FIND)
    reply = builder.post(f"/workflows/{workflow.pk}/starts/", {"action": "chat:share"})
    assert reply.url == f"/workflows/{workflow.pk}/access/?for=chat" and not workflow.links.exists()
    review(builder, workflow, "chat", do="limit")
    assert workflow.published.file.action["find"].fixed_inputs == {"email": "{{requester.email}}"}
    assert is_open(workflow) and not AuditEntry.objects.filter(action="link.opened").exists()


def test_the_word_is_explicit_audited_and_for_what_was_shown(builder):
    workflow = published(FIND)
    review(builder, workflow, "chat", do="agree")
    review(builder, workflow, "chat", do="agree", agree="on", keys="0123")
    assert not workflow.links.exists()
    review(builder, workflow, "chat", do="agree", agree="on")
    entry = AuditEntry.objects.get(action="link.opened")
    assert "Find: any visitor can read any row of “Orders”" in str(describe_entry(entry))
    replace_link(workflow, "chat", builder.user)
    drafts.save_draft(workflow.pk, file_with(FIND | {"name": "renamed", "description": "New words"}))
    assert is_open(drafts.publish(workflow.pk, by=None).workflow)


def test_a_publish_that_opens_a_tool_needs_it_too_also_of_a_workflow_used_as_one(builder):
    child = published(OWN)
    parent = published({"kind": "workflow", "name": "child", "effect": "read", "workflow": str(child.key)})
    share_link(parent, "chat", builder.user)
    revision = drafts.save_draft(child.pk, file_with(FIND)).revision
    with pytest.raises(NeedsAgreement, match="“Find”"):
        drafts.publish(child.pk, by=builder.user)
    reply = builder.post(f"/workflows/{child.pk}/publish/", {"revision": revision}, "application/json")
    assert reply.json() == {"review": f"/workflows/{child.pk}/access/?for=publish"}
    review(builder, child, "publish", do="agree", agree="on")
    assert child.published.number == 2 and is_open(parent)


def test_a_link_from_before_the_check_is_paused_until_it_is_reviewed(builder):
    workflow = published(FIND, SQL)
    key = SharedLink.objects.create(workflow=workflow, page="chat").key
    assert not is_open(workflow) and check_shared_links()[0].level == "PROBLEM"
    assert "is paused" in builder.get("/workflows/").text
    review(builder, workflow, "chat", do="limit")
    assert not is_open(workflow)
    review(builder, workflow, "chat", do="agree", agree="on")
    assert is_open(workflow) and workflow.links.get().key == key
    assert list(workflow.published.file.action["ask"].owners) == ["Orders"]


def test_an_ownership_rule_limits_a_tool_only_while_it_stops_calls(builder):
    workflow = published(FIND)
    lookups = {"order": {"tool": "find", "arguments": {"order": "{{call.order}}"}}}
    rule = {
        "name": "Own",
        "tool": "find",
        "lookups": lookups,
        "require": "{{order.rows.0.email}} = {{requester.email}}",
    }
    set_policy(workflow, {"business_rules": {"rules": [rule]}}, by=None)
    share_link(workflow, "chat", builder.user)
    assert is_open(workflow)
    set_policy(workflow, {"business_rules": {"rules": [rule | {"otherwise": "watch"}]}}, by=None)
    assert not is_open(workflow)
