from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest
from django.db import connection
from django.utils import timezone

from accounts.models import AuditEntry
from handoffs.decisions.decide import Decision, decide
from handoffs.due_times.clock import chase_overdue_cases
from handoffs.models import Handoff, Priority
from handoffs.models.deadline import Clock, Deadline, WorkingHours
from handoffs.models.notice import Notice
from tests.support.deadlines import APPROVAL, assign, due_times_form, open_case, run_out, team_of
from tests.support.files import agent_file, block, chain
from tests.support.mock import KEY, Http, call, say
from workflows.agent.ask_person import ASK_PERSON
from workflows.engine import journal
from workflows.engine.events import RunStarted
from workflows.models import Run
from workflows.models.starts import Remark
from workflows.runner import remarks
from workflows.runner.advance import advance
from workflows.runner.runs import create_run

pytestmark = pytest.mark.django_db(transaction=True)
END = block("end", output="Went on")


@pytest.fixture
def admin(signed_in, settings, mock):
    settings.HANDRAIL_PRIVATE_TARGETS = [mock.address]
    settings.OPENAI_BASE_URL, settings.OPENAI_API_KEY, settings.OPENAI_MODEL = f"{mock.url}/v1", KEY, "mock"
    return signed_in("admin")


def save(admin, **changes):
    assert admin.post("/due-times/", due_times_form(**changes)).status_code == 302


def told(client):
    return list(Notice.objects.filter(person=client.user).order_by("pk").values_list("words", flat=True))


def audited(action):
    return AuditEntry.objects.filter(action=action).count()


def test_a_case_is_due_by_its_priority_until_it_is_decided(admin):
    case = open_case()
    assert case.due_at == case.run.expected_at == case.created_at + timedelta(hours=8)
    chase_overdue_cases()
    assert not audited("handoff.escalated")
    assign(case, admin.user, snoozed_until=timezone.now() + timedelta(days=2))
    assert Clock.objects.get().next_at == case.created_at + timedelta(hours=8)
    assign(case, admin.user, priority=Priority.URGENT)
    soon = case.created_at + timedelta(minutes=30)
    assert (Handoff.objects.get().due_at, Run.objects.get().expected_at, Clock.objects.get().next_at) == (soon,) * 3
    assert "<span>Due " in admin.get(f"/inbox/{case.pk}/").text
    decide(case, Decision(action="approve"), admin.user)
    assert (Run.objects.get().expected_at, Clock.objects.get().next_at) == (None, None)


def test_the_saved_hours_count_for_new_cases_only(admin):
    earlier = open_case()
    day = timezone.now().astimezone(ZoneInfo("Asia/Tokyo")).date() + timedelta(days=2)
    save(admin, zone="Asia/Tokyo", days=[day.weekday()], opens="09:00", closes="17:30", holidays=f"{day}\n")
    assert f"{open_case().due_at.astimezone(ZoneInfo('Asia/Tokyo')):%F %R}" == f"{day + timedelta(days=7)} 17:00"
    assign(earlier, admin.user, assignee=admin.user)
    assert Handoff.objects.get(pk=earlier.pk).due_at == earlier.created_at + timedelta(hours=8)
    assert "Asia/Tokyo" in AuditEntry.objects.get(action="due_times.changed", subject="working hours").detail


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"days": []}, "at least one day"),
        ({"holidays": "2027-01-01 25/12/2027"}, "“25/12/2027” is not a date"),
        ({"normal_due": 0}, "1 or more"),
        ({"normal_grace": 1001}, "at most 1,000 hours"),
        ({"normal_outcome": "approve"}, "not one of the available choices"),
        ({"normal_outcome": "cancel", "normal_words": " "}, "Write a reason"),
    ],
)
def test_a_bad_setting_is_explained_and_nothing_is_saved_or_lost(admin, changes, words):
    page = admin.post("/due-times/", due_times_form(opens="07:15", **changes)).text
    assert words in page
    assert 'value="07:15"' in page
    assert not WorkingHours.objects.exists()
    assert not Deadline.objects.exists()


def test_an_overdue_case_goes_to_the_chosen_team_and_is_then_reminded_of(admin, signed_in):
    first, senior = signed_in("operator"), signed_in("operator")
    seniors = team_of("Seniors", senior)
    save(admin, normal_team=seniors.pk)
    case = open_case(team=team_of("Front", first))
    assign(case, first.user, assignee=first.user, snoozed_until=timezone.now() + timedelta(days=9))
    run_out(case)
    assert (case.team, case.assignee, case.snoozed_until) == (seniors, None, None)
    assert Clock.objects.get().next_at > timezone.now() + timedelta(hours=23)
    assert "Escalated to Seniors" in senior.get(f"/inbox/{case.pk}/").text
    run_out(case)
    assert case.is_open
    assert audited("handoff.escalated") == 1
    assert told(first) == ["New case", "Overdue, escalated to Seniors"]
    assert told(senior) == ["Overdue, escalated to Seniors", "Still overdue"]


