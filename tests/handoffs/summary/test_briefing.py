import json

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from accounts.models import AuditEntry
from handoffs.models import Handoff
from handoffs.models.briefing import LOST_AFTER, Briefing, BriefingSettings
from handoffs.summary import briefing
from tests.handoffs.journals import FILE, held, made, stopped
from tests.handoffs.summary.test_summary_page import run_of
from tests.support.browser import assert_accessible, assert_fits
from tests.support.files import agent_file
from tests.support.mock import KEY, Http, call, say
from workflows.builder import drafts

HTMX = {"HX-Request": "true"}


def reply(suggestion="reject", text="The refund is ten times the price."):
    return say(json.dumps({"briefing": text, "suggestion": suggestion, "reason": "The order cost 41."}))


class Desk:
    """An operator at a case, with the worker's part played by hand."""

    def __init__(self, client):
        self.client = client
        self.version = drafts.publish(drafts.create_workflow(FILE, by=None).pk, by=None)

    def open(self, *steps, **head):
        self.case = Handoff.objects.get(run=run_of(self.version, *steps or [held("refund", amount=410)], **head))
        self.address = f"/inbox/{self.case.pk}/briefing/"

    def ask(self):
        return self.client.post(self.address, headers=HTMX).text

    def written(self):
        self.ask()
        briefing.generate_briefing(self.case.pk, Briefing.objects.get(pk=self.case.pk).attempt)
        return self.client.get(self.address, headers=HTMX).text


@pytest.fixture
def desk(signed_in, settings, mock):
    settings.OPENAI_BASE_URL, settings.OPENAI_API_KEY, settings.OPENAI_MODEL = f"{mock.url}/v1", KEY, "mock"
    desk = Desk(signed_in("operator"))
    desk.open()
    return desk


@pytest.mark.parametrize(
    ("turn", "words"),
    [
        (Http(500), "server failed (500)"),
        (Http(200, "<html>"), "not a chat completion"),
        (say("Just approve it."), "not in the form that was asked for"),
        (say('{"briefing": ["a"], "suggestion": "approve"}'), "not in the form that was asked for"),
        ("hang", "no answer within"),
    ],
)
def test_a_failure_is_said_plainly_and_can_be_tried_again(desk, mock, monkeypatch, turn, words):
    mock.script(mock.hang if turn == "hang" else turn)
    with monkeypatch.context() as patch:
        if turn == "hang":
            patch.setattr(briefing, "TIMEOUT_SECONDS", 0.3)
        shown = desk.written()
    assert words in shown
    assert "Try again" in shown
    mock.script(reply())
    shown = desk.written()
    assert "The model suggests <strong>Reject</strong>" in shown
    assert words not in shown


def test_a_suggestion_that_does_not_fit_is_left_out(desk, mock):
    desk.open(stopped())
    mock.script(reply("approve", "<b>Out</b> of turns."))
    shown = desk.written()
    assert "&lt;b&gt;Out&lt;/b&gt; of turns." in shown
    assert "does not fit this case" in shown
    assert "The model suggests" not in shown


def test_a_lost_one_can_be_asked_for_again_and_each_asking_costs_one_request(desk, mock):
    mock.script(reply())
    assert "Writing…" in desk.ask()
    assert "Writing…" in desk.ask()
    assert desk.client.get(desk.address, headers=HTMX).status_code == 204
    Briefing.objects.update(since=timezone.now() - LOST_AFTER)
    assert "No briefing came" in desk.client.get(desk.address, headers=HTMX).text
    desk.ask()
    for attempt, requests in ((1, 0), (2, 1), (2, 1)):  # a late message, the new one, and its double
        briefing.generate_briefing(desk.case.pk, attempt)
        assert len(mock.requests) == requests
    assert AuditEntry.objects.filter(action="briefing.asked").count() == 2


def test_what_is_sent_and_what_is_kept_are_bounded(desk, mock):
    desk.open(*(made("search", "word " * 2000, n=n) for n in range(100)), held("refund", why="word " * 9000))
    mock.script(reply(text="word " * 9000))
    assert len(desk.written()) < 2000
    assert sum(len(one["content"]) for one in mock.requests[0]["messages"]) < 22_000


def test_a_closed_case_and_one_that_may_not_be_read_get_none(desk, signed_in):
    assert signed_in("builder").post(desk.address).status_code == 404
    Handoff.objects.update(status="cancelled")
    assert "This case is closed" in desk.ask()
    assert not Briefing.objects.exists()


def test_new_cases_get_one_only_once_an_admin_says_so(desk, mock, signed_in):
    assert not Briefing.objects.exists()
    admin, on = signed_in("admin"), {"for_every_case": "on"}
    assert desk.client.post("/briefings/", on).status_code == 403
    assert admin.post("/briefings/", on | {"model": "Unheard of"}).status_code == 422
    assert admin.post("/briefings/", on).status_code == 302
    desk.open(is_test=True)
    desk.open()
    assert [one.pk for one in Briefing.objects.all()] == [desk.case.pk]
    assert not mock.requests, "the case did not wait for the model"
    mock.script(reply())
    assert "mock · 15 tokens" in desk.written()
    assert "15 tokens" in admin.get("/briefings/").text


def test_a_model_that_is_gone_is_named(desk, signed_in):
    BriefingSettings.objects.create(pk=1, model="Old")
    assert "“Old” no longer exists" in desk.written()
    assert "“Old” no longer exists" in signed_in("admin").get("/briefings/").text


def test_it_comes_through_a_worker_while_the_operator_types_and_chooses_nothing(site, mock, visit):
    mock.script(call("refund", amount=410), lambda _: mock.released.wait(60) and reply())
    run = site.start(site.publish(agent_file(mock)))
    page = visit("operator", f"/inbox/{run.case()['id']}/", width=390)
    chosen = page.locator("input[name=choice]:checked").input_value()
    page.get_by_role("button", name="Write a briefing").press("Enter")
    expect(page.get_by_role("button", name="Writing…")).to_be_focused()
    amount = page.get_by_label("Amount").first
    amount.fill("41")
    mock.released.set()
    card = page.get_by_role("region", name="Briefing")
    expect(card).to_contain_text("The model suggests Reject. The order cost 41.")
    expect(card).to_contain_text("Written by a model, and may be wrong")
    expect(amount).to_have_value("41")
    assert page.locator("input[name=choice]:checked").input_value() == chosen != "reject"
    assert run.case()["status"] == "open"
    assert_accessible(page)
    assert_fits(page)
