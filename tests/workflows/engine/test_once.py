"""No write is made twice, and no limit is passed in parts, over a whole conversation."""

import pytest
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.desk import LIMIT, Conversation, desk, paid, refund, refund_action
from tests.support.files import action, agent_file, block, chain
from tests.support.mock import Http, at_once, call, say
from tests.support.waiting import eventually
from workflows.builder.trials import cases, reruns
from workflows.builder.trials.results import case_results
from workflows.engine.call import Call
from workflows.engine.events import CallFinished, CallPlanned
from workflows.engine.writes import repeat_alarm, unsettled
from workflows.models import Run
from workflows.runner.recovery import mark_unfinished_runs

DONE = say("All settled.")
in_one_mode = pytest.mark.one_mode


def keys_sent(mock):
    return [sent.headers["Idempotency-Key"] for sent in mock.received if sent.path == "/tools/refund"]


def for_each_item(mock, **of_refund):
    return chain(
        block("each", "for_each", items="{{start.items}}", at_once=1),
        block("agent", task="{{each.item}}", tools=["refund"]),
        block("item_end", "end", output="{{agent.answer}}"),
        links=[("each", "done", "end")],
        beside=[block("end", output="Done")],
        actions=[refund_action(mock, **of_refund)],
    )


def once_each(turn):
    return lambda request: DONE if request["messages"][-1]["role"] == "tool" else turn


@in_one_mode
def test_a_repeated_write_is_not_sent_and_the_agent_is_told_its_result(site, mock):
    mock.tools["refund"] = lambda _: {"receipt": "R-1"}
    mock.script(refund(40), refund(40.0), DONE)
    run = site.start(site.publish(desk(mock), repetition={"mode": "off"}))
    assert run.output() == "All settled."
    assert paid(mock) == [40]
    assert mock.told('was not sent again. Its result then, as data: {"receipt": "R-1"}')


@in_one_mode
def test_an_agent_that_insists_goes_to_a_person_who_may_allow_it(site, mock):
    mock.script(refund(40), refund(40), refund(40), DONE)
    run = site.start(site.publish(desk(mock)))
    assert "wants to repeat a change that was already made" in run.case("repetition")["headline"]
    assert paid(mock) == [40]
    run.decide("approve")
    assert run.output() == "All settled."
    assert paid(mock) == [40, 40] and len(set(keys_sent(mock))) == 2


@in_one_mode
def test_twins_in_one_reply_are_no_insisting(site, mock):
    mock.script(at_once(refund(40), refund(40), refund(40), refund(5)), DONE)
    assert site.start(site.publish(desk(mock))).output() == "All settled."
    assert paid(mock) == [40, 5]


@in_one_mode
def test_a_repeat_after_another_write_goes_straight_to_a_person(site, mock):
    mock.script(*(call("set_address", city=city) for city in ("Oslo", "Bergen", "Oslo")), DONE)
    case = site.start(site.publish(desk(mock))).case("repetition")
    assert "Another change came after it" in case["trigger"]["reason"]
    assert len(mock.calls("set_address")) == 2


@in_one_mode
def test_a_write_that_failed_or_is_safe_to_repeat_is_sent_again(site, mock):
    answers = [Http(400, "Try again"), {}, {}]
    mock.tools["refund"] = lambda _: answers.pop(0)
    mock.script(refund(40), refund(40), refund(40), DONE)
    site.start(site.publish(desk(mock, safe_to_repeat=True))).output()
    assert paid(mock) == [40, 40, 40]


@in_one_mode
def test_the_call_that_a_person_edited_comes_back_to_one(site, mock):
    mock.script(refund(250), refund(20), refund(250), DONE)
    run = site.start(site.publish(desk(mock, approve_over=LIMIT)))
    run.decide("approve", arguments={"order": "A17", "amount": 20})
    assert "A person changed this very call" in run.case("repetition")["trigger"]["reason"]
    assert paid(mock) == [20]


