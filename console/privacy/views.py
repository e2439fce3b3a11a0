import re
from dataclasses import replace

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from accounts.access import allow, current_user
from accounts.models import Role
from accounts.refusal import Refused
from console.privacy import retention
from console.privacy.erasure import Review, erase_reviewed, review_erasure
from console.privacy.findings import count_of
from console.privacy.scan import is_stored
from console.privacy.subjects import MAX_MATCHES, MIN_SEARCH_LENGTH, DataSubject, search_subjects
from console.privacy.terms import Term, is_address
from workflows.lib.values import Json
from workflows.models import Run

MAX_SEARCH_LENGTH = 200
MAX_RUNS_LISTED = 10
MAX_FINDINGS_LISTED = 200  # in each of two lists, with two fields each: a form may send 1,000
_REQUESTER = re.compile(r"account [0-9]{1,18}|(id|browser) .+", re.DOTALL)
_LABELS = {
    "runs": "Runs, with all their steps",
    "cases": "Cases, with their notices and look-ups",
    "notes": "Operators’ notes",
    "chats": "Conversations",
    "files": "Uploaded files",
    "memories": "Remembered likes and dislikes",
    "lessons": "Lessons saved from their runs",
    "test_cases": "Test cases saved from their runs",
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
    query = request.GET.get("q", "").strip()[:MAX_SEARCH_LENGTH]
    context: Json = {"form": form, "kept": kept, "at_stake": at_stake, "wanted": query, "most": MAX_MATCHES}
    if query:
        is_held = len(query) >= MIN_SEARCH_LENGTH and is_stored(Term.typed(query))
        context |= {"found": search_subjects(query), "is_stored": is_held, "is_address": is_address(query)}
    return render(request, "console/privacy/privacy.html", context)


@allow(Role.ADMIN)
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def erasure_page(request: HttpRequest) -> HttpResponse:
    """Shows what erasing someone removes and leaves. A POST erases it, unless there is something new to show first."""
    subject, shown, ticked = _subject_from_query(request), request.POST.getlist("shown"), request.POST.getlist("erase")
    review = review_erasure(subject, {key: key in ticked for key in shown})
    erasable = [finding for finding in review.findings if finding.effect]
    theirs, mentions = ([one for one in erasable if one.is_theirs == wanted] for wanted in (True, False))
    warning = ""
    if request.method == "POST":
        # A request that is ticked brings its rows and drafts. Once it is erased, nothing would find them.
        listed = (*theirs[:MAX_FINDINGS_LISTED], *mentions[:MAX_FINDINGS_LISTED])
        if shown and any(one.key not in shown and one.kind != "run" for one in listed):
            warning = "Nothing is erased yet, because more was found. Look through the lists again."
        else:
            try:
                return _erase_and_redirect(request, review)
            except Refused as refusal:
                warning = str(refusal)
    counts, latest = review.counts(), review.data.requests.select_related("workflow").order_by("-pk")
    unfinished_first = [*latest.filter(ended_at=None)[:MAX_RUNS_LISTED], *latest[:MAX_RUNS_LISTED]]
    context = {
        "whose": subject,
        "known_by": [term.text for term in review.person.terms],
        "other_addresses": [] if subject.is_search else sorted(review.person.addresses),
        "warning": warning,
        "counts": [(label, counts[name]) for name, label in _LABELS.items() if counts[name]],
        "unfinished_count": counts["unfinished"],
        "has_chats": counts["chats"] > 0,
        "latest": list(dict.fromkeys(unfinished_first))[:MAX_RUNS_LISTED],
        "more": max(latest.count() - MAX_RUNS_LISTED, 0),
        "theirs": theirs[:MAX_FINDINGS_LISTED],
        "more_theirs": len(theirs[MAX_FINDINGS_LISTED:]),
        "mentions": mentions[:MAX_FINDINGS_LISTED],
        "more_mentions": len(mentions[MAX_FINDINGS_LISTED:]),
        "staying": [finding for finding in review.findings if not finding.effect],
        "going": {finding.key for finding in review.going},
    }
    return render(request, "console/privacy/erasure.html", context)


def _erase_and_redirect(request: HttpRequest, review: Review) -> HttpResponse:
    was_erased = any(erase_reviewed(review, by=current_user(request)).values())
    if review.left:
        done = "What was chosen is erased." if was_erased else "Nothing was chosen, so nothing is erased."
        messages.warning(request, f"{done} The review listed {count_of(review.left, 'other place')}, left as before.")
    else:
        messages.success(request, "The data is erased." if was_erased else "There was nothing left to erase.")
    return redirect("privacy")


def _subject_from_query(request: HttpRequest) -> DataSubject:
    requester, run = request.GET.get("requester", ""), request.GET.get("run", "")
    words = request.GET.get("words", "").strip()[:MAX_SEARCH_LENGTH]
    words = words if len(words) >= MIN_SEARCH_LENGTH else ""
    if _REQUESTER.fullmatch(requester):
        return DataSubject(requester, words=words)
    if re.fullmatch("[0-9]{1,18}", run):
        return replace(DataSubject.of_run(get_object_or_404(Run, pk=run)), words=words)
    if words:
        return DataSubject(words=words)
    raise Http404
