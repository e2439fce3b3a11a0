"""Conversations through the API: their turns, their memory, and the receipt under each reply."""

import json

import pytest
from django.urls import reverse

from tests.support.chatting import SiteChat
from tests.support.desk import ANN, LIMIT, Conversation, desk, paid, refund, refund_action
from tests.support.files import action, agent_file, block, chain
from tests.support.mock import Http, call, say
from tests.support.waiting import eventually

DONE = say("All settled.")
in_one_mode = pytest.mark.one_mode


def test_a_turn_is_shown_the_calls_results_and_replies_before_it(site, mock):
    mock.tools |= {"get_order": lambda _: {"price": 130}, "refund": lambda _: {"receipt": "R-5150"}}
    mock.script(call("get_order", id="A17"), refund(130), say("A draft"), say("Yes."))
    file = desk(mock, {"output": "Dear customer: {{agent.answer}}"}, approve_over=LIMIT)
    conversation = Conversation(site, site.publish(file))
    first = conversation.send("Refund A17")
    first.decide("approve", arguments={"order": "A17", "amount": 30})
    first.output(), conversation.send("Is there a receipt?").output()
    assert [(message["role"], message["content"]) for message in mock.requests[-1]["messages"][1:]] == [
        ("user", "Refund A17"),
        ("assistant", None),
        ("tool", '{"price": 130}'),
        ("assistant", None),
        ("tool", '{"receipt": "R-5150"}\nAn operator first changed its arguments to {"order": "A17", "amount": 30}.'),
        ("assistant", "Dear customer: A draft"),
        ("user", "Is there a receipt?"),
    ]


@in_one_mode
def test_a_key_opens_no_conversation_of_another_requester_or_workflow(site, mock):
    workflow, other = site.publish(desk(mock)), site.publish(desk(mock))
    Conversation(site, workflow, key="ticket-41").send("My card ends in 4242").output()
    for where, who in ((workflow, {"id": "C-7002", "email": ANN["email"]}), (workflow, None), (other, ANN)):
        Conversation(site, where, who, "ticket-41").send("What did I say?").output()
        assert not mock.told("4242")
    Conversation(site, workflow, {"id": "C-7001"}, "ticket-41").send("What did I say?").output()
    assert mock.told("4242")


@in_one_mode
def test_a_blocks_values_reach_the_agent_only_if_it_has_that_tool(site, mock):
    mock.tools["flag"] = lambda _: {"risk": "suspected fraud"}
    mock.tools["get_order"] = lambda _: {"status": "packed"}
    file = chain(
        block("look", "tool", tools=["get_order"]),
        block("agent", task="{{start.message}}", tools=["get_order"]),
        block("http", url=f"{mock.url}/tools/flag", fields=[{"name": "why", "value": "third claim"}]),
        block("end", output="{{agent.answer}}"),
        actions=[action(mock, "get_order")],
    )
    conversation = Conversation(site, site.publish(file))
    conversation.send().output(), (second := conversation.send()).output()
    assert mock.told("packed") and mock.told("- HTTP action: done")
    assert not mock.told("fraud") and not mock.told("third claim")
    assert second.state()["receipt"] == []


@in_one_mode
def test_storage_is_linear_and_requests_stay_within_the_budget(site, mock):
    def look_up_once(request):
        if request["messages"][-1]["role"] == "tool":
            return DONE
        asking = call("get_order", id=len(mock.requests))
        asking["tool_calls"][0]["id"] = "same"  # as local servers do
        return asking

    mock.model, mock.tools["get_order"] = look_up_once, lambda sent: {"id": sent["id"], "notes": "word " * 300}
    conversation = Conversation(site, site.publish(desk(mock, {"context_tokens": 4000})))
    sizes = []
    for _ in range(12):
        (run := conversation.send()).output()
        sizes.append(len(json.dumps(run.events())))
    assert sizes[-1] < sizes[5] * 1.01
    last = mock.requests[-1]["messages"]
    ids = [asked["id"] for message in last for asked in message.get("tool_calls", ())]
    assert 3 <= len(ids) == len(set(ids)) < 8 and not mock.malformed


def test_a_turn_waits_for_the_one_before_it(site, mock):
    mock.tools["refund"] = lambda _: mock.released.wait(30) and {}
    mock.model = lambda request: DONE if request["messages"][-1]["role"] == "tool" else refund(40)
    conversation = Conversation(site, site.publish(desk(mock)))
    first, dropped, last = (conversation.send(text) for text in ("Refund", "Never mind", "Refund!"))
    eventually(lambda: paid(mock), "the first refund")
    site.api("POST", f"/runs/{dropped.id}/cancel")
    assert "waiting for the one before it" in last.state()["message"]
    mock.released.set()
    assert first.output() == last.output() == "All settled."
    assert paid(mock) == [40]


