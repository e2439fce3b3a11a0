"""The page of the cases that have one cause."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from accounts.access import allow, signed_in
from accounts.models import Role, User
from accounts.refusal import Refused
from handoffs.finding import visible_case
from handoffs.models import Handoff
from handoffs.queue.filters import Look
from handoffs.queue.groups import MOST_AT_ONCE, resume_together, way_on, with_cases
from handoffs.queue.lists import row_of


@allow(Role.OPERATOR)
@require_http_methods(["GET", "POST"])
@never_cache
def group(request: HttpRequest, handoff_id: int) -> HttpResponse:
    """Any case of the group names it, even one that has been closed since."""
    cause, user, now = visible_case(request, handoff_id).cause, signed_in(request), timezone.now()
    if not cause:
        raise Http404
    if request.method == "POST":
        _resume(request, cause)
        return redirect(request.get_full_path())
    look = Look.of(request.GET)
    cases = look.cases(user, now).filter(cause=cause, status=Handoff.Status.OPEN)
    total, start = cases.count(), request.GET.get("from", "")
    skipped = int(start) if start.isdecimal() and len(start) < 10 and int(start) < total else 0
    shown = with_cases(cases)[skipped : skipped + MOST_AT_ONCE]
    members = [(row_of(one, user, now), _why_not(one, user)) for one in shown]
    context = {
        "cause": cause,
        "look": look,
        "total": total,
        "ready": [row for row, why in members if not why],
        "left": [(row, why) for row, why in members if why],
        "skipped": skipped,
        "until": skipped + len(members),
    }
    return render(request, "handoffs/queue/group.html", context)


def _why_not(handoff: Handoff, user: User) -> str:
    try:
        way_on(handoff, user)
    except Refused as refusal:
        return str(refusal)
    return ""


def _resume(request: HttpRequest, cause: str) -> None:
    seen = dict.fromkeys(int(one) for one in request.POST.getlist("case") if one.isdecimal() and len(one) < 18)
    if not 0 < len(seen) <= MOST_AT_ONCE:
        messages.error(request, f"Nothing was resumed. Tick between 1 and {MOST_AT_ONCE} cases.")
        return
    resumed = resume_together(cause, seen, signed_in(request))
    if done := len(resumed.cases):
        messages.success(request, f"You resumed {done} case{pluralize(done)}. Any that fails again will come back.")
    for why, cases in resumed.left.items():
        messages.warning(request, f"Not resumed: case{pluralize(len(cases))} {', '.join(map(str, cases))}. {why}")
