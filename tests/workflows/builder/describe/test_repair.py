import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.files import block
from tests.support.strategies import any_json
from workflows.blocks import BLOCKS
from workflows.builder import canvas
from workflows.builder.describe.fitting import DRAFTABLE_TOOLS
from workflows.builder.describe.known_resources import load_known_resources
from workflows.builder.describe.prompt import system_prompt
from workflows.builder.describe.repair import repair_draft
from workflows.graph.file import read_workflow
from workflows.lib.values import parse_json
from workflows.llm.structured import BadAnswer
from workflows.resources.tables.changes import create_table

pytestmark = [pytest.mark.django_db, pytest.mark.one_mode]


def repaired(*blocks, description="", **more):
    return repair_draft(json.dumps({"blocks": blocks, **more}), load_known_resources(description))


def links_of(drafted):
    return {(link.source, link.port, link.to) for link in drafted.file.links}


def test_the_prompt_has_every_block_and_what_exists():
    create_table("Leads", ["Company name"], by=None)
    told = system_prompt(load_known_resources(""))
    assert all(f"## {kind}:" in told for kind in BLOCKS)
    assert '{"Leads": ["Company name"]}' in told
    assert "Ports: <each name>, not_sure. Outputs: class, reason." in told


def test_a_sloppy_answer_is_repaired_without_the_model():
    answer = """Here you go {as asked}:
    ```json
    {"workflow": {"name": "Leads", "nodes": [
      {"id": "1", "type": "Classifier", "config": {"input": "{{ Start.Message }}", "colour": "red",
                                                   "categories": ["Hot lead", "Cold"],}},
      {"id": "Write reply", "type": "LLM", "prompt": "Reply to a {{1.Class}}", "text": "{{message}}", "model": "x"},
      {"id": "out", "type": "End", "settings": {"Result": "{{Write reply.output}}"}}],
     "edges": [{"source": "1", "target": "Write reply", "port": "Hot Lead"}, ["Write reply", "out"],
               {"from": "out", "to": "1"}, {"from": "ghost", "to": "out"}]}}
    ```"""
    drafted = repair_draft(answer, load_known_resources(""))
    assert drafted.mistakes == []
    assert drafted.file.block["write_reply"].settings == {
        "instructions": "Reply to a {{classify_1.class}}",
        "text": "{{start.message}}",
    }
    assert drafted.file.block["out"].settings == {"output": "{{write_reply.answer}}"}
    assert links_of(drafted) == {
        ("start", "next", "classify_1"),
        ("classify_1", "hot_lead", "write_reply"),
        ("classify_1", "cold", "end"),
        ("classify_1", "not_sure", "end_2"),
        ("write_reply", "next", "out"),
    }


@pytest.mark.parametrize(
    ("url", "is_kept"),
    [
        ("https://crm.example/leads", True),
        ("https://crm.example/leads/{{start.message}}", True),
        ("https://crm.example/leads/enrich", False),
        ("https://crm.example", False),
        ("api.example.com/leads", False),
        ("{{start.message}}", False),
    ],
)
def test_only_an_address_from_the_description_is_kept(url, is_kept):
    drafted = repaired(block("http", url=url), description="Send it to https://crm.example/leads.")
    assert drafted.file.block["http"].settings["url"] == (url if is_kept else "")
    assert drafted.mistakes == []
    assert any(one.startswith("HTTP action:") for one in drafted.left) != is_kept


def test_what_was_made_up_is_left_for_a_person_and_tools_write_unless_sure():
    create_table("Orders 2030", ["Order number"], by=None)
    actions = [
        {"name": "Find order", "kind": "table_find", "table": "orders 2030", "match": ["order_number"]},
        {"name": "refund", "url": "https://pay.example/refund", "effect": "read", "connection": "Stripe"},
        {"name": "track", "kind": "simulated", "method": "get", "effect": "read", "reply": "On its way"},
    ]
    drafted = repaired(
        block("agent", instructions="Or mail a@b.example", task="{{start.message}}", tools=["Find order", "refund"]),
        block("table", table="Orders 2029", match={"Order": "{{agent.answer}}"}),
        block("end", output="{{table.row.total}}"),
        actions=actions,
    )
    find, refund, track = drafted.file.actions
    assert (find.table, find.match, find.effect) == ("Orders 2030", ["Order number"], "read")
    assert (refund.effect, track.kind, track.effect) == ("write", "http", "read")
    assert not any(word in json.dumps(drafted.file.as_json()) for word in (".example", "Stripe", "2029", "its way"))
    assert drafted.file.block["end"].settings["output"] == "{{table.row.total}}"
    assert drafted.mistakes == []
    assert any("no address yet" in one for one in drafted.left) and any("no table yet" in one for one in drafted.left)