def test_a_message_joins_the_turn_that_a_person_has_and_counts_once(site, mock):
    mock.script(refund(250), DONE)
    conversation = Conversation(site, workflow := site.publish(desk(mock, approve_over=LIMIT)))
    (first := conversation.send()).case("complexity")
    body = {"input": {"message": "Stop, keep the money"}, **conversation.names}
    sent = [site.api("POST", f"/workflows/{workflow}/runs", body, headers={"Idempotency-Key": "m2"}) for _ in "ab"]
    assert [run["id"] for run in sent] == [first.id] * 2
    assert [said["text"] for said in first.events("said")] == ["Stop, keep the money"]


def test_an_idempotency_key_belongs_to_one_turn_of_one_conversation(site, mock):
    path, key = f"/workflows/{site.publish(desk(mock))}/runs", {"Idempotency-Key": "m1"}
    body = {"input": {"message": "Hi"}, "conversation": "a", "requester": ANN}
    assert site.api("POST", path, body, headers=key)["id"] == site.api("POST", path, body, headers=key)["id"]
    for other in ({"conversation": "b"}, {"requester": {"id": 7}}, {"input": {"message": "Bye"}}):
        assert site.send("POST", path, body | other, headers=key)[0] == 409


@in_one_mode
@pytest.mark.parametrize("more", [{"conversation": ""}, {"requester": {"email": "a@b.c"}}, {"requester": {"id": " "}}])
def test_a_blank_key_or_a_requester_with_no_id_is_refused(site, mock, more):
    status, answer = site.send("POST", f"/workflows/{site.publish(desk(mock))}/runs", {"input": {}, **more})
    assert status == 422 and next(iter(more)) in json.dumps(answer)


@in_one_mode
def test_only_a_verified_requester_has_values(site):
    workflow = site.publish(chain(block("end", output="{{requester.name}} ({{requester.id}})")))
    assert site.start(workflow, requester=ANN).output() == "Ann (C-7001)"
    assert "Requester › name" in site.start(workflow, {"requester": ANN}).case("errors")["summary"]


@in_one_mode
def test_a_block_called_requester_keeps_its_meaning(site):
    rows = [{"name": "id", "formula": "1 + 1"}]
    file = chain(block("requester", "calculate", rows=rows), block("end", output="No. {{requester.id}}"))
    assert site.start(site.publish(file), requester=ANN).output() == "No. 2"


def test_items_hear_what_the_requester_adds(site, mock):
    mock.script(refund(250), DONE)
    file = chain(
        block("http", url=f"{mock.url}/tools/orders", effect="read"),
        block("each", "for_each", items="{{http.result}}", at_once=1),
        block("agent", task="{{each.item}}", tools=["refund"]),
        block("item_end", "end", output="{{agent.answer}}"),
        links=[("each", "done", "end")],
        beside=[block("end", output="Done")],
        actions=[refund_action(mock, approve_over=LIMIT)],
    )
    mock.tools["orders"] = lambda _: ["first", "second"]
    mock.script(refund(250), lambda _: mock.released.wait(30) and say("Unheard"), DONE)
    conversation = Conversation(site, site.publish(file))
    run = conversation.send()
    eventually(lambda: len(mock.requests) == 2, "the second item's request")
    assert conversation.send("Only the blue ones").id == run.id
    mock.released.set()
    assert run.child(2).output() == "All settled."
    assert mock.told("Only the blue ones")


@in_one_mode
def test_triggers_read_the_whole_conversation(site, mock):
    mock.tools["get_order"] = lambda _: {"order": "ZX-99120"}
    mock.script(call("get_order", id="mine"), DONE, refund(5, "ZX-99120"), DONE, refund(5, "QQ-11111"))
    conversation = Conversation(site, site.publish(desk(mock), ungrounded_argument={"mode": "handoff"}))
    conversation.send("Find my order").output(), conversation.send("Refund 5").output()
    conversation.send("And the other").case("ungrounded_argument")


@in_one_mode
def test_a_claim_of_a_refund_that_failed_in_an_earlier_turn_is_never_sent(site, mock):
    mock.tools["refund"] = lambda _: Http(402, "Declined")
    mock.script(refund(40), say("Sorry, that failed."), say("I have refunded 40."))
    conversation = Conversation(site, site.publish(desk(mock), unsupported_claim={"mode": "watch"}))
    conversation.send().output()
    second = conversation.send("Well?")
    assert "“refund” failed" in second.case("unsupported_claim")["trigger"]["reason"]
    assert [alarm["mode"] for alarm in second.events("alarm")] == ["nudge", "handoff"]


