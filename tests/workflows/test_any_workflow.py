"""Whatever file is sent, each step from import to publishing gives a result or a named error."""

import json
from typing import get_args

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.urls import reverse
from hypothesis import given, settings
from hypothesis import strategies as st

from accounts.tokens import issue_token
from tests.support.files import block, chain
from tests.support.strategies import AWKWARD, fitting, mutated, spliced
from workflows.blocks import BLOCKS
from workflows.builder.samples.catalogue import install_template, load_templates
from workflows.graph.file import Action
from workflows.models import Workflow

INPUTS = {"type": "object", "properties": {"id": {"type": "string"}, "amount": {"type": "number"}}, "required": ["id"]}
URL = "https://shop.example/orders/{id}"
TOOLS = [
    {"name": "get", "kind": "http", "effect": "read", "method": "GET", "url": URL, "parameters": INPUTS},
    {"name": "pay", "kind": "http", "url": URL, "parameters": INPUTS, "approve_over": {"input": "amount", "amount": 5}},
    {"name": "remote", "kind": "mcp", "url": "https://shop.example/mcp", "tool": "find", "parameters": INPUTS},
    {"name": "find", "kind": "table_find", "effect": "read", "table": "Leads", "match": ["Email"]},
    {"name": "change", "kind": "table_update", "table": "Leads", "match": ["Email"], "change": ["Class"]},
    {"name": "add", "kind": "table_add", "table": "Leads", "change": ["Email"]},
    {"name": "search", "kind": "knowledge", "collection": "Shop policy"},
    {"name": "query", "kind": "sql", "tables": ["Leads"]},
    {"name": "work_out", "kind": "code"},
    {"name": "pretend", "kind": "simulated", "parameters": INPUTS, "reply": "Done"},
    {"name": "other", "kind": "workflow", "workflow": "00000000-0000-0000-0000-000000000001"},
]
NAMES = [tool["name"] for tool in TOOLS]
SCENE = {"request": "Hello", "calls": [{"tool": "get", "arguments": {"id": "1"}}], "answer": "Hello"}
AGENT = block("agent", task="{{start.message}}", tools=NAMES)
EVERY_TOOL = chain(AGENT, block("end", output="{{agent.answer}}"), actions=TOOLS) | {"practice": [SCENE]}
SAMPLES = [one.data["workflow"] for one in load_templates().values()]
WORDS = st.sampled_from(
    [*NAMES, "Leads", "Email", "Shop policy", "id", URL, "a@shop.example", "1 + 1", "5", "UTC", "{{start.message}}"]
) | st.sampled_from([one for one in AWKWARD if isinstance(one, str)])
PAGES = ("builder", "workflow_export", "workflow_versions", "workflow_starts", "workflow_triggers", "workflow_tests")


@pytest.fixture
def admin(signed_in):
    client = signed_in("admin")
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {issue_token(client.user, 'Tests')}"
    installed = [install_template(template, client.user) for template in load_templates().values()]
    Workflow.objects.filter(pk=installed[-1].pk).update(key=TOOLS[-1]["workflow"])
    return client


def is_accepted(response):
    assert response.status_code < 300 or (response.status_code == 422 and response.json()["detail"])
    return response.status_code < 300


def is_published(admin, file):
    with transaction.atomic():
        made = admin.post("/api/v1/workflows", json.dumps(file), "application/json")
        published = is_accepted(made) and goes_through(admin, made.json()["id"])
        transaction.set_rollback(True)
    return published


def goes_through(admin, workflow):
    published = is_accepted(admin.post(f"/api/v1/workflows/{workflow}/publish"))
    for page in (*PAGES, "run_new") if published else PAGES[:3]:
        assert admin.get(reverse(page, args=[workflow])).status_code == 200
    exported = admin.get(f"/api/v1/workflows/{workflow}/export").content
    assert admin.put(f"/api/v1/workflows/{workflow}", exported, "application/json").status_code == 200
    return published


def test_the_files_that_are_damaged_below_are_valid_and_hold_every_kind_of_tool(admin):
    kinds = {kind for shape in get_args(Action) for kind in get_args(shape.model_fields["kind"].annotation)}
    assert {tool["kind"] for tool in TOOLS} == kinds
    assert is_published(admin, EVERY_TOOL)


@settings(max_examples=settings().max_examples // 2)
@given(file=mutated(st.sampled_from([EVERY_TOOL, *SAMPLES])))
def test_a_damaged_file_is_published_or_refused_by_name(admin, file):
    is_published(admin, file)


@pytest.mark.one_mode
@pytest.mark.parametrize("kind", BLOCKS)
@settings(max_examples=settings().max_examples // 12)
@given(data=st.data())
def test_any_settings_of_any_block_are_published_or_refused_by_name(admin, kind, data):
    chosen = data.draw(fitting(BLOCKS[kind].model_json_schema(), WORDS))
    one = block(kind, **(AGENT["settings"] if kind == "agent" else {}) | chosen)
    file = chain(one, *[block("end", output="Done")][: kind != "end"], actions=TOOLS)
    is_published(admin, file | {"practice": [SCENE]})


@pytest.mark.one_mode
@settings(max_examples=settings().max_examples // 3)
@given(
    content=spliced(
        st.sampled_from([json.dumps(EVERY_TOOL).encode(), json.dumps(SAMPLES[0]).encode("utf-16")]),
        st.binary(max_size=2) | st.sampled_from([b"\\u0000", b"\\ud800", b"1e999", b"\xed\xa0\x80"]),
        most=1,
    )
)
def test_any_bytes_are_imported_or_refused_by_name(admin, content):
    response = admin.post(reverse("workflow_import"), {"file": SimpleUploadedFile("a.json", content)}, follow=True)
    assert response.redirect_chain or (response.status_code == 422 and response.context["error"])
    assert response.status_code in (200, 422)
