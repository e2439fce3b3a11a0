from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from accounts.access import allow, signed_in
from accounts.models import Role, User
from accounts.refusal import Refused
from handoffs.cases.access import visible_case
from handoffs.models import Handoff
from handoffs.talk.conversation import messages_up_to, turn_of, write_to_requester
from workflows.lib.values import Json
from workflows.models import Receipt
from workflows.models.starts import new_key


@allow(Role.OPERATOR)
@require_http_methods(["GET", "POST"])
@never_cache
def case_talk(request: HttpRequest, handoff_id: int) -> HttpResponse:
    """The conversation, or 204 while it is as it was `seen`. A POST adds the operator's message to it first."""
    handoff, user, refusal = visible_case(request, handoff_id), signed_in(request), None
    if (turn := turn_of(handoff)) is None:
        raise Http404
    if request.method == "GET":
        if request.GET.get("seen") == _mark(handoff, turn):
            return HttpResponse(status=204)
        return render(request, "handoffs/talk/log.html", shown(handoff, turn, user))
    text, once = (request.POST.get(name, "") for name in ("words", "once"))
    try:
        write_to_requester(handoff, text, user, once or new_key())
    except Refused as refused:
        refusal = refused
    response = render(request, "handoffs/talk/sent.html", shown(handoff, turn, user) | {"refusal": refusal})
    if refusal is None:
        response.headers["HX-Trigger"] = "talk:sent"
    return response


def shown(handoff: Handoff, turn: Receipt, reader: User) -> Json:
    # The mark is read first, so that a message which comes between the two is fetched again and never missed.
    mark = _mark(handoff, turn)
    return {"handoff": handoff, "mark": mark, "said": messages_up_to(turn, reader), "once": new_key()}


def _mark(handoff: Handoff, turn: Receipt) -> str:
    return f"{handoff.status}-{turn.run.remarks.count()}"