@in_one_mode
def test_the_receipt_says_what_was_changed_and_what_was_not_in_the_builders_words(site, mock):
    mock.tools["refund"] = lambda sent: Http(402, "Secret reason") if sent["order"] == "B2" else {}
    actions = [
        refund_action(mock, receipt="Erstattung von {amount} für <b>{order}</b>", approve_over=LIMIT),
        action(mock, "flag_account", "write", no_receipt=True),
    ]
    turns = (refund("x"), refund(10), refund(20, "B2"), call("flag_account"), refund(250), refund(300))
    mock.script(*turns, say("Alles erledigt."))
    chat = SiteChat(site, site.publish(agent_file(mock, actions), errors={"mode": "off"}))
    run = chat.say("Bitte erstatten")
    run.decide("reject")
    run.decide("approve", arguments={"order": "A17", "amount": 30})
    assert run.output() == "Alles erledigt."
    assert [(line["status"], line["change"]) for line in run.state()["receipt"]] == [
        ("done", "Erstattung von 10 für <b>A17</b>"),
        ("not_done", "Erstattung von 20 für <b>B2</b>"),
        ("not_done", "Erstattung von 250 für <b>A17</b>"),
        ("done", "Erstattung von 30 für <b>A17</b>"),
    ]
    page = chat.page()
    assert "<strong>Not done:</strong> Erstattung von 250 für &lt;b&gt;A17" in page
    assert "Secret reason" not in page and "lag account" not in page


@in_one_mode
def test_the_operator_sees_earlier_calls_and_cannot_write_where_nobody_reads(site, mock):
    mock.tools["get_order"] = lambda _: {"status": "delivered"}
    mock.script(call("get_order", id="A17"), DONE, refund(250))
    conversation = Conversation(site, site.publish(desk(mock, approve_over=LIMIT)))
    conversation.send("Where is it?").output()
    case = conversation.send("Refund it").case("complexity")
    conversation.send({"message": "And this", "photo": "none"})
    with site.client(cookies=site.cookies("operator")) as browser:
        page = browser.get(reverse("case", args=[case["id"]])).text
    assert "get order (id: A17) → status: delivered" in page
    assert "not yet worked on" in page and "Send to them" not in page


@in_one_mode
def test_an_agent_recalls_nothing_that_the_builder_kept_from_it(site, mock):
    mock.tools |= {"screen": lambda _: {"risk": "suspected fraud"}, "get_order": lambda _: {"status": "packed"}}
    file = chain(
        block("check", "agent", task="{{start.card}}", tools=["screen", "get_order"]),
        block("agent", task="{{start.message}}", tools=["get_order"]),
        block("end", output="{{agent.answer}}"),
        actions=[action(mock, "screen"), action(mock, "get_order")],
    )
    conversation = Conversation(site, site.publish(file))
    mock.script(call("screen"), call("get_order", id="A17"), DONE)
    conversation.send({"message": "Where is it?", "card": "4242"}).output()
    conversation.send({"message": "And now?", "card": "4242"}).output()
    checker, agent = (json.dumps(request["messages"]) for request in mock.requests[-2:])
    assert "fraud" in checker and "Where is it?" in agent and "packed" in agent
    assert "fraud" not in agent and "4242" not in agent


@in_one_mode
@pytest.mark.parametrize("is_declined", [True, False])
def test_an_answer_cannot_claim_a_write_that_a_workflow_used_as_a_tool_did_not_make(site, mock, is_declined):
    mock.tools["refund"] = lambda _: Http(402, "Declined") if is_declined else {}
    inner = site.api("POST", f"/workflows/{site.api('POST', '/workflows', desk(mock))['id']}/publish")["key"]
    outer = agent_file(mock, [{"name": "refund_desk", "kind": "workflow", "workflow": inner}], "Front desk")
    mock.script(call("refund_desk", message="Refund 40"), refund(40), DONE, say("I have refunded 40."))
    run = site.start(site.publish(outer))
    if is_declined:
        assert "“refund” failed" in run.case("unsupported_claim")["trigger"]["reason"]
    else:
        assert run.output() == "I have refunded 40."


@in_one_mode
def test_an_answer_cannot_claim_a_write_that_an_item_did_not_make(site, mock):
    mock.tools["refund"] = lambda sent: Http(402, "Declined") if sent["order"] == "B22" else {}
    file = chain(
        block("each", "for_each", items="{{start.orders}}", at_once=1),
        block("item", "agent", task="{{each.item}}", tools=["refund"]),
        block("item_end", "end", output="Seen"),
        links=[("each", "done", "agent"), ("agent", "next", "end")],
        beside=[block("agent", task="Sum up {{each.results}}"), block("end", output="{{agent.answer}}")],
        actions=[refund_action(mock)],
    )
    mock.script(refund(5), DONE, refund(5, "B22"), DONE, say("I have refunded B22."), say("I have refunded A17."))
    assert site.start(site.publish(file), {"orders": ["A17", "B22"]}).output() == "I have refunded A17."


@in_one_mode
def test_a_message_during_a_wait_after_an_approval_gets_a_turn_of_its_own(site):
    file = chain(block("ask", question="Go on?", answer="text"), block("wait"), block("end", output="Done"))
    conversation = Conversation(site, site.publish(file))
    (first := conversation.send()).decide("finish", output="Yes")
    assert conversation.send("And another thing").id != first.id
