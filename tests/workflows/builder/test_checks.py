import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.files import block, chain
from tests.support.strategies import any_json
from workflows.blocks import BLOCKS
from workflows.builder import canvas
from workflows.builder.checks import problems_in
from workflows.graph.file import BadWorkflow, read_workflow
from workflows.lib.values import parse_json

pytestmark = pytest.mark.django_db
END = block("end", output="Done")
URL = "https://shop.example/orders"
RULE = {"value": "{{start.message}}", "test": "is", "against": "x"}


def blocking(file):
    return [(problem.block, problem.message) for problem in problems_in(read_workflow(file)) if problem.blocking]


def agent_with(**action):
    return chain(block("agent", task="Go", tools=["look"]), END, actions=[{"name": "look", **action}])


@pytest.mark.one_mode
def test_a_sound_workflow_has_no_problems():
    assert blocking(chain(block("condition", rules=[RULE]), END, links=[("condition", "no", "end")])) == []


@pytest.mark.parametrize(
    ("file", "where", "words"),
    [
        ({"format": 1, "name": "Empty"}, None, "Add a Start"),
        (chain(END, beside=[block("again", "start")], links=[("again", None, "end")]), "again", "only one Start"),
        (chain(block("ask", question="Fine?"), END), "ask", "Nothing follows “Rejected”"),
        (chain(END, beside=[block("other", "end")]), "other", "No run can get here"),
        (chain(END, links=[("start", None, "end")]), "start", "More than one link"),
        (chain(END, links=[("start", "maybe", "end")]), "start", "“maybe”"),
        (chain(END, links=[("ghost", None, "end")]), None, "“ghost”"),
        (chain(block("ask", question="Fine?"), END, links=[("ask", "rejected", "ask")]), "ask", "goes back"),
        (chain(block("odd", "teleport"), END), "odd", "no kind of block called “teleport”"),
        (chain(block("end", output="x", colour="red")), "end", "“colour” is not a known setting"),
        (chain(block("http", url=URL, method="FETCH"), END), "http", "“Method” should be"),
        (chain(block("end", output="{{agent.answer}}")), "end", "there is no block “agent”"),
        (chain(block("start", fields=[{"name": "Order"}]), block("end", output="{{start.x}}")), "end", "no such value"),
        (chain(block("agent"), END), "agent", "Give the agent a task"),
        (chain(block("agent", task="Go", model="Gone"), END), "agent", "no model called “Gone”"),
        (chain(block("agent", task="Go", tools=["look"]), END), "agent", "“Look” no longer exists"),
        (agent_with(url="ftp://shop.example"), "agent", "begins with https://"),
        (agent_with(url="https://{shop}.example/"), "agent", "server's name"),
        (agent_with(url="https://me:pw@shop.example/"), "agent", "password"),
        (agent_with(url=URL + "/{id}"), "agent", "no input of that name"),
        (agent_with(url="http://127.0.0.1:9/"), "agent", "HANDRAIL_PRIVATE_TARGETS"),
        (agent_with(url=URL, parameters={"properties": 3}), "agent", "not described correctly"),
        (agent_with(url=URL, parameters={"$schema": "http://["}), "agent", "not described correctly"),
        (agent_with(url=URL, parameters={"pattern": "a{99999999999999}"}), "agent", "not described correctly"),
        (agent_with(kind="table_find", table="Lost", match=["id"]), "agent", "“Lost”, which does not exist"),
        (chain(block("http", url="https://{{start.message}}/x"), END), "http", "server's name"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.one_mode
def test_each_problem_is_on_its_block_in_plain_words(file, where, words):
    ((found_on, message),) = blocking(file)
    assert found_on == where
    assert words in message


@pytest.mark.one_mode
def test_a_value_from_a_branch_that_may_not_have_run_is_caught():
    file = chain(
        block("condition", rules=[RULE]),
        block("agent", task="Go"),
        block("end", output="{{agent.answer}}"),
        links=[("condition", "no", "end")],
    )
    ((where, message),) = blocking(file)
    assert where == "end"
    assert "“Agent › answer”, but that block does not always run" in message


@pytest.mark.parametrize(
    ("file", "words"),
    [
        ([], "JSON object"),
        ({"format": 2, "name": "x"}, "Upgrade Handrail"),
        ({"format": 1}, "name is missing"),
        (chain(END, END), "two blocks are called “end”"),
        (chain(block("a b", "end")), r"blocks\[1\].id may hold only"),
        (chain(*[block(f"b{n}", "end") for n in range(500)]), "at most 500"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.one_mode
def test_what_is_no_workflow_file_is_refused_by_its_cause(file, words):
    with pytest.raises(BadWorkflow, match=words):
        read_workflow(file)


@st.composite
def damaged_files(draw):
    names = st.sampled_from(["start", "a", "b", "c"])
    values = any_json | st.sampled_from([URL, "{{a.result}}", "http://[", [RULE], [{"name": "x"}], ["look"], "port"])
    blocks = []
    for name in draw(st.lists(names, unique=True)):
        kind = "start" if name == "start" else draw(st.sampled_from(list(BLOCKS)))
        chosen = draw(st.dictionaries(st.sampled_from(list(BLOCKS[kind].model_fields)), values, max_size=3))
        blocks.append(block(name, kind, **chosen))
    schema = st.dictionaries(st.sampled_from(["type", "properties", "$ref", "$schema", "required"]), any_json)
    return {
        "format": 1,
        "name": "Damaged",
        "blocks": blocks,
        "links": draw(st.lists(st.fixed_dictionaries({"from": names, "to": names}), max_size=5)),
        "actions": [{"name": "look", "url": URL, "parameters": draw(schema)}],
    }


@settings(max_examples=300)
@given(damaged_files())
def test_any_draft_is_analysed_and_survives_being_stored(data):
    file = read_workflow(parse_json(json.dumps(data)))
    analysis = canvas.analyse_workflow(file)
    assert set(analysis["blocks"]) == set(file.block)
    assert {problem["block"] for problem in analysis["problems"]} <= {None, *file.block}
    assert read_workflow(file.as_json()).as_json() == file.as_json()


@given(st.sampled_from(["format", "name", "actions", "blocks", "links", "practice"]), any_json)
@pytest.mark.one_mode
def test_any_value_in_a_file_is_read_or_refused_by_name(key, value):
    with suppress(BadWorkflow):
        assert read_workflow(parse_json(json.dumps(chain(END) | {key: value}))).format == 1


@pytest.mark.parametrize("back_to", ["ghost", "end"])
@pytest.mark.one_mode
def test_a_circle_through_a_missing_block_is_only_a_broken_link(back_to):
    found = blocking(chain(END, links=[("end", None, "ghost"), ("ghost", None, back_to)]))
    assert {where for where, _ in found} == {None, "end"}
