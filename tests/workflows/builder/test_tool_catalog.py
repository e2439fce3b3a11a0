import pytest

from accounts.models import User
from tests.support.files import action, agent_file, block, chain
from tests.support.mock import call, say
from workflows.builder.tool_catalog import catalog_of_file, parts_of, tool_catalog
from workflows.graph.file import read_workflow
from workflows.lib.references import look_up
from workflows.models import Workflow

pytestmark = pytest.mark.one_mode
PRICE = {"amount": "22.50", "currency": "EUR"}


def test_each_part_has_a_kind_and_a_path_that_a_reference_finds():
    order = {"Order No": 7, "price": PRICE, "sent": "2030-04-03", "to": {"isHome": True}, "lines": [{"sku": "T"}]}
    parts = parts_of([{"rows": [order]}, "not found"])
    assert [(part.label, part.kind) for part in parts] == [
        ("Order No", "number"),
        ("price", "money"),
        ("sent", "date"),
        ("to › is home", "yes_no"),
        ("lines", "list"),
        ("rows", "list"),
    ]
    assert all(look_up(part.path, {"rows": [order]}) == part.samples[0] for part in parts)
    assert [(item.path, item.samples) for item in parts[4].items] == [("sku", ("T",))]


def test_a_file_gives_declared_inputs_blocks_that_call_and_a_simulated_reply(db):
    inputs = {"amount": {"type": "integer"}, "why": {"enum": ["late", "broken"]}, "to": {"properties": {"city": {}}}}
    actions = [
        {"name": "pay", "parameters": {"properties": inputs}, "input_kinds": {"amount": {"currency": "EUR"}}},
        {"name": "get_order", "kind": "simulated", "effect": "read", "reply": '{"status": "packed"}'},
    ]
    file = chain(block("table", do="add", change=[{"column": "Note", "value": "x"}]), block("end"), actions=actions)
    catalog = catalog_of_file(read_workflow(file))
    assert {name: tool.can_look_up for name, tool in catalog.items()} == {
        "pay": False,
        "get_order": True,
        "Table": False,
    }
    assert [(part.path, part.kind, part.currency, part.choices) for part in catalog["pay"].inputs] == [
        ("amount", "money", "EUR", ()),
        ("why", "text", "", ("late", "broken")),
        ("to.city", "text", "", ()),
    ]
    assert [(part.path, part.samples) for part in catalog["get_order"].results] == [("status", ("packed",))]


def test_past_runs_give_samples_the_latest_first(site, mock):
    workflow = site.publish(agent_file(mock, [action(mock, "get_order")]))
    mock.tools["get_order"] = lambda given: {"status": f"sent {given['id']}"}
    mock.script(call("get_order", id="A1"), call("get_order", id="B2"), say("Both are sent."))
    site.start(workflow, "Where are A1 and B2?").output()
    tool = tool_catalog(Workflow.objects.get(pk=workflow), User.objects.get(role="admin"))["get_order"]
    assert [(part.path, part.samples) for part in (*tool.inputs, *tool.results)] == [
        ("id", ("B2", "A1")),
        ("status", ("sent B2", "sent A1")),
    ]
