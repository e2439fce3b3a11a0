import httpx2
import pytest

from tests.monitor.run_page.test_runs import publish, run_of
from tests.support.browser import assert_accessible, assert_fits
from tests.support.files import agent_file, block, chain
from tests.support.mock import call, say
from tests.support.teams import team_of
from workflows.engine import events as e
from workflows.models.run import Limit

pytestmark = pytest.mark.one_mode


def raw(site, run, number):
    address = f"{site.url}/runs/{run.id}/turns/{number}/?raw"
    return httpx2.get(address, cookies=site.cookies("operator")).json()


def test_a_case_leads_to_what_the_agent_saw(site, mock, visit):
    mock.tools["get_order"] = lambda _: {"state": "packed"}
    mock.script(call("get_order", id="A17"), call("refund", order="A17"))
    page = visit("operator", f"/inbox/{site.start(site.publish(agent_file(mock))).case()['id']}/", width=390)
    page.locator(".step-call .step-head").last.click()
    page.get_by_role("link", name="What the agent saw in turn 2").click()
    page.get_by_text("packed").wait_for()
    assert_accessible(page)
    assert_fits(page)
    page.get_by_role("link", name="Previous turn").click()
    page.get_by_text("Turn 1 of 2").wait_for()
    assert not page.get_by_text("packed").count()


def test_the_turns_of_other_blocks_that_ask_a_model_are_rebuilt_too(site, mock):
    text = "{{start.message}}"
    step = block("ai_step", text=text, instructions="Sum it up.")
    extract = block("extract", text=text, fields=[{"name": "Order"}])
    mock.script(say("A question."), say("No idea."), say('{"order": "A17"}'))
    run = site.start(site.publish(chain(step, extract, block("end", output="{{extract.order}}"))))
    assert run.output() == "A17"
    assert [raw(site, run, number) for number in (1, 2, 3)] == [{"messages": one["messages"]} for one in mock.requests]
    page = httpx2.get(f"{site.url}/runs/{run.id}/turns/3/", cookies=site.cookies("operator")).text
    assert "What the model saw" in page and "The form asked of its answer" in page


def test_a_nudge_that_ended_the_wait_was_not_in_the_request(signed_in):
    nudge = e.Alarm("latency", "nudge", "Slow.", "Hurry up.")
    run, client = (
        run_of(publish("Help"), nudge, e.ModelFailed("No answer came within 2 s."), e.ModelReplied("Hi.")),
        signed_in("operator"),
    )
    assert ["Hurry up." in client.get(f"/runs/{run.pk}/turns/{number}/").text for number in (1, 2)] == [False, True]
    assert {client.get(f"/runs/{run.pk}/turns/{number}/").status_code for number in (0, 3, "9" * 30)} == {404}


def test_a_turn_is_as_hidden_as_its_run(signed_in):
    run, member, outsider = run_of(publish("Help"), e.ModelReplied("Hi.")), signed_in("operator"), signed_in("builder")
    Limit.objects.create(run=run, source=run, team=team_of("HR", member))
    for address in (f"/runs/{run.pk}/turns/1/", f"/runs/{run.pk}/turns/1/?raw"):
        assert (member.get(address).status_code, outsider.get(address).status_code) == (200, 404)
