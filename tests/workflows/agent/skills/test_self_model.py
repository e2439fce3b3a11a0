import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workflows.builder.samples
from tests.support.acts import act_names, acts_of, tools_in
from tests.support.files import action, agent_file
from tests.support.mock import call, say
from workflows.builder.checks import problems_in
from workflows.graph.file import read_workflow
from workflows.lib.english.action_requests import promised_actions_in, requested_actions_in

pytestmark = pytest.mark.one_mode
SKILL = "self_model"
BLUFF = say("I have refunded your order.")


def file_of(mock, **settings):
    actions = [action(mock, "get_order"), action(mock, "add_note", "write"), action(mock, "close_ticket", "write")]
    return agent_file(mock, actions, **{SKILL: True, "tools": ["get_order", "add_note"]} | settings)


def start(site, mock, *turns, message="My order A17 is broken.", **settings):
    mock.script(*turns)
    return site.start(site.publish(file_of(mock, **settings)), message)


def flags(file):
    return [one for one in problems_in(read_workflow(file)) if one.setting == "instructions"]


def test_the_inventory_comes_from_the_tools_and_their_record(site, mock):
    workflow = site.publish(file_of(mock))
    mock.script(call("get_order"), say("Hello."))
    site.start(workflow).output()
    run = site.start(workflow)
    run.output()
    (inventory,) = (act["facts"] for act in acts_of(run, SKILL))
    reading, noting = inventory["can"]
    assert (reading["does"], noting["record"]) == ("looks up", "not used lately")
    assert reading["record"].startswith("1 of 1 recent calls worked")
    assert "issue refunds" in inventory["cannot"] and "write notes" not in inventory["cannot"]


def test_a_bluff_never_reaches_the_requester(site, mock):
    turns = call("add_note", order="A17"), BLUFF, say("I'll send you an email."), BLUFF
    run = start(site, mock, *turns, message="Please refund my order A17.")
    assert run.output() == "I am sorry, I cannot issue refunds, so that has not been done. What I did do: add note."
    assert act_names(run, SKILL) == ["inventory", "declined", "bluffed", "bluffed", "declined"]


def test_a_bluff_can_go_to_a_person_who_may_do_the_deed(site, mock):
    run = start(site, mock, BLUFF, beyond_tools="person")
    assert "no tool to issue refunds" in run.case("unsupported_claim")["summary"]
    run.decide("resume", guidance="I have refunded it by hand.")
    assert run.output() == BLUFF["content"]


def test_a_request_beyond_the_tools_is_handed_off_once(site, mock):
    turns = call("cannot_do", what="cancel an order"), say("Sorry.")
    run = start(site, mock, *turns, message="Can you cancel my order?", beyond_tools="person")
    assert "cancel my order" in run.case("asked")["summary"] and mock.requests == []
    run.decide("resume", guidance="Say no.")
    assert run.output() == "Sorry."


def test_the_agent_can_find_a_limit_in_any_language(site, mock):
    run = start(
        site, mock, call("cannot_do", what="Bestellung stornieren"), message="Bitte stornieren", beyond_tools="person"
    )
    assert "Bestellung stornieren" in run.case("asked")["summary"]


def test_reports_and_real_deeds_are_no_bluffs(site, mock):
    mock.tools["get_order"] = lambda _: {"state": "shipped"}
    answer = "Your order has been shipped. I have added a note. I have updated the list below. I cannot refund it."
    assert start(site, mock, call("get_order"), call("add_note"), say(answer)).output() == answer


@pytest.mark.parametrize(
    ("instructions", "quoted"),
    [
        ("Then send an email to the customer.", "send an email"),
        ("If it cannot be repaired, issue a refund.", "issue a refund"),
        ("Look it up and cancel the order.", "cancel the order"),
        ("Finish with close_ticket.", "not ticked"),
        ("Use the look_up_stock tool.", "there is none"),
        ("Never issue a refund, or cancel an order.", None),
        ("Tell them to log in and cancel the order.", None),
        ("Customers can return items and cancel their orders.", None),
        ("Explain how to cancel the order. Give the refund policy.", None),
        ("If they want to cancel the order, call ask_person or call cannot_do. Use order_id with get_order.", None),
    ],
)
def test_instructions_that_need_a_missing_tool_are_flagged(db, mock, instructions, quoted):
    found = flags(file_of(mock, instructions=instructions))
    assert [(quoted in one.message, one.blocking) for one in found] == [(True, False)] * bool(quoted)


def test_a_tool_whose_words_say_nothing_may_do_anything(db, mock):
    file = agent_file(mock, [action(mock, "erstatten", "write")], self_model=True, instructions="Issue a refund.")
    assert flags(file) == []


def test_a_kind_of_tool_that_only_reads_changes_nothing_whatever_its_stated_effect(db, mock):
    calculator = {"name": "refund_amount", "kind": "code", "effect": "write"}
    file = agent_file(mock, [calculator], self_model=True, instructions="Issue a refund.")
    assert ["issue a refund" in problem.message for problem in flags(file)] == [True]


def test_the_templates_are_not_flagged(db):
    files = [json.loads(path.read_text()) for path in Path(workflows.builder.samples.__file__).parent.rglob("*.json")]
    files = [file.get("workflow", file) for file in files]
    agents = [(file, one) for file in files for one in file["blocks"] if one["type"] == "agent"]
    assert len(agents) >= 2
    for file, agent in agents:
        agent["settings"][SKILL] = True
        assert flags(file) == []


@given(
    st.lists(st.sampled_from(["please", "refund", "it", "I'll", "send", "an", "email", ",", ".", "\n", "İ"])).map(
        " ".join
    )
)
def test_what_is_quoted_was_said(text):
    assert all(
        ask.words in " ".join(text.lower().split()) for ask in (*requested_actions_in(text), *promised_actions_in(text))
    )


def test_it_is_absent_when_off(site, mock, db):
    assert flags(file_of(mock, self_model=False, instructions="Issue a refund.")) == []
    run = start(site, mock, BLUFF, self_model=False)
    assert (run.output(), acts_of(run, SKILL)) == (BLUFF["content"], [])
    assert "cannot_do" not in tools_in(mock.requests[0])