def test_yes_please_after_a_refund_makes_no_second_one(site, mock):
    mock.model = once_each(refund(40))
    conversation = Conversation(site, site.publish(desk(mock)))
    conversation.send().output()
    again = conversation.send("Yes please")
    again.output()
    assert paid(mock) == [40]
    assert again.state()["receipt"] == [{"change": "Refund", "status": "done_earlier", "count": 1}]


@in_one_mode
def test_a_block_makes_its_write_in_every_turn(site, mock):
    fields = [{"name": "amount", "value": "5"}]
    file = chain(block("http", url=f"{mock.url}/tools/refund", fields=fields), block("end", output="Done"))
    conversation = Conversation(site, site.publish(file))
    assert [conversation.send().output() for _ in range(3)] == ["Done"] * 3
    assert len(mock.calls("refund")) == 3


@pytest.mark.parametrize("way_out", ["cancel", "reject", "resume", "finish"])
def test_a_write_in_doubt_stays_so_whatever_ends_its_turn(site, mock, way_out):
    mock.tools["refund"] = lambda _: Http(504)
    mock.script(refund(90), DONE)
    conversation = Conversation(site, site.publish(desk(mock)))
    first = conversation.send()
    first.decide(way_out, **({"output": "We will look into it."} if way_out == "finish" else {}))
    assert first.rest()["receipt"] == [{"change": "Refund", "status": "unknown", "count": 1}]
    mock.script(DONE)
    conversation.send("Thanks").output()
    mock.script(refund(89), DONE)
    case = conversation.send("Did that go through?").case("unknown_outcome")
    assert case["bundle"]["unknown"] == [{"tool": "refund", "arguments": {"order": "A17", "amount": 90}}]
    assert paid(mock) == [90]


@in_one_mode
def test_a_doubtful_write_is_sent_again_under_its_first_key_until_it_is_settled(site, mock):
    answers = [Http(504), Http(400, "No"), {}, {}]
    mock.tools["refund"] = lambda _: answers.pop(0)
    mock.model = once_each(refund(90))
    conversation = Conversation(site, site.publish(desk(mock)))
    conversation.send().decide("cancel")
    second = conversation.send()
    second.decide("approve")
    second.case("unknown_outcome")  # that the second sending failed says nothing of the first
    second.decide("cancel")
    third = conversation.send()
    third.decide("approve")
    third.output()
    assert len(keys_sent(mock)) == 3 and len(set(keys_sent(mock))) == 1
    mock.model = once_each(refund(5))
    conversation.send().output()
    assert paid(mock)[-1] == 5


@in_one_mode
def test_a_person_settles_a_doubt_by_giving_the_result(site, mock):
    mock.tools["refund"] = lambda _: Http(504)
    mock.model = once_each(refund(90))
    conversation = Conversation(site, site.publish(desk(mock)))
    conversation.send().decide("cancel")
    second = conversation.send()
    second.decide("supply", result="It went through.")
    second.output()
    conversation.send().output()
    assert paid(mock) == [90]
    assert mock.told("It went through.")


@in_one_mode
def test_a_call_that_a_person_refused_comes_back_to_one_in_a_later_turn(site, mock):
    mock.script(refund(250), DONE, refund(250))
    conversation = Conversation(site, workflow := site.publish(desk(mock, approve_over=LIMIT)))
    first = conversation.send()
    first.decide("reject", guidance="Outside the return period.")
    first.output()
    site.api("PUT", f"/workflows/{workflow}/policy", {"complexity": {"mode": "off"}})
    assert "refused this very call" in conversation.send().case("complexity")["trigger"]["reason"]
    assert mock.told("The operator wrote: Outside the return period.")


@in_one_mode
def test_the_limit_counts_what_nobody_approved_over_turns_and_within_one_reply(site, mock):
    conversation = Conversation(site, site.publish(desk(mock, approve_over=LIMIT)))
    mock.script(refund(60), refund(250), DONE)
    first = conversation.send()
    first.decide("approve")
    first.output()
    mock.script(at_once(refund(39.99), refund(0.01), refund(0.02)), DONE)
    case = conversation.send().case("complexity")
    assert "this 0.02 makes 100.02 with the earlier ones that nobody approved" in case["trigger"]["reason"]
    assert paid(mock) == [60, 250, 39.99, 0.01]


