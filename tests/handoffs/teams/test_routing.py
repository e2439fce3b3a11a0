import pytest

from accounts import people
from accounts.models import AuditEntry, Team
from handoffs.decisions.decide import Decision, decide
from handoffs.models import Handoff, Priority
from handoffs.models.route import Route
from handoffs.teams.routing import move_to_team, rule_for
from tests.support.files import block
from tests.support.teams import ask, open_case, published, rule, started, team_of, work
from workflows.engine.child_scheduler import MAX_CHILD_DEPTH
from workflows.models import Chat, Receipt, Run
from workflows.models.run import MAX_RUN_DEPTH

pytestmark = pytest.mark.django_db
END = block("end", output="Settled")


def answer(run):
    decide(open_case(run), Decision(action="finish", output="Yes"), None)
    work()


def sees(client, run):
    return Run.objects.visible_to(client.user).contains(run)


def below(parent, workflow=None):
    version = (workflow or parent.workflow).published
    return Run.objects.create(workflow=version.workflow, version=version, parent=parent, root=parent.root or parent)


def with_items():
    """Asks before its items, for each of them, and after."""
    each = block("each", "for_each", items="{{start.list}}")
    links = [("each", "each", "ask"), ("ask", "next", "one"), ("each", "done", "after"), ("after", "next", "end")]
    beside = [ask(question="{{each.item}}?"), block("one", "end", output="Yes"), ask("after", "Good?"), END]
    workflow = published(ask("before", "Go?"), each, links=links, beside=beside)
    return workflow, started(workflow, {"message": "this", "list": ["a", "b"]})


def test_a_case_that_fits_no_rule_has_no_team():
    rule(team_of("Other"), kind="latency", priority=Priority.URGENT)
    case = open_case(started(published()))
    assert (case.team, case.priority, case.is_limited) == (None, Priority.NORMAL, False)


def test_a_new_case_gets_its_rules_team_and_priority():
    rule(team := team_of("Money"), workflow := published(), "asked", priority=Priority.HIGH)
    case = open_case(started(workflow))
    assert (case.team, case.priority, case.is_limited) == (team, Priority.HIGH, False)


def test_the_most_specific_rule_wins_from_a_tools_own_workflow_up_to_any():
    outer, tool, team = published(), published(), team_of("Money")
    run = below(started(outer), tool)
    rule(team, published(), "asked")
    rule(team, tool, "latency")
    order = [(workflow, kind) for workflow in (tool, outer, None) for kind in ("asked", "")]
    for expected in reversed([rule(team, *one) for one in reversed(order)]):
        assert rule_for(run, "asked") == expected
        expected.delete()
    assert rule_for(run, "asked") is None


def test_a_later_case_of_a_limited_run_stays_limited_whatever_the_rules_say():
    first = rule(team := team_of("HR"), workflow := published(ask(), ask("again"), END), limited=True)
    run = started(workflow)
    first.delete()
    rule(team_of("Everyone"), workflow, priority=Priority.LOW)
    answer(run)
    case = open_case(run)
    assert (case.team, case.is_limited, case.priority) == (team, True, Priority.LOW)


def test_a_limited_item_limits_the_run_above_and_its_later_case_but_not_a_sibling(signed_in):
    outsider, team = signed_in("operator"), team_of("HR")
    _, run = with_items()
    answer(run)
    first, second = run.children.order_by("place")
    move_to_team(open_case(first), team, is_limited=True)
    assert [sees(outsider, one) for one in (run, first, second)] == [False, False, True]
    answer(first)
    answer(second)
    assert (open_case(run).team, open_case(run).is_limited) == (team, True)


def test_a_run_with_items_limited_to_two_teams_takes_both(signed_in):
    one, both = signed_in("operator"), signed_in("operator")
    _, run = with_items()
    answer(run)
    for item, team in zip(run.children.order_by("place"), (team_of("A", one, both), team_of("B", both)), strict=True):
        move_to_team(open_case(item), team, is_limited=True)
    assert (sees(one, run), sees(both, run)) == (False, True)


def test_the_runs_that_a_limited_run_starts_are_limited_to_any_depth(signed_in):
    member, outsider = signed_in("operator"), signed_in("operator")
    _, run = with_items()
    move_to_team(open_case(run), team := team_of("HR", member), is_limited=True)
    answer(run)
    assert {(case.team, case.is_limited) for case in map(open_case, run.children.all())} == {(team, True)}
    assert MAX_RUN_DEPTH == MAX_CHILD_DEPTH
    for _ in range(MAX_CHILD_DEPTH):
        run = below(run)
        assert (sees(member, run), sees(outsider, run)) == (True, False)


def test_the_later_turns_of_a_chat_are_limited_since_they_are_told_of_the_earlier(signed_in):
    outsider, workflow = signed_in("operator"), published()
    chat = Chat.objects.create(workflow=workflow, requester="someone", key="one")
    turns = [Receipt.objects.create(run=started(workflow), chat=chat).run for _ in range(3)]
    move_to_team(open_case(turns[1]), team := team_of("HR"), is_limited=True)
    assert [sees(outsider, run) for run in (*turns, below(turns[2]))] == [True, False, False, False]
    assert turns[2].limiting_teams() == [team]


