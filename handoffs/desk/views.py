"""The parts of the case page that change without leaving it."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from accounts.access import allow, signed_in
from accounts.models import Role
from accounts.polling import polled
from accounts.refusal import Refused
from handoffs.case import case_of
from handoffs.decide import LONGEST_TEXT
from handoffs.desk.lookups import last_arguments, look_up, read_actions
from handoffs.desk.notes import add_note, notes_on
from handoffs.edits import checked, form_for
from handoffs.finding import visible_case
from handoffs.live import closing_of, news_of
from handoffs.options import options_for
from workflows.lib.values import Json, as_text, canonical, in_words
from workflows.tools.kinds import tool_of


@allow(Role.OPERATOR)
@require_GET
def case_news(request: HttpRequest, handoff_id: int) -> HttpResponse:
    handoff = visible_case(request, handoff_id)
    fragments = "".join(news_of(handoff, signed_in(request)).values())
    return polled(request, fragments if handoff.is_open else fragments + closing_of(handoff))


@allow(Role.OPERATOR)
@require_POST
def case_note(request: HttpRequest, handoff_id: int) -> HttpResponse:
    handoff, typed = visible_case(request, handoff_id), request.POST.get("note", "")
    try:
        said: Json = {"not_told": add_note(handoff, typed, signed_in(request))}
    except Refused as refusal:
        said = {"note_error": str(refusal), "draft": typed}
    return render(request, "handoffs/desk/noted.html", {"handoff": handoff, "notes": notes_on(handoff), **said})


@allow(Role.OPERATOR, Role.BUILDER)
@require_http_methods(["GET", "POST"])
@never_cache
def case_lookup(request: HttpRequest, handoff_id: int) -> HttpResponse:
    handoff = visible_case(request, handoff_id)
    case, name = case_of(handoff), request.GET.get("tool", "")
    if (action := read_actions(case.file).get(name)) is None:
        raise Http404
    arguments = last_arguments(case, name)
    form = form_for(tool_of(action).parameters, arguments, request.POST, "lookup")
    context: Json = {"handoff": handoff, "action": action, "name": in_words(name), "form": form}
    if request.method == "POST":
        try:
            context["result"] = result = look_up(
                handoff, name, checked(form) if form else arguments, signed_in(request)
            )
        except Refused as refusal:
            context["error"] = str(refusal)
        else:
            fits = result.outcome == "ok" and result.value is not None and len(as_text(result.value)) <= LONGEST_TEXT
            supply = next((one for one in options_for(case) if one.action == "supply"), None)
            context |= {"supply": supply, "found": canonical(result.value)} if fits else {}
    return render(request, "handoffs/desk/lookup.html", context)
