from django.db import models

from accounts.models import Team
from handoffs.models.handoff import Priority
from monitor.watcher.kinds import KINDS
from workflows.models import Workflow


class Route(models.Model):
    """A routing rule. With no `workflow` or no `kind`, it fits any."""

    workflow = models.ForeignKey(Workflow, models.CASCADE, null=True, related_name="+", db_index=False)
    kind = models.CharField(max_length=32, blank=True)
    team = models.ForeignKey(Team, models.CASCADE, null=True, related_name="routes")
    priority = models.PositiveSmallIntegerField(choices=Priority.choices, default=Priority.NORMAL)
    is_limited = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workflow", "kind"], name="one_route_per_workflow_and_kind"),
            models.UniqueConstraint(fields=["kind"], condition=models.Q(workflow=None), name="one_route_per_kind"),
        ]

    def __str__(self) -> str:
        return f"{self.workflow or 'Any workflow'}, {self.trigger}"

    @property
    def trigger(self) -> str:
        return KINDS[self.kind].label if self.kind in KINDS else self.kind or "Any trigger"
