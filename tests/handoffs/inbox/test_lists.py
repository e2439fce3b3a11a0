import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from accounts.models import Team
from accounts.tokens import issue_token
from handoffs.inbox import lists
from handoffs.inbox.filters import VIEWS, InboxFilter
from handoffs.models import Priority
from tests.support.files import block, chain


def hours(number):
    return timezone.now() + timedelta(hours=number)


def listed(client, address="/inbox/"):
    reply = client.get(address)
    assert reply.status_code == 200
    return [int(number) for number in re.findall(r'id="case-(\d+)"', reply.text)]


def test_each_view_holds_its_cases_and_counts_them(signed_in, open_case):
    me, team = signed_in("operator"), Team.objects.create(name="Billing")
    team.members.add(me.user)
    mine, theirs = open_case(assignee=me.user), open_case(assignee=signed_in("operator").user, team=team)
    late = open_case(due_at=hours(-1), snoozed_until=hours(1))
    back, snoozed = open_case(snoozed_until=hours(-1)), open_case(snoozed_until=hours(1), assignee=me.user)
    done = open_case(status="cancelled", closed_at=hours(0))
    open_case(is_test=True)
    views = {
        "open": [late, mine, theirs, back],
        "mine": [mine],
        "unassigned": [late, back],
        "teams": [theirs],
        "overdue": [late],
        "snoozed": [snoozed],
        "done": [done],
    }
    for view, cases in views.items():
        assert listed(me, InboxFilter(view).address) == [case.pk for case in cases], view
    counted = re.findall(r'id="count-(\w+)"[^>]*>(\d+)', me.get("/inbox/news/?list").text)
    assert counted == [(view, str(len(cases))) for view, cases in views.items() if view != "done"]


def test_cases_are_ordered_by_priority_then_due_time_and_paged(signed_in, open_case, monkeypatch):
    monkeypatch.setattr(lists, "PAGE_SIZE", 2)
    monkeypatch.setattr(lists, "MAX_COUNTED", 3)
    low, later = open_case(priority=Priority.LOW, due_at=hours(1)), open_case(due_at=hours(5))
    sooner, urgent = open_case(due_at=hours(2)), open_case(priority=Priority.URGENT, due_at=hours(9))
    me = signed_in("operator")
    assert [listed(me, f"/inbox/?page={n}") for n in (1, 2, 3)] == [[urgent.pk, sooner.pk], [later.pk, low.pk], []]
    assert 'id="inbox-count">3+<' in me.get("/inbox/news/").text


def test_search_and_filters_narrow_a_view(signed_in, open_case):
    me, other = signed_in("operator"), chain(block("ask", question="?"), block("end"), name="Invoices")
    kettle, bill = (
        open_case("Refund the kettle?", "Émile, 100% sure"),
        open_case(file=other, request="x", kind="budget"),
    )
    for query in ("q=KETTLE+sure", "q=émile", "q=%25", f"q=%23{kettle.pk}", "trigger=asked"):
        assert listed(me, f"/inbox/?{query}") == [kettle.pk], query
    assert listed(me, f"/inbox/?workflow={bill.workflow_id}") == [bill.pk]
    assert listed(me, "/inbox/?q=kettle+invoices") == []
    assert f"Go to case {bill.pk}" in me.get(f"/inbox/done/?q=case+{bill.pk}").text


@pytest.mark.parametrize("query", ["page=0", "workflow=" + "9" * 30, "trigger=no", "q=" + "a+" * 11])
def test_a_bad_part_of_a_link_is_left_out_and_named(signed_in, open_case, query):
    me, case = signed_in("operator"), open_case()
    assert listed(me, f"/inbox/?{query}") == [case.pk]
    assert "was left out" in me.get(f"/inbox/?{query}").text


def test_a_limited_case_is_nowhere_for_an_outsider(signed_in, open_case):
    team, outsider = Team.objects.create(name="Payroll"), signed_in("operator")
    case = open_case("Secret?", team=team, is_limited=True, due_at=hours(-1), cause="The model “m”")
    for address in (*(InboxFilter(view).address for view in VIEWS), f"/inbox/?q={case.pk}"):
        assert not re.search("Secret|The model “m”", outsider.get(address).text)
    assert outsider.get(f"/inbox/news/?case={case.pk}").text.strip() == '<span id="inbox-count"></span>'
    for address in (f"/inbox/{case.pk}/triage/", f"/inbox/{case.pk}/group/"):
        assert (outsider.get(address).status_code, outsider.post(address).status_code) == (404, 404)

    token = {"Authorization": f"Bearer {issue_token(outsider.user, 'Test')}"}
    for query in ("", f"?run={case.run_id}"):
        assert outsider.get(f"/api/v1/handoffs{query}", headers=token).json() == {"items": []}
    assert outsider.get(f"/api/v1/handoffs/{case.pk}", headers=token).status_code == 404
    decision = (f"/api/v1/handoffs/{case.pk}/decision", {"action": "approve", "needed": False}, "application/json")
    assert outsider.post(*decision, headers=token).status_code == 404

    team.members.add(outsider.user)
    told = outsider.post(*decision, headers=token).json()
    assert (told["team"], told["assignee"], told["priority"]) == ("Payroll", None, "normal")
    assert told["due_at"].startswith(case.due_at.isoformat()[:19])
    case.refresh_from_db()
    assert case.was_needed is False


def test_a_poll_is_answered_only_when_there_is_news(signed_in, open_case):
    me = signed_in("operator")
    address = f"/inbox/news/?list&seen={me.get('/inbox/news/?list')['X-Seen']}"
    assert me.get(address).status_code == 204
    case = open_case()
    assert listed(me, address) == [case.pk]


def test_the_next_case_is_the_one_below_in_the_view_that_nobody_else_has(signed_in, open_case):
    me = signed_in("operator")
    first, second, _theirs, _elsewhere, last = (
        open_case(due_at=hours(n + 1), **fields)
        for n, fields in enumerate([{}, {}, {"assignee": signed_in("operator").user}, {"kind": "budget"}, {}])
    )
    address = f"/inbox/{second.pk}/?trigger=asked"
    for expected in (f"/inbox/{last.pk}/", f"/inbox/{first.pk}/", "/inbox/"):
        address = me.post(address, {"action": "approve", "next": "1"})["Location"]
        assert address == f"{expected}?trigger=asked"
    assert me.post(f"/inbox/{open_case().pk}/?view=mine", {"action": "approve"})["Location"] == "/inbox/mine/"


def test_the_number_of_queries_does_not_grow_with_the_cases(signed_in, open_case):
    me, team = signed_in("operator"), Team.objects.create(name="Billing")
    team.members.add(me.user)

    def add_one_to_each_view():
        open_case(snoozed_until=hours(1), team=team)
        open_case(status="decided", action="approve", decided_by=me.user, closed_at=hours(0), team=team)
        open_case(team=team, cause="The model “m”", due_at=hours(-1))
        return open_case(assignee=me.user, team=team, due_at=hours(-1))

    def queries(address):
        me.get(address)  # the first look at a case is also recorded
        with CaptureQueriesContext(connection) as made:
            assert me.get(address).status_code == 200
        return len(made)

    addresses = [
        *(InboxFilter(view).address for view in VIEWS),
        "/inbox/?q=order",
        f"/inbox/{add_one_to_each_view().pk}/",
    ]
    few = {address: queries(address) for address in addresses}
    for _ in range(8):
        add_one_to_each_view()
    assert {address: queries(address) for address in addresses} == few
