from typing import Literal

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Status
from ninja.errors import HttpError
from pydantic import BaseModel, ConfigDict, Field, field_validator

from accounts import audit
from accounts.access import ANYONE_SIGNED_IN, current_user
from accounts.models import Role
from accounts.refusal import Conflict
from workflows.api import schemas
from workflows.api.conventions import Listed, Page, TokenOf
from workflows.engine import journal
from workflows.engine.events import RunEnded
from workflows.engine.identity import identity_of
from workflows.lib.values import Json
from workflows.models import Run, Via, Workflow, requesters
from workflows.resources.request_body import describe_route, read_body
from workflows.runner import questions
from workflows.runner.remarks import MAX_REMARK_LENGTH
from workflows.runner.runs import cancel_run, start_run
from workflows.starts.changes import changes_of
from workflows.starts.chats import continue_conversation
from workflows.starts.questions import Confirmation, question_for_requester

router = Router(auth=TokenOf(*ANYONE_SIGNED_IN), tags=["Runs"])
_MESSAGES = {
    "queued": "The request is waiting for its turn.",
    "running": "The request is being worked on.",
    "person": "A person has this request. It carries on as soon as they have decided.",
    "time": "The request is waiting until a set time.",
    "runs": "The request is waiting for its parts to finish.",
    "limit": "The request is waiting for its turn, because the service is busy.",
    "requester": "The request is waiting for an answer from the requester.",
    "succeeded": "The request is done.",
}


class Requester(BaseModel):
    """Who is asking. They count as verified, because the token's holder vouches for them."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True)
    id: str = Field(min_length=1, max_length=requesters.MAX_ID_LENGTH)
    email: str | None = Field(None, max_length=254)
    name: str | None = Field(None, max_length=200)

    @field_validator("id")
    @classmethod
    def _is_the_callers_own(cls, given: str) -> str:
        if given.casefold().startswith(requesters.OWN_ID_PREFIX):
            raise ValueError(f"ids that begin with “{requesters.OWN_ID_PREFIX}” are kept for those that Handrail gives")
        return given


class NewRun(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    input: Json
    conversation: str | None = Field(
        None, min_length=1, max_length=200, description="A requester's runs with the same key are its turns."
    )
    requester: Requester | None = None


class Answer(BaseModel):
    model_config = ConfigDict(extra="forbid")
    key: str = Field(description="That of the confirmation which the requester was shown.")
    answer: Literal["confirm", "change"]
    message: str = Field("", max_length=MAX_REMARK_LENGTH, description="With change: what should be different.")


def _get_visible_run(request: HttpRequest, run_id: int) -> Run:
    """Return a run that the caller may see. Raise 403 if they may only follow its status, and otherwise 404."""
    user = current_user(request)
    if run := Run.objects.visible_to(user).filter(pk=run_id).first():
        return run
    get_object_or_404(Run.objects.followed_by(user), pk=run_id)
    raise HttpError(403, "This run is limited to a team that you are not in. You can get only its status and result.")


def _run_json(run: Run, *, is_visible: bool = True) -> Json:
    """A run's status, output and message for the API. Unless `is_visible`, the reason for a failure is withheld."""
    message = _MESSAGES.get(run.waits_for or run.status)
    if run.status == "queued" and run.due_at is None and run.parent_id is None:
        message = "The request is waiting for the one before it in its conversation."
    if message is None and not is_visible:
        message = "The request did not finish."  # the reason may quote the case
    elif message is None:
        ending = journal.read(run.pk, after=run.last_seq - 1)[0].event
        message = ending.reason if isinstance(ending, RunEnded) else ""
    return {
        "id": run.pk,
        "workflow": run.workflow_id,
        "parent": run.parent_id,
        "status": run.status,
        "waits_for": run.waits_for or None,
        "output": run.output,
        "message": message,
    }


