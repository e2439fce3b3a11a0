from django import template

from accounts.models import User
from workflows.agent.skills.knowing_when_to_ask import best_guess_in
from workflows.engine import daily_cap
from workflows.lib.values import Json
from workflows.models import Schedule, Workflow
from workflows.starts.open_tools import paused_links
from workflows.starts.schedules import schedule_problem
from workflows.starts.timing import Timing

register = template.Library()
register.filter("best_guess", best_guess_in)


@register.inclusion_tag("workflows/starts/schedule_badge.html")
def schedule_badge(workflow: Workflow) -> Json:
    """Show a schedule's timing with what stops it, if anything. Empty unless it has a next time or a missed one."""
    schedule = Schedule.objects.filter(workflow=workflow).first()
    if schedule is None or not (schedule.next_at or schedule.missed_because):
        return {}
    problem = schedule_problem(workflow, schedule.input) if schedule.next_at else schedule.missed_because
    return {"workflow": workflow, "timing": Timing(**schedule.timing), "problem": problem}


@register.inclusion_tag("workflows/starts/caps_reached.html")
def caps_reached(user: User) -> Json:
    return {"user": user, "reached": daily_cap.used_up_today()}


@register.inclusion_tag("workflows/starts/links_paused.html")
def links_paused() -> Json:
    return {"paused": paused_links()}
