from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from prometheus_client.parser import text_string_to_metric_families

from monitor.models import Count
from monitor.operations import counts
from tests.support.files import agent_file
from tests.support.mock import call, say
from tests.support.runs import queued_run
from tests.support.site import METRICS_TOKEN
from tests.support.waiting import eventually
from workflows.runner.advance import advance

BEARER = {"Authorization": f"Bearer {METRICS_TOKEN}"}


def scrape(client):
    reply = client.get("/metrics", headers=BEARER)
    assert reply.status_code == 200
    samples = (sample for family in text_string_to_metric_families(reply.text) for sample in family.samples)
    return {" ".join([one.name.removeprefix("handrail_"), *one.labels.values()]): one.value for one in samples}


@pytest.mark.parametrize("sent", ["", "Bearer ", "Bearer wrong", "Bearer é", f"Basic {METRICS_TOKEN}"])
@pytest.mark.parametrize("token", ["", METRICS_TOKEN])
def test_only_the_token_opens_them(signed_in, settings, token, sent):
    settings.HANDRAIL_METRICS_TOKEN = token
    assert signed_in("admin").get("/metrics", headers={"Authorization": sent}).status_code == 403


@pytest.mark.real_processes
def test_they_tell_what_all_the_workers_did(site, mock):
    mock.model = lambda request: say("Ok.") if len(request["messages"]) > 2 else call("refund", order="A17")
    workflow = site.publish(agent_file(mock))
    eventually(lambda: scrape(site.http)["workers"] == max(site.workers, 1), "every worker", 120)
    before = scrape(site.http)
    runs = [site.start(workflow) for _ in range(4)]
    for run in runs:
        run.case()
    held = scrape(site.http)
    for name in ("handoffs_total complexity", "cases_open", "runs waiting_for_person"):
        assert held[name] >= 4, name
    assert held["handoffs_total complexity"] - before["handoffs_total complexity"] == 4
    for run in runs:
        run.decide("finish", output="Done.")
        run.output()
    after = scrape(site.http)
    assert after["runs_ended_total succeeded"] - held["runs_ended_total succeeded"] >= 4
    assert after.keys() == before.keys(), "no label depends on the data"


def test_a_run_is_counted_once_and_stays_counted_when_it_is_removed(signed_in, settings, client):
    settings.HANDRAIL_METRICS_TOKEN = METRICS_TOKEN
    run = queued_run(signed_in("builder").user)
    assert scrape(client)["runs queued"] == 1
    advance(run.pk)
    advance(run.pk)
    run.delete()
    found = scrape(client)
    assert found["runs_ended_total succeeded"] == found["run_seconds_count"] == found["run_seconds_bucket 900.0"] == 1
    assert found["runs queued"] == 0 < found["run_seconds_sum"]


def test_workers_that_add_and_fold_at_once_lose_no_count(transactional_db):
    def work(_):
        for _ in range(5):
            Count.objects.bulk_create(Count(name="ended", label="failed") for _ in range(150))
            counts.fold_counts()
        connection.close()

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(4)))
    counts.fold_counts()
    assert counts.totals() == {("ended", "failed"): 3000}
    assert Count.objects.count() <= counts.FOLD_ABOVE_ROWS
