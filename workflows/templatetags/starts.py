from django import template

from accounts.models import User
from workflows.engine import daily_cap
from workflows.lib.values import Json
from workflows.models import Schedule, Workflow
from workflows.starts.schedules import problem_with
from workflows.starts.timing import Timing

register = template.Library()


@register.inclusion_tag("workflows/starts/schedule_badge.html")
def schedule_badge(workflow: Workflow) -> Json:
    schedule = Schedule.objects.filter(workflow=workflow).first()
    if schedule is None or not (schedule.next_at or schedule.missed_because):
        return {}
    problem = problem_with(workflow, schedule.input) if schedule.next_at else schedule.missed_because
    return {"workflow": workflow, "timing": Timing(**schedule.timing), "problem": problem}


@register.inclusion_tag("workflows/starts/caps_reached.html")
def caps_reached(user: User) -> Json:
    return {"user": user, "reached": daily_cap.used_up_today()}
