import pytest

from accounts.models import AuditEntry, Team
from monitor.learning.labels import Label, label_of, labels_of
from tests.support.learning import ASKS
from tests.support.mock import call
from workflows.models import Receipt, Run
from workflows.models.run import Limit


def mark(client, run, how):
    return client.post(f"/runs/{run.pk}/mark/", {"mark": how})


@pytest.mark.parametrize(
    ("action", "needed", "helpful", "expected"),
    [
        (None, None, None, None),
        (None, None, True, (True, "rating")),
        ("resume", True, True, (False, "handoff")),
        ("resume", None, True, None),
        ("resume", False, None, (True, "handoff")),
        ("resume", False, False, (False, "rating")),
        ("cancel", False, None, None),
        ("approve", True, True, (True, "rating")),
    ],
)
def test_the_sources_of_a_label_have_an_order_and_a_mark_comes_first(desk, action, needed, helpful, expected):
    run = desk.decide(desk.case("Hi", call("refund")), action, needed=needed).run if action else desk.run("Hi")
    Receipt.objects.create(run=run, was_helpful=helpful)
    unmarked = [Label(run.pk, *expected)] if expected else []
    assert list(labels_of(desk.workflow)) == unmarked
    for how, did_well in (("right", True), ("wrong", False)):
        assert "Marked by operator1" in mark(desk.operator, run, how).text
        assert list(labels_of(desk.workflow)) == [Label(run.pk, did_well, "mark", "operator1")]
    mark(desk.operator, run, "none")
    assert list(labels_of(desk.workflow)) == unmarked
    assert AuditEntry.objects.filter(action="run.marked", subject=str(run)).count() == 3


def test_one_needed_handoff_outweighs_a_later_one_that_was_not(desk):
    run = desk.decide(desk.case("Hi"), needed=True, then=[ASKS]).run
    assert label_of(run) is None, "it has not ended"
    desk.decide(run.handoffs.latest("pk"), needed=False)
    page = desk.builder.get(f"/runs/{run.pk}/").text
    assert "An operator said that the handoff was needed." in page
    assert "run-mark-right" not in page


def test_only_a_real_finished_run_that_the_operator_may_see_can_be_marked(desk):
    waiting, test, limited, usual = desk.case("Hi").run, desk.run("Hi"), desk.run("Hi"), desk.run("Hi")
    Run.objects.filter(pk=test.pk).update(is_test=True)
    Limit.objects.create(run=limited, source=limited, team=Team.objects.create(name="Legal"))
    assert [mark(desk.operator, run, "right").status_code for run in (waiting, test, limited)] == [422, 422, 404]
    assert (mark(desk.operator, usual, "maybe").status_code, mark(desk.builder, usual, "right").status_code) == (
        422,
        403,
    )
    assert list(labels_of(desk.workflow)) == []
