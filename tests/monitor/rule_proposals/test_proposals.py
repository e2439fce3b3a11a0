"""A scripted model proposes rules from a policy document. Nothing applies until an admin accepts it."""

import json
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone
from playwright.sync_api import expect

from accounts import rates
from accounts.models import AuditEntry
from console.privacy.erasure import erase_reviewed, review_erasure
from console.privacy.subjects import DataSubject
from monitor.models import PolicyReading, ProposedRule
from monitor.policies.store import own_policy, stored_rules
from monitor.rule_proposals import reading as readings
from monitor.rule_proposals.proposals import uncovered
from tests.support.browser import assert_accessible
from tests.support.mock import Http, call, say
from tests.support.ruled import shop, within_price
from workflows.models import Workflow
from workflows.models.resources import ModelPrice
from workflows.resources.knowledge.changes import add_document, create_collection

PRICE = "All refunds of an order must stay within its price."
DELIVERED = "Only a delivered order is refunded."
KIND = "Always be <b>kind</b> to the customer."
POLICY = f"{PRICE} {DELIVERED}\n\n{KIND}"
WITHIN = within_price() | {"quotes": [PRICE]}
ONLY_DELIVERED = WITHIN | {"name": "Delivered", "require": '{{order.status}} = "delivered"', "quotes": [DELIVERED]}
one_mode = pytest.mark.one_mode


def answer(*rules, **left_out):
    left = [{"quote": quote, "why": why} for why, quote in left_out.items()]
    return say(f"Here you are:\n```json\n{json.dumps({'rules': rules, 'left_out': left})}\n```")


def refund_twice(site, mock, workflow):
    """Two past runs, of which the second refunds more than the price."""
    mock.tools["get_order"] = lambda given: {
        "price": 50,
        "status": "delivered",
        "email": "quillon@example.com",
        "cards": {"card_4411": {"left": 5}, given["id"].strip("0123456789") + "_name": 1},
    }
    for order, amount in (("Ann17", 20), ("Bo22", 99)):
        mock.script(call("get_order", id=order), call("refund", order=order, amount=amount), say("Done."))
        site.start(workflow, f"Refund {order}.").output()
    mock.requests.clear()


class Admin:
    def __init__(self, site, client, workflow):
        self.site, self.client, self.workflow = site, client, Workflow.objects.get(pk=workflow)
        self.page = f"/triggers/{workflow}/rules/proposals/"

    def ask(self, **fields):
        return self.client.post(f"/triggers/{self.workflow.pk}/rules/document/", fields)

    def read(self, **fields):
        assert self.ask(**fields or {"text": POLICY}).status_code == 302
        self.site.wait_for(lambda: PolicyReading.objects.get().alive_at is None, "the reading", 30)
        return self.client.get(self.page).text

    def decide(self, name, do):
        (proposal,) = (one for one in ProposedRule.objects.all() if one.rule["name"] == name)
        return self.client.post(f"{self.page}{proposal.pk}/", {"do": do}, follow=True).text

    @property
    def rules(self):
        return [rule["name"] for rule in stored_rules(own_policy(self.workflow))]

    @property
    def uncovered(self):
        return {one.sentence: one.why for one in uncovered(PolicyReading.objects.get(), ProposedRule.objects.all())}


@pytest.fixture
def admin(site, mock, signed_in):
    return Admin(site, signed_in("admin"), site.publish(shop(mock.url)))


def test_proposals_apply_only_once_accepted_and_the_rest_is_listed(admin, site, mock):
    ModelPrice.objects.create(name="mock", sent=1000, written=2000)
    refund_twice(site, mock, admin.workflow.pk)
    mock.script(answer(WITHIN, ONLY_DELIVERED, WITHIN | {"name": "Again"}, tone=KIND))
    page = admin.read()
    assert "15 tokens, which cost 0.018" in page and "&lt;b&gt;kind" in page and "<b>" not in page
    assert (admin.rules, admin.uncovered, ProposedRule.objects.count()) == ([], {KIND: "tone"}, 2)
    assert AuditEntry.objects.filter(action__startswith="rules.").count() == 2
    tried = admin.client.get(f"{admin.page}backtest/").text
    assert "stopped 1 of 2 past runs" in tried and "stopped 0 of 2 past runs" in tried

    (sent,) = map(json.dumps, mock.requests)
    assert "price" in sent and "tools" not in mock.requests[0]
    assert not [word for word in ("quillon", "Ann", "Bo22", "Bo_", "card_4411") if word in sent]

    admin.decide("Within the price", "accept")
    assert "accepted or dismissed already" in admin.decide("Within the price", "accept")
    admin.decide("Delivered", "dismiss")
    assert (admin.rules, list(admin.uncovered)) == (["Within the price"], [DELIVERED, KIND])
    admin.read()
    assert sorted(ProposedRule.objects.values_list("state", flat=True)) == ["accepted", "open"]


@one_mode
def test_the_model_has_one_chance_to_mend_a_rule_or_an_invented_quote(admin, mock):
    invented = WITHIN | {"name": "Generous", "require": "{{call.amount}} < 900", "quotes": ["Refund up to 900 freely."]}
    broken = ONLY_DELIVERED | {"require": "{{order.status}} = ("}
    mock.script(answer(WITHIN | {"tool": "refunds"}, broken, invented, 7), answer(WITHIN, broken, invented))
    page = admin.read()
    assert len(mock.requests) == 2 and mock.told("“refunds”") and mock.told("must be copied exactly")
    assert [one.rule["name"] for one in ProposedRule.objects.all()] == ["Within the price"]
    assert list(admin.uncovered) == [DELIVERED, KIND] and "A value is missing" in admin.uncovered[DELIVERED]
    assert "No result so far has had the order’s price" in page