def test_a_limit_moves_with_its_case_and_is_lifted_with_it(signed_in):
    old, new = signed_in("operator"), signed_in("operator")
    rule(team_of("Old", old), limited=True)
    case = open_case(run := started(published()))
    case.assignee = old.user
    case.save()
    move_to_team(case, team := team_of("New", new), is_limited=True)
    assert (sees(old, run), sees(new, run), open_case(run).assignee) == (False, True, None)
    move_to_team(case, team, is_limited=False)
    assert sees(old, run)


@pytest.mark.parametrize("limited", [False, True])
@pytest.mark.parametrize("how", ["leaves", "deactivated", "builder"])
def test_a_case_is_not_left_with_someone_who_will_not_decide_it(signed_in, how, limited):
    admin, holder, other = signed_in("admin"), signed_in("operator"), signed_in("operator")
    rule(team := team_of("HR", holder, other), workflow := published(), limited=limited)
    held, others, closed = (open_case(started(workflow)) for _ in range(3))
    Handoff.objects.update(assignee=holder.user, snoozed_until=held.created_at)
    Handoff.objects.filter(pk=others.pk).update(assignee=other.user)
    Handoff.objects.filter(pk=closed.pk).update(status="decided")
    if how == "leaves":
        admin.post(f"/teams/{team.pk}/", {"name": "HR", "members": [other.user.pk]})
    elif how == "deactivated":
        people.deactivate(holder.user, by=admin.user)
    else:
        people.change_role(holder.user, how, by=admin.user)
    assert [case.assignee for case in Handoff.objects.order_by("pk")] == [None, other.user, holder.user]
    assert Handoff.objects.get(pk=held.pk).snoozed_until is None
    assert AuditEntry.objects.get(action="handoff.taken_back").subject == str(held)


def test_an_admin_who_becomes_an_operator_keeps_only_the_cases_they_can_see(signed_in):
    holder = signed_in("admin")
    rule(team_of("HR"), workflow := published(), limited=True)
    started(workflow)
    started(published())
    Handoff.objects.update(assignee=holder.user)
    people.change_role(holder.user, "operator", by=signed_in("admin").user)
    assert [case.assignee for case in Handoff.objects.order_by("pk")] == [None, holder.user]


@pytest.mark.one_mode
@pytest.mark.parametrize("limited", [True, False])
def test_nobody_is_chosen_in_advance_to_read_the_limited_cases_of_a_removed_team(signed_in, limited):
    rule(team := team_of("Payroll"), limited=limited)
    team_of("Anyone")
    page = signed_in("admin").get(f"/teams/{team.pk}/").text
    assert (' required><option value="" disabled selected>' in page) == limited


def test_a_removed_team_hands_its_cases_rules_and_limits_on_or_lifts_them(signed_in):
    admin, old, new = signed_in("admin"), signed_in("operator"), signed_in("operator")
    first, second = team_of("First", old), team_of("Second", new)
    rule(first, limited=True)
    run = started(published())
    Handoff.objects.update(assignee=old.user)
    assert "1 rule and 1 case (1 open, 1 limited to it)" in admin.get(f"/teams/{first.pk}/").text
    for refused in ({}, {"heir": first.pk}, {"heir": "nobody"}):
        assert "Choose " in admin.post(f"/teams/{first.pk}/remove/", refused, follow=True).text
        assert Team.objects.count() == 2

    admin.post(f"/teams/{first.pk}/remove/", {"heir": second.pk})
    case = open_case(run)
    assert (case.team, case.is_limited, case.assignee, Route.objects.get().team) == (second, True, None, second)
    assert (sees(old, run), sees(new, run)) == (False, True)

    admin.post(f"/teams/{second.pk}/remove/", {"heir": ""})
    assert (open_case(run).is_limited, Route.objects.count(), sees(old, run)) == (False, 0, True)


@pytest.mark.parametrize(
    ("sent", "words"),
    [
        ({"do": "team", "name": " money "}, "already called"),
        ({"do": "team", "name": "x" * 81}, "at most 80 characters"),
        ({"do": "rule", "priority": 3, "is_limited": "on"}, "Choose the team that alone"),
        ({"do": "rule", "priority": 9}, "Select a valid choice"),
        ({"do": "rule", "priority": 3, "team": "9" * 30}, "Select a valid choice"),
    ],
)
def test_bad_input_is_explained_and_changes_nothing(signed_in, sent, words):
    team_of("Money")
    page = signed_in("admin").post("/teams/", sent).text
    assert words in page
    assert sent.get("name", "") in page
    assert (Team.objects.count(), Route.objects.count()) == (1, 0)


def test_a_second_rule_for_the_same_cases_replaces_the_first(signed_in):
    admin, team = signed_in("admin"), team_of("HR")
    admin.post("/teams/", {"do": "rule", "priority": 1})
    page = admin.post("/teams/", {"do": "rule", "priority": 2, "team": team.pk, "is_limited": "on"}, follow=True)
    assert "This replaces the rule" in page.text
    assert Route.objects.get().team == team
    assert "From no team, urgent priority to HR only, high priority" in admin.get("/audit/").text


def test_the_page_warns_of_a_limited_team_with_no_active_operator(signed_in):
    admin, member = signed_in("admin"), signed_in("operator")
    rule(team_of("HR", member, signed_in("builder")), limited=True)
    rule(team_of("Open to all"), kind="asked")
    assert "has no active operator" not in admin.get("/teams/").text
    people.deactivate(member.user, by=admin.user)
    assert "“HR” has no active operator" in admin.get("/teams/").text
