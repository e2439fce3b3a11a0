import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from accounts.refusal import Refused
from workflows.graph.file import HttpAction
from workflows.lib.schema import schema_problem
from workflows.tools.importers.document import parse_json_or_yaml
from workflows.tools.importers.openapi import tools_from_openapi

pytestmark = pytest.mark.one_mode
SHOP = Path(__file__).with_name("shop.yaml").read_bytes()
SWAGGER = {
    "swagger": "2.0",
    "host": "shop.example",
    "basePath": "/v2",
    "paths": {
        "/notes": {
            "get": {"parameters": [{"name": "tags", "in": "query", "type": "array", "items": {"type": "string"}}]},
            "post": {"parameters": [{"name": "text", "in": "formData", "type": "string", "required": True}]},
            "put": {"parameters": [{"name": "all", "in": "body", "schema": {"type": "array"}}]},
        }
    },
}


def test_each_input_goes_to_its_place(sent):
    service = tools_from_openapi(SHOP)
    get, put = (offer.tool for offer in service.offers[:2])
    assert service.address == "https://eu.shop.example/v1"
    assert [(tool.name, tool.effect) for tool in (get, put)] == [("get_order", "read"), ("change_an_order", "write")]
    assert get.parameters["properties"]["country"]["enum"] == ["NO", "SE", "007"]
    got = sent(get, id="A/1", country="NO")
    assert (got.method, got.path, got.headers["X-Version"]) == ("GET", "/tools/orders/A%2F1?country=NO", "2024-01-01")
    assert put.parameters["required"] == ["total", "id_in_address"]
    assert "made" not in put.parameters["properties"]
    got = sent(put, id_in_address="A1", id="A2", total=5, notify=True)
    assert (got.path, got.arguments) == ("/tools/orders/A1?notify=true", {"id": "A2", "total": 5})


def test_swagger_2_lists_forms_and_whole_bodies(sent):
    service = tools_from_openapi(json.dumps(SWAGGER).encode())
    get, post, put = (offer.tool for offer in service.offers)
    assert service.address == "https://shop.example/v2"
    assert sent(get, tags="a,b").arguments == {"tags": "a,b"}
    got = sent(post, text="a&b")
    assert (got.headers["Content-Type"], got.arguments) == ("application/x-www-form-urlencoded", {"text": "a&b"})
    assert sent(put, body=[1, 2]).arguments == [1, 2]


def test_what_cannot_be_sent_or_refers_elsewhere_says_why():
    photo, lines = tools_from_openapi(SHOP).offers[2:]
    assert (photo.is_usable, "takes a file" in photo.note) == (False, True)
    assert (lines.is_usable, "another file (lines.yaml" in lines.note) == (False, True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_reads_the_same(encoding):
    assert tools_from_openapi(SHOP.decode().replace("\n", "\r\n").encode(encoding)) == tools_from_openapi(SHOP)


def test_a_file_copied_from_a_web_page_reads_the_same():
    copied = SHOP.decode().replace(": ", ":\xa0")
    assert tools_from_openapi(f"```yaml\n{copied}```\n".encode()) == tools_from_openapi(SHOP)


def test_yaml_aliases_and_merges_are_read():
    assert parse_json_or_yaml(b"a: &a {x: 1, y: no}\nb: {<<: *a, x: '2'}")["b"] == {"x": "2", "y": "no"}


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30)), "unfolds into"),
        ("a: &a [*a]", "before it has said"),
        ("a: " + "[" * 50 + "]" * 50, "levels deep"),
        ("a: [1\nb: 2", "at line 2"),
        ('{"openapi": ', "not valid JSON"),
        ("a:\n\tb: 1", "has tabs"),
        ("", "is empty"),
        ("<html></html>", "not an OpenAPI"),
        ("openapi: 3.1.0", "no operations"),
        (" " * 5_000_001, "too large"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_cause(content, said):
    with pytest.raises(Refused, match=said):
        tools_from_openapi(content.encode())


def test_references_that_multiply_give_a_small_tool():
    document = parse_json_or_yaml(SHOP)
    parts = {f"p{n}": {"properties": {f"f{m}": {"$ref": f"#/x/p{n + 1}"} for m in range(50)}} for n in range(9)}
    document["x"], document["components"]["schemas"]["Order"] = parts | {"p9": {}}, parts["p0"]
    offer = tools_from_openapi(json.dumps(document).encode()).offers[1]
    assert offer.is_usable and len(offer.tool.model_dump_json()) < 30_000


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from places(item)


WORDS = st.sampled_from(
    ["$ref", "#/paths", "#", "type", "enum", "items", "required", "oneOf", "array", "query", "body"]
) | st.text(max_size=5)
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)


@given(
    st.sampled_from([SHOP, json.dumps(SWAGGER).encode()]),
    st.lists(st.tuples(st.integers(0, 500), JUNK), min_size=1, max_size=5),
)
def test_any_damage_gives_valid_tools_or_a_refusal(source, damage):
    spots = list(places(document := parse_json_or_yaml(source)))
    for number, junk in damage:
        holder, key = spots[number % len(spots)]
        holder[key] = junk
    with suppress(Refused):
        for offer in tools_from_openapi(json.dumps(document).encode()).offers:
            assert schema_problem(HttpAction(**offer.as_json()["tool"]).parameters) == ""


@given(st.integers(0, len(SHOP)), st.binary(max_size=6) | st.text("{}[]&*!:-?|\n '\"<", max_size=6).map(str.encode))
def test_any_bytes_give_tools_or_a_refusal(at, junk):
    with suppress(Refused):
        assert tools_from_openapi(SHOP[:at] + junk + SHOP[at:]).offers
