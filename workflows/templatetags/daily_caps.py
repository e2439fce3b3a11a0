from django import template

from accounts.models import User
from workflows.engine import daily_cap
from workflows.lib.values import Json

register = template.Library()


@register.inclusion_tag("workflows/starts/caps_reached.html")
def caps_reached(user: User) -> Json:
    return {"user": user, "reached": daily_cap.used_up_today()}
