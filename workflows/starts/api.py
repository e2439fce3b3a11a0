"""The webhook's two routes. Neither takes a person's token."""

from datetime import datetime
from typing import Annotated, Any, Literal

from django.conf import settings
from django.core.exceptions import BadRequest, SuspiciousOperation
from django.http import HttpRequest
from django.http.multipartparser import MultiPartParserError
from django.shortcuts import get_object_or_404
from django.urls import reverse
from ninja import Router, Status
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from accounts import rates
from accounts.refusal import Refused
from workflows.lib.values import Json, clean_text
from workflows.models import Receipt, Via, Webhook
from workflows.resources.request_body import describe_route, json_body
from workflows.starts import webhooks
from workflows.starts.changes import Change, changes_of
from workflows.starts.deliveries import delivery_id
from workflows.starts.links import absolute_url
from workflows.starts.status import requester_status

router = Router(auth=None, tags=["Webhooks"])
FORM_TYPES = ("application/x-www-form-urlencoded", "multipart/form-data")


class RequestStanding(BaseModel):
    id: Annotated[int, Field(description="The run's id.")]
    status: Literal["queued", "running", "waiting", "succeeded", "failed", "cancelled"]
    message: Annotated[str, Field(description="A sentence for the requester.")]
    expected_at: Annotated[datetime | None, Field(description="While a person has it: when their answer is due.")]
    output: Annotated[Any, Field(description="The result, once the run has succeeded.")]
    receipt: Annotated[list[Change] | None, Field(description="Once it has ended: what was changed and what was not.")]
    status_url: Annotated[str, Field(description="Gives this reply afresh, to whoever has the address.")]


class Challenge(BaseModel):
    """The answer to Slack's check of the address, which starts no run."""

    challenge: str


@router.post(
    "/hooks/{slug:key}",
    summary="Start a run from a webhook",
    description="Send Start's fields as JSON or as a form. Names match in any letter case. "
    "An event that a common sender delivers again gives its first run.",
    response={201: RequestStanding, 200: Challenge},
    openapi_extra=describe_route(starts_run=True)
    | {
        "requestBody": {
            "required": True,
            "content": {kind: {"schema": Json} for kind in ("application/json", FORM_TYPES[0])},
        },
        "security": [{"WebhookSecret": []}, {"WebhookSecretInAddress": []}],
    },
)
def receive_webhook(request: HttpRequest, key: str) -> Status[RequestStanding | Challenge]:
    webhook = get_object_or_404(Webhook.objects.select_related("workflow__published"), key=key)
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    secret = request.GET.get("secret") or (token.strip() if scheme.lower() == "bearer" else "")
    if not webhooks.is_secret_of(webhook, secret):
        # Counted apart, so that someone without the secret cannot use up the real sender's requests.
        rates.count_or_refuse(rates.WRONG_SECRETS, key, rates.client_address(request))
        webhooks.record_refusal(webhook, "The secret was wrong." if secret else "It came with no secret.")
        raise HttpError(401, "Send the webhook's secret as “Authorization: Bearer SECRET”, or as “?secret=SECRET”.")
    try:
        rates.count_or_refuse(rates.PER_WEBHOOK, key)
        sent, own_key = _read_form_or_json(request), request.headers.get("Idempotency-Key", "")
        if sent.get("type") == "url_verification" and isinstance(sent.get("challenge"), str):
            return Status(200, Challenge(challenge=sent["challenge"]))
        receipt = webhooks.start_from_webhook(webhook, sent, own_key, delivery_id(request.headers, sent))
    except Refused as refusal:
        webhooks.record_refusal(webhook, str(refusal))
        raise
    return Status(201, _status_reply(request, receipt))


@router.get(
    "/requests/{slug:key}",
    url_name="request",
    summary="Follow what a webhook started",
    description="This is its status_url.",
    response=RequestStanding,
)
def show_request(request: HttpRequest, key: str) -> RequestStanding:
    return _status_reply(request, get_object_or_404(Receipt, key=key, run__via=Via.WEBHOOK))


def _status_reply(request: HttpRequest, receipt: Receipt) -> RequestStanding:
    status = requester_status(receipt.run)
    return RequestStanding(
        id=receipt.run_id,
        status=receipt.run.status,
        message=f"{status.words} {status.reason}".strip(),
        expected_at=status.expected_at,
        output=status.output,
        receipt=changes_of([receipt.run])[receipt.run_id] if status.has_ended else None,
        status_url=absolute_url(request, reverse("api:request", args=[receipt.key])),
    )


def _read_form_or_json(request: HttpRequest) -> Json:
    """Read the body's fields. A form that looks like JSON is read as JSON: `curl -d` and many others send it so."""
    is_form = request.content_type == FORM_TYPES[1] or (
        request.content_type == FORM_TYPES[0] and not request.body.lstrip().startswith((b"{", b"["))
    )
    if is_form:
        return _form_values(request)
    sent = json_body(request, keeps_digits=True) if request.body.strip() else {}
    if not isinstance(sent, dict):
        raise Refused("The request's body should be one JSON object, with a key for each of Start's fields.")
    return sent


def _form_values(request: HttpRequest) -> Json:
    """The posted fields, a repeated one as a list. Refuse files, and a body that is not a readable form."""
    try:
        pairs = [(clean_text(name), [clean_text(value) for value in values]) for name, values in request.POST.lists()]
    except (BadRequest, MultiPartParserError, SuspiciousOperation):
        most = settings.DATA_UPLOAD_MAX_NUMBER_FIELDS
        raise Refused(f"The request's body is not a form in UTF-8 with at most {most:,} fields.") from None
    if request.FILES:
        raise Refused("A webhook cannot carry files. Use the workflow's form.")
    return {name: values[0] if len(values) == 1 else values for name, values in pairs}
