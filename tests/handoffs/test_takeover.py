import re
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from playwright.sync_api import expect

from accounts.models import AuditEntry, Team
from handoffs.models import Handoff
from handoffs.models.route import Route
from tests.monitor.run_page.test_runs import publish, run_of
from tests.support.browser import assert_accessible, assert_fits
from tests.support.files import agent_file
from tests.support.mock import call, say
from tests.support.waiting import eventually
from workflows.engine import events as e
from workflows.engine import journal

ASLEEP = e.TimerSet("2999-01-01T00:00:00+00:00")


@pytest.fixture
def version(db):
    return publish("Order help")


def take(client, run):
    return client.post(f"/runs/{run.pk}/take-over/", follow=True)


def test_the_first_to_ask_gets_the_case_and_the_second_is_told(signed_in, version):
    first, second, run = signed_in("operator"), signed_in("admin"), run_of(version, ASLEEP)
    page = take(first, run).text
    assert "was stopped so that operator1 could take over" in page
    assert "operator1 took it over" in page
    assert "requester asked" not in page
    assert "operator1 was first" in take(second, run).text
    assert Handoff.objects.get().assignee == first.user
    assert [one.actor for one in AuditEntry.objects.filter(action="run.paused")] == ["operator1"]


def test_a_trigger_that_fires_first_gives_its_case_to_whoever_asked(signed_in, version):
    client, run = signed_in("operator"), run_of(version, e.ModelReplied(calls=1))
    assert "Pausing Order help" in take(client, run).text
    assert "operator1 asked for it" in client.get(f"/runs/{run.pk}/").text
    with journal.locked(run.pk) as opened:
        opened.add(e.Paused("budget", "No turns are left.", ["resume"]))
        opened.commit()
    assert Handoff.objects.get().assignee == client.user


def test_a_run_that_ends_first_says_so(signed_in, version):
    client, run = signed_in("operator"), run_of(version, e.ModelReplied(calls=1))
    take(client, run)
    with journal.locked(run.pk) as opened:
        opened.add(e.RunEnded("failed"))
        opened.commit()
    assert "ended before it could be paused" in client.get(f"/runs/{run.pk}/take-over/", follow=True).text
    assert "ended before it could be paused" in take(client, run).text
    assert not Handoff.objects.exists()


def test_a_builder_takes_over_only_their_own_test_runs(signed_in, version):
    client = signed_in("builder")
    for fields in ({"started_by": client.user}, {"is_test": True}):
        run = run_of(version, ASLEEP, **fields)
        assert take(client, run).status_code == 403
        assert "Take over" not in client.get(f"/runs/{run.pk}/").text
    own = run_of(version, ASLEEP, is_test=True, started_by=client.user)
    assert "Take over" in client.get(f"/runs/{own.pk}/").text
    assert "Hand it back" in take(client, own).text


def test_taking_over_does_not_open_a_case_that_is_limited_to_another_team(signed_in, version):
    Route.objects.create(workflow=version.workflow, team=Team.objects.create(name="Payroll"), is_limited=True)
    client, run = signed_in("operator"), run_of(version, ASLEEP)
    assert take(client, run).status_code == 200
    assert Handoff.objects.get().assignee is None
    polled = client.get(f"/runs/{run.pk}/take-over/", headers={"HX-Request": "true"})
    assert "limited to a team" in client.get(polled.headers["HX-Redirect"]).text
    assert take(client, run).status_code == 404


def test_two_people_at_once_make_one_case(site, mock):
    mock.tools["get_order"] = lambda _: mock.released.wait(60) and "Kettle"
    mock.script(call("get_order"), say("Done."))
    people = [site.cookies(name) for name in ("operator", "admin")]
    run = site.start(site.publish(agent_file(mock)))
    eventually(lambda: mock.calls("get_order"))

    def ask(cookies):
        with httpx2.Client(base_url=site.url, cookies=cookies, timeout=30) as browser:
            return browser.post(f"/runs/{run.id}/take-over/", headers={"X-CSRFToken": cookies["handrail_csrf"]})

    with ThreadPoolExecutor() as pool:
        assert all(answer.is_redirect for answer in pool.map(ask, people))
    mock.released.set()
    run.decide("resume")
    assert run.output() == "Done."
    assert len(run.events("paused")) == 1


def test_a_slow_run_is_seen_on_the_wall_taken_over_guided_and_finishes(site, mock, visit):
    mock.tools["add_note"] = lambda _: mock.released.wait(90) and {"saved": True}
    mock.script(call("add_note", text="Broken"), say("A blue one ships today."))
    page = visit("operator", "/runs/", width=390)
    page.add_init_script("delete window.WebSocket")
    page.get_by_role("link", name="Live wall").click()
    run = site.start(site.publish(agent_file(mock)), "My teapot leaks")
    row = page.locator(f"#wall-{run.id}")
    expect(row).to_contain_text(re.compile(r"My teapot leaks.*Using “add note”\s*for [1-9]", re.S))
    assert_accessible(page)
    assert_fits(page)

    row.get_by_role("button", name="Take over").click()
    expect(page.get_by_role("heading", name="Pausing Order help")).to_be_visible()
    assert_accessible(page)
    mock.released.set()
    expect(page.get_by_role("heading", level=1)).to_contain_text("so that operator could take over")
    page.get_by_label("Guidance (optional)").fill("Offer the blue one.")
    page.get_by_role("button", name="Hand it back").click()
    eventually(lambda: run.state()["status"] == "succeeded")
    assert run.output() == "A blue one ships today."
    assert mock.told("Offer the blue one.")
    assert len(mock.calls("add_note")) == 1


@pytest.mark.one_mode
@pytest.mark.parametrize("by", ["pointer", "keyboard"])
def test_rows_stay_put_while_someone_is_in_the_list(site, mock, visit, by):
    ends = threading.Event()
    mock.tools["search"] = lambda _: ends.wait(90) and "Found"
    mock.tools["get_order"] = mock.hang
    mock.model = lambda asked: say("Done.") if asked["messages"][2:] else call(asked["messages"][1]["content"])
    page = visit("operator", "/wall/")
    workflow = site.publish(agent_file(mock), budget={"turns": 2})
    first, second = site.start(workflow, "search"), site.start(workflow, "get_order")
    leaving, staying = page.locator(f"#wall-{first.id}"), page.locator(f"#wall-{second.id}")
    expect(staying).to_contain_text("Using")
    expect(leaving).to_contain_text("Using")
    button = staying.get_by_role("button")
    button.hover() if by == "pointer" else button.focus()
    place = button.bounding_box()

    ends.set()
    riskier = site.start(site.publish(agent_file(mock), budget={"turns": 1}), "get_order")
    expect(leaving).to_have_class(re.compile("gone"))
    expect(page.locator(f"#wall-{riskier.id}")).to_contain_text("100%")
    assert button.bounding_box() == place
    if by == "keyboard":
        expect(button).to_be_focused()

    page.get_by_role("heading", name="Live wall").click()
    expect(leaving).to_have_count(0)
    expect(page.locator(f"#wall-{riskier.id} ~ #wall-{second.id}")).to_be_visible()
