from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from accounts import audit
from accounts.access import allow, current_user
from accounts.models import Role
from accounts.refusal import Refused
from monitor.learning import history
from monitor.learning.conversation import display_turns
from monitor.learning.explanation import explain_score
from monitor.learning.fits import request_fit, save_risk_choice
from monitor.learning.history import UploadCounts, add_history, read_history_upload, remove_history
from monitor.learning.score_status import ScoreStatus
from monitor.models import HistoryFile, RecordedRun
from workflows.models import Workflow
from workflows.resources.uploads import MAX_UPLOAD_BYTES

PAGE_SIZE = 50
_SAVED_MESSAGES = {
    "": "Saved.",
    "handoff": "The score now hands risky runs to a person.",
    "watch": "The score now only records. It interrupts no run.",
}


class RiskChoiceForm(forms.Form):
    percent = forms.FloatField(min_value=0.1, max_value=50)
    mode = forms.ChoiceField(choices=[(mode, mode) for mode in _SAVED_MESSAGES], required=False)

    @property
    def share(self) -> float | None:
        return round(self.cleaned_data["percent"] / 100, 4) if self.is_valid() else None


@allow(Role.ADMIN)
@require_http_methods(["GET", "HEAD", "POST"])
def learned_risk_page(request: HttpRequest, workflow_id: int) -> HttpResponse:
    """Show the workflow's risk score and uploads, or on POST save its share of false alarms and its mode."""
    workflow, choice = _workflow_or_404(workflow_id), RiskChoiceForm(request.POST if request.method == "POST" else None)
    if choice.share:
        try:
            save_risk_choice(workflow, choice.share, choice.cleaned_data["mode"], by=current_user(request))
            messages.success(request, _SAVED_MESSAGES[choice.cleaned_data["mode"]])
        except Refused as refusal:
            messages.error(request, str(refusal))
        return redirect("learning", workflow_id)
    standing = ScoreStatus(workflow)
    uploads = HistoryFile.objects.filter(workflow=workflow).annotate(
        runs=Count("lines"),
        good=Count("lines", filter=Q(lines__did_well=True)),
        failed=Count("lines", filter=Q(lines__did_well=False)),
    )
    context = {
        "workflow": workflow,
        "standing": standing,
        "choice": choice,
        "learned": explain_score(standing.score.weights) if standing.score and standing.is_proven else None,
        "uploads": uploads.order_by("-pk"),
        "largest": MAX_UPLOAD_BYTES,
        "limits": f"{MAX_UPLOAD_BYTES // 10**6} MB ({history.MAX_UNPACKED_BYTES // 10**6} MB unpacked) "
        f"and {history.MAX_FILE_RUNS:,} conversations",
    }
    return render(request, "monitor/learning/page.html", context)


@allow(Role.ADMIN)
@require_safe
def preview_outcome(request: HttpRequest, workflow_id: int) -> HttpResponse:
    """Show what the score would do at the share of false alarms that the admin is trying out."""
    choice = RiskChoiceForm(request.GET or None)
    context = {"standing": ScoreStatus(_workflow_or_404(workflow_id), choice.share), "choice": choice}
    return render(request, "monitor/learning/outcome.html", context)


@allow(Role.ADMIN)
@require_POST
def start_fit(request: HttpRequest, workflow_id: int) -> HttpResponse:
    try:
        request_fit(_workflow_or_404(workflow_id), by=current_user(request))
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect("learning", workflow_id)


@allow(Role.ADMIN)
@require_safe
def fit_progress(request: HttpRequest, workflow_id: int) -> HttpResponse:
    """The progress of a fit that is under way, or else a response that makes htmx reload the whole page."""
    standing = ScoreStatus(_workflow_or_404(workflow_id))
    if not standing.is_fitting:
        return HttpResponseClientRefresh()
    return render(request, "monitor/learning/progress.html", {"standing": standing})


def _workflow_or_404(workflow_id: int) -> Workflow:
    return get_object_or_404(Workflow.objects.only("name"), pk=workflow_id)


@allow(Role.ADMIN)
@require_POST
def upload_history(request: HttpRequest, workflow_id: int) -> HttpResponse:
    workflow = _workflow_or_404(workflow_id)
    try:
        if (file := request.FILES.get("file")) is None:
            raise Refused("Choose a file first.")
        added = add_history(workflow, file.name or "", read_history_upload(file), by=current_user(request))
        messages.success(request, _upload_summary(added))
    except Refused as refusal:
        if request.headers.get("HX-Request"):
            return render(request, "monitor/learning/refusal.html", {"problems": str(refusal).splitlines()})
        messages.error(request, f"Nothing was stored. {refusal}")
    return HttpResponseClientRefresh() if request.headers.get("HX-Request") else redirect("learning", workflow_id)


vars(upload_history)["largest_body"] = MAX_UPLOAD_BYTES + 1_000_000


@allow(Role.ADMIN)
@require_http_methods(["GET", "HEAD", "POST"])
def history_file(request: HttpRequest, file_id: int) -> HttpResponse:
    """List an uploaded file's conversations, or on POST remove the file."""
    file = get_object_or_404(HistoryFile, pk=file_id)
    if request.method == "POST":
        remove_history(file, by=current_user(request))
        messages.success(request, f"“{file}” is removed. A score keeps what it learned from it until the next fit.")
        return redirect("learning", file.workflow_id)
    runs = RecordedRun.objects.filter(lines__file=file).defer("packed_line").order_by("pk")
    page = Paginator(runs, PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "monitor/learning/file.html", {"file": file, "page": page})


@allow(Role.ADMIN)
@require_safe
def recorded_run_page(request: HttpRequest, run_id: int) -> HttpResponse:
    run = get_object_or_404(RecordedRun, pk=run_id)
    audit.record_seen(current_user(request), f"recording {run.pk}")
    file = HistoryFile.objects.filter(lines__run=run).order_by("pk").last()
    return render(
        request, "monitor/learning/run.html", {"run": run, "file": file, "turns": display_turns(run.recording)}
    )


def _upload_summary(added: UploadCounts) -> str:
    parts = [f"Added {added.new:,} conversation{'s' * (added.new != 1)}."]
    if added.known:
        parts.append(f"{added.known:,} {'was' if added.known == 1 else 'were'} already in the history.")
    if added.relabelled:
        parts.append(f"{added.relabelled:,} of those got a new label.")
    if added.unlabelled:
        parts.append(f"The score cannot learn from the {added.unlabelled:,} with no “success” of true or false.")
    return " ".join(parts)
