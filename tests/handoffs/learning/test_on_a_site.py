"""A real server, its workers and a browser."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, assert_fits
from tests.support.files import agent_file
from tests.support.learning import ASKS
from tests.support.mock import call, say
from tests.support.waiting import eventually


def teach(site, visit, workflow):
    first = site.start(workflow, "I am Ines Duarte. My kettle arrived broken, order A-1042.")
    first.case("asked")
    first.decide("resume", guidance="Ask Ines for a photo of A-1042 first.", needed=True, save_as_lesson=True)
    first.output()
    page = visit("builder", "/lessons/", on=site)
    assert_accessible(page)
    page.get_by_role("link", name="Review lesson").first.click()
    expect(page.get_by_label("What the agent is told")).to_have_value("Ask [a name] for a photo of [an ID] first.")
    expect(page.get_by_text("when the request is like")).to_contain_text("My kettle arrived broken, order [an ID].")
    assert_accessible(page)
    page.get_by_label("What the agent is told").fill("Ask for a photo of the damage first.")
    page.get_by_role("button", name="Accept").click()
    expect(page.get_by_role("status").filter(has_text="is in use")).to_be_visible()
    return page


def asks_unless_told(request):
    return say("Please send a photo.") if "photo" in str(request["messages"]) else ASKS


def test_a_lesson_spares_the_next_like_run_a_person_and_leaves_an_unlike_one_alone(site, mock, visit):
    mock.script(asks_unless_told)
    workflow = site.publish(agent_file(mock, name="Learning desk"))
    page = teach(site, visit, workflow)

    like = site.start(workflow, "Hi, the lamp from order B-77 arrived broken.")
    assert like.output() == "Please send a photo."
    assert [event["text"] for event in like.events("lesson_given")] == ["Ask for a photo of the damage first."]
    assert not like.events("paused")
    assert not any(detail in str(mock.requests[-1]) for detail in ("Ines", "Duarte", "1042"))

    unlike = site.start(workflow, "Please change the delivery address of order B-78.")
    unlike.case("asked")
    assert not unlike.events("lesson_given")

    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("/lessons/?show=accepted")
    expect(page.get_by_role("row").filter(has_text="photo of the damage")).to_contain_text("1 run")
    assert_fits(page)


def test_after_a_crash_the_agent_has_its_lesson_once(new_site, with_mock, mock, visit):
    site = new_site(**with_mock)
    mock.script(asks_unless_told)
    workflow = site.publish(agent_file(mock))
    teach(site, visit, workflow).close()
    mock.script(call("search"), mock.hang)
    asked = len(mock.requests)
    run = site.start(workflow, "My lamp arrived broken.")
    eventually(lambda: len(mock.requests) == asked + 2)
    site.down()
    mock.script(say("Done."))
    site.up()
    assert run.output() == "Done."
    assert len(run.events("lesson_given")) == len(run.events("run_recovered")) == 1
    assert mock.requests[-1]["messages"] == mock.requests[asked + 1]["messages"]


@pytest.mark.one_mode
def test_a_run_that_ends_while_it_is_watched_can_be_marked_by_keyboard(site, mock, visit):
    mock.script(ASKS, say("Done."))
    run = site.start(site.publish(agent_file(mock)))
    run.case()
    page = visit("operator", f"/runs/{run.id}/")
    right, wrong = (page.get_by_role("button", name=name, exact=True) for name in ("Right", "Wrong"))
    expect(right).to_have_count(0)
    run.decide("resume", needed=False)
    expect(page.get_by_text("the handoff was not needed")).to_be_visible()
    wrong.press("Enter")
    expect(wrong).to_have_attribute("aria-pressed", "true")
    expect(wrong).to_be_focused()
    right.press("Enter")
    expect(right).to_have_attribute("aria-pressed", "true")
    page.reload()
    expect(page.get_by_text("Marked by operator")).to_be_visible()
    assert_accessible(page)
