from django.dispatch import receiver

from handoffs import signals
from handoffs.lifecycle import INBOX
from handoffs.models import Handoff
from workflows.engine import broadcast
from workflows.engine.signals import remark_made
from workflows.models import Run
from workflows.models.starts import Remark
from workflows.runner.talk import with_a_person


@receiver(remark_made)
def tell_whoever_has_it(run: Run, remark: Remark, **_: object) -> None:
    """Hundreds of a run's parts may have cases, so each assignee or team hears of only their oldest."""
    if remark.by:
        return
    cases = Handoff.objects.filter(run__in=with_a_person(run.pk), status=Handoff.Status.OPEN).order_by("-pk")
    for handoff in {(one.assignee_id, one.team_id): one for one in cases}.values():
        signals.requester_wrote.send(Handoff, handoff=handoff)
        broadcast.after_commit(INBOX)
