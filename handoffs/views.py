from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods

from accounts import audit
from accounts.access import allow, signed_in
from accounts.models import Role
from accounts.refusal import Conflict, Refused
from handoffs.case import Case, case_of
from handoffs.decide import DID, Decision, decide
from handoffs.desk.lookups import read_actions
from handoffs.desk.notes import notes_on, readers_of
from handoffs.desk.outcome import outcome_for
from handoffs.desk.sheet import Sheet
from handoffs.finding import visible_case
from handoffs.live import mark_of
from handoffs.models import Handoff
from handoffs.queue.next_case import after_deciding
from handoffs.summary.summary import summary_of
from handoffs.summary.words import tool_name
from monitor.rules.kinds import KINDS
from monitor.timeline import steps_of
from workflows.agent.skills.checklist import plan_of
from workflows.lib.values import Json, in_words
from workflows.resources.uploads import takes_files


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
        return render(request, "handoffs/desk/standing.html", context)
    audit.record_seen(user, handoff)
    context |= {"summary": summary_of(handoff, case, user), "error": error}
    context |= {"sheet": sheet, "held_name": case.held and tool_name(case.held)}
    if in_panel:
        return render(request, "handoffs/in_test_panel.html", context, status=status)
    context |= {
        "outcome": None if handoff.is_open else outcome_for(handoff, case),
        "steps": steps_of(case.lines, case.file),
        "plan": plan_of(case.state),
        "read_tools": [(name, in_words(name)) for name in read_actions(case.file)],
        "notes": notes_on(handoff),
        "draft": request.POST.get("note", ""),
        "readers": readers_of(handoff).exclude(pk=user.pk).values_list("name", flat=True),
    }
    return render(request, "handoffs/case.html", context, status=status)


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
