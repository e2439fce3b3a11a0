from datetime import timedelta

from django.utils import timezone

from monitor.models import StoredUsual
from monitor.usual import learn_usual
from tests.support.teams import published
from workflows.models import Run, Status


def test_what_is_usual_is_learned_again_when_it_is_old_or_a_quarter_more_runs_have_ended(transactional_db):
    workflow, learned_from = published(), set()

    def end_a_run():
        Run.objects.create(workflow=workflow, version=workflow.published, status=Status.SUCCEEDED)
        learn_usual(workflow.pk)
        learned_from.update(StoredUsual.objects.values_list("runs", flat=True))

    for _ in range(60):
        end_a_run()
    assert learned_from == {10, 13, 17, 22, 28, 35, 44}
    StoredUsual.objects.update(learned_at=timezone.now() - timedelta(minutes=6))
    end_a_run()
    assert StoredUsual.objects.get().runs == 50
