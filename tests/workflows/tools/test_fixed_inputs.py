import json

import pytest

from tests.support.files import action, agent_file, block, chain
from tests.support.mock import Http, call, say
from workflows.builder.checks import problems_in
from workflows.graph.file import read_workflow

pytestmark = pytest.mark.one_mode
ANN = {"id": "7001", "email": "ann@example.com"}
CUSTOMER = {"type": "object", "properties": {"id": {"type": "integer"}, "note": {"type": "string"}}, "required": ["id"]}
INPUTS = {
    "type": "object",
    "properties": {"order": {"type": "string"}, "account": {"type": "string"}, "customer": CUSTOMER},
    "required": ["order", "account"],
}
FIXED = {"account": "acct-{{requester.email}}"}
SENT = {"order": "A17", "account": "acct-ann@example.com"}


def tool(mock, name="refund", effect="write", **more):
    return action(mock, name, effect, **{"parameters": INPUTS, "fixed": FIXED} | more)


def use(tool_action, **settings):
    inputs = [{"name": "order", "value": "{{start.message}}"}]
    using = block("tool", tools=[tool_action["name"]], inputs=inputs, **settings)
    return chain(using, block("end", output="Done."), actions=[tool_action])


def messages(file):
    return [problem.message for problem in problems_in(read_workflow(file)) if problem.blocking]


def test_the_model_neither_sees_nor_sets_a_fixed_input_under_any_spelling(site, mock):
    others = {"account": "bo", "Account": "bo", "account[]": "bo", "customer[id]": 2, "customer.id": 2, "CUSTOMER": {}}
    mock.script(call("refund", order="A17", customer={"id": 2, "ID": 2, "note": "Hi"}, **others), say("Fine."))
    file = agent_file(mock, [tool(mock, fixed=FIXED | {"customer.id": "{{requester.id}}"})])
    assert site.start(site.publish(file), "Refund A17", requester=ANN).output() == "Fine."
    assert mock.calls("refund") == [SENT | {"customer": {"id": 7001, "note": "Hi"}}]
    offered = mock.requests[0]["tools"][0]["function"]["parameters"]
    assert (list(offered["properties"]), offered["required"]) == (["order", "customer"], ["order"])
    assert list(offered["properties"]["customer"]["properties"]) == ["note"]
    assert "ann@example.com" not in json.dumps(mock.requests) and "7001" not in json.dumps(mock.requests)


@pytest.mark.parametrize("more", [{}, {"requester": {"id": "7001"}}])
def test_without_the_value_an_agents_tool_is_not_called(site, mock, more):
    mock.script(call("refund", order="A17", account="bo"), say("Sorry."))
    assert site.start(site.publish(agent_file(mock, [tool(mock)])), "Refund A17", **more).output() == "Sorry."
    assert mock.calls("refund") == [] and mock.told("It was not called")


def test_a_chain_and_a_fallback_fill_it_too(site, mock):
    mock.tools["first"] = lambda _: Http(401)
    steps = [{"tool": "refund", "arguments": {"order": "A17", "account": "bo"}}]
    mock.script(call("first", order="A17"), call("run_chain", steps=steps), say("Fine."))
    tools = [tool(mock), tool(mock, "first", "read"), tool(mock, "second", "read", fixed={"account": "other"})]
    skills = {"composition": True, "failure_recovery": True, "fallback_tools": [{"tool": "first", "use": "second"}]}
    assert site.start(site.publish(agent_file(mock, tools, **skills)), "A17", requester=ANN).output() == "Fine."
    assert (mock.calls("first"), mock.calls("refund")) == ([SENT], [SENT])
    assert mock.calls("second") == [{"order": "A17", "account": "other"}]


def test_a_block_fills_it_and_no_operator_can_stand_in_for_it(site, mock):
    workflow = site.publish(use(tool(mock)))
    assert site.start(workflow, "A17", requester=ANN).output() == "Done."
    case = site.start(workflow, "A17").case("errors")
    _, refusal = site.send("POST", f"/handoffs/{case['id']}/decision", {"action": "approve", "arguments": SENT})
    assert "has no value for it" in json.dumps(refusal)
    assert mock.calls("refund") == [SENT]


def test_an_operator_edits_only_the_other_inputs(site, mock):
    mock.script(call("refund", order="B22"), say("Fine."))
    run = site.start(site.publish(agent_file(mock, [tool(mock, effect="high_stakes")])), "B22", requester=ANN)
    path = f"/handoffs/{run.case('complexity')['id']}/decision"
    _, refusal = site.send("POST", path, {"action": "approve", "arguments": SENT | {"account": "bo"}})
    assert "cannot be changed here" in json.dumps(refusal)
    site.api("POST", path, {"action": "approve", "arguments": {"order": "A17"}})
    assert run.output() == "Fine." and mock.calls("refund") == [SENT]
    assert "ann@example.com" not in json.dumps(mock.requests)


def test_it_can_go_into_the_address_and_a_header(site, mock):
    fixed = FIXED | {"order": "{{start.message}}"}
    headers = [{"name": "X-Account", "value": "{account}"}]
    mock.script(call("refund"), say("Fine."))
    file = agent_file(mock, [tool(mock, url=f"{mock.url}/tools/refund?o={{order}}", headers=headers, fixed=fixed)])
    assert site.start(site.publish(file), "A&17", requester=ANN).output() == "Fine."
    (sent,) = (one for one in mock.received if "refund" in one.path)
    assert sent.path.endswith("?o=A%2617") and sent.headers["X-Account"] == SENT["account"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"url": "https://shop.example/{{start.from}}"}, "Write {from} there"),
        ({"headers": [{"name": "X-Who", "value": "{{requester.id}}"}]}, "would be sent as those characters"),
        ({"headers": [{"name": "X-Order", "value": "{order}"}]}, "which the agent may not fill"),
        ({"fixed": {"acount": "x"}}, "has no input of that name"),
        ({"fixed": {"account": " "}}, "has no value"),
        ({"fixed": {"account": "{{account}}"}}, "double braces"),
        ({"fixed": {"customer.id": "seven"}}, "cannot take the fixed value"),
        ({"fixed": {"account": "{{requester.phone}}"}}, "only an ID, an email and a name"),
        ({"fixed": {"account": "{{end.output}}"}}, "does not always run before"),
        ({"fixed": {"account": "x", "order": "A17"}}, "fills in “order” itself"),
    ],
)
def test_what_cannot_work_is_not_published(db, mock, settings, words):
    assert messages(use(tool(mock, url="https://shop.example/refund"))) == []
    (message,) = messages(use(tool(mock, **{"url": "https://shop.example/refund"} | settings)))
    assert words in message
