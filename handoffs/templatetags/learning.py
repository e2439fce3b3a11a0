from django import template

from accounts.models import User
from handoffs.case import Case
from handoffs.decide import outcome_of
from handoffs.learning.similar import similar_to
from handoffs.learning.teaching import teaching_in
from handoffs.models import Handoff
from handoffs.models.situation import Situation
from workflows.engine.events import LessonGiven
from workflows.lib.values import Json

register = template.Library()


@register.simple_tag
def learned(handoff: Handoff, case: Case, user: User) -> Json:
    """The lessons that the agent had, the lesson that this case gave or could give, and cases like it."""
    given = [line.event for line in case.lines if isinstance(line.event, LessonGiven)]
    if handoff.is_test:
        return {"given": given}
    if handoff.is_open:
        return {"given": given, "similar": [(past, outcome_of(past)) for past in similar_to(handoff, case, user)]}
    situation = Situation.objects.select_related("lesson").filter(pk=handoff.pk).first()
    lesson = situation and situation.lesson
    return {"given": given, "lesson": lesson, "can_teach": situation and not lesson and teaching_in(handoff, case)}