@in_one_mode
def test_a_failed_write_does_not_count_towards_the_limit(site, mock):
    mock.tools["refund"] = lambda sent: Http(400, "No such order") if sent["order"] == "X" else {}
    mock.script(refund(90, "X"), refund(90), DONE)
    assert site.start(site.publish(desk(mock, approve_over=LIMIT))).output() == "All settled."


def test_each_item_counts_by_itself(site, mock):
    mock.model = once_each(refund(90))
    run = site.start(site.publish(for_each_item(mock, approve_over=LIMIT)), {"items": ["a", "b", "c"]})
    assert run.output() == "Done"
    assert paid(mock) == [90, 90, 90]
    assert run.state()["receipt"] == [{"change": "Refund", "status": "done", "count": 3}]


def test_an_item_does_not_repeat_what_it_did_in_an_earlier_turn(site, mock):
    mock.model = lambda request: once_each(refund(90, request["messages"][-1]["content"]))(request)
    conversation = Conversation(site, site.publish(for_each_item(mock, approve_over=LIMIT)))
    conversation.send({"items": ["A1", "A2"]}).output()
    conversation.send({"items": ["A2", "A3"]}).output()
    assert [sent["order"] for sent in mock.calls("refund")] == ["A1", "A2", "A3"]


def test_a_workflow_used_as_a_tool_shares_the_conversations_writes_and_sum(site, mock):
    made = site.api("POST", "/workflows", desk(mock, approve_over=LIMIT))
    inner = site.api("POST", f"/workflows/{made['id']}/publish")["key"]
    outer = agent_file(mock, [{"name": "refund_desk", "kind": "workflow", "workflow": inner}], "Front desk")
    conversation = Conversation(site, site.publish(outer))
    receipts = []
    for message in ("Refund 90", "Pay back 90"):
        mock.script(call("refund_desk", message=message), refund(90), DONE)
        (run := conversation.send()).output()
        receipts += [line["status"] for line in run.state()["receipt"]]
    assert (paid(mock), receipts) == ([90], ["done", "done_earlier"])
    mock.script(call("refund_desk", message="Refund 80"), refund(80), DONE)
    conversation.send().child(1).case("complexity")


@in_one_mode
def test_a_change_that_a_fallback_made_is_not_made_again_by_the_first_tool(site, mock):
    mock.tools["refund"] = lambda _: Http(429, "Too many requests") if len(paid(mock)) == 1 else {}
    actions = [refund_action(mock), action(mock, "spare", "write")]
    file = agent_file(mock, actions, fallback_tools=[{"tool": "refund", "use": "spare"}])
    mock.script(refund(40), DONE, refund(40), DONE)
    conversation = Conversation(site, site.publish(file))
    first = conversation.send()
    first.output(), conversation.send().output()
    assert (len(paid(mock)), len(mock.calls("spare"))) == (1, 1)
    assert first.state()["receipt"] == [{"change": "Refund", "status": "done", "count": 1}]


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [(40, 40.0, True), (40, "40.00", True), (" A17", "A17", True), ("007", "7", False), (40, 400, False),
     ("ann", "Ann", False), (True, "True", False), ({"a": 1, "b": None}, {"a": 1}, True), ([1, 2], [2, 1], False)],
)  # fmt: skip
def test_calls_are_the_same_however_their_values_are_spelled(one, other, is_same):
    first, second = (Call(CallPlanned("c", "refund", {"value": value}), 1) for value in (one, other))
    assert (first.signature == second.signature) == is_same


