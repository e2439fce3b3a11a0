"""Every way of calling a service reads the body of its reply."""

import pytest

from tests.support.connections import connect
from tests.support.files import action, agent_file, block, chain
from tests.support.mock import call, say
from workflows.builder.checks import problems_in
from workflows.graph.file import read_workflow

pytestmark = pytest.mark.one_mode
END = block("end", output="Done.")


def calling(way, site, mock):
    url = f"{mock.url}/tools/pay"
    if way == "agent":
        mock.script(call("pay"), call("ask_person", question="What now?"))
        return agent_file(mock, [action(mock, "pay", "write")])
    if way == "tool":
        return chain(block("tool", tools=["pay"]), END, actions=[action(mock, "pay", "write")])
    if way == "chat":
        connection = connect(site, "slack", secret=url)
        return chain(block("notify", channel="chat", chat_connection=connection, message="Hello"), END)
    return chain(block("http", url=url), END)


@pytest.mark.parametrize("way", ["agent", "tool", "chat", "http"])
def test_a_refusal_is_not_done_and_errors_beside_data_are_in_doubt(site, mock, way):
    workflow = site.publish(calling(way, site, mock))
    mock.tools["pay"] = lambda _: {"ok": False, "error": "card_declined"}
    refused = site.start(workflow)
    bundle = refused.case("asked" if way == "agent" else "errors")["bundle"]
    assert (bundle["done"], bundle["unknown"]) == ([], [])
    assert "card_declined" in refused.events("call_finished")[0]["result"]

    mock.script(call("pay"))
    mock.tools["pay"] = lambda _: {"data": {"pay": {"id": "p1"}}, "errors": [{"message": "No receipt"}]}
    bundle = site.start(workflow).case("unknown_outcome")["bundle"]
    assert (bundle["done"], len(bundle["unknown"]), len(mock.calls("pay"))) == ([], 1, 2)


def test_a_builder_says_what_success_looks_like(site, mock):
    mock.tools["pay"] = lambda given: {"rc": given["rc"]}
    rule = {"success_when": "equals", "success_field": "rc", "success_values": ["00"], "refusal_values": ["51"]}
    sent = [{"name": "rc", "value": "{{start.message}}"}]
    workflow = site.publish(chain(block("http", url=f"{mock.url}/tools/pay", fields=sent, **rule), END))
    assert site.start(workflow, "00").output() == "Done."
    site.start(workflow, "51").case("errors")
    site.start(workflow, "68").case("unknown_outcome")

    mock.script(call("pay", rc="51"), call("pay", rc="00"), say("Fine."))
    tool = action(mock, "pay", "write", success={"field": "rc", "values": ["00"], "refusals": ["51"]})
    run = site.start(site.publish(agent_file(mock, [tool])))
    assert (run.output(), [end["outcome"] for end in run.events("call_finished")]) == ("Fine.", ["error", "ok"])


def test_a_rule_of_success_that_cannot_work_stops_publishing(db, mock):
    url = "https://shop.example/pay"
    on_tool = agent_file(mock, [action(mock, "pay", "write", url=url, success={"field": "rc"})])
    on_block = chain(block("http", url=url, success_when="equals"), END)
    for file in (on_tool, on_block):
        assert any(one.blocking and "needs the values" in one.message for one in problems_in(read_workflow(file)))


@pytest.mark.parametrize(("words", "is_refused"), [("Payment of {amount}", False), ("Payment of {sum}", True)])
def test_a_receipt_that_names_no_input_stops_publishing(db, mock, words, is_refused):
    inputs = {"type": "object", "properties": {"amount": {"type": "number"}}}
    tool = action(mock, "pay", "write", url="https://shop.example/pay", parameters=inputs, receipt=words)
    problems = problems_in(read_workflow(agent_file(mock, [tool])))
    assert any(one.blocking and "words for its receipt" in one.message for one in problems) is is_refused
