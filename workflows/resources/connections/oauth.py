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
from workflows.lib.redaction import hider, in_base64
from workflows.lib.values import BadJson, Json, as_text, canonical, parse_json, shorten
from workflows.resources.connections.credential import Credential

USUAL_SECONDS = 300
MARGIN_SECONDS = 30
LARGEST_REPLY = 100_000


@dataclass
class _Kept:
    token: str = field(default="", repr=False)
    until: float = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


_kept: defaultdict[str, _Kept] = defaultdict(_Kept)


async def token_for(credential: Credential) -> str:
    kept = _place_of(credential)
    async with kept.lock:
        if time.monotonic() >= kept.until:
            asked = time.monotonic()
            kept.token, seconds = await fetch_token(credential)
            kept.until = asked + seconds - min(MARGIN_SECONDS, seconds / 2)
        return kept.token


def forget_token(credential: Credential) -> None:
    _place_of(credential).until = 0


async def fetch_token(credential: Credential) -> tuple[str, float]:
    """Servers take the client's secret in a header or in the form, and do not say which."""
    form = {"grant_type": "client_credentials"} | ({"scope": credential["scope"]} if credential["scope"] else {})
    pair = f"{quote_plus(credential['client_id'])}:{quote_plus(credential['secret'])}"
    status, said = await _ask(credential, form, {"Authorization": f"Basic {in_base64(pair)}"})
    if status in (400, 401, 403):
        client = {"client_id": credential["client_id"], "client_secret": credential["secret"]}
        status, said = await _ask(credential, form | client, {})
    token = said.get("access_token")
    if status != 200 or not isinstance(token, str) or not re.fullmatch(r"[!-~]+", token):
        why = hider(credential["secret"], in_base64(pair))(as_text(said.get("error_description") or said.get("error")))
        raise Refused(
            f"The token address of “{credential.name}” answered {status} and gave no token"
            f"{f' ({shorten(why, 200)})' if why else ''}. Check the address, the client ID and the secret."
        )
    lifetime = as_text(said.get("expires_in"))
    return token, float(lifetime) if re.fullmatch(r"[0-9]{1,10}(\.[0-9]+)?", lifetime) else USUAL_SECONDS


def _place_of(credential: Credential) -> _Kept:
    return _kept[digest(canonical(dict(credential.values)))]


async def _ask(credential: Credential, form: dict[str, str], headers: dict[str, str]) -> tuple[int, Json]:
    try:
        async with outbound.client().stream(
            "POST", credential["token_url"], data=form, headers=headers | {"Accept": "application/json"}, timeout=30
        ) as reply:
            body = await outbound.read_at_most(reply, LARGEST_REPLY)
    except outbound.PrivateAddress as error:
        raise Refused(str(error)) from None
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError):
        raise Refused(f"The token address of “{credential.name}” could not be reached.") from None
    try:
        said = parse_json(bytes(body))
    except BadJson:
        said = {}
    return reply.status_code, said if isinstance(said, dict) else {}
