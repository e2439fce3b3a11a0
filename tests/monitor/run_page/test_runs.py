import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from tests.support.files import block, chain
from workflows.engine import events as e
from workflows.engine.journal import Journal
from workflows.models import Entry, Run, Version, Workflow


@pytest.fixture
def version(db):
    return publish("Order help")


def publish(name):
    file = chain(block("agent"), block("end"), name=name)
    return Version.objects.create(workflow=Workflow.objects.create(name=name, draft=file), number=1, content=file)


def run_of(version, *events, **fields):
    run = Run.objects.create(workflow=version.workflow, version=version, **fields)
    if events:
        journal = Journal(run, [])
        for event in (e.RunStarted({"message": "Hello"}), e.BlockStarted("agent"), e.AgentBriefed("", ""), *events):
            journal.add(event)
        journal.commit()
    return run


def listed(response):
    return [int(found) for found in re.findall(r'id="run-(\d+)"', response.text)]


def test_the_list_filters_by_workflow_and_status(signed_in, version):
    client, other = signed_in("operator"), publish("Other")
    one, two, three = run_of(version, status="failed"), run_of(version), run_of(other, status="failed")
    assert listed(client.get("/runs/")) == [three.pk, two.pk, one.pk]
    assert listed(client.get(f"/runs/?workflow={version.workflow_id}")) == [two.pk, one.pk]
    assert listed(client.get(f"/runs/?workflow={version.workflow_id}&status=failed")) == [one.pk]
    assert "No runs match" in client.get("/runs/?status=waiting").text


@pytest.mark.parametrize("query", ["workflow=x", "workflow=%00", f"workflow={'9' * 30}", "status=<b>", "before=-1"])
def test_a_bad_filter_is_left_out_and_explained(signed_in, version, query):
    run, response = run_of(version), signed_in("builder").get(f"/runs/?{query}")
    assert "does not exist" in response.text
    assert listed(response) == [run.pk]


def test_paging_misses_nothing_while_runs_arrive_and_costs_the_same_queries(signed_in, version):
    client = signed_in("builder")
    runs = [run_of(version, started_by=client.user).pk]
    with CaptureQueriesContext(connection) as few:
        client.get("/runs/")
    queries = len(few)
    runs += [run_of(version, started_by=client.user).pk for _ in range(60)]
    with CaptureQueriesContext(connection) as many:
        first = client.get("/runs/")
    assert len(many) == queries
    run_of(version)
    second = client.get(re.search(r'id="older-runs" href="([^"]+)"', first.text)[1])
    assert listed(first) + listed(second) == runs[::-1]


def test_the_list_is_sent_again_only_when_it_changed(signed_in, version):
    client, run = signed_in("builder"), run_of(version)
    refresh = re.search(r'hx-get="([^"]+)"', client.get("/runs/").text)[1]
    assert client.get(refresh, headers={"HX-Request": "true"}).status_code == 204
    Run.objects.filter(pk=run.pk).update(status="failed")
    assert "Failed" in client.get(refresh, headers={"HX-Request": "true"}).text


def test_a_run_that_nobody_takes_says_that_no_worker_is_running(signed_in, version):
    client, run = signed_in("builder"), run_of(version, e.RunRecovered())
    assert "No worker" not in client.get(f"/runs/{run.pk}/").text
    Entry.objects.update(at=timezone.now() - timedelta(minutes=1))
    assert "No worker seems to be running" in client.get(f"/runs/{run.pk}/").text


def test_a_run_whose_only_worker_died_does_not_claim_to_be_thinking(signed_in, version):
    client, run = signed_in("builder"), run_of(version, e.RunRecovered())
    Run.objects.update(status="running", due_at=timezone.now() + timedelta(seconds=10))
    assert "The model is thinking" in client.get(f"/runs/{run.pk}/").text
    Run.objects.update(due_at=timezone.now() - timedelta(minutes=1))
    text = client.get(f"/runs/{run.pk}/").text
    assert "No worker seems to be running" in text and "thinking" not in text


def test_cancelling_takes_a_post_and_a_second_one_is_explained(signed_in, version):
    client, run = signed_in("operator"), run_of(version, e.RunRecovered())
    assert client.get(f"/runs/{run.pk}/cancel/").status_code == 405
    assert "Cancelled by operator1." in client.post(f"/runs/{run.pk}/cancel/", follow=True).text
    assert "already ended" in client.post(f"/runs/{run.pk}/cancel/", follow=True).text


def test_only_builders_are_offered_the_builder(signed_in, version):
    path = f"/runs/{run_of(version, e.RunEnded('failed', reason='It broke.')).pk}/"
    assert "Open in the builder" in signed_in("builder").get(path).text
    text = signed_in("operator").get(path).text
    assert "It broke." in text and "Open in the builder" not in text and "Run again" not in text


def test_strangers_and_missing_things_are_refused(client, signed_in, version):
    run = run_of(version, e.RunRecovered())
    for path in ("/runs/", f"/runs/{run.pk}/", f"/runs/{run.pk}/steps/1/details/0/", f"/runs/{run.pk}/cancel/"):
        assert "next=" in client.get(path).url
    for path in (f"/runs/{'9' * 30}/", f"/runs/{run.pk}/steps/1/details/1/", f"/runs/{run.pk}/steps/99/details/0/"):
        assert signed_in("operator").get(path).status_code == 404


def test_a_long_run_with_large_results_is_a_small_page(signed_in, version):
    calls = [
        event
        for n in range(500)
        for event in (e.CallPlanned(f"c{n}", "search", {"page": n}), e.CallFinished(f"c{n}", "ok", "x" * 20_000))
    ]
    response = signed_in("builder").get(f"/runs/{run_of(version, *calls).pk}/")
    assert response.text.count("step-call") == 500
    assert len(response.content) < 1_500_000
