import csv
import io
from datetime import UTC, datetime, timedelta

import pytest
from django.core.management import call_command
from django.db import IntegrityError, connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from accounts import audit, people
from accounts.models import AuditEntry, AuditIsAppendOnly
from accounts.tokens import issue_token
from console.audit import views
from console.audit.sentences import PHRASES, describe_entry
from handoffs.decisions.decide import Decision, decide
from monitor.policies.store import set_policy
from tests.support.teams import open_case, published, started

pytestmark = pytest.mark.django_db
TABLE = AuditEntry._meta.db_table


def shown(client, **query):
    return [f"{told.who} {told.did}" for told, _ in client.get("/audit/", query).context["rows"]]


def last_told():
    return describe_entry(AuditEntry.objects.latest("pk"))


def at(monkeypatch, moment):
    monkeypatch.setattr(timezone, "now", lambda: moment)


def test_the_orm_refuses_to_change_or_remove_an_entry():
    audit.record(None, "table.created", "Orders")
    entry, entries = AuditEntry.objects.get(), AuditEntry.objects.all()
    for change in (entry.save, entry.delete, entries.delete, lambda: entries.update(actor="someone")):
        with pytest.raises(AuditIsAppendOnly):
            change()


def assert_the_database_refuses():
    audit.record(None, "table.created", "Orders")
    before = list(AuditEntry.objects.values())
    last = (
        f"TRUNCATE {TABLE} CASCADE"
        if connection.vendor == "postgresql"
        else f"REPLACE INTO {TABLE} SELECT * FROM {TABLE}"
    )
    for statement in (f"UPDATE {TABLE} SET actor = 'someone'", f"DELETE FROM {TABLE}", last):
        with pytest.raises(IntegrityError, match="append-only"), transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(statement)
    assert list(AuditEntry.objects.values()) == before


@pytest.mark.django_db(transaction=True)
def test_the_database_refuses_too_before_and_after_it_is_flushed():
    assert_the_database_refuses()
    call_command("flush", interactive=False, verbosity=0)
    assert not AuditEntry.objects.exists()
    assert_the_database_refuses()


def test_a_look_is_recorded_once_in_a_while_for_each_person_and_subject(signed_in, monkeypatch):
    one, other, run = signed_in("operator"), signed_in("operator"), started(published())
    looks = AuditEntry.objects.filter(action="seen").order_by("pk").values_list("actor", "subject")
    one.get(f"/runs/{run.pk}/")
    one.get(f"/runs/{run.pk}/")
    other.get(f"/api/v1/runs/{run.pk}/events", headers={"Authorization": f"Bearer {issue_token(other.user, 'Test')}"})
    assert list(looks.all()) == [("operator1", str(run)), ("operator2", str(run))]
    at(monkeypatch, timezone.now() + audit.SEEN_AGAIN_AFTER)
    one.get(f"/runs/{run.pk}/")
    assert looks.count() == 3


def test_changes_of_roles_and_policy_show_before_and_after(signed_in):
    admin, workflow = signed_in("admin").user, published()
    people.change_role(signed_in("operator").user, "builder", by=admin)
    assert (last_told().did, last_told().details) == ("changed the role of operator2", ["From operator to builder"])
    set_policy(workflow, {"latency": {"call_seconds": 5, "mode": "watch"}}, by=admin)
    set_policy(None, {"latency": {"call_seconds": 99}}, by=admin)
    assert last_told().details == ["Taking too long, seconds for one call: from inherited to 99"]
    set_policy(workflow, {"latency": {"call_seconds": 7}}, by=admin)
    assert last_told().did == "changed the triggers of “Order help”"
    assert last_told().details == [
        "Taking too long, seconds for one call: from 5 to 7",
        "Taking too long, when it fires: from watch to inherited",
    ]


def test_an_action_with_no_phrase_still_reads():
    audit.record(None, "price_list.torn_up", "Winter", really=True, by_whom=["a", "b"])
    assert (last_told().did, last_told().details) == (
        "torn up the price list “Winter”",
        ["Really: yes", "By whom: a, b"],
    )


def test_a_changed_setting_and_a_moment_read_plainly():
    audit.record(
        None, "due_times.changed", "working hours", days={"was": 5, "now": 6}, at=datetime(2030, 1, 2, tzinfo=UTC)
    )
    assert last_told().details == ["Days: from 5 to 6", "At: 2030-01-02 00:00 UTC"]


