import json
import re
from html import unescape

import pytest
from asgiref.sync import async_to_sync
from django.utils.html import strip_tags

from monitor.backtest import runner, views
from monitor.learning.labels import mark_run
from monitor.models import StoredPolicy
from monitor.policies.store import set_policy
from tests.support.files import action
from tests.support.learning import HelpDesk
from tests.support.mock import call

pytestmark = pytest.mark.one_mode
LOOK = call("get_order", id="A1")
SCORE = {
    "format": 1,
    # It would stop every run at its first step.
    "weights": {"bias": 9.0, "signals": {}, "marks": {}, "moments": {}, "usual_rarity": 1.0},
    "trial": {
        "good": [n / 100 for n in range(39)],
        "failed": [0.1, 0.36, 0.9],
        "good_already_stopped": 0,
        "auroc": 0.8,
        "auroc_at_least": 0.7,
    },
}


@pytest.fixture
def admin(signed_in):
    return signed_in("admin")


@pytest.fixture
def desk(mock, settings, signed_in):
    return HelpDesk(mock, settings, signed_in)


def looked(desk, times, did_well=None):
    run = desk.run("Where is <b>A1</b>?", *[LOOK] * times)
    if did_well is not None:
        mark_run(run, did_well, desk.operator.user)
    return run


@async_to_sync
async def lines_of(response):
    return [json.loads(line) async for line in response.streaming_content]


def tried(admin, workflow, typed):
    page = f"/triggers/{workflow.pk}/" if workflow else "/triggers/"
    shown = {key: value for key, value in admin.get(page).context["form"].initial.items() if value is not None}
    return lines_of(admin.post(f"{page}backtest/", shown | typed))[-1]


def words(html):
    return " ".join(unescape(strip_tags(html.replace("</t", " </t"))).split())


def test_a_moved_setting_is_tried_beside_the_saved_one_and_not_saved(admin, desk):
    for times, did_well in ((2, False), (2, False), (2, True), (2, None), (1, True), (1, False)):
        looked(desk, times, did_well)
    parts = tried(admin, desk.workflow, {"repetition-limit": 1})
    said = words(parts["backtest"])
    assert "stopped 4 of 6 runs: 2 that failed, 1 that went well, 1 with no label." in said
    assert "Failed 3 2 0 Went well 2 1 0 No label 1 1 0" in said
    assert "<b>" not in parts["backtest"]
    assert words(parts["brief-repetition"]) == "stops 4 of 6 past runs"
    assert not StoredPolicy.objects.exists()


def test_each_trigger_is_counted_by_itself_at_a_step_that_the_run_page_has(admin, desk):
    looked(desk, 2, did_well=False)
    parts = tried(admin, desk.workflow, {"repetition-limit": 1, "budget-turns": 1})
    assert "stopped 1 of 1 run" in words(parts["backtest"])
    for kind in ("repetition", "budget"):
        page, step = re.search(r'href="(.+?)#(.+?)"', parts[f"tried-{kind}"]).groups()
        assert f'id="{step}" class="step step-call' in admin.get(page).text


def test_a_watching_trigger_says_what_it_would_stop_and_a_loosened_one_what_it_lets_go(admin, desk):
    looked(desk, 2, did_well=False)
    set_policy(desk.workflow, {"repetition": {"limit": 1}}, by=None)
    parts = tried(admin, desk.workflow, {"repetition-mode": "watch"})
    assert "stopped 0 of 1 run" in words(parts["backtest"])
    assert "would no longer be stopped" in parts["backtest"]
    assert "would have flagged 1 of 1 run: 1 that failed" in words(parts["tried-repetition"])


def test_an_approval_is_no_false_alarm_and_hides_no_later_stop(admin, desk, mock):
    desk.publish(actions=[action(mock, "get_order"), action(mock, "refund", "high_stakes")])
    case = desk.decide(desk.case("Refund A1", call("refund", id="A1")), "approve", then=[LOOK, LOOK])
    mark_run(case.run, True, desk.operator.user)
    said = words(tried(admin, desk.workflow, {})["backtest"])
    assert "stopped 0 of 1 run" in said
    assert "1 run would have waited for an approval" in said
    assert "stopped 1 of 1 run" in words(tried(admin, desk.workflow, {"repetition-limit": 1})["backtest"])