def _run_json_for_caller(request: HttpRequest, run: Run) -> Json:
    """The run as JSON, hiding why it ended from a caller who may not see it. Checked only then: programs poll often."""
    is_visible = (
        run.status in _MESSAGES or not run.has_ended or Run.objects.visible_to(current_user(request)).contains(run)
    )
    has_receipt = run.has_ended and run.parent_id is None
    receipt = changes_of([run])[run.pk] if has_receipt else None
    question = question_for_requester(run) if run.parent_id is None else None
    return _run_json(run, is_visible=is_visible) | {
        "receipt": receipt,
        "requester": identity_of(run).as_json(),
        "confirmation": question if isinstance(question, Confirmation) else None,
    }


@router.post(
    "/workflows/{int:workflow_id}/runs",
    auth=TokenOf(Role.BUILDER),
    summary="Start a run",
    description="It runs the published version. The input has a key for each of Start's fields, or else a message.",
    response={201: schemas.Run},
    openapi_extra=describe_route(body=NewRun, starts_run=True),
)
def start(request: HttpRequest, workflow_id: int) -> Status[Json]:
    workflow = get_object_or_404(Workflow.objects.select_related("published").defer("draft"), pk=workflow_id)
    key, body, user = request.headers.get("Idempotency-Key", ""), read_body(request, NewRun), current_user(request)
    verified = {name: value for name, value in body.requester if value} if body.requester else None
    if body.conversation is None:
        run = start_run(workflow, body.input, by=user, key=key, via=Via.API, verified=verified)
    else:
        run = continue_conversation(
            workflow, body.input, conversation=body.conversation, verified=verified, key=key, by=user
        )
    if run.started_by_id != request.user.pk and not Run.objects.visible_to(current_user(request)).contains(run):
        raise Conflict("Someone else has used this Idempotency-Key. Give each request its own key.")
    return Status(201, _run_json_for_caller(request, run))


@router.get("/runs/{int:run_id}", summary="Read a run's status and result", response=schemas.Run)
def show(request: HttpRequest, run_id: int) -> Json:
    return _run_json_for_caller(request, get_object_or_404(Run.objects.followed_by(current_user(request)), pk=run_id))


@router.get("/runs/{int:run_id}/events", summary="List a run's events", response=Listed[schemas.Event])
def events(request: HttpRequest, run_id: int, page: Query[Page]) -> Json:
    run = _get_visible_run(request, run_id)
    audit.record_seen(current_user(request), run)
    lines = journal.read(run.pk, after=page.offset, until=page.offset + page.limit)
    return {"items": [{"seq": line.seq, "type": line.event.type, "at": line.at, **vars(line.event)} for line in lines]}


@router.get("/runs/{int:run_id}/children", summary="List the runs that a run started", response=Listed[schemas.Run])
def children(request: HttpRequest, run_id: int, page: Query[Page]) -> Json:
    return page.of(_get_visible_run(request, run_id).children.order_by("pk"), _run_json)


@router.post(
    "/runs/{int:run_id}/cancel",
    summary="Cancel a run",
    response=schemas.Run,
    openapi_extra=describe_route(conflict="It has already ended."),
)
def cancel(request: HttpRequest, run_id: int) -> Json:
    cancel_run(_get_visible_run(request, run_id), current_user(request))
    return show(request, run_id)


@router.post(
    "/runs/{int:run_id}/confirmation",
    auth=TokenOf(Role.BUILDER),
    summary="Give the requester's answer to a confirmation",
    description="Only for a conversation that the token's holder began by the API. Change makes no call.",
    response=schemas.Run,
    openapi_extra=describe_route(body=Answer, conflict="It is not waiting for this confirmation."),
)
def answer_confirmation(request: HttpRequest, run_id: int) -> Json:
    run = get_object_or_404(Run.objects.followed_by(current_user(request)), pk=run_id)
    body = read_body(request, Answer)
    if run.via != Via.API or run.started_by_id != request.user.pk:
        raise HttpError(403, "Only whoever started a run by the API can answer for its requester.")
    if body.answer == "confirm":
        questions.confirm(run.pk, body.key)
    else:
        questions.ask_for_change(run.pk, body.key, body.message)
    return show(request, run_id)