@pytest.mark.one_mode
@given(st.sampled_from(sorted(PHRASES)) | st.text(), st.text())
def test_any_entry_can_be_told_and_its_subject_stays_text(action, subject):
    did = describe_entry(AuditEntry(action=action, subject=subject, detail='{"before": null, "role": "{0}"}')).did
    assert subject in did or "{}" not in PHRASES[action]


def test_search_and_filters(signed_in, monkeypatch):
    admin, operator = signed_in("admin"), signed_in("operator")
    case = open_case(started(published()))
    decide(case, Decision(action="finish", output="Yes"), operator.user)
    audit.record(admin.user, "seen", f"{case}0")
    with monkeypatch.context() as patch:
        at(patch, datetime(2020, 3, 4, 23, 59, 59, tzinfo=UTC))
        audit.record(None, "table.imported", "100% <b>", file="Größe \ud800.csv")
    decided, imported = [f"operator2 answered {case}"], ["Handrail imported the table “100% <b>”"]
    for query in ({"q": f"Case  {case.pk}"}, {"q": "OPERATOR2 answered"}, {"kind": "decisions"}):
        assert shown(admin, **query) == decided
    assert shown(admin, person="operator2", kind="decisions") == decided
    for query in ({"q": "größe"}, {"q": "%"}, {"since": "2020-03-04", "until": "2020-03-04"}):
        assert shown(admin, **query) == imported
    assert shown(admin, person=" ", kind="data") == imported
    assert shown(admin, until="2020-03-03") == shown(admin, person="admin1", kind="data") == []
    assert "<b>" not in admin.get("/audit/").text


@pytest.mark.parametrize("query", ["since=soon", "since=2021-01-02&until=2021-01-01", "kind=x", "q=" + "x" * 101])
def test_a_bad_filter_is_marked_and_exports_nothing(signed_in, query):
    reply = signed_in("admin").get(f"/audit/export.csv?{query}", follow=True)
    assert "Correct what is marked" in reply.text


def test_pages_miss_nothing_even_among_entries_of_one_moment_and_cost_the_same(signed_in, monkeypatch):
    admin = signed_in("admin")
    at(monkeypatch, timezone.now() + timedelta(seconds=1))
    for number in range(120):
        audit.record(None, "seen", f"run {number}")
    seen, before, costs = [], "", []
    while before is not None:
        with CaptureQueriesContext(connection) as queries:
            page = admin.get("/audit/", {"before": before}).context
        seen += [told.entry.subject for told, _ in page["rows"]]
        before = page["older"]
        costs.append(len(queries))
    assert seen == [f"run {number}" for number in reversed(range(120))]
    assert costs[1] == costs[2]


def test_the_export_comes_in_batches_that_add_up_and_hold_no_formula(signed_in):
    person = signed_in("operator").user
    person.name = "=cmd|' /C calc'!A0"
    for number in range(views.BATCH + 2):
        audit.record(person, "table.created", "+-@="[number % 4] + "SUM(A1)", note=";=1+1")
    entries = AuditEntry.objects.order_by("-at", "-pk")
    first, last = views._next_csv_batch(entries, None)
    second, last = views._next_csv_batch(entries, last)
    assert views._next_csv_batch(entries, last) == (b"", None)
    rows = list(csv.reader(io.StringIO((first + second).decode())))
    assert [int(row[0]) for row in rows] == list(entries.values_list("pk", flat=True))
    assert [cell for row in rows for cell in row if cell.startswith(tuple("=+-@")) or ";=" in cell] == []


def test_personal_values_are_shown_searched_and_exported_until_they_are_erased(signed_in):
    admin = signed_in("admin")
    audit.record(None, "document.added", "Quill.pdf", collection="Letters")
    audit.record(None, "handoff.looked_up", "case 1", tool="find", arguments="Ann Quill")
    added = "Handrail added the document “Quill.pdf”"
    assert shown(admin, q="quill") == ["Handrail used the tool “find” from case 1", added]
    assert views._next_csv_batch(AuditEntry.objects.order_by("-at", "-pk"), None)[0].count(b"Quill") == 3
    audit.erase_values(["case 1"])
    assert shown(admin, q="quill") == [added] and last_told().details == ["Arguments: [erased]"]
