"""The back-test of what is typed in the form. A browser that hangs up ends it.

The answer is lines of JSON as they come, each holding parts of the page by the ids of their elements.
"""

import json
from collections.abc import AsyncIterator, Iterator, Mapping
from time import monotonic

from asgiref.sync import sync_to_async
from django.http import HttpRequest, HttpResponseBase, StreamingHttpResponse
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST

from accounts.access import allow
from accounts.models import Role
from monitor.backtest.results import Results
from monitor.backtest.running import MOST_RUNS, backtest
from monitor.learning.standing import Standing
from monitor.policies.form import PolicyForm, form_for
from monitor.policies.glance import glance
from monitor.policies.store import policy_for, policy_with
from monitor.policies.views import workflow_of
from workflows.models import Workflow

PROGRESS_EVERY_SECONDS = 0.2
Parts = Mapping[str, str]


@allow(Role.ADMIN)
@require_POST
def try_settings(request: HttpRequest, workflow_id: int | None = None) -> HttpResponseBase:
    workflow = workflow_of(workflow_id)
    lines = _lines(_parts(workflow, form_for(workflow, request.POST)))
    return StreamingHttpResponse(lines, content_type="application/x-ndjson", headers={"X-Accel-Buffering": "no"})


async def _lines(parts: Iterator[Parts]) -> AsyncIterator[str]:
    while some := await sync_to_async(lambda: next(parts, None))():
        yield json.dumps(some) + "\n"


def _parts(workflow: Workflow | None, form: PolicyForm) -> Iterator[Parts]:
    if not form.is_valid():
        yield {"backtest": _part("mistakes", form=form), "backtest-line": "A setting needs correcting."}
        return
    policy, saved = policy_with(workflow, form.layer()), policy_for(workflow.pk if workflow else None)
    yield glance(policy, saved, is_default=workflow is None)
    if workflow:
        standing = Standing(workflow, dict(policy["risk"])["false_alarms"])
        yield {"risk-card-curve": render_to_string("monitor/learning/card_curve.html", {"standing": standing})}
    results, told_at = Results(), monotonic()
    for done in backtest(workflow, form.layer(), results):
        if monotonic() - told_at > PROGRESS_EVERY_SECONDS:
            yield {"backtest": _part("progress", done=done, most=MOST_RUNS)}
            told_at = monotonic()
    shared = {"results": results, "workflow": workflow, "is_changed": policy != saved, "policy": policy}
    parts = {"backtest": _part("backtest", **shared), "backtest-line": _part("line", **shared)}
    for kind in policy:
        own = {"kind": kind, "stops": results.draft.stops[kind], "notes": results.draft.notes[kind]}
        parts[f"tried-{kind}"] = _part("tried", **shared, **own, is_off=policy[kind].acts_by == "off")
        parts[f"brief-{kind}"] = _part("brief", **shared, **own)
    yield parts


def _part(name: str, **context: object) -> str:
    return render_to_string(f"monitor/backtest/{name}.html", context).strip()
