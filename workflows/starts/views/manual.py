"""The form that starts a run."""

import uuid

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from accounts.access import allow, current_user
from accounts.models import Role
from accounts.refusal import Conflict, Refused
from workflows.blocks.start import start_of
from workflows.lib.values import Json
from workflows.llm.servers import default_label
from workflows.models import Run, Workflow
from workflows.resources.forms import FieldsForm
from workflows.resources.uploads import takes_files
from workflows.runner.runs import start_run


@allow(Role.BUILDER)
@require_http_methods(["GET", "POST"])
@never_cache
@takes_files
def run_new(request: HttpRequest, workflow_id: int) -> HttpResponse:
    """Show the published workflow's form and start a run from it. An unpublished one redirects to the builder."""
    workflow = get_object_or_404(Workflow, pk=workflow_id)
    if workflow.published is None:
        messages.warning(request, "Publish this workflow first. Then you can run it.")
        return redirect("builder", workflow.pk)
    file = workflow.published.file
    start = start_of(file)
    form = FieldsForm.of(request, start.form)
    if form.is_valid():
        try:
            return redirect("run", _start_once(request, workflow, form.answers()).pk)
        except Refused as refusal:
            form.add_error(None, str(refusal))
    practising = bool(file.practice) and default_label() is None
    hints = {scene.request: scene.hint for scene in file.practice if practising and scene.hint}
    context = {
        "workflow": workflow,
        "description": file.description,
        "form": form,
        "key": uuid.uuid4().hex,
        "examples": [(text, hints.get(text)) for text in start.examples if text.strip()],
        "first_field": next(
            (form[field.key] for kind in ("long_text", "text") for field in start.form if field.kind == kind), None
        ),
        "practising": practising,
        "try_as": start.try_as.strip(),
    }
    return render(request, "workflows/starts/manual.html", context)


def _start_once(request: HttpRequest, workflow: Workflow, given: Json) -> Run:
    """Start a run, once for a double click. The same form sent with other words is a new request."""
    try:
        return start_run(workflow, given, by=current_user(request), key=request.POST.get("key", ""))
    except Conflict:
        return start_run(workflow, given, by=current_user(request))
