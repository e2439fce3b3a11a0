from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from django.db import connection
from django.utils import timezone

from accounts.models import AuditEntry, Team, User
from accounts.refusal import Conflict
from handoffs.cases import signals
from handoffs.inbox import triage
from handoffs.inbox.filters import InboxFilter
from handoffs.models import Handoff, Priority


@pytest.fixture
def assigned():
    heard = []

    def hear(handoff, by, **_):
        heard.append((handoff.assignee, by))

    signals.case_assigned.connect(hear)
    yield heard
    signals.case_assigned.disconnect(hear)


def do(client, case, what, **fields):
    reply = client.post(f"/inbox/{case.pk}/triage/", {"do": what, **fields})
    case.refresh_from_db()
    return reply.text


def assign(client, case, **changes):
    """As the form sends it: each field with what it first showed."""
    shown = {"assignee": case.assignee_id or "", "team": case.team_id or "", "priority": case.priority}
    shown["is_limited"] = case.is_limited
    return do(client, case, "assign", **shown | changes, **{f"initial-{name}": was for name, was in shown.items()})


def audited(case):
    return list(AuditEntry.objects.filter(subject=str(case)).exclude(actor="").values_list("action", flat=True))


def test_a_claim_holds_until_its_owner_releases_it(signed_in, open_case, assigned):
    me, other, case = signed_in("operator"), signed_in("operator"), open_case()
    assert "is yours" in do(me, case, "claim")
    assert f"{me.user} claimed case {case.pk} first" in do(other, case, "claim")
    assert "not released" in do(other, case, "release")
    assert "only they can snooze" in do(other, case, "snooze-60")
    assert (case.assignee, case.snoozed_until) == (me.user, None)
    do(me, case, "release")
    assert assigned == [(me.user, me.user), (None, me.user)]
    assert sorted(audited(case)) == ["handoff.claimed", "handoff.released"]


def test_of_many_claims_at_once_one_wins(transactional_db, open_case):
    case, ready = open_case(), Barrier(6)
    people = [User.objects.create(name=f"claimer{n}", role="operator") for n in range(6)]

    def claim(person):
        ready.wait(20)
        try:
            return triage.claim(case, person)
        except Conflict as conflict:
            return str(conflict)
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        told = dict(zip(people, pool.map(claim, people), strict=True))
    winner = Handoff.objects.get(pk=case.pk).assignee
    assert told.pop(winner) == f"Case {case.pk} is yours."
    assert all(words.startswith(f"{winner} claimed") for words in told.values())


def test_a_case_goes_only_to_someone_who_may_see_it(signed_in, open_case):
    me, outsider, team = signed_in("operator"), signed_in("operator"), Team.objects.create(name="Payroll")
    team.members.add(me.user)
    case = open_case(team=team, is_limited=True)
    assert "because it is limited to Payroll" in assign(me, case, assignee=outsider.user.pk, priority=1)
    assert "Choose again" in assign(me, case, assignee=signed_in("builder").user.pk)
    assert "needs a team" in assign(me, case, team="")
    assign(me, case, is_limited=False)
    assert (case.assignee, case.team, case.is_limited, case.priority) == (None, team, True, Priority.NORMAL)
    assert audited(case) == []

    assign(signed_in("admin"), case, is_limited=False, assignee=outsider.user.pk)
    assert (case.assignee, case.is_limited) == (outsider.user, False)


def test_a_case_that_changes_team_keeps_its_limit_and_leaves_its_assignee(signed_in, open_case, assigned):
    me, ours, theirs = signed_in("operator"), Team.objects.create(name="Ours"), Team.objects.create(name="Theirs")
    ours.members.add(me.user)
    case = open_case(team=ours, is_limited=True, assignee=me.user, snoozed_until=timezone.now() + timedelta(hours=1))
    assign(me, case, team=theirs.pk)
    assert (case.team, case.is_limited, case.assignee, case.snoozed_until) == (theirs, True, None, None)
    assert (assigned, audited(case)) == ([(None, me.user)], ["handoff.reassigned"])
    assert "You can no longer see it" in me.get("/inbox/").text


def test_changing_the_priority_does_not_undo_a_claim_made_meanwhile(signed_in, open_case):
    me, other, case = signed_in("operator"), signed_in("operator"), open_case()
    triage.claim(case, other.user)
    assign(me, case, priority=Priority.URGENT)
    assert (case.assignee, case.priority) == (other.user, Priority.URGENT)


@pytest.mark.parametrize(("due_in", "back_in"), [(300, 60), (20, 20)])
def test_a_snoozed_case_comes_back_by_itself_at_the_latest_when_due(signed_in, open_case, due_in, back_in):
    me, now = signed_in("operator"), timezone.now()
    case = open_case(due_at=now + timedelta(minutes=due_in))
    do(me, case, "snooze-60")
    assert (case.due_at, audited(case)) == (now + timedelta(minutes=due_in), ["handoff.snoozed"])
    for minutes, view in ((back_in - 1, "snoozed"), (back_in + 1, "open")):
        then = now + timedelta(minutes=minutes)
        assert [one for one in ("open", "snoozed") if case in InboxFilter(one).cases(me.user, then)] == [view]


def test_a_snooze_ends_on_request_or_when_the_requester_writes(signed_in, open_case):
    me, later = signed_in("operator"), timezone.now() + timedelta(hours=1)
    one, other = open_case(snoozed_until=later), open_case(snoozed_until=later)
    do(me, one, "wake")
    signals.requester_wrote.send(Handoff, handoff=other)
    assert list(InboxFilter().cases(me.user, timezone.now())) == [one, other]


def test_what_cannot_be_done_is_explained(signed_in, open_case):
    me = signed_in("operator")
    assert "is overdue" in do(me, open_case(due_at=timezone.now()), "snooze-60")
    assert "already closed" in do(me, open_case(status="cancelled"), "claim")
    assert "test run" in do(me, open_case(is_test=True), "claim")
    assert "Reload" in do(me, open_case(), "snooze-99999999999")
    assert not Handoff.objects.exclude(assignee=None, snoozed_until=None).exists()
