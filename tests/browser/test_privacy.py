import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, assert_fits
from tests.support.files import block, chain
from tests.support.teams import ask
from tests.support.waiting import eventually

pytestmark = pytest.mark.one_mode
AGE = "from workflows.models import Run; Run.objects.filter(pk={}).update(ended_at='1971-01-01T00:00Z')"


def look(page, name):
    for width in (390, 1360):
        page.set_viewport_size({"width": width, "height": 860})
        assert_fits(page)
        if pictures := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(pictures) / f"{name}-{width}.png", full_page=True)
    assert_accessible(page)


def test_an_admin_finds_a_requester_sees_what_will_go_and_erases_it(site, visit):
    start = block("start", requester_field="customer")
    workflow = site.publish(chain(start, ask(), block("end", output="Settled")))
    runs = [site.start(workflow, {"message": "Write to <b>ada@example.com</b>", "customer": "C&7 #1"}) for _ in "ab"]
    runs[0].decide("finish", output="Yes")
    assert runs[0].output() and runs[1].case()
    page = visit("admin", "/privacy/")
    page.get_by_role("searchbox").fill("ada@example.com")
    page.get_by_role("button", name="Find").click()
    expect(page.get_by_text("<b>ada@example.com</b>")).to_be_visible()
    look(page, "privacy")
    page.get_by_role("link", name="Review ID C&7 #1").click()
    expect(page.get_by_text("1 of their requests is unfinished")).to_be_visible()
    look(page, "erasure")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Erase it all").click()
    expect(page.get_by_text("The data is erased.")).to_be_visible()
    assert [site.send("GET", f"/runs/{run.id}")[0] for run in runs] == [404, 404]


def test_an_admin_reviews_an_address_and_ticks_what_only_mentions_it(site, visit):
    workflow = site.publish(chain(block("end", output="Done")))
    given = (
        {"message": "My kettle leaks", "email": "Eve@example.com"},
        "Send <b>it</b> to eve@example.com",
        "eve@example.com?",
    )
    runs = [site.start(workflow, one) for one in given]
    assert all(run.output() for run in runs)
    page = visit("admin", "/privacy/?q=EVE@example.com")
    page.get_by_role("link", name="Review everything").click()
    expect(page.get_by_role("checkbox", checked=True)).to_have_count(1)
    expect(page.get_by_text("“Send <b>it</b> to eve@example.com”")).to_be_visible()
    look(page, "mentions")
    page.get_by_role("checkbox", name=f"Run {runs[2].id} of").check()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Erase what is chosen").click()
    expect(page.get_by_text("The review listed 1 other place")).to_be_visible()
    assert [site.send("GET", f"/runs/{run.id}")[0] for run in runs] == [404, 200, 404]


def test_once_an_admin_sets_an_age_the_workers_remove_what_is_older(site, visit):
    workflow = site.publish(chain(block("end", output="Done")))
    old, young = site.start(workflow), site.start(workflow)
    assert old.output() and young.output()
    assert site.command("shell", "-c", AGE.format(old.id)).returncode == 0
    page = visit("admin", "/privacy/")
    page.get_by_label("Days to keep").fill("3650")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("1 run ended more than 3,650 days ago")).to_be_visible()
    look(page, "retention")
    page.get_by_role("button", name="Save and remove").click()
    eventually(lambda: site.send("GET", f"/runs/{old.id}")[0] == 404, "the removal", 60)
    assert young.output()
    page.get_by_label("Days to keep").fill("")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Kept for ever")).to_be_visible()
