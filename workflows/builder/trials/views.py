"""The builder's test panel: the form that starts a test run, and that run as it goes."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.template.loader import render_to_string
from django.urls import path, reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods

from accounts.access import allow, current_user
from accounts.models import Role
from accounts.refusal import Refused
from workflows.blocks.start import Start
from workflows.builder.checks import read_blocks
from workflows.builder.trials import trace
from workflows.builder.trials.draft_runs import draft_runs_by, run_input, start_test
from workflows.builder.trials.family import FamilyRun, load_family
from workflows.builder.trials.requester_form import RequesterForm
from workflows.builder.trials.reruns import is_at_work
from workflows.engine.events import ModelReplied
from workflows.engine.identity import identity_of
from workflows.graph.file import read_workflow
from workflows.lib.values import Json, duration, gist, shorten
from workflows.models import Run, Workflow
from workflows.resources.forms import FieldsForm
from workflows.resources.uploads import takes_files


@allow(Role.BUILDER)
@require_http_methods(["GET", "POST"])
@never_cache
@takes_files
def workflow_test(request: HttpRequest, workflow_id: int) -> HttpResponse:
    """Show the form for a test run, filled in with the builder's last input, and start the run."""
    workflow, builder = get_object_or_404(Workflow, pk=workflow_id), current_user(request)
    known = read_blocks(read_workflow(workflow.draft))[0]
    start = next((settings for settings in known.values() if isinstance(settings, Start)), Start())
    latest = draft_runs_by(workflow, builder).last()
    last = run_input(latest)
    form = FieldsForm.of(request, start.form)
    form.auto_id = "test_%s"  # the panel may show a case's form too
    remembered = {field.key: value for field in start.form if (value := last.get(field.key)) and field.accepts(value)}
    files = {f.key: remembered[f.key] for f in start.form if f.kind == "files" and f.key in remembered}
    form.initial = {key: value for key, value in remembered.items() if key not in files}
    for key, kept in files.items():
        form.fields[key].required = False
        form.fields[key].help_text = f"Choose nothing to use the same again: {gist(kept)}"
    last_requester = identity_of(latest).requester if latest else None
    chosen = RequesterForm.initial_for(None if last_requester == start.trial_requester else last_requester)
    as_whom = RequesterForm(request.POST if request.method == "POST" else None, initial=chosen)
    if form.is_valid() and as_whom.is_valid():
        given = form.answers()
        given |= {key: kept for key, kept in files.items() if not given[key]}
        try:
            run = start_test(
                workflow.pk, given, by=builder, simulate="really" not in request.POST, requester=as_whom.requester()
            )
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            return JsonResponse({"run": run.pk})
    first_text = next((form[field.key] for field in start.form if field.kind.endswith("text")), None)
    context = {
        "form": form,
        "try_as": start.try_as.strip(),
        "as_whom": as_whom,
        "really": "really" in request.POST,
        "examples": [text for text in start.examples if text.strip()] if first_text is not None else [],
        "first_text": first_text,
        "latest": latest,
    }
    return render(request, "workflows/builder/trials/form.html", context)


@allow(Role.BUILDER)
@require_GET
@never_cache
def workflow_test_run(request: HttpRequest, workflow_id: int, run_id: int) -> HttpResponse:
    """A test run's steps and status as JSON, for the test panel."""
    run = get_object_or_404(Run, pk=run_id, workflow=workflow_id, is_test=True, parent=None)
    family = load_family(run)
    chosen = {member.run.pk for member in family if str(member.run.pk) in request.GET.getlist("item")}
    steps = trace.trace_steps(family, chosen)
    shown = {step.member.run.pk for step in steps}
    waiting = sorted((member for member in family if member.state.pause), key=lambda member: member.run.pk not in shown)
    asked = request.GET.get("block", "")
    opened = next((step for step in steps if step.visit.block == asked), None) if asked else next(reversed(steps), None)
    detail = {"step": opened, "asked": asked, "family": family, "run": run}
    return JsonResponse(
        {
            "run": run.pk,
            "ended": run.has_ended,
            "busy": not run.has_ended and (not waiting or any(is_at_work(member.run) for member in family)),
            "steps": [_step_json(step) for step in steps],
            "links": trace.links_taken(steps),
            "waiting": _first_waiting_case_json(waiting) if waiting else None,
            "summary": render_to_string("workflows/builder/trials/summary.html", _summary_context(family)),
            "detail": render_to_string("workflows/builder/trials/step.html", detail),
        }
    )


def _step_json(step: trace.TraceStep) -> Json:
    tokens = f"{sum(step.tokens):,} tokens" if any(step.tokens) else ""
    choices = [
        {"run": item.run.pk, "label": f"{item.run.place}. {shorten(item.run.request, 40)} · {trace.status_label(item)}"}
        for item in step.items
    ]
    return {
        "block": step.visit.block,
        "name": step.name,
        "mark": step.mark,
        "status": step.status,
        "facts": " · ".join(filter(None, [tokens, duration(step.seconds)])),
        "depth": step.depth,
        "simulated": step.is_simulated,
        "items": step.chosen and {"chosen": step.chosen.run.pk, "choices": choices},
    }


def _first_waiting_case_json(waiting: list[FamilyRun]) -> Json:
    first = waiting[0].run
    return {
        "url": reverse("case_of_run", args=[first.pk]),
        "key": f"{first.pk}.{first.last_seq}",
        "count": len(waiting),
    }


def _summary_context(family: list[FamilyRun]) -> Json:
    run, lines = family[0].run, [line for member in family for line in member.lines]
    is_busy = any(is_at_work(member.run) for member in family)
    until = timezone.now() if is_busy else max(line.at for line in lines)
    return {
        "run": run,
        "status": "running" if is_busy else run.status,
        "is_busy": is_busy,
        "simulated": family[0].state.started.simulate,
        "practice": any(isinstance(line.event, ModelReplied) and line.event.practice for line in lines),
        "tokens": f"{sum(trace.count_tokens(lines)):,}",
        "seconds": (until - run.created_at).total_seconds(),
        "is_outdated": family[0].file.meaning() != read_workflow(run.workflow.draft).meaning(),
    }


urlpatterns = [
    path("workflows/<int:workflow_id>/test/", workflow_test, name="workflow_test"),
    path("workflows/<int:workflow_id>/test/<int:run_id>/", workflow_test_run, name="workflow_test_run"),
]
