"""A total counts every live call that was made or is in doubt, whatever has become of its run."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from accounts.models import User
from console.privacy.erasure import erase_subject
from console.privacy.retention import apply_retention, set_retention
from console.privacy.subjects import DataSubject
from monitor.policies.store import policy_for
from tests.support.desk import ANN, LIMIT, Conversation, paid, refund
from tests.support.mock import Http, call
from tests.support.shop_rules import DONE, WITHIN_PRICE, alarms, publish, rule, set_rules, shop
from tests.support.site_client import SiteRun
from workflows.builder.trials.draft_runs import start_test
from workflows.engine.rules import counted_calls
from workflows.models import CountedCall, Run

in_one_mode = pytest.mark.one_mode


def ask(site, mock, workflow, *turns, requester=ANN):
    mock.script(*turns, DONE)
    run = Conversation(site, workflow, requester).send()
    run.rest()
    return run


def test_a_total_has_the_calls_from_before_its_rule_however_the_order_is_spelled(site, mock):
    mock.tools["refund"] = lambda sent: Http(422) if sent["amount"] == 49 else {}
    workflow = site.publish(shop(mock))
    ask(site, mock, workflow, refund(20), refund(49), refund(45, "B22"))
    assert not CountedCall.objects.exists()
    set_rules(site, workflow, rule(WITHIN_PRICE))
    ask(site, mock, workflow, refund(31, "a17 "), refund(49, "C3"), refund(25, "#A-17"))
    ask(site, mock, workflow, refund(6), refund(5), refund(50, "C3"))
    assert paid(mock) == [20, 49, 45, 49, 25, 5, 50]


@in_one_mode
def test_calls_made_while_the_rule_was_away_count_when_it_is_back(site, mock, monkeypatch):
    monkeypatch.setattr(counted_calls, "POLICY_LAG", timedelta(0))
    workflow = publish(site, shop(mock), rule(WITHIN_PRICE))
    ask(site, mock, workflow, refund(20))
    set_rules(site, workflow)
    ask(site, mock, workflow, refund(21))
    set_rules(site, workflow, rule(WITHIN_PRICE))
    ask(site, mock, workflow, refund(10), refund(9))
    assert paid(mock) == [20, 21, 9]

    run, book = Run.objects.latest("pk"), policy_for(workflow).rule_book
    (tally,) = book.tallies
    with CaptureQueriesContext(connection) as queries:
        found = counted_calls.amounts_of(run, book, tally, tally.subject({"order": "A17"}, None), "")
    assert found == [{"amount": amount} for amount in (20, 21, 9)]
    assert not any("workflows_entry" in query["sql"] for query in queries)


def test_a_call_in_doubt_counts_and_so_does_one_that_a_person_made_by_hand(site, mock, monkeypatch):
    monkeypatch.setattr(counted_calls, "POLICY_LAG", timedelta(0))
    mock.tools["refund"] = lambda sent: Http(504) if sent["amount"] == 20 else {}
    workflow = publish(site, shop(mock, approve_over=LIMIT | {"amount": 24}), rule(WITHIN_PRICE))
    doubted = ask(site, mock, workflow, refund(20))
    by_hand = ask(site, mock, workflow, refund(25))
    by_hand.decide("supply", result="Paid at the counter")
    by_hand.output()
    ask(site, mock, workflow, refund(6))
    doubted.decide("cancel")
    ask(site, mock, workflow, refund(7), refund(5))
    assert paid(mock) == [20, 5]


@in_one_mode
def test_a_test_run_counts_live_calls_and_its_own_but_leaves_no_trace(site, mock):
    workflow = publish(site, shop(mock), rule(WITHIN_PRICE))
    ask(site, mock, workflow, refund(20))
    mock.script(refund(21), refund(22), DONE)
    test = SiteRun(site, start_test(workflow, {"message": "Hi"}, by=User.objects.get(), simulate=True).pk)
    assert test.output() and [alarm["evidence"]["values"]["total.amount"] for alarm in alarms(test)] == [63]
    ask(site, mock, workflow, refund(30))
    assert paid(mock) == [20, 30]


@pytest.mark.parametrize("how", ["retention", "erasure"])
def test_a_deleted_run_still_counts_and_leaves_nothing_of_its_requester(site, mock, how):
    file = shop(mock)
    file["actions"][1]["parameters"] = {"type": "object"}
    workflow = site.publish(file)
    ask(site, mock, workflow, call("refund", order="A17", amount=40, note="For Ann Quillfeather"))
    set_rules(site, workflow, rule(WITHIN_PRICE))
    if how == "erasure":
        erase_subject(DataSubject(f"id {ANN['id']}"), by=User.objects.get())
    else:
        Run.objects.update(ended_at=timezone.now() - timedelta(days=3))
        set_retention(1, by=User.objects.get())
        apply_retention()
    (kept,) = CountedCall.objects.values()
    assert not Run.objects.exists() and kept["amounts"] == {"amount": 40}
    assert not any(word in str(kept) for word in ("A17", "Ann", ANN["id"]))
    ask(site, mock, workflow, refund(11), refund(10))
    assert paid(mock) == [40, 10]

    set_rules(site, workflow, rule("{{total.fee}} <= 5"))
    run = ask(site, mock, workflow, call("refund", order="A17", amount=0, fee=1))
    assert "has been deleted" in alarms(run)[0]["evidence"]["why"]
