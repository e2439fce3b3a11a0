from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from accounts.access import allow, current_user
from accounts.models import Role
from accounts.refusal import Refused
from workflows.builder.from_run.saving import save_as_draft
from workflows.models import Run


@allow(Role.BUILDER)
@require_POST
def run_save_workflow(request: HttpRequest, run_id: int) -> HttpResponse:
    run = get_object_or_404(Run.objects.visible_to(current_user(request)), pk=run_id)
    try:
        draft = save_as_draft(run, by=current_user(request))
    except Refused as refusal:
        messages.error(request, str(refusal))
        return redirect("run", run.pk)
    messages.success(request, "This draft repeats the run’s steps, with the same triggers. Read its notes first.")
    return redirect("builder", draft.pk)
