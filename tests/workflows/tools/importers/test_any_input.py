"""Whatever is imported, a tool that is offered can be stored in a draft. Only its address or name can be at fault."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from accounts.refusal import Refused
from tests.support.files import block, chain
from tests.support.strategies import any_json, any_text, awkward, mutated, spliced
from workflows.graph.file import read_workflow
from workflows.lib.address import address_problem
from workflows.lib.schema import schema_problem
from workflows.lib.values import clean_text, parse_json
from workflows.tools.importers.curl import tool_from_curl
from workflows.tools.importers.document import parse_json_or_yaml
from workflows.tools.importers.mcp import offers_from_tool_list
from workflows.tools.importers.openapi import tools_from_openapi
from workflows.tools.kinds import build_tool, settings_fault

pytestmark = [pytest.mark.one_mode, pytest.mark.django_db]
SHOP = parse_json_or_yaml(Path(__file__).with_name("shop.yaml").read_bytes())
COMMANDS = [
    """curl -X POST 'https://shop.example/17?key=a&n=1' -H 'Authorization: Bearer abc' -d '{"a": [1, {"b": 2.5}]}'""",
    'curl -u ann:secret -G --data-urlencode "q=a b" -d n=1 \\\n  --url https://shop.example:8443/{id}/x -H "X-A: b"',
    'curl "https://shop.example/a" ^\n  -H "Cookie: a=b" ^\n  --data-raw ^"^{^\\^"a^\\^":1^}^"',
    'curl https://shop.example/a --json $\'{"a": "\\u00e9\\x41\\n"}\' -A agent',
]
PIECES = st.sampled_from(
    [*"'\"\\^$%{}[]:@=&?# \n", "\\ud800", "\\x00", "\\U99999999", "%00", "%ff", "1e999", " -d ", " -H "]
)
SCHEMA = {
    "type": "object",
    "properties": {
        "id": {"type": ["string", "null"], "pattern": "^A", "description": "Which", "default": "A1"},
        "lines": {"type": "array", "items": {"$ref": "#/$defs/line"}, "uniqueItems": True},
        "how": {"anyOf": [{"enum": ["a", 1]}, {"const": "b"}]},
    },
    "required": ["id"],
    "$defs": {"line": {"allOf": [{"properties": {"sum": {"type": "number", "minimum": 0, "multipleOf": 0.01}}}]}},
}
POINTERS = st.sampled_from(
    ["#", "#/required", "#/required/0", "#/required/x", "#/properties", "#/type", "#/$defs/line"]
)
PARTS = awkward | POINTERS | POINTERS.map(lambda pointer: {"$ref": pointer})


def check(tool, fault):
    sent = tool.model_dump(mode="json", exclude_none=True)
    [action] = read_workflow(parse_json(json.dumps(chain(block("end"), actions=[sent])))).actions
    assert schema_problem(action.parameters) == ""
    assert settings_fault(action) == fault


@given(spliced(st.sampled_from(COMMANDS), PIECES | any_text))
def test_a_damaged_curl_command(command):
    with suppress(Refused):
        tool = tool_from_curl(clean_text(command)).tool
        check(tool, address_problem(tool.url))


@given(mutated(st.just(SHOP), most=6))
def test_a_damaged_openapi_file(document):
    with suppress(Refused):
        for offer in tools_from_openapi(json.dumps(document).encode()).offers:
            url = f"https://shop.example{offer.tool.url}"  # as the dialog joins them
            check(offer.tool.model_copy(update={"url": url}), address_problem(url))


@given(any_text, awkward, mutated(st.just(SCHEMA), PARTS))
def test_a_damaged_list_of_mcp_tools(name, description, schema):
    listed = parse_json(json.dumps([{"name": name, "description": description, "inputSchema": schema}] * 2))
    one, other = offers_from_tool_list(listed, "https://shop.example/mcp", "")
    assert one.tool.name != other.tool.name
    check(one.tool, "" if name else "names no tool of the MCP server. Remove it, and add it again")


@given(mutated(st.just(SCHEMA), PARTS), mutated(st.just({"id": "A1", "lines": [{"sum": 1}], "how": "a"})), any_json)
def test_any_arguments_can_be_checked_against_any_inputs_that_can_be_published(schema, arguments, more):
    action = {"name": "look", "kind": "simulated", "parameters": schema}
    file, arguments = parse_json(json.dumps([chain(block("end"), actions=[action]), arguments | {"more": more}]))
    [action] = read_workflow(file).actions
    assert settings_fault(action) or len(build_tool(action).argument_error(arguments)) <= 400
