import gzip
import re

import pytest
from django.urls import reverse

from monitor.learning import history
from monitor.learning.past import past_runs
from monitor.models import HistoryFile, RecordedRun
from tests.support.recordings import as_lines, labelled_runs, used
from workflows.models import Run, Version, Workflow

RUNS = labelled_runs(6)
LINES = as_lines(RUNS).encode()


def labels(workflow):
    return [run.did_well for run in past_runs(workflow, 99)][::-1]


def test_history_comes_after_the_workflows_own_runs(upload, workflow):
    version = Version.objects.create(workflow=workflow, number=1, content=workflow.draft)
    own = Run.objects.create(workflow=workflow, version=version, status="succeeded")
    assert "Added 7 conversations" in upload(gzip.compress(LINES + b'{"id": "x", "messages": []}'), "runs.jsonl.gz")
    assert [run.name for run in past_runs(workflow, 3)] == [f"Run {own.pk}", "Recording x", "Recording 5"]
    (latest,) = past_runs(workflow, 1, only_labelled=True)
    assert (latest.task, latest.request, latest.did_well) == ("clock", "My clock is broken.", RUNS[5]["success"])
    assert not list(past_runs(Workflow.objects.create(name="Other", draft={}), 9))


def test_the_same_run_is_stored_once_however_it_is_written(upload):
    assert "Added 6 conversations. 6 were already" in upload(RUNS + RUNS)
    again = [dict(reversed(run.items())) | {"id": str(run["id"]), "note": 1} for run in RUNS]
    assert "Added 0 conversations" in upload(as_lines(again).replace("\n", "\r\n").encode("utf-16"))
    assert "Added 0 conversations" in upload([run | {"id": float(run["id"])} for run in RUNS])
    assert (RecordedRun.objects.count(), HistoryFile.objects.count()) == (6, 1)
    assert "Added 6" in upload(labelled_runs(6, seed=1))  # the same IDs, on other conversations


def test_removing_an_upload_undoes_it_and_leaves_the_others_whole(upload, admin, workflow):
    upload(RUNS[:4])
    assert "2 of those got a new label" in upload([run | {"success": not run["success"]} for run in RUNS[2:]])
    assert labels(workflow) == [run["success"] == (run["id"] < 2) for run in RUNS]
    first, second = HistoryFile.objects.order_by("pk")
    admin.post(reverse("history_file", args=[second.pk]))
    assert labels(workflow) == [run["success"] for run in RUNS[:4]]
    admin.post(reverse("history_file", args=[first.pk]))
    assert not RecordedRun.objects.exists()


@pytest.mark.parametrize(
    ("make", "told"),
    [
        (lambda: LINES + b'\n{"id": 1, "messages": \n', "Line 8 is not valid JSON"),
        (lambda: LINES + b'{"id": "\xe9", "messages": []}', "Line 7 is not UTF-8"),
        (lambda: gzip.compress(LINES)[:-30], "cut short or damaged"),
        (lambda: b"", "The file holds no runs"),
        (lambda: b"PK\x03\x04...", "a ZIP file"),
        (lambda: b" " * 25_000_001, "at most 25 MB"),
        (lambda: gzip.compress(b" " * 10**7) * 2000, "more than 100 MB"),
        (lambda: gzip.compress(b"\r" * 10**7), "more than 10,000 lines"),
        (lambda: b"\n".join([b"{}"] * (history.MAX_FILE_RUNS + 1)), "more than 10,000 lines"),
        (lambda: [{"id": 1, "messages": [{"role": "user"}] * 2001}], "Line 1 has more than 2,000 messages"),
        (lambda: [{"id": "x" * history.MAX_RECORDING_LENGTH, "messages": []}], "Line 1 is longer than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause_and_nothing_is_stored(upload, make, told):
    assert told in upload(make())
    assert not RecordedRun.objects.exists() and not HistoryFile.objects.exists()


def test_the_whole_history_has_a_limit(upload, monkeypatch):
    monkeypatch.setattr(history, "MAX_HISTORY_RUNS", 5)
    upload(RUNS[:5])
    assert "Remove an older upload" in upload(RUNS)
    assert RecordedRun.objects.count() == 5


def test_a_conversation_has_an_anchor_for_each_message_and_its_text_stays_text(upload, admin, signed_in, workflow):
    messages = [
        {"role": "tool", "content": "stray"},
        {"role": "system", "content": "Be kind."},
        {"role": "user", "content": "<script>x</script> \x00\ud800"},
        *used("get_order", {"error": "<b>gone</b>"}, order="A1"),
    ]
    upload([{"id": "<i>\x00", "messages": messages}], "<u>.jsonl")
    (run,) = past_runs(workflow, 1)
    text = admin.get(run.address).text
    assert re.findall(r'id="step-(\d+)"', text) == list("01234")
    assert "Get order" in text and "&lt;b&gt;gone" in text and not re.search("<script>x|<b>|<i>|<u>", text)
    assert run.address in admin.get(reverse("history_file", args=[HistoryFile.objects.get().pk])).text
    assert signed_in("builder").get(run.address).status_code == 403
