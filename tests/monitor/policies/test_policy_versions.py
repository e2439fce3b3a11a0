from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from accounts.models import User
from monitor.guard import with_version_recording
from monitor.policies.store import StalePolicy, own_policy, policy_file, policy_for, set_policy, versions_of
from monitor.run_page.live import RunFeed
from tests.monitor.backtest.test_backtests import SCORE
from tests.support.teams import published, started


@pytest.fixture
def workflow(db):
    return published()


@pytest.fixture
def admin(signed_in):
    return signed_in("admin")


def test_the_history_says_who_changed_what_and_a_version_can_be_restored(admin, workflow):
    set_policy(workflow, {"budget": {"turns": 5}, "risk": {"score": SCORE}}, by=admin.user)
    set_policy(workflow, {"budget": {"turns": 9}, "errors": {"mode": "off"}}, by=None)
    page = admin.get(f"/triggers/{workflow.pk}/history/").text
    for said in ("by admin1", "from 5 to 9", "from the default to “Off”", "a risk score added", "score removed"):
        assert said in page
    address = f"/triggers/versions/{versions_of(workflow).last().pk}/"
    assert "from 9 to 5" in admin.get(address).text
    assert "Nothing was restored" in admin.post(address, {"based_on": 1}, follow=True).text
    admin.post(address, {"based_on": 2})
    assert policy_file(workflow) == {"budget": {"turns": 5}, "risk": {"score": SCORE}}
    assert [one.number for one in versions_of(workflow)] == [3, 2, 1]


def test_a_stale_tab_saves_only_after_it_has_shown_what_it_would_overwrite(admin, workflow):
    address = f"/triggers/{workflow.pk}/"
    opened = admin.get(address).context["based_on"]
    set_policy(workflow, {"errors": {"limit": 8}}, by=None)
    for sent in ({"reset": "yes"}, {"budget-turns": 77}):
        refused = admin.post(address, sent | {"based_on": opened})
        assert "from the default to 8" in refused.text
        assert own_policy(workflow) == {"errors": {"limit": 8}}
    assert 'value="77"' in refused.text
    assert admin.post(address, {"preset": "careful", "based_on": opened}).context["based_on"] == opened
    admin.post(address, {"budget-turns": 77, "based_on": refused.context["based_on"]})
    assert own_policy(workflow) == {"budget": {"turns": 77}}


def test_a_score_fitted_meanwhile_is_kept_without_asking(admin, workflow):
    set_policy(workflow, {"risk": {"score": SCORE}}, by=None)
    admin.post(f"/triggers/{workflow.pk}/", {"budget-turns": 7, "based_on": 0})
    assert policy_file(workflow) == {"budget": {"turns": 7}, "risk": {"score": SCORE}}


def test_saving_with_no_change_makes_no_version(admin, workflow):
    shown = {key: value for key, value in admin.get("/triggers/").context["form"].initial.items() if value is not None}
    assert "Nothing had changed" in admin.post("/triggers/", shown, follow=True).text
    assert not versions_of(None).exists()
    assert [set_policy(workflow, {"risk": {"score": SCORE}}, by=None) for _ in range(2)] == [True, False]


@pytest.mark.django_db(transaction=True)
def test_of_saves_at_the_same_moment_one_wins():
    def save(turns):
        try:
            return set_policy(None, {"budget": {"turns": turns}}, by=None, based_on=0)
        except StalePolicy:
            return False
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(save, range(1, 5))) == 1


def test_a_run_records_each_policy_that_judged_it_once(admin, signed_in, workflow, django_assert_num_queries):
    run, in_force = started(workflow), [policy_for(workflow.pk)]
    run.judged_by.all().delete()
    for _claim in range(2):
        read = with_version_recording(run, lambda: in_force[-1])
        with django_assert_num_queries(1):
            assert all(read() is in_force[-1] for _ in range(20))
    set_policy(None, {"budget": {"turns": 5}}, by=None)
    set_policy(workflow, {"budget": {"turns": 6}}, by=None)
    in_force.append(policy_for(workflow.pk))
    read()
    default, own = versions_of(None).get(), versions_of(workflow).get()
    assert [(one.default, one.own) for one in run.judged_by.all()] == [(None, None), (default, own)]
    link = f'href="/triggers/versions/{own.pk}/"'
    assert link in admin.get(f"/runs/{run.pk}/").text
    for_operator = signed_in("operator").get(f"/runs/{run.pk}/").text
    assert "version 1 of the default" in for_operator
    assert link not in for_operator


def test_an_open_run_page_is_told_which_policy_judges_the_run(workflow):
    run, user = started(workflow), User.objects.create(name="Ada", role="operator")
    run.judged_by.all().delete()
    feed = RunFeed(run, run.last_seq)
    assert "Judged by" not in feed.next_message(user)
    with_version_recording(run, lambda: policy_for(workflow.pk))()
    assert "Judged by" in feed.next_message(user)
