"""Uploading recorded conversations, and reading them."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from accounts import audit
from accounts.access import allow, signed_in
from accounts.models import Role
from accounts.refusal import Refused
from monitor.learning.conversation import turns_of
from monitor.learning.files import runs_in
from monitor.learning.history import Added, add_history, remove_history
from monitor.models.history import HistoryFile, RecordedRun
from workflows.models import Workflow
from workflows.resources.uploads import LARGEST_FILE

PAGE_SIZE = 50


@allow(Role.ADMIN)
@require_POST
def upload(request: HttpRequest, workflow_id: int) -> HttpResponse:
    workflow = get_object_or_404(Workflow.objects.only("name"), pk=workflow_id)
    try:
        if (file := request.FILES.get("file")) is None:
            raise Refused("Choose a file first.")
        messages.success(request, _told(add_history(workflow, file.name or "", runs_in(file), by=signed_in(request))))
    except Refused as refusal:
        if request.headers.get("HX-Request"):
            return render(request, "monitor/learning/refusal.html", {"problems": str(refusal).splitlines()})
        messages.error(request, f"Nothing was stored. {refusal}")
    return HttpResponseClientRefresh() if request.headers.get("HX-Request") else redirect("learning", workflow_id)


vars(upload)["largest_body"] = LARGEST_FILE + 1_000_000


@allow(Role.ADMIN)
@require_http_methods(["GET", "HEAD", "POST"])
def history_file(request: HttpRequest, file_id: int) -> HttpResponse:
    file = get_object_or_404(HistoryFile, pk=file_id)
    if request.method == "POST":
        remove_history(file, by=signed_in(request))
        messages.success(request, f"“{file}” is removed. A score keeps what it learned from it until the next fit.")
        return redirect("learning", file.workflow_id)
    runs = RecordedRun.objects.filter(lines__file=file).defer("packed_line").order_by("pk")
    page = Paginator(runs, PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "monitor/learning/file.html", {"file": file, "page": page})


@allow(Role.ADMIN)
@require_safe
def recorded_run(request: HttpRequest, run_id: int) -> HttpResponse:
    run = get_object_or_404(RecordedRun, pk=run_id)
    audit.record_seen(signed_in(request), f"recording {run.pk}")
    file = HistoryFile.objects.filter(lines__run=run).order_by("pk").last()
    return render(request, "monitor/learning/run.html", {"run": run, "file": file, "turns": turns_of(run.recording)})


def _told(added: Added) -> str:
    parts = [f"Added {added.new:,} conversation{'s' * (added.new != 1)}."]
    if added.known:
        parts.append(f"{added.known:,} {'was' if added.known == 1 else 'were'} already in the history.")
    if added.relabelled:
        parts.append(f"{added.relabelled:,} of those got a new label.")
    if added.unlabelled:
        parts.append(f"The score cannot learn from the {added.unlabelled:,} with no “success” of true or false.")
    return " ".join(parts)


urlpatterns = [
    path("triggers/<int:workflow_id>/risk/upload/", upload, name="history_upload"),
    path("triggers/history/<int:file_id>/", history_file, name="history_file"),
    path("triggers/recordings/<int:run_id>/", recorded_run, name="recorded_run"),
]
