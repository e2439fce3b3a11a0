import pytest

from config.listeners import LISTENERS
from handoffs.models.notice import Notice
from tests.monitor.run_page.test_runs import publish, run_of
from tests.support.source import modules, names_used
from workflows.engine import events

pytestmark = pytest.mark.one_mode


def test_each_signal_calls_only_its_listed_listeners_in_the_listed_order():
    assert {signal: signal._live_receivers(None)[0] for signal in LISTENERS} == LISTENERS


def test_no_listener_is_connected_by_importing_its_module():
    assert [path for path, tree in modules().items() if "django.dispatch.receiver" in names_used(tree)] == []


def test_a_case_is_given_to_whoever_took_over_before_anyone_is_told_of_it(signed_in):
    asker, _colleague = signed_in("operator"), signed_in("operator")
    run = run_of(publish("Order help"), events.TimerSet("2999-01-01T00:00:00+00:00"))
    asker.post(f"/runs/{run.pk}/take-over/")
    assert list(Notice.objects.values_list("person", "kind")) == [(asker.user.pk, "opened")]
