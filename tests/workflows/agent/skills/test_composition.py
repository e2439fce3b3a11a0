import pytest

from monitor.replay.steps import journal_steps
from monitor.run_page.step import IN_PROGRESS
from monitor.run_page.timeline import build_steps
from tests.support.files import action, agent_file, block, chain
from tests.support.mock import at_once, call, say
from tests.support.waiting import eventually
from workflows.engine.events import BlockStarted, CallFinished, CallPlanned
from workflows.engine.guard import Calling
from workflows.engine.journal import JournalLine
from workflows.graph.file import read_workflow

pytestmark = pytest.mark.one_mode
FIND = {"tool": "get_order", "arguments": {"id": "A17"}}
NOTE = {"tool": "add_note", "arguments": {"text": "Refunding {{step1.result.total}}"}}
REFUND = {"tool": "refund", "arguments": {"amount": "{{step1.result.total}}"}}
SEARCH = {"tool": "search", "arguments": {}}


def start(site, mock, *steps, total=25, before=(), more=(), **settings):
    amount = {"type": "object", "properties": {"amount": {"type": "number"}}, "required": ["amount"]}
    actions = [action(mock, "get_order"), action(mock, "search"), action(mock, "add_note", "write"), *more]
    actions.append(action(mock, "refund", "high_stakes", parameters=amount))
    mock.tools["get_order"] = lambda _: {"total": total}
    mock.script(at_once(*before, call("run_chain", steps=steps)), say("Done."))
    return site.start(site.publish(agent_file(mock, actions, composition=True, **settings)))


def test_a_high_stakes_link_waits_for_approval_and_the_chain_goes_on(site, mock):
    steps = [{"step": name, "tool": name, "done_when": "done"} for name in ("get_order", "refund")]
    run = start(site, mock, FIND, NOTE, REFUND, SEARCH, before=[call("set_plan", steps=steps)], decomposition=True)
    bundle = run.case("complexity")["bundle"]
    assert bundle["pending"] == {"tool": "refund", "arguments": {"amount": 25}}
    assert [one["arguments"] for one in bundle["done"]] == [{"text": "Refunding 25"}]
    assert [step["status"] for step in bundle["plan"]] == ["done", "open"]
    run.decide("approve")
    assert run.output() == "Done."
    assert (mock.calls("refund"), mock.calls("search"), len(mock.requests)) == ([{"amount": 25}], [{}], 2)


@pytest.mark.parametrize(
    ("decision", "refunds", "outcome"),
    [
        ({"action": "approve", "arguments": {"amount": 20}}, [{"amount": 20}], "done"),
        ({"action": "supply", "result": "Paid", "guidance": "I did it."}, [], "done, with a result from a person"),
        ({"action": "reject", "guidance": "No."}, [], "refused by a person"),
        ({"action": "resume", "guidance": "Wait."}, [], "not made"),
    ],
)
def test_when_a_person_steps_in_the_chain_stops_and_the_agent_learns_what_was_done(
    site, mock, decision, refunds, outcome
):
    run = start(site, mock, FIND, NOTE, REFUND, SEARCH)
    run.decide(**decision)
    assert run.output() == "Done."
    assert (mock.calls("refund"), mock.calls("search")) == (refunds, [])
    assert mock.told('"tool": "add_note", "outcome": "done"')
    assert mock.told(f'"tool": "refund", "outcome": "{outcome}')
    assert not mock.told("This call was not made")


def test_a_chain_is_checked_before_anything_is_done(site, mock):
    forward = {"tool": "search", "arguments": {"for": ["{{step5.result}}"]}}
    run = start(site, mock, FIND, {"tool": "teleport", "arguments": {}}, REFUND | {"arguments": {}}, forward)
    assert run.output() == "Done."
    assert not mock.calls("get_order")
    assert all(map(mock.told, ("no tool teleport", "'amount' is a required", "not the result of an earlier step")))


@pytest.mark.parametrize(
    ("path", "told"), [("total", "'plenty' is not of type 'number'"), ("sum", "the result has no such part")]
)
def test_a_result_that_does_not_fit_the_next_input_stops_the_chain(site, mock, path, told):
    refund = REFUND | {"arguments": {"amount": "{{step1.result." + path + "}}"}}
    assert start(site, mock, FIND, NOTE, refund, total="plenty").output() == "Done."
    assert mock.told(told)
    assert mock.told('"tool": "add_note", "outcome": "done"')
    assert not mock.calls("refund")


def test_a_workflow_can_be_a_link(site, mock):
    inner = site.publish(chain(block("end", output="Dear {{start.message}}"), name="Greeting"))
    key = next(one["key"] for one in site.api("GET", "/workflows?limit=1000")["items"] if one["id"] == inner)
    tool = {"kind": "workflow", "name": "greet", "workflow": key, "effect": "read"}
    greet = {"tool": "greet", "arguments": {"message": "Ann"}}
    assert start(site, mock, greet, NOTE | {"arguments": {"text": "{{step1.result}}"}}, more=[tool]).output() == "Done."
    assert mock.calls("add_note") == [{"text": "Dear Ann"}]


def test_after_a_crash_in_mid_chain_no_link_is_sent_again(new_site, with_mock, mock):
    site = new_site(**with_mock)
    mock.tools["add_note"] = mock.hang
    run = start(site, mock, FIND, NOTE, SEARCH)
    eventually(lambda: mock.calls("add_note"))
    site.down()
    site.up()
    assert run.case("unknown_outcome")["bundle"]["pending"]["tool"] == "add_note"
    run.decide("supply", result="It went through.")
    assert run.output() == "Done."
    assert [len(mock.calls(tool)) for tool in ("get_order", "add_note", "search")] == [1, 1, 1]


def test_switched_off_there_are_no_chains(site, mock):
    mock.script(call("run_chain", steps=[FIND]), say("Done."))
    assert site.start(site.publish(agent_file(mock))).output() == "Done."
    assert mock.told("There is no tool called run_chain")


def test_the_timeline_and_a_replay_take_the_links_in_their_turn(mock):
    outer, link = CallPlanned("a", "run_chain", {}, skill="composition"), CallPlanned("b", "search", {}, within="a")
    events = [BlockStarted("agent"), outer, link, CallFinished("b", "ok"), CallFinished("a", "ok")]
    lines = [JournalLine(seq, None, event) for seq, event in enumerate(events[:3], 1)]
    assert build_steps(lines, read_workflow(agent_file(mock)))[-1].call.standing == IN_PROGRESS
    assert [one.call for _, one in journal_steps(enumerate(events)) if isinstance(one, Calling)] == [outer, link]
