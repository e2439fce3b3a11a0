"""A message to a chat's webhook, whose address is its secret."""

import html
import json
import re
from urllib.parse import urlsplit

import httpx2

from accounts.refusal import Refused
from workflows.lib import outbound
from workflows.lib.exchange import send_request
from workflows.lib.redaction import Hide, make_redactor
from workflows.lib.refusals import judge_reply
from workflows.lib.result import Result
from workflows.lib.values import Json
from workflows.resources.connections.credential import Credential

MAX_CHAT_MESSAGE_LENGTH = 40_000
MAX_TEAMS_CARD_BYTES = 27_000  # Teams takes a message of about 28 KB
_TEAMS_HOSTS = (".logic.azure.com", ".api.powerplatform.com")


async def post_message(credential: Credential, text: str, key: str) -> Result:
    """Post text to the webhook under idempotency `key`. Raises Refused if it is too long or the address is bad."""
    if len(text) > MAX_CHAT_MESSAGE_LENGTH:
        raise Refused(
            f"A chat message can have at most {MAX_CHAT_MESSAGE_LENGTH:,} characters. This one has {len(text):,}."
        )
    address = credential["secret"]
    body = chat_payload(address, text)
    try:
        request = outbound.client().build_request("POST", address, json=body, headers={"Idempotency-Key": key})
    except (httpx2.InvalidURL, UnicodeError):
        raise Refused(f"The address of “{credential.name}” cannot be read. Enter it again.") from None
    result = (await send_request(request, is_write=True, hide=webhook_url_redactor(address))).result
    if result.outcome == "ok":
        result = judge_reply(result.value, is_write=True, arguments=body)
    return Result("ok", f"Posted to “{credential.name}”.") if result.outcome == "ok" else result


def chat_payload(address: str, text: str) -> Json:
    """Build the message in the form that this address shows. Raises Refused if it would be taken and not shown."""
    payload = _escaped_payload(text)
    if (urlsplit(address).hostname or "").endswith(_TEAMS_HOSTS):
        # A Teams workflow answers 202 to anything, and then posts only cards. A flow of one's own may read `text`.
        card = {"contentType": "application/vnd.microsoft.card.adaptive", "content": _adaptive_card(text)}
        payload |= {"type": "message", "attachments": [card]}
    return payload


def _adaptive_card(text: str) -> Json:
    """A card with a block for each line. Markdown is read in a TextBlock, but not in a TextRun."""
    runs = ({"type": "TextRun", "text": line} for line in text.splitlines() if line.strip())
    body = [{"type": "RichTextBlock", "inlines": [run]} for run in runs]
    if len(json.dumps(body, ensure_ascii=False).encode()) > MAX_TEAMS_CARD_BYTES:
        raise Refused(f"A Teams message can have at most {MAX_TEAMS_CARD_BYTES:,} bytes, with its layout. Shorten it.")
    return {"type": "AdaptiveCard", "version": "1.2", "body": body}


def _escaped_payload(text: str) -> Json:
    """Build a message that mentions nobody, hides no address behind words, and makes the chat fetch nothing.

    Slack reads <…> as a command, and undoes just these three escapes. Chats like it read @channel and Markdown's
    links and images too. A space of no width stops that.
    """
    inert = re.sub(r"(?<!\w)@(?=\w)|!(?=\[)|\](?=[(\[:])", "\\g<0>\u200b", html.escape(text, quote=False))
    return {"text": inert, "unfurl_links": False, "unfurl_media": False}


def webhook_url_redactor(address: str) -> Hide:
    parts = urlsplit(address)
    path = parts.path.strip("/")
    # Each service keeps its key in a part of its own choosing, which is longer than any word of an address.
    keys = [part for part in re.split("[/&=]", f"{path}/{parts.query}") if len(part) >= 16]
    return make_redactor(path, path.rpartition("/")[2], parts.query, *keys)