def test_what_would_change_the_meaning_is_reported_and_not_guessed():
    rule = {"value": "{{start.amount}}", "test": "not_contains", "against": "5"}
    links = [["condition", "sign", "true"], ["sign", "end"], ["condition", "end", "perhaps"]]
    drafted = repaired(block("condition", rules=[rule]), block("sign", "notary"), block("end"), links=links)
    told = " ".join(drafted.mistakes)
    assert "cannot be “not_contains”" in told and "“notary”" in told and "“perhaps”" in told
    assert drafted.file.block["start"].settings == {"fields": [{"name": "Amount"}]}


def words_of(*shapes):
    schemas = [
        one
        for shape in shapes
        for root in [shape.model_json_schema()]
        for one in (root, *root.get("$defs", {}).values())
    ]
    settings = [item for one in schemas for item in one.get("properties", {}).items()]
    return sorted({name for name, _ in settings}), sorted({word for _, one in settings for word in one.get("enum", ())})


def settings_for(shape):
    names, words = words_of(shape)
    leaves = any_json | st.sampled_from([*words, "a", "{{a.b}}", "{{}}", "{{start.x.0}}", "{{item}}", "{{b}}"])
    rows = st.dictionaries(st.sampled_from(names), leaves, max_size=3)
    return st.dictionaries(st.sampled_from(names), leaves | rows | st.lists(rows, max_size=2), max_size=4)


ids = st.sampled_from(["a", "b", "start", "end", "a.yes", "ü"]) | any_json
blocks = st.one_of(
    st.fixed_dictionaries({"id": ids, "type": st.just(kind), "settings": settings_for(shape)})
    for kind, shape in BLOCKS.items()
)
actions = st.one_of(
    settings_for(shape).map(lambda one, kind=kind: one | {"kind": kind}) for kind, shape in DRAFTABLE_TOOLS.items()
)
links = st.fixed_dictionaries({"from": ids, "to": ids}, optional={"port": ids})
workflows = st.fixed_dictionaries(
    {"blocks": st.lists(blocks, min_size=1, max_size=4)},
    optional={
        "name": any_json,
        "actions": st.lists(actions, max_size=2) | any_json,
        "links": st.lists(links | any_json, max_size=5),
    },
)


@given(workflows | any_json | st.fixed_dictionaries({"blocks": any_json}))
def test_any_json_gives_a_draft_that_can_be_stored_or_a_named_error(answer):
    try:
        file = repair_draft(json.dumps(answer), load_known_resources("")).file
    except BadAnswer as misfit:
        listed = answer.get("blocks") if isinstance(answer, dict) else None
        assert not (isinstance(listed, list) and any(isinstance(one, dict) and "settings" in one for one in listed)), (
            misfit
        )
    else:
        assert read_workflow(parse_json(json.dumps(file.as_json(), ensure_ascii=False).encode())) == file
        assert [one.type for one in file.blocks].count("start") == 1
        told = " ".join(problem["message"] for problem in canvas.analyse_workflow(file)["problems"])
        assert not any(words in told for words in ("Nothing follows", "goes back", "no such way out", "known setting"))


@pytest.mark.parametrize(("said", "kept"), [(["orders 2030", "Made up"], ["Orders 2030"]), (["Made up"], [])])
def test_a_query_tool_keeps_only_tables_that_exist(said, kept):
    create_table("Orders 2030", ["Order number"], by=None)
    drafted = repaired(
        block("agent", task="{{start.message}}", tools=["ask", "sums"]),
        block("end", output="{{agent.answer}}"),
        actions=[{"name": "ask", "kind": "sql", "tables": said}, {"name": "sums", "kind": "code"}],
    )
    ask, sums = drafted.file.actions
    assert (ask.tables, ask.effect, sums.kind, sums.effect, drafted.mistakes) == (kept, "read", "code", "read", [])
