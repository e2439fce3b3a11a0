from django import template

from monitor.learning.standing import Standing
from monitor.operations.workers import outage
from workflows.models import Workflow

register = template.Library()
register.simple_tag(outage)


@register.simple_tag
def risk_standing(workflow: Workflow, false_alarms: object = None) -> Standing:
    return Standing(workflow, false_alarms if isinstance(false_alarms, float) and 0 < false_alarms < 1 else None)


@register.filter
def in_percent(share: float) -> str:
    """Without the sign, and with no more decimals than it has."""
    return f"{round(share * 100, 2):g}"
