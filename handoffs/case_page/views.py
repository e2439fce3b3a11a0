"""A case's page, and the parts of it that change without leaving it."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from accounts import audit
from accounts.access import allow, current_user
from accounts.models import Role
from accounts.refusal import Conflict, Refused
from accounts.sockets import poll_response
from handoffs.case_page.documents import documents_of
from handoffs.case_page.live import case_fingerprint, render_closed_notice, render_live_fragments
from handoffs.case_page.lookups import call_read_tool, last_arguments, read_actions
from handoffs.case_page.notes import add_note, notes_of, users_who_can_read
from handoffs.cases.access import visible_case
from handoffs.cases.case import Case, load_case
from handoffs.decisions.call_form.edits import build_form, validated_arguments
from handoffs.decisions.decide import MAX_TEXT_LENGTH, PAST_TENSE, Decision, decide
from handoffs.decisions.form import DecisionForm
from handoffs.decisions.options import options_for
from handoffs.decisions.outcome import decision_outcome
from handoffs.inbox.next_case import redirect_to_next
from handoffs.models import Handoff
from handoffs.summary.summary import summary_of
from handoffs.summary.text import tool_name
from monitor.run_page.timeline import build_steps
from monitor.watcher.kinds import KINDS
from workflows.agent.skills.decomposition import plan_of
from workflows.engine.identity import Identity
from workflows.lib.values import Json, as_text, canonical, in_words
from workflows.models.workspace import current_region
from workflows.resources.uploads import takes_files
from workflows.tools.kinds import build_tool, tool_kind_of


@allow(Role.OPERATOR, Role.BUILDER)
@require_GET
def redirect_to_latest_case(request: HttpRequest, run_id: int) -> HttpResponse:
    latest = Handoff.objects.visible_to(current_user(request)).filter(run__id=run_id).order_by("seq").last()
    return redirect("case", latest.pk) if latest else redirect("run", run_id)


@allow(Role.OPERATOR, Role.BUILDER)
@require_http_methods(["GET", "POST"])
@never_cache
@takes_files
def case_page(request: HttpRequest, handoff_id: int) -> HttpResponse:
    """Show a case and audit the view, or on POST decide it. `?standing` renders only its due time and assignment."""
    handoff, user = visible_case(request, handoff_id), current_user(request)
    case, refused, status = load_case(handoff), None, 200
    in_panel = handoff.is_test and "X-Test-Panel" in request.headers
    form = DecisionForm.from_request(request, case)
    if request.method == "POST":
        try:
            decision = form.to_decision()
            decide(handoff, decision, user)
        except Refused as refusal:
            handoff = visible_case(request, handoff_id)
            refused, status = refusal, 409 if isinstance(refusal, Conflict) else 422
        else:
            return HttpResponse(status=204) if in_panel else _flash_decision_and_redirect(request, handoff, decision)
    context = _base_context(handoff, case)
    if "standing" in request.GET:
        return render(request, "handoffs/case_page/standing.html", context)
    audit.record_seen(user, handoff)
    context |= {"summary": summary_of(handoff, case, user), "error": str(refused or "")}
    context |= {"confirmations": form.confirmations(refused)}
    context |= {"sheet": form, "held_name": case.held and tool_name(case.held)}
    if in_panel:
        return render(request, "handoffs/case_page/in_test_panel.html", context, status=status)
    context |= {
        "outcome": None if handoff.is_open else decision_outcome(handoff, case),
        "documents": documents_of(handoff, case, user),
        "steps": build_steps(case.lines, case.file, case.state.earlier),
        "plan": plan_of(case.state),
        "read_tools": [(name, in_words(name)) for name in read_actions(case.file)],
        "notes": notes_of(handoff),
        "draft": request.POST.get("note", ""),
        "readers": users_who_can_read(handoff).exclude(pk=user.pk).values_list("name", flat=True),
    }
    return render(request, "handoffs/case_page/page.html", context, status=status)


def _flash_decision_and_redirect(request: HttpRequest, handoff: Handoff, decision: Decision) -> HttpResponse:
    """Confirm the decision, then go to the next case if asked to, else to the inbox or, if own or a test, the run."""
    goes_on = "" if decision.action == "cancel" else " The run carries on."
    messages.success(request, f"Case {handoff.pk}: you {PAST_TENSE[decision.action]}.{goes_on}")
    is_own = handoff.is_test or handoff.run.started_by_id == request.user.pk
    if is_own and "next" not in request.POST:
        return redirect("run", handoff.run_id)
    return redirect_to_next(request, handoff)


def _base_context(handoff: Handoff, case: Case) -> Json:
    return {
        "handoff": handoff,
        "case": case,
        "run": handoff.run,
        "identity": Identity.of(case.state),
        "kind": KINDS.get(handoff.kind),
        "mark": case_fingerprint(handoff),
        "source_text": case.source_text,
    }


@allow(Role.OPERATOR)
@require_GET
def poll_case_updates(request: HttpRequest, handoff_id: int) -> HttpResponse:
    handoff = visible_case(request, handoff_id)
    fragments = "".join(render_live_fragments(handoff, current_user(request)).values())
    return poll_response(request, fragments if handoff.is_open else fragments + render_closed_notice(handoff))


@allow(Role.OPERATOR)
@require_POST
def post_note(request: HttpRequest, handoff_id: int) -> HttpResponse:
    handoff, typed = visible_case(request, handoff_id), request.POST.get("note", "")
    try:
        context: Json = {"not_told": add_note(handoff, typed, current_user(request))}
    except Refused as refusal:
        context = {"note_error": str(refusal), "draft": typed}
    return render(request, "handoffs/case_page/noted.html", {"handoff": handoff, "notes": notes_of(handoff), **context})


@allow(Role.OPERATOR, Role.BUILDER)
@require_http_methods(["GET", "POST"])
@never_cache
def case_lookup(request: HttpRequest, handoff_id: int) -> HttpResponse:
    """Show the form of a read-only tool on a case, and on POST call it and show the result."""
    handoff = visible_case(request, handoff_id)
    case, name = load_case(handoff), request.GET.get("tool", "")
    if (action := read_actions(case.file).get(name)) is None:
        raise Http404
    arguments = last_arguments(case, name)
    form = build_form(build_tool(action).form_schema, arguments, request.POST, "lookup", current_region())
    context: Json = {"handoff": handoff, "action": action, "name": in_words(name), "form": form}
    context["kind"] = tool_kind_of(action)
    if request.method == "POST":
        try:
            arguments = validated_arguments(form) if form else arguments
            context["result"] = result = call_read_tool(handoff, name, arguments, current_user(request))
        except Refused as refusal:
            context["error"] = str(refusal)
        else:
            fits = result.outcome == "ok" and result.value is not None and len(as_text(result.value)) <= MAX_TEXT_LENGTH
            supply = next((option for option in options_for(case) if option.action == "supply"), None)
            context |= {"supply": supply, "found": canonical(result.value)} if fits else {}
    return render(request, "handoffs/case_page/lookup.html", context)
