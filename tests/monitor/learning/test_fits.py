from datetime import timedelta

import pytest
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone

from monitor.learning import fits
from monitor.learning.fits import risk_settings
from monitor.models import Fit, HistoryFile, Opinions, StoredScore
from monitor.policies.store import own_policy, policy_file, set_policy
from monitor.risk import fitting
from tests.support.recordings import labelled_runs
from workflows.engine import events as e
from workflows.engine.journal import Journal
from workflows.models import Run, Version

NEW_THINGS = [f"{one}{other}" for one in "abcdefgh" for other in "abcdefgh"]
FALLEN, TOO_MANY = "has become less accurate", "far more good runs than you chose"


@pytest.fixture
def choose(admin, workflow):
    return lambda **form: admin.post(reverse("learning", args=[workflow.pk]), form, follow=True).text


@pytest.fixture
def card(admin, workflow):
    return lambda **more: render_to_string(
        "monitor/learning/card.html", {"workflow": workflow, "user": admin.user, **more}
    )


def test_it_says_how_many_labels_are_missing_and_cannot_be_fitted_or_act(upload, admin, workflow, choose, card):
    assert "10 more runs that failed" in upload([run | {"success": True} for run in labelled_runs(12)])
    assert "10 more runs that failed" in card()
    assert "too few labelled runs" in admin.post(reverse("learning_fit", args=[workflow.pk]), follow=True).text
    assert "cannot act until" in choose(percent=5, mode="handoff")
    assert not Fit.objects.exists() and not own_policy(workflow)


def test_a_fit_only_records_until_the_admin_lets_it_act(upload, fit, choose, workflow, card):
    set_policy(None, {"risk": {"mode": "handoff"}}, by=None)
    upload(labelled_runs())
    text = fit()
    assert "It has beaten chance" in text and "came from nowhere" in text
    assert risk_settings(workflow).effective_mode == "watch"
    assert "With 20% of good runs" in card(false_alarms=0.2)
    choose(percent="7.5", mode="handoff")
    assert (risk_settings(workflow).effective_mode, risk_settings(workflow).false_alarms) == ("handoff", 0.075)
    upload(labelled_runs(seed=1))
    assert "Hands runs to a person" in fit()
    for typed in ("", "0", "51", "nan", "five"):
        assert "from 0.1% to 50%" in choose(percent=typed)
    assert risk_settings(workflow).false_alarms == 0.075


def test_a_score_that_learned_nothing_cannot_act(upload, fit, choose, workflow):
    upload(labelled_runs(is_noise=True))
    text = fit()
    assert "has not beaten chance" in text and "more labelled runs" in text and "Let it hand" not in text
    assert "cannot act until" in choose(percent=5, mode="handoff")


def test_settings_saved_during_a_fit_are_kept(upload, fit, workflow, monkeypatch):
    read = fits._build_examples

    def read_while_an_admin_saves(*given):
        examples = read(*given)
        set_policy(workflow, {"budget": {"turns": 7}, "risk": {"false_alarms": 0.2}}, by=None)
        return examples

    monkeypatch.setattr(fits, "_build_examples", read_while_an_admin_saves)
    upload(labelled_runs())
    fit()
    assert own_policy(workflow) == {"budget": {"turns": 7}, "risk": {"false_alarms": 0.2}}
    assert risk_settings(workflow).score


def test_a_lost_fit_is_noticed_and_only_the_new_one_counts(upload, ask, page):
    upload(labelled_runs())
    lost = ask()
    assert ask() == lost and "Waiting to start" in page()
    Fit.objects.update(alive_at=timezone.now() - timedelta(minutes=1))
    assert "was interrupted" in page()
    again = ask()
    fits.run_fit_attempt(*lost)
    assert not StoredScore.objects.exists()
    fits.run_fit_attempt(*again)
    assert "It has beaten chance" in page() and "was interrupted" not in page()


def test_a_fit_that_fails_says_why_and_changes_nothing(upload, fit, monkeypatch):
    upload(labelled_runs(things=["lamp"]))
    assert "all of 1 task" in fit()
    upload(labelled_runs(seed=1))
    monkeypatch.setattr(fitting, "fit", lambda _: 1 / 0)
    assert "The fit went wrong" in fit()
    assert not StoredScore.objects.exists()


def test_good_runs_that_other_triggers_stop_count_against_the_share(upload, fit, workflow):
    set_policy(workflow, {"budget": {"turns": 1}}, by=None)
    upload(runs := labelled_runs())
    assert "use up this share" in fit()
    assert risk_settings(workflow).score.trial.good_already_stopped == sum(run["success"] for run in runs)


def test_what_follows_a_persons_correction_does_not_teach_the_score(fit, workflow):
    version = Version.objects.create(workflow=workflow, number=1, content=workflow.draft)
    for number, thing in enumerate(NEW_THINGS[:30]):
        failed = bool(number % 2)
        journal = Journal(Run.objects.create(workflow=workflow, version=version), [])
        for event in (
            e.RunStarted({"message": f"My {thing} is broken."}),
            e.BlockStarted("agent"),
            e.AgentBriefed("", ""),
            e.Paused("latency", "Slow.", ["resume"]),
            e.Decided("resume", "Ann", guidance="That was wrong." * failed),
            e.ModelReplied("Sorry, my mistake." if failed else "Done."),
            e.RunEnded("succeeded"),
        ):
            journal.add(event)
        journal.commit()
        Opinions.objects.create(run=journal.run, is_right=not failed)
    fit()
    score = risk_settings(workflow).score
    assert "said:sorry" not in score.weights.marks and not score.trial.beats_chance


def test_it_warns_on_page_and_card_when_new_runs_go_otherwise(upload, fit, page, card):
    upload(labelled_runs())
    fit()
    assert "no clear fall" in upload(labelled_runs(40, seed=1, things=NEW_THINGS))
    assert FALLEN not in card() and TOO_MANY not in card()
    upload([run | {"success": not run["success"]} for run in labelled_runs(64, seed=2, things=NEW_THINGS)])
    assert all(warning in text for warning in (FALLEN, TOO_MANY) for text in (page(), card()))
    assert FALLEN not in fit()


def test_runs_that_the_fit_saw_are_never_taken_for_new_ones(upload, fit, admin, workflow):
    upload(labelled_runs())
    fit()
    admin.post(reverse("history_file", args=[HistoryFile.objects.get().pk]))
    assert "So far: 0 and 0" in upload(labelled_runs())
    brought = policy_file(workflow)
    set_policy(workflow, {}, by=None)
    set_policy(workflow, brought, by=None)
    assert "So far: 0 and 0" in upload(labelled_runs(seed=3))
