import re

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from accounts.access import allow, current_user
from accounts.models import Role
from console.privacy import retention
from console.privacy.erasure import MAX_MATCHES, DataSubject, collect_subject_data, erase_subject, search_subjects
from workflows.models import Run

MAX_RUNS_LISTED = 10
_REQUESTER = re.compile(r"account [0-9]{1,18}|(id|browser) .+", re.DOTALL)
_LABELS = {
    "runs": "Runs, with all their steps",
    "cases": "Cases, with their notices",
    "notes": "Operators’ notes",
    "chats": "Chats",
    "files": "Uploaded files",
    "memories": "Remembered likes and dislikes",
    "lessons": "Lessons saved from their runs",
    "test_cases": "Test cases saved from their runs",
    "recordings": "Uploaded conversations that name their ID",
}
_BAD_DAYS = f"Give a whole number from 1 to {retention.MAX_DAYS:,}, or leave it empty to keep runs for ever."


class RetentionForm(forms.Form):
    days = forms.IntegerField(
        label="Days to keep a run after it ends",
        help_text="Leave it empty to keep runs for ever.",
        required=False,
        min_value=1,
        max_value=retention.MAX_DAYS,
        error_messages=dict.fromkeys(("invalid", "min_value", "max_value"), _BAD_DAYS),
    )


@allow(Role.ADMIN)
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def privacy_page(request: HttpRequest) -> HttpResponse:
    """Searches for requesters, and sets retention, asking for confirmation first if that would delete runs."""
    kept, at_stake = retention.days_kept(), 0
    form = RetentionForm(request.POST if "days" in request.POST else None, initial={"days": kept})
    if form.is_valid():
        days = form.cleaned_data["days"]
        if days and request.POST.get("confirmed") != str(days):
            at_stake = retention.expired_runs(days).count()
        if not at_stake:
            retention.set_retention(days, by=current_user(request))
            messages.success(request, "Saved.")
            return redirect("privacy")
    query = request.GET.get("q", "").strip()[:200]
    context = {"form": form, "kept": kept, "at_stake": at_stake, "wanted": query, "most": MAX_MATCHES}
    return render(request, "console/privacy/privacy.html", context | {"found": search_subjects(query) if query else []})


@allow(Role.ADMIN)
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def erasure_page(request: HttpRequest) -> HttpResponse:
    subject = _subject_from_query(request)
    if request.method == "POST":
        counts = erase_subject(subject, by=current_user(request))
        messages.success(request, "The data is erased." if any(counts.values()) else "There was nothing left to erase.")
        return redirect("privacy")
    data = collect_subject_data(subject)
    counts, latest = data.counts(), data.requests.select_related("workflow").order_by("-pk")
    unfinished_first = [*latest.filter(ended_at=None)[:MAX_RUNS_LISTED], *latest[:MAX_RUNS_LISTED]]
    context = {
        "whose": subject,
        "counts": [(label, counts[name]) for name, label in _LABELS.items() if counts[name]],
        "unfinished_count": counts["unfinished"],
        "latest": list(dict.fromkeys(unfinished_first))[:MAX_RUNS_LISTED],
        "more": max(latest.count() - MAX_RUNS_LISTED, 0),
    }
    return render(request, "console/privacy/erasure.html", context)


def _subject_from_query(request: HttpRequest) -> DataSubject:
    requester, run = request.GET.get("requester", ""), request.GET.get("run", "")
    if _REQUESTER.fullmatch(requester):
        return DataSubject(requester)
    if re.fullmatch("[0-9]{1,18}", run):
        return DataSubject.of_run(get_object_or_404(Run, pk=run))
    raise Http404
