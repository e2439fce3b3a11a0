"""A workflow's Learned risk page, and uploading and reading recorded conversations."""

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from accounts import audit
from accounts.access import allow, signed_in
from accounts.models import Role
from accounts.refusal import Refused
from monitor.learning import files
from monitor.learning.conversation import turns_of
from monitor.learning.files import runs_in
from monitor.learning.fits import ask_for_fit
from monitor.learning.history import Added, add_history, remove_history
from monitor.learning.learned import learned_by
from monitor.learning.settings import choose
from monitor.learning.standing import Standing
from monitor.models.history import HistoryFile, RecordedRun
from workflows.models import Workflow
from workflows.resources.uploads import LARGEST_FILE

_SAVED = {
    "": "Saved.",
    "handoff": "The score now hands risky runs to a person.",
    "watch": "The score now only records. It interrupts no run.",
}


class Choice(forms.Form):
    percent = forms.FloatField(min_value=0.1, max_value=50)
    mode = forms.ChoiceField(choices=[(mode, mode) for mode in _SAVED], required=False)

    @property
    def share(self) -> float | None:
        return round(self.cleaned_data["percent"] / 100, 4) if self.is_valid() else None


@allow(Role.ADMIN)
@require_http_methods(["GET", "HEAD", "POST"])
def learning(request: HttpRequest, workflow_id: int) -> HttpResponse:
    workflow, choice = _workflow(workflow_id), Choice(request.POST if request.method == "POST" else None)
    if choice.share:
        try:
            choose(workflow, choice.share, choice.cleaned_data["mode"], by=signed_in(request))
            messages.success(request, _SAVED[choice.cleaned_data["mode"]])
        except Refused as refusal:
            messages.error(request, str(refusal))
        return redirect("learning", workflow_id)
    standing = Standing(workflow)
    uploads = HistoryFile.objects.filter(workflow=workflow).annotate(
        runs=Count("lines"),
        good=Count("lines", filter=Q(lines__did_well=True)),
        failed=Count("lines", filter=Q(lines__did_well=False)),
    )
    context = {
        "workflow": workflow,
        "standing": standing,
        "choice": choice,
        "learned": learned_by(standing.score.weights) if standing.score and standing.is_proven else None,
        "uploads": uploads.order_by("-pk"),
        "largest": LARGEST_FILE,
        "limits": f"{LARGEST_FILE // 10**6} MB ({files.LARGEST_UNPACKED // 10**6} MB unpacked) "
        f"and {files.MOST_RUNS:,} conversations",
    }
    return render(request, "monitor/learning/page.html", context)


@allow(Role.ADMIN)
@require_safe
def outcome(request: HttpRequest, workflow_id: int) -> HttpResponse:
    choice = Choice(request.GET or None)
    context = {"standing": Standing(_workflow(workflow_id), choice.share), "choice": choice}
    return render(request, "monitor/learning/outcome.html", context)


@allow(Role.ADMIN)
@require_POST
def fit(request: HttpRequest, workflow_id: int) -> HttpResponse:
    try:
        ask_for_fit(_workflow(workflow_id), by=signed_in(request))
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect("learning", workflow_id)


@allow(Role.ADMIN)
@require_safe
def progress(request: HttpRequest, workflow_id: int) -> HttpResponse:
    standing = Standing(_workflow(workflow_id))
    if not standing.is_fitting:
        return HttpResponseClientRefresh()
    return render(request, "monitor/learning/progress.html", {"standing": standing})


def _workflow(workflow_id: int) -> Workflow:
    return get_object_or_404(Workflow.objects.only("name"), pk=workflow_id)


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
