"""Telling a webhook's repeated delivery from a new event, by the ids that common senders use.

An id counts only where its sender is recognised. A bare `id` or `event_id` may be a record's, which many events share.
"""

import re
from collections.abc import Mapping
from typing import Any

from workflows.lib.values import Json, canonical

# A header that holds the same id in every attempt, and the headers that say within what it is unique.
_ID_HEADERS = {
    "webhook-id": (),  # Standard Webhooks, and GitLab
    "svix-id": (),
    "x-github-delivery": ("x-github-event",),
    "x-shopify-event-id": ("x-shopify-shop-domain", "x-shopify-topic"),  # one event may raise several topics
    "x-shopify-webhook-id": ("x-shopify-shop-domain", "x-shopify-topic"),
    "shopify-webhook-id": (),
    "ce-id": ("ce-source",),  # CloudEvents
    "i-twilio-idempotency-token": (),
    "x-zendesk-webhook-invocation-id": (),
    "x-atlassian-webhook-identifier": (),
    "linear-delivery": (),
    "x-amz-sns-message-id": (),
}
# Different events can share these, so the body must match too. GitLab gives one id to all the events that a webhook
# sets off, and WooCommerce to all that are sent within a second.
_SHARED_ID_HEADERS = ("x-gitlab-event-uuid", "x-wc-webhook-delivery-id")
_RETRY_COUNTER = re.compile(r"(delivery_?)?(attempts?|retry|retries)(_?(count|num|number))?", re.IGNORECASE)


def delivery_id(headers: Mapping[str, str], body: Json) -> str:
    """Text that is the same for every delivery of one event, and for no other event. Empty if there is no telling."""
    given = {name.lower(): value.strip() for name, value in headers.items()}
    found = _id_in_body(body, given) or _id_in_headers(given, body)
    return canonical(found) if found else ""


def _id_in_headers(headers: Mapping[str, str], body: Json) -> list[Any]:
    for name, scopes in _ID_HEADERS.items():
        if headers.get(name):
            # One action in a shop may change many records, and a stock level has no id.
            record = (body.get("id") or _without_counters(body)) if name == "x-shopify-event-id" else None
            return [name, headers[name], record, *(headers.get(scope) for scope in scopes)]
    for name in _SHARED_ID_HEADERS:
        if headers.get(name):
            return [name, headers[name], _without_counters(body)]
    match body:
        case {"MessageSid": str(message), "SmsStatus": str(status)} if message:
            return ["twilio", message, status]  # each status of a message is an event
    return []


def _without_counters(body: Json) -> Json:
    return {key: part for key, part in body.items() if not _RETRY_COUNTER.fullmatch(key)}


def _id_in_body(body: Json, headers: Mapping[str, str]) -> list[Any]:
    """The event's own id. It comes before a delivery's, which a relay may make anew for each attempt."""
    match body:
        case {"id": str(event)} if event.startswith("evt_") and (
            body.get("object") in ("event", "v2.core.event") or "stripe-signature" in headers
        ):
            return ["stripe", event]
        case {"specversion": str(), "id": str(event), "source": str(source)} if event:
            return ["cloudevents", event, source]
        case {"type": "event_callback", "event_id": str(event)} if event:
            return ["slack", event]
        case {"type": "notification_event", "id": str(event)} if event.startswith("notif_"):
            return ["intercom", event]
        case {"type": str(kind), "id": str(event)} if event and kind.startswith("zen:event-type:"):
            return ["zendesk", event, kind]
        case {"event_type": str(kind), "resource": dict(), "id": str(event)} if event.startswith("WH-"):
            return ["paypal", event, kind]
        case {"event_type": "form_response", "form_response": dict(), "event_id": str(event)} if event:
            return ["typeform", event]
        case {"event_id": str(event)} if event and "x-square-hmacsha256-signature" in headers:
            return ["square", event]
    return []
