from concurrent.futures import ThreadPoolExecutor

import pytest
from django.utils import timezone

from tests.support.files import action, agent_file, block, chain
from tests.support.mock import at_once, call, say
from tests.support.site_client import SiteRun
from tests.support.visitors import LIST_ORDERS, Visitor, listing
from workflows.models import Run, Workflow

INPUTS = {"type": "object", "properties": {"order": {"type": "string"}, "amount": {"type": "integer"}}}
REFUND, ASKED = call("refund", order="A17", amount=22.5), "Refund 22.50 for A17."
one_mode = pytest.mark.one_mode


def refund(mock, effect="write", **more):
    kinds = {"amount": {"kind": "money", "currency": "EUR", "units": "cents"}}
    usual = {"parameters": INPUTS, "input_kinds": kinds, "receipt": "Refund of {amount}", "confirm": True}
    return action(mock, "refund", effect, **usual | more)


def by_block(mock, order="A17"):
    inputs = [{"name": "order", "value": order}, {"name": "amount", "value": "5"}]
    return block("tool", tools=["refund"], inputs=inputs)


def confirmation_of(run):
    return run.site.wait_for(lambda: run.state()["confirmation"], "a confirmation", 20)


def answer(run, key, choice="confirm", role="admin", **more):
    return run.site.send("POST", f"/runs/{run.id}/confirmation", {"key": key, "answer": choice, **more}, role)[0]


def test_it_shows_what_will_be_done_and_many_clicks_make_one_call(site, mock):
    mock.script(call("refund", order="<b>A17</b>", amount=22.5), say("Thanks."))
    ann = Visitor(site, site.publish(agent_file(mock, [refund(mock)])))
    ann.say("Refund 22.50 for <b>A17</b>.")
    key, page = ann.question(), ann.http.get(ann.receipt).text
    assert "Refund of €22.50" in page and ">€22.50</dd>" in page and ">&lt;b&gt;A17&lt;/b&gt;</dd>" in page
    assert mock.calls("refund") == []
    with ThreadPoolExecutor(4) as threads:
        replies = list(threads.map(lambda _: ann.answer("confirm", key), range(4)))
    assert sum("already been answered" in reply for reply in replies) == 3
    assert (ann.run.output(), mock.calls("refund")) == ("Thanks.", [{"order": "<b>A17</b>", "amount": 2250}])


@one_mode
@pytest.mark.parametrize("page", ["form", "chat"])
def test_change_makes_no_call_and_a_stale_page_confirms_nothing(site, mock, page):
    first = at_once(REFUND, call("add_note", text="Refunded"))
    mock.script(first, call("refund", order="B2041", amount=22.5), say("Thanks."))
    ann = Visitor(site, site.publish(agent_file(mock, [refund(mock), action(mock, "add_note", "write")])), page)
    ann.say(ASKED)
    stale = ann.question()
    if page == "chat":
        ann.say("No, it is B2041.")
    else:
        ann.answer("change", words="No, it is B2041.")
    assert ann.question() != stale and mock.told("No, it is B2041.")
    assert "already been answered" in ann.answer("confirm", stale)
    assert mock.calls("refund") == mock.calls("add_note") == []
    ann.answer("confirm")
    assert (ann.run.output(), mock.calls("refund")) == ("Thanks.", [{"order": "B2041", "amount": 2250}])


@one_mode
def test_it_comes_before_the_operator_and_again_after_their_edit(site, mock):
    mock.script(REFUND, say("Thanks."))
    run = site.start(site.publish(agent_file(mock, [refund(mock, "high_stakes")])), ASKED, conversation="1")
    shown = confirmation_of(run)
    assert (shown["change"], [one["text"] for one in shown["inputs"]]) == ("Refund of €22.50", ["A17", "€22.50"])
    assert site.api("GET", "/handoffs")["items"] == []
    assert [answer(run, shown["key"], role=role) for role in ("operator", "builder")] == [403, 403]
    assert [answer(run, key) for key in ("other", shown["key"], shown["key"])] == [409, 200, 409]
    run.decide("approve", arguments={"order": "A17", "amount": 20})
    edited = confirmation_of(run)
    assert (edited["change"], mock.calls("refund")) == ("Refund of €20.00", [])
    answer(run, edited["key"])
    assert (run.output(), mock.calls("refund")) == ("Thanks.", [{"order": "A17", "amount": 2000}])