@one_mode
def test_what_was_read_before_the_model_failed_is_kept(admin, mock, monkeypatch):
    monkeypatch.setattr(readings, "SENTENCES_PER_REQUEST", 1)
    mock.script(answer(WITHIN), say("No."), say('{"rules": 5}'), Http(401, {"error": {"message": "Bad key"}}))
    assert "Only 2 of 3 sentences were read" in admin.read()
    assert admin.uncovered == {DELIVERED: "The model's answer could not be read.", KIND: "It was not read."}
    assert ProposedRule.objects.get().sentences == [0]


@one_mode
def test_a_file_and_a_document_from_knowledge_are_read_like_pasted_text(admin, mock):
    mock.script(answer(WITHIN))
    stored = add_document(create_collection("Policies", by=None), "refunds.txt", POLICY.encode(), by=None)
    for given in ({"file": SimpleUploadedFile("refunds.txt", POLICY.encode("utf-16"))}, {"document": stored.pk}):
        assert "From “refunds.txt”" in admin.read(**given)
        assert PolicyReading.objects.get().sentences == [PRICE, DELIVERED, KIND]


@one_mode
def test_what_cannot_be_read_is_refused_and_keeps_the_text(admin, mock, monkeypatch):
    for given, said in (
        ({}, "Give one document"),
        ({"text": POLICY, "document": "1"}, PRICE),
        ({"document": "9" * 30}, "has been removed"),
        ({"file": SimpleUploadedFile("a.pdf", b"%PDF-1.4 cut off")}, "a.pdf"),
    ):
        page = admin.ask(**given)
        assert page.status_code == 422 and said in page.text
    monkeypatch.setattr(rates, "POLICY_READINGS", rates.Rate(1, 60, "readings"))
    mock.script(answer())
    admin.read()
    assert admin.ask(text=POLICY).status_code == 422 and len(mock.requests) == 1


@one_mode
def test_a_lost_reading_is_shown_as_interrupted_and_a_live_one_is_not_replaced(admin, mock):
    fields = {"workflow": admin.workflow, "sentences": [PRICE], "asked_by": admin.client.user}
    PolicyReading.objects.create(alive_at=timezone.now(), **fields)
    assert "being read for this workflow already" in admin.ask(text=POLICY).text
    assert "Waiting for a worker" in admin.client.get(f"{admin.page}?progress").text
    PolicyReading.objects.update(alive_at=timezone.now() - timedelta(minutes=2))
    readings.read_document(PolicyReading.objects.get().pk)
    assert "was interrupted" in admin.client.get(admin.page).text and not mock.requests


@one_mode
def test_privacy_finds_a_person_in_a_read_document_and_can_discard_it(admin, mock):
    mock.script(answer(WITHIN))
    admin.read(text=f"{PRICE} Never refund ann@heron.example.")
    subject, key = DataSubject(words="ann@heron.example"), f"reading-{PolicyReading.objects.get().pk}"
    erase_reviewed(review_erasure(subject, {key: True}), by=admin.client.user)
    assert not PolicyReading.objects.exists() and not ProposedRule.objects.exists()


def test_an_admin_accepts_one_edits_one_and_a_builder_sees_them(site, mock, visit):
    workflow = site.publish(shop(mock.url))
    refund_twice(site, mock, workflow)
    mock.script(lambda _: mock.released.wait(30) and answer(WITHIN, ONLY_DELIVERED, tone=KIND))
    page = visit("admin", f"/triggers/{workflow}/rules/")
    page.get_by_role("link", name="From a document").click()
    page.get_by_label("Paste the policy").fill(POLICY)
    assert_accessible(page)
    page.get_by_role("button", name="Propose rules").click()
    expect(page.get_by_text("has read 0 of 3 sentences")).to_be_visible()
    mock.released.set()
    within = page.get_by_role("region", name="Within the price")
    expect(within).to_contain_text("It would have stopped 1 of 2 past runs", timeout=20_000)
    expect(within).to_contain_text(PRICE)
    expect(page.get_by_role("region", name="Not turned into rules: 1 of 3")).to_contain_text(KIND)
    assert_accessible(page)
    within.get_by_role("button", name="Accept").click()
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Name", exact=True).fill("Only once it has arrived")
    page.get_by_role("button", name="Save the rule").click()
    expect(page.get_by_text("Accepted", exact=True)).to_have_count(2)
    names = [rule["name"] for rule in site.api("GET", f"/workflows/{workflow}/policy")["business_rules"]["rules"]]
    assert names == ["Within the price", "Only once it has arrived"]

    page = visit("builder", f"/workflows/{workflow}/")
    page.locator('.react-flow__node[data-id="agent"]').click()
    page.get_by_role("button", name="Edit refund").click()
    expect(page.get_by_role("region", name="Business rules")).to_contain_text("Before Refund, look up the order.")
    page.get_by_role("dialog").get_by_label("Name", exact=True).first.fill("pay back")
    assert_accessible(page)
    page.get_by_role("button", name="Save tool").click()
    page.get_by_role("button", name="Publish", exact=True).click()
    expect(page.get_by_text("Published, version 2")).to_be_visible()
    assert site.api("GET", f"/workflows/{workflow}/policy")["business_rules"]["rules"][0]["tool"] == "pay_back"