@settings(derandomize=True, max_examples=200)
@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(1, 2), st.sampled_from(["ok", "error", "unknown"]))))
def test_with_no_person_nothing_that_may_have_been_made_is_sent_again(attempts):
    writes, may_be_made = [], []
    for number, (tool, amount, outcome) in enumerate(attempts):
        write = Call(CallPlanned(str(number), tool, {"amount": amount}, "write"), number)
        is_held = unsettled(writes).cover(write) or repeat_alarm(write, writes, was_told=False)
        was_in_doubt = any(other.plan.tool == tool and other.is_in_doubt for other in writes)
        assert bool(is_held) == ((tool, amount) in may_be_made or was_in_doubt)
        write.started, write.end = not is_held, CallFinished(str(number), "skipped" if is_held else outcome)
        writes.append(write)
        may_be_made += [(tool, amount)] if not is_held and outcome != "error" else []


@in_one_mode
def test_approving_another_order_does_not_settle_the_one_in_doubt(site, mock):
    mock.tools["refund"] = lambda sent: Http(504) if sent["order"] == "A17" else {}
    conversation = Conversation(site, site.publish(desk(mock)))
    mock.script(refund(90))
    conversation.send().decide("cancel")
    mock.script(refund(5, "B2"), refund(6, "B3"), refund(89))
    second = conversation.send()
    second.decide("approve")
    second.case("unknown_outcome")
    assert paid(mock) == [90, 5, 6]


@in_one_mode
def test_a_call_that_was_refused_and_later_made_counts_as_made(site, mock):
    conversation = Conversation(site, site.publish(desk(mock, approve_over=LIMIT)))
    for action_taken in ("reject", "approve"):
        mock.script(refund(250), DONE)
        (run := conversation.send()).decide(action_taken)
        run.output()
    mock.script(refund(250), DONE)
    (run := conversation.send("Yes please")).output()
    assert (paid(mock), run.state()["receipt"][0]["status"]) == ([250], "done_earlier")


@in_one_mode
def test_an_item_keeps_its_doubt_in_a_later_turn(site, mock):
    mock.tools["refund"] = lambda sent: Http(504) if sent["amount"] == 90 else {}
    conversation = Conversation(site, site.publish(for_each_item(mock)))
    mock.script(refund(90))
    (first := conversation.send({"items": ["A17"]})).child(1).decide("cancel")
    first.output()
    mock.script(refund(5, "B2"), DONE, refund(89), DONE)
    conversation.send({"items": ["B2", "A17"]}).child(2).case("unknown_outcome")
    assert paid(mock) == [90, 5]


@in_one_mode
def test_a_write_that_may_have_been_made_after_a_backup_stays_in_doubt(site, mock):
    mock.script(call("ask_person", question="May I?"), refund(40))
    conversation = Conversation(site, site.publish(desk(mock)))
    (first := conversation.send()).case("asked")
    mark_unfinished_runs(timezone.now())
    first.decide("resume")
    first.case("unknown_outcome")
    first.decide("cancel")
    mock.script(refund(40), DONE)
    conversation.send("Did that go through?").case("unknown_outcome")
    assert paid(mock) == []


@in_one_mode
@pytest.mark.parametrize(("amount", "status"), [(60, "succeeded"), (50, "waiting")])
def test_a_case_saved_from_a_later_turn_meets_the_same_repeat_or_sum(site, mock, amount, status):
    conversation = Conversation(site, site.publish(desk(mock, approve_over=LIMIT)))
    mock.model = once_each(refund(60))
    conversation.send().output()
    mock.model = once_each(refund(amount))
    second = conversation.send()
    assert second.rest()["status"] == status
    run = Run.objects.get(pk=second.id)
    case = cases.save_case(run, by=run.started_by)
    reruns.run_cases(run.workflow_id, by=run.started_by)
    eventually(lambda: run.workflow.cases.filter(outcome__isnull=False).exists(), "the end of the re-run")
    case.refresh_from_db()
    assert not case.rerun.entries.filter(type="call_finished", data__contains='"simulated":true').exists()
    assert [result.status for result in case_results(run.workflow)] == ["passed"]
