"""Each request is counted once, for those who may see it, and its numbers outlive it."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import OperationalError, connection, transaction

from console.dashboard import counting
from console.dashboard.counting import measure_requests
from console.privacy.erasure import erase_subject
from console.privacy.subjects import DataSubject
from handoffs.decisions.decide import Decision, decide
from handoffs.models.total import Mark, Total, Uncounted
from handoffs.teams.changes import remove_team
from handoffs.teams.routing import move_to_team
from tests.support.dashboard import count_all, links, listed, sheet, tiles
from tests.support.files import block
from tests.support.teams import ask, open_case, published, rule, started, team_of, work
from workflows.models import Entry, Run


@pytest.fixture
def admin(signed_in):
    return signed_in("admin")


def plain(count):
    workflow = published(block("end", output="Done"))
    return [started(workflow) for _ in range(count)]


def answered(run, by):
    decide(open_case(run), Decision(action="finish", output="Yes", needed=True), by.user)
    work()
    return run


def counted(client):
    return sum(tiles(client.get("/dashboard/")))


def in_a_thread(job):
    try:
        return job()
    finally:
        connection.close()


def test_a_crash_half_way_loses_nothing_and_counts_nothing_twice(admin, monkeypatch):
    runs, save, saved = plain(3), Total.save, []

    def save_then_die(total):
        save(total)
        saved.append(total)
        if len(saved) == 2:
            raise OperationalError("the connection was lost")

    with monkeypatch.context() as patched, pytest.raises(OperationalError):
        patched.setattr(Total, "save", save_then_die)
        counting.count_ended_requests()
    assert (Uncounted.objects.count(), Total.objects.count(), Mark.objects.count()) == (3, 0, 0)
    count_all()
    counting.queue_for_counting(runs[0])  # as if its end were announced again
    count_all()
    assert [total.counts["runs"] for total in Total.objects.all()] == [3, 3, 3]


def test_workers_that_count_at_once_count_each_request_once(transactional_db):
    ids, together = [run.pk for run in plain(12)], Barrier(4)

    def count(first):
        measured = measure_requests(ids[first : first + 6])
        together.wait(60)
        return counting.count_once(measured)

    with ThreadPoolExecutor(4) as pool:
        taken = list(pool.map(in_a_thread, [lambda first=first: count(first) for first in (0, 2, 4, 6)]))
    assert sum(taken) == 12 and [total.counts["runs"] for total in Total.objects.all()] == [12, 12, 12]


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer, and no locks on rows")
def test_counting_waits_for_no_run_that_someone_has_locked(transactional_db):
    held, _ = plain(2)
    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        Run.objects.select_for_update().get(pk=held.pk)
        pool.submit(in_a_thread, counting.count_ended_requests).result(60)
        assert list(Uncounted.objects.values_list("pk", flat=True)) == [held.pk]


def test_a_journal_that_cannot_be_read_holds_up_no_count(admin):
    broken, _ = plain(2)
    assert Entry.objects.filter(run=broken, type="block_started").update(data={"from": "another release"})
    count_all()
    assert counted(admin) == 2


def test_the_numbers_outlive_their_runs_and_the_list_says_so(admin):
    gone, kept = plain(2)
    count_all()
    (never_counted,) = plain(1)
    measured = measure_requests([never_counted.pk])
    for run in (gone, never_counted):
        erase_subject(DataSubject.of_run(run), by=admin.user)
    assert counting.count_once(measured) == 0 and counted(admin) == 2
    page = admin.get("/dashboard/runs/", {"figure": "alone"})
    assert listed(page) == [kept.pk] and "1 of them was removed" in page.text


def test_what_is_limited_to_a_team_is_in_no_figure_of_an_outsider(signed_in, admin):
    member, outsiders = signed_in("operator"), [signed_in("operator"), signed_in("builder")]
    rule(team_of("HR", member), limited=True)
    each = block("each", "for_each", items="{{start.list}}")
    ends = {"beside": [block("all", "end", output="Done")], "links": [("each", "done", "all")]}
    whole = started(published(each, ask(question="Right?"), block("end", output="Yes"), **ends), {"list": ["a"]})
    answered(whole.children.get(), member)
    limited = answered(started(published()), member)
    assert not any("being counted" in one.get("/dashboard/").text for one in outsiders)
    (open_to_all,) = plain(1)
    count_all()
    assert counted(member) == counted(admin) == 3
    assert listed(member.get("/dashboard/runs/", {"figure": "person"})) == [limited.pk, whole.pk]
    for outsider in outsiders:
        assert tiles(page := outsider.get("/dashboard/")) == [1, 0, 0, 0, 0] and "stall-boot" not in page.text
        for link in links(admin.get("/dashboard/")):
            page = outsider.get(link)
            assert listed(page) in ([], [open_to_all.pk]) and f"<p>{len(listed(page))} run" in page.text
        assert [len(sheet(outsider, name)) for name in ("outcomes", "triggers", "stalls")] == [1, 0, 0]
        assert "No version has runs" in outsider.get("/dashboard/compare/", {"workflow": limited.workflow_id}).text


def test_a_limited_case_stays_hidden_when_a_later_one_opens_its_run(signed_in, admin):
    rule(team_of("HR"), limited=True)
    run = answered(started(published(ask(), ask("again"), block("end", output="Done"))), admin)
    move_to_team(open_case(run), None, is_limited=False)
    answered(run, admin)
    count_all()
    assert (counted(admin), counted(signed_in("operator"))) == (1, 0)


def test_the_figures_of_a_removed_team_go_where_its_cases_go(signed_in, admin):
    heir, stranger, workflow = signed_in("operator"), signed_in("operator"), published()
    rule(team := team_of("HR"), limited=True)
    first = answered(started(workflow), admin)
    count_all()
    second = answered(started(workflow), admin)
    measured = measure_requests([second.pk])
    remove_team(team, people := team_of("People", heir), by=admin.user)
    assert counting.count_once(measured) == 0, "it was measured for a team that is gone"
    count_all()
    assert (counted(heir), counted(stranger)) == (2, 0)
    remove_team(people, None, by=admin.user)
    assert listed(stranger.get("/dashboard/runs/", {"figure": "runs"})) == [second.pk, first.pk]


def test_the_list_of_runs_fills_its_page_from_behind_many_that_are_hidden(signed_in, monkeypatch):
    monkeypatch.setattr("monitor.run_page.views.PAGE_SIZE", 2)
    rule(team_of("HR"), limited=True)
    workflow, shown = published(), [run.pk for run in plain(2)]
    for _ in range(5):
        started(workflow)
    shown += [run.pk for run in plain(1)]
    page = signed_in("operator").get("/runs/")
    assert listed(page) == [shown[2], shown[1]] and f"before={shown[1]}" in page.text
