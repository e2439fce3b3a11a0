import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import psycopg
import pytest
from django.db import connection
from django.utils import timezone

from tests.support.files import block, chain
from tests.support.site import IS_PRODUCTION
from tests.support.waiting import eventually
from workflows.models import Entry, Run, Schedule, Workflow
from workflows.starts import schedules
from workflows.starts.schedules import start_due_runs

DAILY = {"repeat": "daily", "at": "09:00", "zone": "Europe/Berlin", "interval": 5, "past": 0, "weekday": 1, "day": 1}


def make_due(days=0):
    Schedule.objects.update(next_at=timezone.now() - timedelta(days=days))


def test_after_downtime_one_run_makes_up_for_all_that_were_missed(publish, act):
    act(publish({"name": "Days", "kind": "number"}), "schedule:save", **DAILY, **{"input-days": "7"})
    start_due_runs()
    assert not Run.objects.exists()
    make_due(days=30)
    start_due_runs()
    start_due_runs()
    assert (Run.objects.get().via, Entry.objects.get().data["input"]) == ("schedule", {"days": 7})
    assert Schedule.objects.get().next_at > timezone.now()


@pytest.mark.parametrize("status", ["queued", "running", "waiting"])
def test_a_run_waits_for_the_last_to_end_and_is_then_made_up(publish, act, builder, status):
    act(workflow := publish(), "schedule:save", **DAILY, **{"input-message": "Pay what is unpaid"})
    make_due()
    start_due_runs()
    Run.objects.update(status=status)
    make_due(days=1)
    start_due_runs()
    assert Run.objects.count() == 1
    assert "the next run waits for it" in builder.get(f"/workflows/{workflow.pk}/starts/").text
    Run.objects.update(status="succeeded")
    start_due_runs()
    assert Run.objects.count() == 2 and Schedule.objects.get().next_at > timezone.now()


def test_schedules_that_wait_hold_up_no_other_and_a_builder_can_let_runs_overlap(publish, act, monkeypatch):
    act(publish(), "schedule:save", **DAILY, **{"input-message": "One at a time"})
    act(publish(), "schedule:save", **DAILY, may_overlap="on", **{"input-message": "Overlaps"})
    make_due()
    start_due_runs()
    make_due(days=1)
    Schedule.objects.filter(last_run__request="One at a time").update(next_at=timezone.now() - timedelta(days=2))
    monkeypatch.setattr(schedules, "BATCH_SIZE", 1)
    start_due_runs()
    assert sorted(Run.objects.values_list("request", flat=True)) == ["One at a time", "Overlaps", "Overlaps"]


def test_a_paused_schedule_starts_nothing_and_resumes_at_its_next_time(publish, act):
    workflow = publish()
    act(workflow, "schedule:save", **DAILY, **{"input-message": "Go"})
    make_due()
    assert "Paused" in act(workflow, "schedule:pause").text
    start_due_runs()
    act(workflow, "schedule:resume")
    start_due_runs()
    assert not Run.objects.exists() and Schedule.objects.get().next_at
    act(workflow, "schedule:remove")
    assert not Schedule.objects.exists()


def test_a_mistake_in_a_schedule_keeps_the_rest(publish, act):
    page = act(publish(), "schedule:save", **DAILY | {"at": ""}, **{"input-message": "Check the stock"}).text
    assert "Choose a time of day" in page and "Check the stock" in page and '"Europe/Berlin" selected' in page
    assert not Schedule.objects.exists()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ([{"name": "Region"}, {"name": "Days"}], "Start needs “Days”"),
        ([{"name": "Region", "kind": "number"}], "should now be a number"),
        ([{"name": "Area", "required": False}], "no longer asks for “region”"),
    ],
)
def test_a_schedule_that_no_longer_fits_says_so_before_it_is_due(publish, act, builder, fields, cause):
    workflow = publish({"name": "Region"})
    act(workflow, "schedule:save", **DAILY, **{"input-region": "North"})
    assert "cannot start" not in builder.get("/workflows/").text
    publish(*fields, workflow=workflow)
    assert cause in builder.get(f"/workflows/{workflow.pk}/starts/").text
    assert "Schedule cannot start" in builder.get("/workflows/").text
    make_due()
    start_due_runs()
    assert not Run.objects.exists() and cause in Schedule.objects.get().missed_because


def test_the_schedule_of_an_archived_workflow_carries_on_once_it_is_restored(publish, act):
    act(publish(), "schedule:save", **DAILY, **{"input-message": "Go"})
    for is_archived in (True, False):
        Workflow.objects.update(is_archived=is_archived)
        make_due()
        start_due_runs()
        assert ("archived" in Schedule.objects.get().missed_because) == is_archived != Run.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_threads_that_all_find_it_due_start_one_run(publish, act):
    act(publish(), "schedule:save", **DAILY, may_overlap="on", **{"input-message": "Go"})
    together = threading.Barrier(6)

    def work(_):
        with closing(connection):
            together.wait()
            start_due_runs()

    for count in range(1, 4):
        make_due()
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(work, range(6)))
        assert Run.objects.count() == count


def sql(site, statement):
    if IS_PRODUCTION:
        database = psycopg.connect(site.environment["DATABASE_URL"], autocommit=True)
    else:
        database = sqlite3.connect(next((site.folder / "data").glob("*.sqlite3")), timeout=20, isolation_level=None)
    with closing(database):
        done = database.execute(statement)
        return done.fetchall() if done.description else None


@pytest.mark.real_processes
def test_real_workers_start_each_due_run_once(site):
    workflows = [site.publish(chain(block("end", output="{{start.message}}"))) for _ in range(5)]
    cookies = site.cookies("admin")
    headers = {"Cookie": "; ".join(map("=".join, cookies.items())), "X-CSRFToken": cookies["handrail_csrf"]}
    for workflow in workflows:
        sent = DAILY | {"action": "schedule:save", "input-message": "Go"}
        assert site.http.post(f"/workflows/{workflow}/starts/", data=sent, headers=headers).is_redirect
    mine = f"workflow_id IN {tuple(workflows)}"
    sql(site, f"UPDATE workflows_schedule SET next_at = '2020-01-01 00:00:00' WHERE {mine}")

    eventually(lambda: len(sql(site, f"SELECT id FROM workflows_run WHERE {mine} AND status = 'succeeded'")) >= 5)
    assert sql(site, f"SELECT workflow_id FROM workflows_run WHERE {mine} ORDER BY 1") == [(one,) for one in workflows]
    sql(site, f"DELETE FROM workflows_schedule WHERE {mine}")
