from django import template

from handoffs.models import Handoff
from handoffs.models.briefing import Briefing, BriefingSettings
from workflows.llm.servers import default_label

register = template.Library()


@register.simple_tag
def briefing_on(handoff: Handoff) -> Briefing | None:
    return Briefing.objects.filter(pk=handoff.pk).first()


@register.simple_tag
def briefing_model() -> str:
    return BriefingSettings.current().model or default_label() or ""
