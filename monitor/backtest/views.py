"""The back-test of what is typed in the form. A browser that hangs up ends it."""

import json
from collections.abc import AsyncIterator, Iterator, Mapping
from time import monotonic

from asgiref.sync import sync_to_async
from django.http import HttpRequest, HttpResponseBase, StreamingHttpResponse
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST

from accounts.access import allow
from accounts.models import Role
from monitor.backtest.rules import MAX_BACKTEST_RUNS
from monitor.backtest.runner import Results, run_backtest
from monitor.learning.score_status import ScoreStatus
from monitor.policies.form import PolicyForm, build_policy_form
from monitor.policies.overview import render_overview
from monitor.policies.store import policy_for, preview_policy
from monitor.policies.views import optional_workflow_or_404
from workflows.models import Workflow

PROGRESS_EVERY_SECONDS = 0.2
Fragments = Mapping[str, str]


@allow(Role.ADMIN)
@require_POST
def stream_backtest(request: HttpRequest, workflow_id: int | None = None) -> HttpResponseBase:
    """Back-test the posted settings, streaming lines of JSON that each hold parts of the page by element id."""
    workflow = optional_workflow_or_404(workflow_id)
    lines = _as_json_lines(_backtest_fragments(workflow, build_policy_form(workflow, request.POST)))
    return StreamingHttpResponse(lines, content_type="application/x-ndjson", headers={"X-Accel-Buffering": "no"})


async def _as_json_lines(parts: Iterator[Fragments]) -> AsyncIterator[str]:
    while fragments := await sync_to_async(lambda: next(parts, None))():
        yield json.dumps(fragments) + "\n"


def _backtest_fragments(workflow: Workflow | None, form: PolicyForm) -> Iterator[Fragments]:
    """Run the back-test, yielding HTML by element id: overview, progress, then results. Or only the form's errors."""
    if not form.is_valid():
        yield {"backtest": _render_fragment("mistakes", form=form), "backtest-line": "A setting needs correcting."}
        return
    policy, saved = preview_policy(workflow, form.layer()), policy_for(workflow.pk if workflow else None)
    yield render_overview(policy, saved, is_default=workflow is None)
    if workflow:
        standing = ScoreStatus(workflow, dict(policy["risk"])["false_alarms"])
        yield {"risk-card-curve": render_to_string("monitor/learning/card_curve.html", {"standing": standing})}
    results, reported_at = Results(), monotonic()
    for done in run_backtest(workflow, form.layer(), results):
        if monotonic() - reported_at > PROGRESS_EVERY_SECONDS:
            yield {"backtest": _render_fragment("progress", done=done, most=MAX_BACKTEST_RUNS)}
            reported_at = monotonic()
    shared = {"results": results, "workflow": workflow, "is_changed": policy != saved, "policy": policy}
    parts = {"backtest": _render_fragment("backtest", **shared), "backtest-line": _render_fragment("line", **shared)}
    for kind in policy:
        own = {"kind": kind, "stops": results.draft.stops[kind], "notes": results.draft.notes[kind]}
        parts[f"tried-{kind}"] = _render_fragment("tried", **shared, **own, is_off=policy[kind].effective_mode == "off")
        parts[f"brief-{kind}"] = _render_fragment("brief", **shared, **own)
    yield parts


def _render_fragment(name: str, **context: object) -> str:
    return render_to_string(f"monitor/backtest/{name}.html", context).strip()
