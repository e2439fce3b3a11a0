from django import template

from accounts.models import User
from handoffs.models import Handoff
from handoffs.talk.conversation import is_open_to, turn_of
from handoffs.talk.views import shown
from workflows.lib.values import Json

register = template.Library()


@register.simple_tag
def talk_of(handoff: Handoff, reader: User) -> Json | None:
    if (turn := turn_of(handoff)) is None:
        return None
    return shown(handoff, turn, reader) | {"may_write": handoff.is_open and is_open_to(turn, reader)}
