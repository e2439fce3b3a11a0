import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from tests.support.providers.base import subschemas
from workflows.llm.messages import ToolCall
from workflows.llm.schemas import Toolbox, portable_schema

pytestmark = pytest.mark.one_mode
NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")
names = st.sampled_from(["statuses", "statuses[]", "statuses_2", "$top", "größe", "名前", "", "1st", "a" * 70, "items"])
values = st.recursive(
    st.integers(),
    lambda inner: st.dictionaries(names, inner, max_size=5) | inner.map(lambda item: [item, item]),
    max_leaves=12,
)


def schema_of(value):
    if isinstance(value, dict):
        properties = {name: schema_of(held) for name, held in value.items()}
        return {"type": "object", "properties": properties, "required": list(value), "additionalProperties": False}
    return {"type": "array", "items": schema_of(value[0])} if isinstance(value, list) else {"type": "integer"}


@given(st.dictionaries(names, values, max_size=6))
def test_a_call_that_fits_the_offered_schema_reaches_the_service_with_its_real_names(arguments):
    real = schema_of(arguments)
    offered, aliases = portable_schema(real, NAME)
    assert all(NAME.fullmatch(name) for _, part in subschemas(offered) for name in part.get("properties", ()))
    assert Draft202012Validator(offered).is_valid(aliases.apply(arguments))
    assert aliases.undo(aliases.apply(arguments)) == arguments
    assert real == schema_of(arguments)


def test_a_renamed_input_keeps_its_meaning():
    offered, _ = portable_schema({"properties": {"größe[]": {"type": "string", "description": "In cm."}}}, NAME)
    assert offered["properties"] == {"gro_e": {"type": "string", "description": "“größe[]”. In cm."}}


def test_a_free_form_value_is_never_renamed():
    _, aliases = portable_schema({"properties": {"tags[]": {"type": "array"}, "extra": {"type": "object"}}}, NAME)
    assert aliases.undo({"tags": [1], "extra": {"tags": 2}}) == {"tags[]": [1], "extra": {"tags": 2}}


def test_every_list_says_what_it_holds():
    lists = {"a": {"type": "array"}, "b": {"anyOf": [{"type": ["array", "null"]}]}, "c": {"$ref": "#/$defs/c"}}
    offered, _ = portable_schema(
        {"properties": lists, "$defs": {"c": {"type": "array", "items": {"type": "array"}}}}, NAME
    )
    assert [part["items"] for _, part in subschemas(offered) if "array" in part.get("type", "")] == [
        {},
        {},
        {"type": "array", "items": {}},
        {},
    ]


def test_alternatives_at_the_top_become_one_object():
    by_id = {"properties": {"id": {"type": "integer"}, "kind": {"const": "id"}}, "required": ["id"]}
    by_mail = {"properties": {"mail": {"type": "string"}, "kind": {"const": "mail"}}, "required": ["mail"]}
    always = {"properties": {"shop": {"type": "string"}}, "required": ["shop"]}
    offered, _ = portable_schema({"oneOf": [by_id, by_mail], "allOf": [always]}, NAME)
    assert offered == {
        "type": "object",
        "required": ["shop"],
        "properties": {
            "shop": {"type": "string"},
            "id": {"type": "integer"},
            "mail": {"type": "string"},
            "kind": {"anyOf": [{"const": "id"}, {"const": "mail"}]},
        },
    }


def test_a_tool_whose_name_is_refused_gets_one_that_no_other_has():
    toolbox = Toolbox([{"name": name, "parameters": {}} for name in ("2fa", "tool_2fa")], NAME, NAME)
    assert [tool["name"] for tool in toolbox.offered] == ["tool_2fa_2", "tool_2fa"]
    assert toolbox.from_model(ToolCall("a", "tool_2fa_2", {})).tool == "2fa"
    assert toolbox.to_model(ToolCall("a", "2fa", {})).tool == "tool_2fa_2"
