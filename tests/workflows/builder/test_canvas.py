"""What the server tells the canvas."""

import pytest
from django.utils import timezone

from tests.support.files import block, chain
from workflows.builder import canvas, drafts
from workflows.graph.file import read_workflow
from workflows.lib.values import exact_name
from workflows.models import Entry, Run, Version

pytestmark = pytest.mark.django_db
FILE = read_workflow(chain(block("http"), block("end", output="{{http.reply.order_total}}")))


def ran(workflow, output, **options):
    version = Version.objects.create(workflow=workflow, content=workflow.draft)
    run = Run.objects.create(workflow=workflow, version=version, **options)
    data = {"block": "http", "output": output}
    Entry.objects.create(run=run, seq=1, at=timezone.now(), type="block_finished", data=data)


def test_a_test_run_gives_the_sample_and_other_runs_fill_its_gaps():
    workflow = drafts.create_workflow(FILE, by=None)
    ran(workflow, {"reply": "from the test"}, is_test=True)
    ran(workflow, {"reply": "from later", "status": 200})
    found = {one["name"]: one["text"] for one in canvas.recent_values(workflow.pk, FILE)["http"]}
    assert found == {"reply": "from the test", "status": "200"}


def test_samples_are_bounded_and_named_as_a_reference_names_them():
    workflow = drafts.create_workflow(FILE, by=None)
    ran(workflow, {"reply": {"a b": 1, "a.b": 1} | {f"f{n}": "x" * 5000 for n in range(200)}, "status": 200})
    found = canvas.recent_values(workflow.pk, FILE)["http"]
    alike = [f"reply.{exact_name(key)}" for key in ("a b", "a.b")]
    assert [one["name"] for one in found[:5]] == ["reply", "status", *alike, "reply.f0"]
    assert [one["text"] for one in found[2:4]] == ["a b: 1", "a.b: 1"]
    assert (len(found), max(len(one["text"]) for one in found)) == (60, 80)


def test_a_summary_words_a_value_as_its_chip_does():
    assert canvas.analyse_workflow(FILE)["blocks"]["end"]["summary"] == "HTTP action › Reply › Order total"
