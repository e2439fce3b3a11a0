import json

import pytest
from asgiref.sync import async_to_sync

from tests.support.files import block
from tests.support.mock import Http, say
from workflows.builder.describe import drafting
from workflows.llm.servers import Server

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.one_mode]


@async_to_sync
async def outcome(mock):
    return [line async for line in drafting.draft_workflow(Server("Mock", f"{mock.url}/v1", "mock", ""), "Help.")][-1]


def test_a_model_that_hangs_meets_a_deadline(mock, monkeypatch):
    monkeypatch.setattr(drafting, "TIMEOUT_SECONDS", 0.2)
    mock.script(mock.hang)
    assert "No draft came within" in outcome(mock)["error"]


def test_a_draft_is_kept_when_correcting_it_fails(mock):
    mock.script(say(json.dumps({"blocks": [block("agent")]})), Http(500))
    assert "Agent: Give the agent a task" in outcome(mock)["notes"][1]
    assert len(mock.requests) == 2


@pytest.mark.parametrize(("description", "told"), [(" ", "Write what"), ("x" * 4001, "4,000"), ("Help.", "Models")])
def test_what_cannot_be_drafted_is_refused_at_once(signed_in, settings, description, told):
    settings.OPENAI_MODEL = ""
    answer = signed_in("builder").post("/workflows/describe/", {"description": description}, "application/json")
    assert answer.status_code == 422 and told in answer.json()["error"]
