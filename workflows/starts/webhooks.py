"""A workflow's webhook: its secret, and what it does with a request."""

import secrets

from django.db import transaction
from django.utils import timezone

from accounts import audit
from accounts.models import User
from accounts.refusal import Conflict, Refused
from accounts.secrets import digest
from workflows.blocks.start import start_of
from workflows.graph.fields import MESSAGE
from workflows.lib.values import Json, clean_text, shorten
from workflows.models import Receipt, Via, Webhook, Workflow
from workflows.runner.runs import check_key, start_run
from workflows.starts.matching import matched


@transaction.atomic
def make_secret(workflow: Workflow, by: User) -> str:
    """Switches the webhook on, or replaces its secret and keeps its address. Only a hash is stored."""
    secret = f"hrw_{secrets.token_urlsafe(32)}"
    _, is_new = Webhook.objects.update_or_create(workflow=workflow, defaults={"secret_digest": digest(secret)})
    audit.record(by, "webhook.made" if is_new else "webhook.secret_replaced", workflow)
    return secret


@transaction.atomic
def remove_webhook(workflow: Workflow, by: User) -> None:
    if Webhook.objects.filter(workflow=workflow).delete()[0]:
        audit.record(by, "webhook.removed", workflow)


def is_secret_of(webhook: Webhook, secret: str) -> bool:
    return secrets.compare_digest(digest(secret), webhook.secret_digest)


@transaction.atomic
def receive(webhook: Webhook, sent: Json, idempotency_key: str) -> Receipt:
    workflow = webhook.workflow
    if workflow.published is None or workflow.is_archived:
        raise Conflict("This workflow is archived or not published, so it takes no requests.")
    check_key(idempotency_key)
    fields = start_of(workflow.published.file).fields
    given = matched(fields, sent) if fields else _any_input(sent)
    key = idempotency_key and f"webhook:{digest(f'{webhook.key} {idempotency_key}')}"
    run = start_run(workflow, given, by=None, key=key, via=Via.WEBHOOK)
    Webhook.objects.filter(pk=webhook.pk).update(received_at=timezone.now(), last_run=run)
    return Receipt.objects.get_or_create(run=run)[0]


def note_refusal(webhook: Webhook, reason: str) -> None:
    Webhook.objects.filter(pk=webhook.pk).update(refused_at=timezone.now(), refusal=shorten(clean_text(reason), 300))


def _any_input(sent: Json) -> Json:
    """A Start with no fields takes everything. Its blocks read the message, so without one all of it is that."""
    if not sent:
        raise Refused("The request is empty. Send a “message”.")
    said = next((value for name, value in sent.items() if name.lower() == MESSAGE.key), sent)
    return {MESSAGE.key: said} | {name: value for name, value in sent.items() if name.lower() != MESSAGE.key}
