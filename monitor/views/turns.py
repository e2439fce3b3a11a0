"""What the agent saw: one turn's request to the model."""

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from accounts import audit
from accounts.access import ANYONE_SIGNED_IN, allow, signed_in
from monitor.prompt_snapshot import seen_in
from workflows.lib.values import in_words
from workflows.models import Run

FIRST_MESSAGES, LAST_MESSAGES = 20, 180


@allow(*ANYONE_SIGNED_IN)
@require_safe
def turn_page(request: HttpRequest, run_id: int, number: int) -> HttpResponse:
    user = signed_in(request)
    run = get_object_or_404(Run.objects.visible_to(user).select_related("workflow", "version"), pk=run_id)
    if (seen := seen_in(run, number)) is None:
        raise Http404
    audit.record_seen(user, run)
    if "raw" in request.GET:
        return JsonResponse(seen.request(), json_dumps_params={"indent": 2, "ensure_ascii": False})
    first, rest = seen.shown[:FIRST_MESSAGES], seen.shown[FIRST_MESSAGES:]
    context = {
        "run": run,
        "seen": seen,
        "who": "agent" if seen.is_agent else "model",
        "messages_shown": [*first, *rest[-LAST_MESSAGES:]],
        "gap_after": len(first),
        "left_out": max(len(rest) - LAST_MESSAGES, 0),
        "tools": [(in_words(tool["name"]), tool) for tool in seen.tools],
        "tokens": f"{seen.tokens:,}",
        "budget": f"{seen.budget:,}" if seen.budget else "",
        "counted": f"{getattr(seen.outcome.event, 'tokens_in', 0):,}",
    }
    return render(request, "monitor/turn.html", context)
