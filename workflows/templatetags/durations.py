from datetime import datetime

from django import template

from workflows.lib.values import duration

register = template.Library()
register.filter(duration)


@register.filter
def duration_until(start: datetime, end: datetime) -> str:
    return duration((end - start).total_seconds())
