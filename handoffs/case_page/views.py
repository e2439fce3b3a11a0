"""A case's page, and the parts of it that change without leaving it."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from accounts import audit
from accounts.access import allow, signed_in
from accounts.models import Role
from accounts.polling import polled
from accounts.refusal import Conflict, Refused
from handoffs.case_page.live import closing_of, mark_of, news_of
from handoffs.case_page.lookups import last_arguments, look_up, read_actions
from handoffs.case_page.notes import add_note, notes_on, readers_of
from handoffs.cases.access import visible_case
from handoffs.cases.case import Case, case_of
from handoffs.decisions.call_form.edits import checked, form_for
from handoffs.decisions.decide import DID, LONGEST_TEXT, Decision, decide
from handoffs.decisions.options import options_for
from handoffs.decisions.outcome import outcome_for
from handoffs.decisions.sheet import Sheet
from handoffs.inbox.next_case import after_deciding
from handoffs.models import Handoff
from handoffs.summary.summary import summary_of
from handoffs.summary.words import tool_name
from monitor.run_page.timeline import steps_of
from monitor.watcher.kinds import KINDS
from workflows.agent.skills.decomposition import plan_of
from workflows.lib.values import Json, as_text, canonical, in_words
from workflows.resources.uploads import takes_files
from workflows.tools.kinds import tool_kind_of, tool_of


@allow(Role.OPERATOR, Role.BUILDER)
@require_GET
def case_of_run(request: HttpRequest, run_id: int) -> HttpResponse:
    latest = Handoff.objects.visible_to(signed_in(request)).filter(run__id=run_id).order_by("seq").last()
    return redirect("case", latest.pk) if latest else redirect("run", run_id)


@allow(Role.OPERATOR, Role.BUILDER)
@require_http_methods(["GET", "POST"])
@never_cache
@takes_files
def case_page(request: HttpRequest, handoff_id: int) -> HttpResponse:
    handoff, user = visible_case(request, handoff_id), signed_in(request)
    case, error, status = case_of(handoff), "", 200
    in_panel = handoff.is_test and "X-Test-Panel" in request.headers
    sheet = Sheet.of(request, case)
    if request.method == "POST":
        try:
            decision = sheet.decision()
            decide(handoff, decision, user)
        except Refused as refusal:
            handoff = visible_case(request, handoff_id)
            error, status = str(refusal), 409 if isinstance(refusal, Conflict) else 422
        else:
            return HttpResponse(status=204) if in_panel else _onward(request, handoff, decision)
    context = _for_slots(handoff, case)
    if "standing" in request.GET:
        return render(request, "handoffs/case_page/standing.html", context)
    audit.record_seen(user, handoff)
    context |= {"summary": summary_of(handoff, case, user), "error": error}
    context |= {"sheet": sheet, "held_name": case.held and tool_name(case.held)}
    if in_panel:
        return render(request, "handoffs/case_page/in_test_panel.html", context, status=status)
    context |= {
        "outcome": None if handoff.is_open else outcome_for(handoff, case),
        "steps": steps_of(case.lines, case.file),
        "plan": plan_of(case.state),
        "read_tools": [(name, in_words(name)) for name in read_actions(case.file)],
        "notes": notes_on(handoff),
        "draft": request.POST.get("note", ""),
        "readers": readers_of(handoff).exclude(pk=user.pk).values_list("name", flat=True),
    }
    return render(request, "handoffs/case_page/page.html", context, status=status)


def _onward(request: HttpRequest, handoff: Handoff, decision: Decision) -> HttpResponse:
    goes_on = "" if decision.action == "cancel" else " The run carries on."
    messages.success(request, f"Case {handoff.pk}: you {DID[decision.action]}.{goes_on}")
    is_own = handoff.is_test or handoff.run.started_by_id == request.user.pk
    return (
        redirect("run", handoff.run_id) if is_own and "next" not in request.POST else after_deciding(request, handoff)
    )


def _for_slots(handoff: Handoff, case: Case) -> Json:
    return {
        "handoff": handoff,
        "case": case,
        "run": handoff.run,
        "kind": KINDS.get(handoff.kind),
        "mark": mark_of(handoff),
        "source_text": case.source_text,
    }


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
    return render(request, "handoffs/case_page/noted.html", {"handoff": handoff, "notes": notes_on(handoff), **said})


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
    context["kind"] = tool_kind_of(action)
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
    return render(request, "handoffs/case_page/lookup.html", context)