def test_a_named_topic_is_by_design_and_a_many_part_request_is_not(admin, desk):
    desk.run("Where is A1? Can you cancel A2? Will you call my lawyer?")
    typed = {"complexity-topics": "lawyer"}
    assert "stopped 0 of 1 run" in words(tried(admin, desk.workflow, typed)["backtest"])
    typed |= {"complexity-request_mode": "handoff", "complexity-parts": 2}
    said = words(tried(admin, desk.workflow, typed)["backtest"])
    assert "stopped 1 of 1 run" in said
    assert "1 run would have waited for an approval" in said


def test_a_score_is_judged_only_by_its_held_out_trial(admin, desk):
    looked(desk, 1, did_well=False)
    set_policy(desk.workflow, {"risk": {"mode": "handoff", "score": SCORE}}, by=None)
    said = words(tried(admin, desk.workflow, {"risk-false_alarms": 10})["backtest"])
    assert "stopped 0 of 1 run" in said
    assert "stops 2 of 3 that failed and 3 of 39 that went well (as saved: 1 and 1)" in said


def test_the_default_is_tried_on_every_workflow_under_its_own_settings(admin, desk):
    first = looked(desk, 2)
    desk.publish()
    looked(desk, 2)
    set_policy(desk.workflow, {"repetition": {"limit": 9}}, by=None)
    parts = tried(admin, None, {"repetition-limit": 1})
    assert "stopped 1 of 2 runs" in words(parts["backtest"])
    assert f"/runs/{first.pk}/#" in parts["backtest"]


def test_it_is_bounded_in_runs_and_in_time_and_tells_its_progress(admin, desk, monkeypatch):
    for _ in range(3):
        looked(desk, 0)
    monkeypatch.setattr(runner, "MAX_BACKTEST_RUNS", 2)
    monkeypatch.setattr(views, "PROGRESS_EVERY_SECONDS", -1)
    *_, progress, last = lines_of(admin.post(f"/triggers/{desk.workflow.pk}/backtest/"))
    assert 'value="2"' in progress["backtest"]
    assert "0 of 2 runs" in last["backtest"]
    monkeypatch.setattr(runner, "MAX_BACKTEST_SECONDS", -1)
    assert "Time ran out" in tried(admin, desk.workflow, {})["backtest"]


def test_a_mistake_is_named_in_place_of_an_answer(admin, desk):
    assert "Enter a whole number from 1 to 1,000" in tried(admin, desk.workflow, {"repetition-limit": 0})["backtest"]
    assert desk.builder.post("/triggers/backtest/").status_code == 403


def test_the_page_counts_each_alarm_once_and_what_operators_said(admin, desk, django_capture_on_commit_callbacks):
    def row(page):
        return words(re.search(r'id="trigger-repetition".*?</dl>', admin.get(page).text, re.S)[0])

    set_policy(desk.workflow, {"repetition": {"mode": "nudge", "limit": 1}}, by=None)
    with django_capture_on_commit_callbacks(execute=True):
        cases = [desk.case("Where is A1?", LOOK, LOOK, LOOK) for _ in range(3)]
    fired = "Fired 6 times: 3 handed off, 3 nudged, 0 only recorded."
    assert fired in row("/triggers/")
    with django_capture_on_commit_callbacks(execute=True):
        for case, needed in zip(cases, (True, False, None), strict=True):
            desk.decide(case, "cancel", needed=needed)
    assert f"{fired} Operators called 1 of the 2" in row(f"/triggers/{desk.workflow.pk}/")
    desk.publish()
    assert "It has not fired" in row(f"/triggers/{desk.workflow.pk}/")


def test_an_acting_score_is_not_hidden_by_the_total_and_its_card_follows_the_typed_share(admin, desk):
    looked(desk, 1, did_well=False)
    set_policy(desk.workflow, {"risk": {"mode": "handoff", "score": SCORE}}, by=None)
    typed = {"risk-mode": "handoff", "risk-false_alarms": 10}
    lines = lines_of(admin.post(f"/triggers/{desk.workflow.pk}/backtest/", typed))
    parts = {name: words(html) for line in lines for name, html in line.items()}
    assert parts["backtest"].startswith("Apart from the risk score")
    assert parts["brief-risk"] == "stops 5 of 42 past runs"
    assert "With 10% of good runs" in parts["risk-card-curve"]
    assert "caught 2 of 3" in parts["risk-card-curve"]
