from datetime import datetime
from typing import Any, Literal

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import BaseModel, Field

from accounts import audit
from accounts.access import current_user
from accounts.models import Role
from handoffs.cases.access import visible_case
from handoffs.cases.case import load_case
from handoffs.decisions.decide import Decision, decide
from handoffs.models import Handoff, Priority
from handoffs.summary.bundle import bundle_of
from handoffs.summary.summary import summary_of
from workflows.api import schemas
from workflows.api.conventions import Listed, Page, TokenOf
from workflows.engine.events import Choice
from workflows.engine.identity import Identity
from workflows.lib.values import Json
from workflows.resources.request_body import describe_route, read_body

router = Router(auth=TokenOf(Role.OPERATOR), tags=["Cases"])


class Trigger(BaseModel):
    kind: str
    reason: str = Field("", description="Left out in lists.")


class Case(BaseModel):
    id: int
    run: int
    status: Handoff.Status
    trigger: Trigger
    headline: str
    team: str | None = Field(description="The name of the team that it is with.")
    assignee: str | None = Field(description="The name of the person who has it.")
    priority: Literal["urgent", "high", "normal", "low"]
    due_at: datetime | None
    created_at: datetime


class Bundle(BaseModel):
    request: Json = Field(description="The run's input.")
    messages: list[Json] = Field(description="The conversation so far, in Chat Completions form.")
    results: Json = Field(description="The outputs of finished blocks, by block id.")
    done: list[Json] = Field(description="Writes that are known to have happened, in this turn or an earlier one.")
    unknown: list[Json] = Field(description="Writes that were sent and may have taken effect.")
    pending: Json | None = Field(description="The held call.")
    plan: list[Json] = Field(description="The agent's steps, each open, done or dropped. Empty if it has no plan.")


class WholeCase(Case):
    choices: list[Choice] = Field(description="The decisions that fit this case.")
    form: list[Json] | None = Field(description="The fields for which finish takes a value each.")
    held_text: Any = Field(description="The result or prompt that still has a value from before an edit.")
    requester: schemas.Identity
    summary: str
    bundle: Bundle


def _case_json(handoff: Handoff) -> Json:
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


@router.get(
    "/handoffs",
    summary="List cases",
    description="Those limited to another team are left out.",
    response=Listed[Case],
    exclude_unset=True,
)
def list_handoffs(
    request: HttpRequest, page: Query[Page], run: int | None = None, status: Handoff.Status | None = None
) -> Json:
    wanted = {name: value for name, value in {"run__id": run, "status": status}.items() if value is not None}
    visible = Handoff.objects.visible_to(current_user(request)).select_related("team", "assignee")
    listed = visible.filter(is_test=False) if run is None else visible
    return page.of(listed.filter(**wanted).order_by("pk"), _case_json)


@router.get("/handoffs/{int:handoff_id}", summary="Read a case", response=WholeCase)
def show_handoff(request: HttpRequest, handoff_id: int) -> Json:
    handoff = visible_case(request, handoff_id)
    audit.record_seen(current_user(request), handoff)
    case = load_case(handoff)
    return _case_json(handoff) | {
        "trigger": {"kind": handoff.kind, "reason": case.pause.reason},
        "choices": case.pause.choices,
        "form": case.pause.form,
        "requester": Identity.of(case.state).as_json(),
        "held_text": case.held_text,
        "summary": summary_of(handoff, case, current_user(request)).as_text(),
        "bundle": bundle_of(case),
    }


@router.post(
    "/handoffs/{int:handoff_id}/decision",
    summary="Decide a case",
    description="Arguments and confirm go with approve, a result with supply, and an output with finish. Confirm "
    "lists what is meant though it looks like a slip: sign, blank or overwrite. Needed says whether a "
    "person was needed, and save as lesson offers the guidance to a builder as a lesson.",
    response=Case,
    exclude_unset=True,
    openapi_extra=describe_route(body=Decision, conflict="It has already been decided."),
)
def decide_handoff(request: HttpRequest, handoff_id: int) -> Json:
    handoff = visible_case(request, handoff_id)
    decide(handoff, read_body(request, Decision), current_user(request))
    handoff.refresh_from_db()
    return _case_json(handoff)
