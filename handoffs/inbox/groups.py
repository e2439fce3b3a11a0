"""The cases that one dead service or model stopped: their page, and resuming them together."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from accounts.access import allow, current_user
from accounts.models import Role, User
from accounts.refusal import Refused
from handoffs.cases.access import visible_case
from handoffs.cases.case import handoff_alarms, load_case
from handoffs.cases.causes import SERVICE_PREFIX
from handoffs.decisions.decide import Decision, decide
from handoffs.inbox.filters import InboxFilter
from handoffs.inbox.lists import inbox_row
from handoffs.models import Handoff
from workflows.models.starts import Remark

MAX_RESUMED_AT_ONCE = 100


@dataclass
class ResumeResult:
    cases: list[int] = field(default_factory=list)
    left: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))  # by reason


def retry_decision(handoff: Handoff, by: User) -> Decision:
    """The decision that tries again what failed. Refused where that needs a look at the one case."""
    case = load_case(handoff)
    held, state = case.held, case.state
    may_have_been_made = state.restored and held and held.plan.effect != "read"
    is_in_doubt = case.pause.kind == "unknown_outcome" or any(call.is_in_doubt for call in state.calls.values())
    if may_have_been_made or is_in_doubt:
        raise Refused("A change may already have gone through. Check in the other system first.")
    is_high_stakes = any(alarm.kind == "complexity" for _, alarm in handoff_alarms(case)) or (
        held and held.plan.effect == "high_stakes"
    )
    if is_high_stakes or (held and held.signature in state.refused):
        raise Refused("The held call needs an approval of its own.")
    calls = state.conversation_calls
    if held and any(call.changed_something and call.signature == held.signature for call in calls):
        raise Refused("The held call would repeat a change that was already made.")
    if handoff.assignee not in (None, by):
        raise Refused(f"Claimed by {handoff.assignee}.")
    if Remark.objects.filter(run=handoff.run.family_id).values_list("by", flat=True).last() == "":
        raise Refused("The requester wrote to a person, and has had no reply.")
    # An agent that was told of the errors would give up, unless it also hears that they are over.
    is_told = held is None and handoff.cause.startswith(SERVICE_PREFIX)
    guidance = "The service that was failing should be working again. Try again." if is_told else ""
    decision = Decision(action="approve" if held else "resume", guidance=guidance)
    if decision.action not in case.pause.choices:
        raise Refused("There is nothing to try again.")
    return decision


def resume_together(cause: str, seen: Collection[int], by: User) -> ResumeResult:
    """Retry the group's cases in `seen`, never one that arrived since. Each is decided, and audited, by itself."""
    resumed = ResumeResult()
    for pk in seen:
        try:
            handoff = with_relations(Handoff.objects.visible_to(by)).filter(pk=pk, cause=cause, is_test=False).first()
            if handoff is None:
                raise Refused("No longer in this group.")
            if not handoff.is_open:
                raise Refused("Already closed.")
            decide(handoff, retry_decision(handoff, by), by)
            resumed.cases.append(pk)
        except Refused as refusal:
            resumed.left[str(refusal)].append(pk)
    return resumed


def with_relations(handoffs: QuerySet[Handoff]) -> QuerySet[Handoff]:
    return handoffs.select_related("run__version", "team", "assignee")


@allow(Role.OPERATOR)
@require_http_methods(["GET", "POST"])
@never_cache
def group_page(request: HttpRequest, handoff_id: int) -> HttpResponse:
    """Show the cases with one cause, or on POST resume them. Any case of the group names it, even a closed one."""
    cause, user, now = visible_case(request, handoff_id).cause, current_user(request), timezone.now()
    if not cause:
        raise Http404
    if request.method == "POST":
        _resume_ticked_cases(request, cause)
        return redirect(request.get_full_path())
    filters = InboxFilter.from_query(request.GET)
    cases = filters.cases(user, now).filter(cause=cause, status=Handoff.Status.OPEN)
    total, start = cases.count(), request.GET.get("from", "")
    skipped = int(start) if start.isdecimal() and len(start) < 10 and int(start) < total else 0
    shown = with_relations(cases)[skipped : skipped + MAX_RESUMED_AT_ONCE]
    members = [(inbox_row(case, user, now), _why_not_resumable(case, user)) for case in shown]
    context = {
        "cause": cause,
        "look": filters,
        "total": total,
        "ready": [row for row, why in members if not why],
        "left": [(row, why) for row, why in members if why],
        "skipped": skipped,
        "until": skipped + len(members),
    }
    return render(request, "handoffs/inbox/group.html", context)


def _why_not_resumable(handoff: Handoff, user: User) -> str:
    try:
        retry_decision(handoff, user)
    except Refused as refusal:
        return str(refusal)
    return ""


def _resume_ticked_cases(request: HttpRequest, cause: str) -> None:
    seen = dict.fromkeys(int(pk) for pk in request.POST.getlist("case") if pk.isdecimal() and len(pk) < 18)
    if not 0 < len(seen) <= MAX_RESUMED_AT_ONCE:
        messages.error(request, f"Nothing was resumed. Tick between 1 and {MAX_RESUMED_AT_ONCE} cases.")
        return
    resumed = resume_together(cause, seen, current_user(request))
    if done := len(resumed.cases):
        messages.success(request, f"You resumed {done} case{pluralize(done)}. Any that fails again will come back.")
    for why, cases in resumed.left.items():
        messages.warning(request, f"Not resumed: case{pluralize(len(cases))} {', '.join(map(str, cases))}. {why}")
