"""A message to a Slack-style webhook, whose address is its secret."""

import html
import re
from urllib.parse import urlsplit

import httpx2

from accounts.refusal import Refused
from workflows.lib import outbound
from workflows.lib.exchange import exchange
from workflows.lib.redaction import Hide, hider
from workflows.lib.result import Result
from workflows.lib.values import Json
from workflows.resources.connections.credential import Credential

LONGEST_MESSAGE = 40_000


async def post_message(credential: Credential, text: str, key: str) -> Result:
    if len(text) > LONGEST_MESSAGE:
        raise Refused(f"A chat message can have at most {LONGEST_MESSAGE:,} characters. This one has {len(text):,}.")
    address = credential["secret"]
    body = inert_message(text)
    try:
        request = outbound.client().build_request("POST", address, json=body, headers={"Idempotency-Key": key})
    except (httpx2.InvalidURL, UnicodeError):
        raise Refused(f"The address of “{credential.name}” cannot be read. Enter it again.") from None
    result = (await exchange(request, is_write=True, hide=address_hider(address))).result
    return Result("ok", f"Posted to “{credential.name}”.") if result.outcome == "ok" else result


def inert_message(text: str) -> Json:
    """It calls nobody, hides no address behind words, and makes the chat fetch nothing.

    Slack reads <…> as a command, and undoes just these three escapes. Chats like it read @channel and Markdown's
    links and images too. A space of no width stops that.
    """
    inert = re.sub(r"(?<!\w)@(?=\w)|!(?=\[)|\](?=[(\[:])", "\\g<0>\u200b", html.escape(text, quote=False))
    return {"text": inert, "unfurl_links": False, "unfurl_media": False}


def address_hider(address: str) -> Hide:
    parts = urlsplit(address)
    path = parts.path.strip("/")
    # Each service keeps its key in a part of its own choosing, which is longer than any word of an address.
    keys = [part for part in re.split("[/&=]", f"{path}/{parts.query}") if len(part) >= 16]
    return hider(path, path.rpartition("/")[2], parts.query, *keys)
