from django import template

from monitor.learning.score_status import ScoreStatus
from monitor.operations.workers import outage
from workflows.models import Workflow

register = template.Library()
register.simple_tag(outage)


@register.simple_tag
def risk_standing(workflow: Workflow, false_alarms: object = None) -> ScoreStatus:
    return ScoreStatus(workflow, false_alarms if isinstance(false_alarms, float) and 0 < false_alarms < 1 else None)


@register.filter
def in_percent(share: float) -> str:
    """A share as a percentage, without the sign, and with no more decimals than it has."""
    return f"{round(share * 100, 2):g}"
