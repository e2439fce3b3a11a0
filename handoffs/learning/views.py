from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from accounts.access import allow, signed_in
from accounts.models import Role
from accounts.refusal import Refused
from handoffs.cases.access import visible_case
from handoffs.cases.case import case_of
from handoffs.learning.teaching import save_as_lesson


@allow(Role.OPERATOR)
@require_POST
def save_lesson(request: HttpRequest, handoff_id: int) -> HttpResponse:
    handoff = visible_case(request, handoff_id)
    try:
        save_as_lesson(handoff, case_of(handoff), signed_in(request))
        messages.success(request, "Saved as a lesson. The agent gets it once a builder has accepted it.")
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect("case", handoff.pk)
