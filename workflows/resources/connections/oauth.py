"""OAuth 2 client credentials. A token is kept in this process's memory only, until shortly before it lapses."""

import asyncio
import re
import time
from collections import defaultdict
from dataclasses import dataclass, field
from urllib.parse import quote_plus

import httpx2

from accounts.refusal import Refused
from accounts.secrets import digest
from workflows.lib import outbound
from workflows.lib.redaction import make_redactor, to_base64
from workflows.lib.values import BadJson, Json, as_text, canonical, parse_json, shorten
from workflows.resources.connections.credential import Credential

DEFAULT_LIFETIME_SECONDS = 300
MARGIN_SECONDS = 30
MAX_TOKEN_REPLY_BYTES = 100_000


@dataclass
class _CachedToken:
    token: str = field(default="", repr=False)
    expires_at: float = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


_token_cache: defaultdict[str, _CachedToken] = defaultdict(_CachedToken)


async def get_or_refresh_token(credential: Credential) -> str:
    cached = _cache_entry(credential)
    async with cached.lock:
        if time.monotonic() >= cached.expires_at:
            requested_at = time.monotonic()
            cached.token, seconds = await fetch_token(credential)
            cached.expires_at = requested_at + seconds - min(MARGIN_SECONDS, seconds / 2)
        return cached.token


def forget_token(credential: Credential) -> None:
    _cache_entry(credential).expires_at = 0


async def fetch_token(credential: Credential) -> tuple[str, float]:
    """Get a new token and its lifetime. Servers want the secret in a header or in the form, so both are tried."""
    form = {"grant_type": "client_credentials"} | ({"scope": credential["scope"]} if credential["scope"] else {})
    pair = f"{quote_plus(credential['client_id'])}:{quote_plus(credential['secret'])}"
    status, reply = await _post_to_token_url(credential, form, {"Authorization": f"Basic {to_base64(pair)}"})
    if status in (400, 401, 403):
        client = {"client_id": credential["client_id"], "client_secret": credential["secret"]}
        status, reply = await _post_to_token_url(credential, form | client, {})
    token = reply.get("access_token")
    if status != 200 or not isinstance(token, str) or not re.fullmatch(r"[!-~]+", token):
        hide = make_redactor(credential["secret"], to_base64(pair))
        why = hide(as_text(reply.get("error_description") or reply.get("error")))
        raise Refused(
            f"The token address of “{credential.name}” answered {status} and gave no token"
            f"{f' ({shorten(why, 200)})' if why else ''}. Check the address, the client ID and the secret."
        )
    lifetime = as_text(reply.get("expires_in"))
    return token, float(lifetime) if re.fullmatch(r"[0-9]{1,10}(\.[0-9]+)?", lifetime) else DEFAULT_LIFETIME_SECONDS


def _cache_entry(credential: Credential) -> _CachedToken:
    return _token_cache[digest(canonical(dict(credential.values)))]


async def _post_to_token_url(credential: Credential, form: dict[str, str], headers: dict[str, str]) -> tuple[int, Json]:
    """Return the status and the reply's JSON object, or {} if it is none. Raises Refused if there is no reply."""
    try:
        async with outbound.client().stream(
            "POST", credential["token_url"], data=form, headers=headers | {"Accept": "application/json"}, timeout=30
        ) as reply:
            body = await outbound.read_at_most(reply, MAX_TOKEN_REPLY_BYTES)
    except outbound.PrivateAddress as error:
        raise Refused(str(error)) from None
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError):
        raise Refused(f"The token address of “{credential.name}” could not be reached.") from None
    try:
        parsed = parse_json(bytes(body))
    except BadJson:
        parsed = {}
    return reply.status_code, parsed if isinstance(parsed, dict) else {}
