import secrets
from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.utils import timezone

from accounts import audit
from accounts.models import User
from accounts.refusal import Conflict, Refused
from accounts.secrets import digest
from workflows.blocks.start import start_of
from workflows.graph.fields import MESSAGE, InputField
from workflows.lib.documents.errors import BadInput
from workflows.lib.documents.notation import read_date, read_number
from workflows.lib.numerals import parse_decimal
from workflows.lib.values import Json, as_text, clean_text, key_of, shorten
from workflows.models import Receipt, Via, Webhook, Workflow
from workflows.resources.amount_fields import EXACT_DIGITS
from workflows.runner.runs import check_idempotency_key, start_run


@transaction.atomic
def make_secret(workflow: Workflow, by: User) -> str:
    """Returns a new secret, which switches the webhook on or replaces the old one. Only a hash is stored."""
    secret = f"hrw_{secrets.token_urlsafe(32)}"
    _, is_new = Webhook.objects.update_or_create(workflow=workflow, defaults={"secret_digest": digest(secret)})
    audit.record(by, "webhook.made" if is_new else "webhook.secret_replaced", workflow)
    return secret


@transaction.atomic
def remove_webhook(workflow: Workflow, by: User) -> None:
    if Webhook.objects.filter(workflow=workflow).delete()[0]:
        audit.record(by, "webhook.removed", workflow)


def path_of(webhook: Webhook) -> str:
    return f"/api/v1/hooks/{webhook.key}"


def is_secret_of(webhook: Webhook, secret: str) -> bool:
    return secrets.compare_digest(digest(secret), webhook.secret_digest)


@transaction.atomic
def start_from_webhook(webhook: Webhook, sent: Json, idempotency_key: str, delivery: str = "") -> Receipt:
    """Fit `sent` to Start's fields and start a run, once for each key. Raise Conflict if unpublished or archived.

    `delivery` is the sender's id of the event, which serves if there is no key. A repeat that has one gets the first
    run whatever its body, because senders change counters and times between attempts.
    """
    workflow = webhook.workflow
    check_idempotency_key(idempotency_key)
    prefix, once = ("webhook", idempotency_key) if idempotency_key else ("delivery", delivery)
    key = once and f"{prefix}:{digest(f'{webhook.key} {once}')}"
    delivered = Receipt.objects.filter(run__workflow=workflow, run__start_key=key).exclude(run__start_key="")
    if delivery and (first := delivered.first()):
        return first
    if workflow.published is None or workflow.is_archived:
        raise Conflict("This workflow is archived or not published, so it takes no requests.")
    fields = start_of(workflow.published.file).fields
    given = match_fields(fields, sent) if fields else _input_without_fields(sent)
    try:
        run = start_run(workflow, given, by=None, key=key, via=Via.WEBHOOK)
    except Conflict:
        if delivery and (first := delivered.first()):  # it won a race, with a body that differs
            return first
        raise
    Webhook.objects.filter(pk=webhook.pk).update(received_at=timezone.now(), last_run=run)
    return Receipt.objects.get_or_create(run=run)[0]


def record_refusal(webhook: Webhook, reason: str) -> None:
    Webhook.objects.filter(pk=webhook.pk).update(refused_at=timezone.now(), refusal=shorten(clean_text(reason), 300))


def _input_without_fields(sent: Json) -> Json:
    """Return all that was sent, with a “message” for blocks to read: if none came, all of it. Refuse if empty."""
    if not sent:
        raise Refused("The request is empty. Send a “message”.")
    key = MESSAGE.key if MESSAGE.key in sent else next((name for name in sent if name.lower() == MESSAGE.key), None)
    return {MESSAGE.key: sent[key] if key else sent} | {name: value for name, value in sent.items() if name != key}


_YES_NO = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


def match_fields(fields: Sequence[InputField], sent: Json) -> Json:
    """Fit what was sent to Start's fields. Keys that no field asks for are left out; anything ambiguous is refused."""
    by_name: dict[str, list[str]] = {}
    for name in sent:
        by_name.setdefault(_key_without_separators(name), []).append(name)
    keys, given = {field.key for field in fields}, {}
    for field in fields:
        similar = [name for name in by_name.get(_key_without_separators(field.key), []) if name not in keys]
        exact = [name for name in (field.key, field.name) if name in sent and name not in keys - {field.key}]
        names = exact[:1] or similar
        if any(sent[name] != sent[names[0]] for name in names):
            raise Refused(f"“{field.key}” was sent more than once, with different values. Send it once.")
        value = sent[names[0]] if names else None
        value = value.strip() if isinstance(value, str) else value
        if value not in (None, "", []):
            given[field.key] = _coerce_value(field, value)
        elif field.required:
            had = f"It has only: {shorten(', '.join(sent), 150)}." if sent and not names else "It is empty."
            raise Refused(f"The request needs “{field.key}”. {had}")
    return given


def _key_without_separators(name: str) -> str:
    return key_of(name).replace("_", "")


def _coerce_value(field: InputField, value: Any) -> Any:
    """Convert a sent value to the field's kind. Refuse one that does not fit, and any value for a files field."""
    if field.kind == "files":
        raise Refused(f"“{field.key}” takes files, which a webhook cannot carry. Use the workflow's form.")
    if field.accepts(value := field.from_program(value)):
        return value
    read = None if isinstance(value, dict | list) else _parse_as_field_kind(field, as_text(value))
    if read is None or not field.accepts(read):
        example = " such as 1234.5" if field.kind == "number" else ""
        raise Refused(f"“{field.key}” should be {field.expected}{example}, not “{shorten(as_text(value), 40)}”.")
    return read


def _parse_as_field_kind(field: InputField, text: str) -> Any:
    """Read text as the field's number, yes or no, date or choice, or None if it is not one. Other kinds keep it."""
    match field.kind:
        case "number":
            return _parse_number(text)
        case "yes_no":
            return _YES_NO.get(text.lower())
        case "date":
            return _iso_date_or_none(text)
        case "choice":
            alike = [choice for choice in field.choices if choice.casefold() == text.casefold()]
            return alike[0] if len(alike) == 1 else None
    return text


def _parse_number(text: str) -> int | float | None:
    """Parse a number. A lone point is a decimal point, as programs write it. 1,234 could be either, so is neither."""
    try:
        number = read_number(text, None if "," in text else ".")
    except BadInput:
        return None
    if len(number.as_tuple().digits) > EXACT_DIGITS:
        return None
    return int(number) if number == number.to_integral_value() else parse_decimal(f"{number:f}")


def _iso_date_or_none(text: str) -> str | None:
    try:
        return read_date(text).isoformat()
    except BadInput:
        return None
