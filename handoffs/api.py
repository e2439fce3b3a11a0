from django.http import HttpRequest
from ninja import Query, Router

from accounts import audit
from accounts.access import signed_in
from accounts.models import Role
from handoffs.cases.access import visible_case
from handoffs.cases.case import case_of
from handoffs.decisions.decide import Decision, decide
from handoffs.models import Handoff, Priority
from handoffs.summary.bundle import bundle_of
from handoffs.summary.summary import summary_of
from workflows.api.conventions import Page, TokenOf
from workflows.lib.values import Json
from workflows.resources.request_body import read_body

router = Router(auth=TokenOf(Role.OPERATOR))


def _describe(handoff: Handoff) -> Json:
    return {
        "id": handoff.pk,
        "run": handoff.run_id,
        "status": handoff.status,
        "trigger": {"kind": handoff.kind},
        "headline": handoff.headline,
        "team": handoff.team and handoff.team.name,
        "assignee": handoff.assignee and handoff.assignee.name,
        "priority": Priority(handoff.priority).name.lower(),
        "due_at": handoff.due_at,
        "created_at": handoff.created_at,
    }


@router.get("/handoffs")
def list_handoffs(
    request: HttpRequest, page: Query[Page], run: int | None = None, status: Handoff.Status | None = None
) -> Json:
    wanted = {name: value for name, value in {"run__id": run, "status": status}.items() if value is not None}
    visible = Handoff.objects.visible_to(signed_in(request)).select_related("team", "assignee")
    listed = visible.filter(is_test=False) if run is None else visible
    return page.of(listed.filter(**wanted).order_by("pk"), _describe)


@router.get("/handoffs/{int:handoff_id}")
def show_handoff(request: HttpRequest, handoff_id: int) -> Json:
    handoff = visible_case(request, handoff_id)
    audit.record_seen(signed_in(request), handoff)
    case = case_of(handoff)
    return _describe(handoff) | {
        "trigger": {"kind": handoff.kind, "reason": case.pause.reason},
        "choices": case.pause.choices,
        "form": case.pause.form,
        "summary": summary_of(handoff, case, signed_in(request)).as_text(),
        "bundle": bundle_of(case),
    }


@router.post("/handoffs/{int:handoff_id}/decision")
def decide_handoff(request: HttpRequest, handoff_id: int) -> Json:
    handoff = visible_case(request, handoff_id)
    decide(handoff, read_body(request, Decision), signed_in(request))
    handoff.refresh_from_db()
    return _describe(handoff)
