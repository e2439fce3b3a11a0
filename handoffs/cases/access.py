from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from accounts.access import current_user
from accounts.models import User
from handoffs.models import Handoff


def visible_case(request: HttpRequest, handoff_id: int) -> Handoff:
    """Return the case, or raise 404: to someone who may not read a case, it does not exist."""
    cases = Handoff.objects.visible_to(current_user(request))
    return get_object_or_404(cases.select_related("run__version", "team", "assignee", "decided_by"), pk=handoff_id)


def may_see(user_id: int, handoff_id: int) -> bool:
    """Whether the user may see the case now, which may differ from when the request or the socket began."""
    user = User.objects.filter(pk=user_id, is_active=True).first()
    return user is not None and Handoff.objects.visible_to(user).filter(pk=handoff_id).exists()
