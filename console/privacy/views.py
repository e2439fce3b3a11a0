"""The Privacy page: how long runs are kept, and erasing a requester."""

import re

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from accounts.access import allow, signed_in
from accounts.models import Role
from console.privacy import retention
from console.privacy.erasure import MOST_FOUND, Whose, all_of, erase, find
from workflows.models import Run

LISTED = 10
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
_RANGE = f"Give a whole number from 1 to {retention.MOST_DAYS:,}, or leave it empty to keep runs for ever."


class RetentionForm(forms.Form):
    days = forms.IntegerField(
        label="Days to keep a run after it ends",
        help_text="Leave it empty to keep runs for ever.",
        required=False,
        min_value=1,
        max_value=retention.MOST_DAYS,
        error_messages=dict.fromkeys(("invalid", "min_value", "max_value"), _RANGE),
    )


@allow(Role.ADMIN)
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def privacy(request: HttpRequest) -> HttpResponse:
    kept, at_stake = retention.days_kept(), 0
    form = RetentionForm(request.POST if "days" in request.POST else None, initial={"days": kept})
    if form.is_valid():
        days = form.cleaned_data["days"]
        if days and request.POST.get("confirmed") != str(days):
            at_stake = retention.old_runs(days).count()
        if not at_stake:
            retention.set_retention(days, by=signed_in(request))
            messages.success(request, "Saved.")
            return redirect("privacy")
    wanted = request.GET.get("q", "").strip()[:200]
    context = {"form": form, "kept": kept, "at_stake": at_stake, "wanted": wanted, "most": MOST_FOUND}
    return render(request, "console/privacy/privacy.html", context | {"found": find(wanted) if wanted else []})


@allow(Role.ADMIN)
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def erasure(request: HttpRequest) -> HttpResponse:
    whose = _chosen(request)
    if request.method == "POST":
        counts = erase(whose, by=signed_in(request))
        messages.success(request, "The data is erased." if any(counts.values()) else "There was nothing left to erase.")
        return redirect("privacy")
    theirs = all_of(whose)
    counts, latest = theirs.counts(), theirs.requests.select_related("workflow").order_by("-pk")
    context = {
        "whose": whose,
        "counts": [(label, counts[name]) for name, label in _LABELS.items() if counts[name]],
        "unfinished_count": counts["unfinished"],
        "latest": list(dict.fromkeys([*latest.filter(ended_at=None)[:LISTED], *latest[:LISTED]]))[:LISTED],
        "more": max(latest.count() - LISTED, 0),
    }
    return render(request, "console/privacy/erasure.html", context)


def _chosen(request: HttpRequest) -> Whose:
    requester, run = request.GET.get("requester", ""), request.GET.get("run", "")
    if _REQUESTER.fullmatch(requester):
        return Whose(requester)
    if re.fullmatch("[0-9]{1,18}", run):
        return Whose.of_run(get_object_or_404(Run, pk=run))
    raise Http404
