import os
import uuid
from datetime import timedelta
from pathlib import Path

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from monitor.models import Worker
from monitor.operations import workers
from tests.support.browser import assert_accessible, assert_fits
from tests.support.runs import queued_run

NONE = "No worker is running."


@pytest.fixture
def long_after_the_start(monkeypatch):
    monkeypatch.setattr(workers, "_expected_from", 0)


def worker(seconds_ago=0, has_queue=True):
    Worker(uuid.uuid4(), "one", timezone.now() - timedelta(seconds=seconds_ago), has_queue, 1, "").save()


def test_workers_are_not_missed_while_they_start(signed_in, monkeypatch):
    monkeypatch.setattr(workers, "_expected_from", None)
    workers.expect_workers()
    assert NONE not in signed_in("admin").get("/runs/").text


@pytest.mark.parametrize("role", ["admin", "builder", "operator"])
def test_staff_are_told_until_a_worker_reaches_the_queue(signed_in, long_after_the_start, role):
    client = signed_in(role)
    worker(seconds_ago=31)
    page = client.get("/runs/").text
    assert NONE in page and ("handrail doctor" in page) == (role == "admin")
    worker(has_queue=False)
    assert "No worker can reach the queue." in client.get("/runs/").text
    worker()
    assert "No worker" not in client.get("/runs/").text


@pytest.mark.one_mode
def test_an_open_page_gains_and_loses_the_banner(live_server, signed_in, visit, long_after_the_start):
    admin = signed_in("admin")
    run = queued_run(admin.user)
    worker()
    page = visit(None, "/healthz", on=live_server)
    page.context.add_cookies([{"name": n, "value": c.value, "url": live_server.url} for n, c in admin.cookies.items()])
    page.clock.install()
    page.goto(f"/workflows/{run.workflow_id}/")
    Worker.objects.all().delete()
    page.clock.fast_forward(15_000)
    expect(page.get_by_text(NONE)).to_be_in_viewport()
    for name, path in (("builder", page.url), ("runs", "/runs/")):
        for width in (390, 1360):
            page.set_viewport_size({"width": width, "height": 860})
            page.goto(path)
            assert_fits(page)
            if pictures := os.environ.get("SCREENSHOTS"):
                page.screenshot(path=Path(pictures) / f"outage-{name}-{width}.png")
    assert_accessible(page)
    worker()
    page.clock.fast_forward(15_000)
    expect(page.get_by_text(NONE)).to_have_count(0)
