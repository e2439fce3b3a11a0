import pytest

from accounts.models import AuditEntry
from tests.support.files import block, chain
from workflows.models import Workflow

FILE = chain(block("end", output="Hello"))


@pytest.fixture
def builder(signed_in):
    client = signed_in("builder")
    client.path = client.post("/workflows/new/").url
    client.save = lambda file, revision: client.put(
        f"{client.path}draft/", {"file": file, "revision": revision}, "application/json"
    )
    client.publish = lambda revision: client.post(f"{client.path}publish/", {"revision": revision}, "application/json")
    return client


def test_a_stale_tab_neither_overwrites_nor_publishes(builder):
    assert builder.save(FILE, 1).json()["revision"] == 2
    assert builder.save(FILE | {"name": "Stale"}, 1).status_code == 409
    assert builder.publish(1).status_code == 409
    assert Workflow.objects.get().name == FILE["name"]


def test_an_unfinished_draft_is_kept_but_not_published(builder):
    saved = builder.save(chain(block("agent")), 1).json()
    assert {problem["block"] for problem in saved["analysis"]["problems"]} == {"agent"}
    refused = builder.publish(2)
    assert refused.status_code == 422
    assert "Agent: Give the agent a task" in refused.json()["detail"]
    assert builder.get(f"{builder.path}run/").url == builder.path


def test_publishing_is_audited_and_moving_a_block_is_no_change(builder):
    builder.save(FILE, 1)
    assert builder.publish(2).json() == {"version": 1}
    assert AuditEntry.objects.filter(action="workflow.published", actor=builder.user.name).count() == 1
    moved = FILE | {"blocks": [one | {"position": {"x": 5, "y": 5}} for one in FILE["blocks"]]}
    assert builder.save(moved, 2).json()["changed"] is False
    assert builder.save(chain(block("end", output="Other")), 3).json()["changed"] is True


def test_a_start_form_sent_twice_is_one_run(builder):
    builder.save(FILE, 1)
    builder.publish(2)

    def send(message):
        return builder.post(f"{builder.path}run/", {"key": "k1", "input-message": message}).url

    assert send("Hi") == send("Hi") != send("Other words, after going back")