def test_a_limited_case_stays_with_its_team_and_goes_to_the_admins(admin, signed_in):
    outsider = signed_in("operator")
    save(admin, normal_team=team_of("Seniors", outsider).pk)
    case = open_case(team=team_of("Payroll", signed_in("operator")), is_limited=True)
    run_out(case)
    assert (case.team.name, case.is_limited) == ("Payroll", True)
    assert (told(admin), told(outsider)) == (["Overdue, escalated to the admins"], [])
    assert outsider.get(f"/inbox/{case.pk}/").status_code == 404


def test_a_team_with_nobody_in_it_is_not_escalated_to(admin, signed_in):
    save(admin, normal_team=team_of("Empty").pk)
    run_out(case := open_case(team=team_of("Front", signed_in("operator"))))
    assert (case.team.name, told(admin)) == ("Front", ["Overdue, escalated to the admins"])


def test_a_lower_priority_takes_back_an_escalation(admin):
    save(admin, normal_outcome="cancel")
    run_out(case := open_case())
    assign(case, admin.user, priority=Priority.LOW)
    assert Clock.objects.values_list("escalated_at", "next_at").get() == (None, case.due_at)


def test_timing_out_is_announced_audited_noticed_and_shown(admin):
    save(admin, normal_outcome="cancel")
    run_out(case := open_case())
    assert "will be cancelled" in admin.get(f"/inbox/{case.pk}/").text
    run_out(case)
    assert (case.action, case.decided_by, case.run.status) == ("cancel", None, "cancelled")
    assert "Too late." in journal.read(case.run_id)[-1].event.reason
    assert (audited("handoff.timed_out"), told(admin)[-1]) == (1, "Timed out and cancelled")
    assert "Timed out: nobody decided it" in admin.get(f"/inbox/{case.pk}/").text


def paused(kind, mock):
    match kind:
        case "approval":
            return open_case(APPROVAL)
        case "question":
            return open_case(chain(block("ask", question="Which?", answer="text"), END))
        case "condition":
            rules = [{"value": "{{start.message}}", "test": "over", "against": "100"}]
            return open_case(chain(block("condition", rules=rules), END, links=[("condition", "no", "end")]))
        case "wait":
            return open_case(chain(block("wait", how="until", until="{{start.message}}"), END))
    mock.tools["add_note"] = lambda _: Http(500)
    turn = {"held call": call("refund"), "unknown outcome": call("add_note")}
    mock.script(turn.get(kind, call(ASK_PERSON.name, question="May I?")), say("Not done."))
    return open_case(agent_file(mock))


@pytest.mark.parametrize("chosen", ["reject", "cancel"])
@pytest.mark.parametrize(
    "kind", ["approval", "question", "condition", "wait", "held call", "agent's question", "unknown outcome"]
)
def test_no_outcome_is_ever_an_approval(admin, mock, kind, chosen):
    save(admin, normal_outcome=chosen)
    run_out(case := paused(kind, mock))
    run_out(case)
    advance(case.run_id)
    run = Run.objects.get()
    refused = {"approval": "Not paid", "held call": "Not done."}
    if chosen == "cancel" and kind != "unknown outcome":
        assert run.status == "cancelled"
    elif chosen == "reject" and kind in refused:
        assert (case.action, run.output) == ("reject", refused[kind])
    else:
        assert (case.is_open, run.status, told(admin)[-1]) == (True, "waiting", "Still overdue")
        assert "· will be" not in admin.get(f"/inbox/{case.pk}/").text
    assert (len(mock.calls("refund")), len(mock.calls("add_note"))) == (0, kind == "unknown outcome")


def test_many_workers_at_once_escalate_each_case_once(admin):
    cases = [open_case() for _ in range(5)]
    Clock.objects.update(next_at=timezone.now())

    def work(_):
        chase_overdue_cases()
        connection.close()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))
    assert audited("handoff.escalated") == len(cases)
    assert told(admin)[len(cases) :] == ["Overdue, escalated to the admins"] * len(cases)


def test_a_test_run_has_no_due_time_and_tells_nobody(admin):
    run = create_run(open_case().run.version, RunStarted({"message": "Bo"}), is_test=True)
    advance(run.pk)
    assert Handoff.objects.get(run=run).due_at is None
    assert told(admin) == ["New case"]


def test_a_case_does_not_time_out_while_an_operator_talks_with_its_requester(admin):
    Deadline.objects.create(priority=Priority.NORMAL, due_minutes=60, grace_minutes=60, outcome="cancel")
    case = open_case()
    run_out(case)
    remarks.post_remark(case.run_id, "I am looking into it.", by=admin.user, key="1")
    run_out(case)
    assert Handoff.objects.get().is_open
    Remark.objects.update(created_at=timezone.now() - timedelta(hours=2))
    run_out(case)
    assert Handoff.objects.get().action == "cancel"
