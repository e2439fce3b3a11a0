"""One request to a webhook: signed as Standard Webhooks describes, or in the form that a chat takes."""

import base64
import hmac
import json
import secrets
import time

from accounts.refusal import Refused
from accounts.secrets import UnreadableSecret, decrypt
from handoffs.models.notice import Subscription
from workflows.lib import outbound
from workflows.lib.exchange import send_request
from workflows.lib.redaction import make_redactor
from workflows.lib.result import Result
from workflows.lib.values import Json
from workflows.resources.connections.chat import chat_payload, webhook_url_redactor

_SECRET_PREFIX = "whsec_"


def new_secret() -> str:
    return _SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def signature(secret: str, key: str, timestamp: int, body: bytes) -> str:
    secret_bytes = base64.b64decode(secret.removeprefix(_SECRET_PREFIX))
    signed = hmac.digest(secret_bytes, f"{key}.{timestamp}.".encode() + body, "sha256")
    return f"v1,{base64.b64encode(signed).decode()}"


async def post_text(webhook: Subscription, text: str, key: str) -> Result:
    """Post text to a chat's webhook. Raise Refused as `post` does."""
    return await post(webhook, chat_payload(_decrypt_or_refuse(webhook.encrypted_url), text) | {"mrkdwn": False}, key)


async def post(webhook: Subscription, message: Json, key: str) -> Result:
    """Post JSON to a webhook, signed if it is that kind, with `key` as its id. Raise Refused if it cannot decrypt."""
    url, secret = _decrypt_or_refuse(webhook.encrypted_url), _decrypt_or_refuse(webhook.encrypted_secret)
    body, now = json.dumps(message).encode(), int(time.time())
    headers = {"Content-Type": "application/json", "webhook-id": key}
    if webhook.way == Subscription.Way.SIGNED:
        headers |= {"webhook-timestamp": str(now), "webhook-signature": signature(secret, key, now, body)}
    request = outbound.client().build_request("POST", url, content=body, headers=headers)
    hide_address, hide_secret = webhook_url_redactor(url), make_redactor(secret)
    answer = await send_request(request, is_write=True, hide=lambda text: hide_secret(hide_address(text)))
    if answer.status == 303:  # which suits a form, but here is more likely a sign-in page
        return Result("error", "The service points to another address. Use that address instead.")
    return answer.result


def _decrypt_or_refuse(encrypted: str) -> str:
    try:
        return decrypt(encrypted)
    except UnreadableSecret:
        raise Refused("Handrail's own secret key has changed. Remove this webhook and add it again.") from None
