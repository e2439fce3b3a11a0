import json
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from accounts.refusal import Conflict
from monitor.policies.store import own_policy, set_policy
from tests.support.files import block, chain
from workflows.builder import drafts
from workflows.builder.checks import problems_in
from workflows.graph.file import read_workflow
from workflows.models import Workflow
from workflows.resources.tables.changes import create_table
from workflows.runner.advance import advance
from workflows.runner.runs import start_run

OLD_FILE = Path(__file__).with_name("format_1_refund_desk.json").read_text()


def published(name, **more):
    file = read_workflow(chain(block("end", output="Done"), name=name, **more))
    return drafts.publish(drafts.create_workflow(file, by=None).pk, by=None).workflow


def send(client, content):
    return client.post("/workflows/import/", {"file": SimpleUploadedFile("a.json", content)})


def holds(whole, part):
    if isinstance(part, dict):
        return all(name in whole and holds(whole[name], value) for name, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_an_old_file_opens_whole_however_it_was_saved(signed_in, encoding):
    client, text = signed_in("builder"), OLD_FILE.replace("Refund desk", "Büro “€”")
    assert send(client, text.replace("\n", "\r\n").encode(encoding)).status_code == 302
    exported = client.get(f"/workflows/{Workflow.objects.get().pk}/export/")
    assert holds(exported.json(), json.loads(text))
    assert exported["Content-Disposition"].startswith("attachment")


@pytest.mark.django_db(transaction=True)
def test_an_old_file_names_what_is_missing_and_then_runs(signed_in):
    send(signed_in("builder"), OLD_FILE.encode())
    workflow = Workflow.objects.get()
    assert any("Sample orders" in problem.message for problem in problems_in(read_workflow(workflow.draft)))
    columns = ["order", "item", "status", "note", "refunded"]
    create_table("Sample orders", columns, by=None, rows=[["A-1001", "Lamp", "shipped", "", ""]])
    workflow = drafts.publish(workflow.pk, by=None).workflow
    run = start_run(workflow, {"message": "What is the status of my order A-1001?"}, by=None)
    advance(run.pk)
    run.refresh_from_db()
    assert run.output == "Your order A-1001 (Lamp) is shipped."


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not valid JSON"),
        ('{"name": "Büro"}'.encode("cp1252"), "not UTF-8"),
        (b'{"format": 2}', "newer Handrail"),
        (b" " * 2_000_001, "too large"),
    ],
    ids=["empty", "windows", "newer", "large"],
)
def test_a_file_that_is_no_workflow_is_refused_with_the_cause(signed_in, content, cause):
    answer = send(signed_in("builder"), content)
    assert (answer.status_code, cause in answer.text, Workflow.objects.count()) == (422, True, 0)


def test_a_copy_keeps_the_triggers_and_is_not_published(signed_in):
    original = published("N" * 120)
    set_policy(original, {"repetition": {"limit": 2}}, by=None)
    signed_in("builder").post(f"/workflows/{original.pk}/duplicate/")
    copy = Workflow.objects.exclude(pk=original.pk).get()
    assert own_policy(copy) == {"repetition": {"limit": 2}}
    assert copy.draft["blocks"] == original.draft["blocks"]
    assert copy.name.startswith("Copy of N") and copy.published is None and copy.key != original.key


def test_a_workflow_is_archived_only_once_no_other_uses_it(signed_in):
    client, tool = signed_in("builder"), published("Überweisung")
    user = published("Desk", actions=[{"kind": "workflow", "name": "pay", "workflow": str(tool.key)}])
    assert "is a tool of “Desk”" in client.post(f"/workflows/{tool.pk}/archive/", follow=True).text

    def listed(query):
        return [workflow.name for workflow, _ in client.get(f"/workflows/?{query}").context["rows"]]

    assert listed("search=überw") == ["Überweisung"]
    assert listed("search=%00%25") == []
    client.post(f"/workflows/{user.pk}/archive/")
    client.post(f"/workflows/{tool.pk}/archive/")
    assert (listed(""), listed("archived&search=desk")) == ([], ["Desk"])
    with pytest.raises(Conflict, match="archived"):
        start_run(Workflow.objects.get(pk=tool.pk), {}, by=None)
    client.post(f"/workflows/{tool.pk}/unarchive/")
    assert listed("") == ["Überweisung"]