@one_mode
def test_a_confirmation_is_spent_by_its_call_and_a_new_message_is_a_change(site, mock):
    mock.script(REFUND, REFUND, say("Only once, then."))
    workflow = site.publish(agent_file(mock, [refund(mock, safe_to_repeat=True)]))
    run = site.start(workflow, ASKED, conversation="1")
    answer(run, confirmation_of(run)["key"])
    confirmation_of(run)
    assert site.start(workflow, "Not twice!", conversation="1").id == run.id
    assert (run.output(), len(mock.calls("refund"))) == ("Only once, then.", 1)
    assert mock.told("Not twice!")


@one_mode
def test_where_nobody_can_confirm_an_operator_decides_and_a_test_says_that_it_assumed(site, mock):
    workflow = site.publish(chain(by_block(mock), block("end", output="Thanks."), actions=[refund(mock)]))
    hook = site.api("POST", f"/workflows/{workflow}/webhook")
    site.http.post(hook["url"], json={"message": "Hi"}, headers={"Authorization": f"Bearer {hook['secret']}"})
    for made, run in enumerate([SiteRun(site, Run.objects.get().pk), site.start(workflow)]):
        assert "cannot ask the requester to confirm" in run.case("unconfirmed")["headline"]
        assert len(mock.calls("refund")) == made
        run.decide("approve")
        assert (run.output(), len(mock.calls("refund"))) == ("Thanks.", made + 1)

    builder = Visitor(site, workflow, role="builder")
    test = SiteRun(site, builder.post(f"/workflows/{workflow}/test/", **{"input-message": "Hi"}).json()["run"])
    assert test.output() == "Thanks." and "Taken as confirmed" in builder.http.get(f"/runs/{test.id}/").text


def test_each_item_is_confirmed_declined_or_left_by_itself(site, mock):
    each = block("each", "for_each", items="{{orders.result}}", at_once=1)
    after = {"beside": [block("all", "end", output="Done")], "links": [("each", "done", "all")]}
    tools = [refund(mock), listing(mock, "ABC")]
    file = chain(LIST_ORDERS, each, by_block(mock, "{{each.item}}"), block("end"), actions=tools, **after)
    ann = Visitor(site, site.publish(file), "form")
    ann.say()
    ann.answer("change")
    ann.answer("confirm")
    ann.question()
    site.wait_for(lambda: Run.objects.filter(waits_for="requester").update(due_at=timezone.now()), "the third", 20)
    assert ann.run.rest()["status"] == "succeeded"
    assert [child["status"] for child in ann.run.children()] == ["cancelled", "succeeded", "cancelled"]
    assert [sent["order"] for sent in mock.calls("refund")] == ["B"]


@one_mode
def test_a_workflow_used_as_a_tool_asks_in_the_chat_and_leaving_ends_the_whole_request(site, mock):
    inner = site.publish(chain(by_block(mock), block("end", output="Done"), actions=[refund(mock)], name="Refunds"))
    tool = {"name": "refunds", "kind": "workflow", "workflow": str(Workflow.objects.get(pk=inner).key)}
    mock.script(call("refunds", message="A17"), say("Thanks."))
    ann = Visitor(site, site.publish(agent_file(mock, [tool])))
    ann.say(ASKED)
    ann.question()
    assert "Refund of €5.00" in ann.page()
    Run.objects.filter(waits_for="requester").update(due_at=timezone.now())
    assert ann.run.rest()["status"] == "cancelled" and "none came in time" in ann.page()
    assert (mock.calls("refund"), site.api("GET", "/handoffs")["items"]) == ([], [])


@one_mode
def test_a_read_cannot_be_set_to_be_confirmed(site, mock):
    workflow = site.api("POST", "/workflows", agent_file(mock, [refund(mock, "read")]))["id"]
    status, refusal = site.send("POST", f"/workflows/{workflow}/publish")
    assert status == 422 and "no change for the requester to confirm" in str(refusal)


@one_mode
def test_a_rule_refuses_before_it_is_shown_and_fetches_an_operator_only_after_it(site, mock):
    rules = [
        {"name": "Only A17", "tool": "refund", "require": '{{call.order}} = "A17"'},
        {"name": "Small refunds", "tool": "refund", "require": "{{call.amount}} < 10", "otherwise": "handoff"},
    ]
    mock.script(call("refund", order="B2", amount=5), REFUND, say("Thanks."))
    workflow = site.publish(agent_file(mock, [refund(mock)]), business_rules={"rules": rules})
    run = site.start(workflow, ASKED, conversation="1")
    shown = confirmation_of(run)
    assert (shown["inputs"][0]["text"], site.api("GET", "/handoffs")["items"]) == ("A17", [])
    answer(run, shown["key"])
    run.case("business_rules")
    run.decide("approve")
    assert (run.output(), mock.calls("refund")) == ("Thanks.", [{"order": "A17", "amount": 2250}])
