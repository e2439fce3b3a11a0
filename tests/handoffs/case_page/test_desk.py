"""The case page's notes, presence and look-ups, in this process."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts.models import AuditEntry, Team, User
from accounts.refusal import Refused
from handoffs.case_page import lookups
from handoffs.case_page.notes import add_note
from handoffs.cases import signals
from handoffs.cases.case import load_case
from handoffs.decisions.decide import Decision, decide
from handoffs.decisions.options import options_for
from handoffs.models import Handoff
from handoffs.models.handoff import Note, Presence
from tests.support.files import block, chain
from workflows.builder import drafts
from workflows.engine import journal
from workflows.graph.file import read_workflow
from workflows.runner.advance import advance
from workflows.runner.runs import start_run

pytestmark = pytest.mark.django_db
STOCK = {"name": "stock", "kind": "simulated", "effect": "read", "reply": '{"left": 3}'}
ACTIONS = [STOCK, STOCK | {"name": "slow", "seconds": 60}, STOCK | {"name": "restock", "effect": "write"}]


@pytest.fixture
def handoff():
    sorry = block("sorry", "end", output="No") | {"name": "Say sorry"}
    line = block("ask", question="Refund it?"), block("end", output="Yes")
    file = chain(*line, beside=[sorry], links=[("ask", "rejected", "sorry")], actions=ACTIONS)
    workflow = drafts.create_workflow(read_workflow(file), by=None)
    advance(start_run(drafts.publish(workflow.pk, by=None).workflow, {"message": "Hi"}, by=None).pk)
    return Handoff.objects.get()


@pytest.fixture
def heard():
    listened = []

    def listen(signal, **sent):
        listened.append(sent)

    for signal in (signals.person_mentioned, signals.case_closed):
        signal.connect(listen)
    yield listened
    for signal in (signals.person_mentioned, signals.case_closed):
        signal.disconnect(listen)


def limit(handoff, *members):
    team = Team.objects.create(name="Refunds")
    team.members.set(members)
    Handoff.objects.filter(pk=handoff.pk).update(team=team, is_limited=True)


def test_each_option_names_where_this_run_will_go(handoff):
    assert [one.effect for one in options_for(load_case(handoff))][:2] == [
        "The run goes on by its “Approved” path, to “End”.",
        "The run goes on by its “Rejected” path, to “Say sorry”.",
    ]


def test_opening_a_case_is_audited_and_changes_nothing_else(handoff, signed_in):
    operator, before = signed_in("operator"), (list(Handoff.objects.values()), journal.read(handoff.run_id))
    assert operator.get(f"/inbox/{handoff.pk}/").status_code == 200
    assert (list(Handoff.objects.values()), journal.read(handoff.run_id)) == before
    assert list(AuditEntry.objects.filter(actor=operator.user.name).values_list("subject", flat=True)) == [str(handoff)]


@pytest.mark.parametrize("change", ["limited", "deactivated", "demoted"])
def test_a_decision_checks_access_as_it_stands_now(handoff, signed_in, change):
    user = signed_in("operator").user
    if change == "limited":
        limit(handoff)
    else:
        User.objects.filter(pk=user.pk).update(
            **{"is_active": False} if change == "deactivated" else {"role": "builder"}
        )
    with pytest.raises(Refused, match="no longer yours"):
        decide(handoff, Decision(action="approve"), user)
    assert Handoff.objects.get().is_open


def test_the_slower_operator_is_told_the_words_of_the_faster_and_keeps_their_own(handoff, signed_in, heard):
    first, second, path = signed_in("operator"), signed_in("operator"), f"/inbox/{handoff.pk}/"
    first.post(path, {"action": "reject", "text": "Out of warranty.", "needed": "no"})
    late = second.post(path, {"action": "approve", "text": "A loyal customer.", "text-cancel": "Or not.", "note": "Hm"})
    assert late.status_code == 409
    for words in ("operator1 rejected it", "Out of warranty.", "A loyal customer.", "Or not.", "Hm</textarea>"):
        assert words in late.text
    assert [(one["by"], one["decision"].needed) for one in heard] == [(first.user, False)]


def test_only_those_who_may_see_the_case_are_suggested_and_told(handoff, signed_in, heard):
    author = signed_in("operator")
    ann, ann_lee, bob = (User.objects.create(name=name, role="operator") for name in ("Ann", "Ann Lee", "Bob"))
    limit(handoff, author.user, ann, ann_lee)
    page = author.get(f"/inbox/{handoff.pk}/")
    assert list(page.context["readers"]) == ["Ann", "Ann Lee"]
    note = "@ann lee and @Ann Lee, <b>ask</b> @Bob. Not me@Ann, @Annie or @operator1"
    reply = author.post(f"/inbox/{handoff.pk}/notes/", {"note": note}).text
    assert [(one["person"], one["by"]) for one in heard] == [(ann_lee, author.user)]
    assert f"{bob.name} cannot see this case" in reply
    assert "<mark>@ann lee</mark>" in reply
    assert "<b>" not in reply


def test_a_note_that_is_too_long_is_refused_and_kept(handoff, signed_in):
    reply = signed_in("operator").post(f"/inbox/{handoff.pk}/notes/", {"note": "x" * 5001}).text
    assert "at most 5,000 characters" in reply
    assert "x" * 5001 in reply
    assert not Note.objects.exists()


def test_notes_add_no_queries(handoff, signed_in):
    operator = signed_in("operator")

    def queries():
        add_note(handoff, "Hello @operator1", signed_in("operator").user)
        with CaptureQueriesContext(connection) as made:
            operator.get(f"/inbox/{handoff.pk}/")
        return len(made)

    queries()  # the first look is also audited
    assert queries() == queries()


def test_an_outsider_gets_nothing_from_any_part_of_the_page(handoff, signed_in):
    outsider = signed_in("operator")
    limit(handoff)
    for method, part in [("get", "news/"), ("get", "?standing"), ("post", "notes/"), ("post", "look-up/?tool=stock")]:
        assert getattr(outsider, method)(f"/inbox/{handoff.pk}/{part}").status_code == 404
    assert not Presence.objects.exists()


def test_presence_lapses_when_a_page_stops_asking(handoff, signed_in):
    first, second, news = signed_in("operator"), signed_in("operator"), f"/inbox/{handoff.pk}/news/"
    assert "this open" not in first.get(news).text
    assert "operator1 also has this open" in second.get(news).text
    Presence.objects.update(seen_at=Presence.objects.get(person=first.user).seen_at - timedelta(seconds=16))
    assert "this open" not in second.get(news).text


def test_only_tools_that_cannot_write_are_offered():
    read = {"effect": "read", "url": "https://shop.example/"}
    actions = [
        {"name": "get", "method": "GET", **read},
        {"name": "post", **read},
        {"name": "find", "kind": "table_find"},
        {"name": "delete", "method": "DELETE", **read},
        {"name": "write", **read, "effect": "write"},
        {"name": "update", "kind": "table_update", "effect": "read"},
        {"name": "other", "kind": "workflow", "effect": "read"},
    ]
    assert list(lookups.read_actions(read_workflow(chain(block("end"), actions=actions)))) == ["get", "post", "find"]


def test_a_look_up_is_audited_has_a_deadline_and_leaves_the_run_alone(handoff, signed_in, monkeypatch):
    operator, path, before = signed_in("operator"), f"/inbox/{handoff.pk}/look-up/?tool=", journal.read(handoff.run_id)
    monkeypatch.setattr("workflows.engine.rules.lookups.TIMEOUT_SECONDS", 0.5)
    assert "<dt>Left</dt>" in operator.post(f"{path}stock").text
    assert "No answer came within" in operator.post(f"{path}slow").text
    assert operator.post(f"{path}restock").status_code == 404
    assert journal.read(handoff.run_id) == before
    assert AuditEntry.objects.filter(action="handoff.looked_up", actor=operator.user.name).count() == 2
    decide(handoff, Decision(action="approve"), None)
    assert "This case is closed" in operator.post(f"{path}stock").text
