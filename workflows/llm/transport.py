"""The HTTP client beneath every provider's SDK. What Handrail promises of a request to a model is kept here.

The SDKs add headers about this machine, read keys and addresses from the environment, set timeouts of their own
and read replies of any size. None of that gets past this transport, and they are never given the real key.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing
from functools import lru_cache

import httpx2

from workflows.lib import outbound
from workflows.lib.redaction import make_redactor, to_base64
from workflows.llm.failures import ModelError, Unavailable, UnsendableDetails
from workflows.llm.presets import PRESETS
from workflows.llm.servers import Server

MAX_REPLY_BYTES = 8_000_000
# Local servers are given a word such as "ollama" for a key, and an answer may well use that word.
MIN_REAL_KEY_LENGTH = 16
PLACEHOLDER_KEY = "none"
_SENT_HEADERS = {
    b"host",
    b"accept",
    b"accept-encoding",
    b"content-length",
    b"content-type",
    b"anthropic-beta",
    b"anthropic-version",
}
_ENCODING_HEADERS = (b"content-encoding", b"content-length", b"transfer-encoding")
_PIECE_BYTES = 16_384
_TIMEOUT = httpx2.Timeout(None, connect=outbound.CONNECT_SECONDS).as_dict()


@lru_cache(maxsize=32)
def http_client(server: Server) -> httpx2.AsyncClient:
    """The HTTP client that sends this server's key to this server alone. For the shared loop only."""
    return outbound.make_client(model_transport(server))


@lru_cache(maxsize=32)
def model_transport(server: Server) -> "ModelTransport":
    return ModelTransport(server)


def decoded_headers(reply: httpx2.Response) -> list[tuple[bytes, bytes]]:
    """The reply's headers as they are true of its body once that has been read and unpacked."""
    return [(name, value) for name, value in reply.headers.raw if name.lower() not in _ENCODING_HEADERS]


class ModelTransport(httpx2.AsyncBaseTransport):
    def __init__(self, server: Server) -> None:
        self._label, url = server.label, httpx2.URL(server.base_url)
        self._origin = _origin(url)
        self._network = outbound.model_transport(url)
        self._hide = make_redactor(server.key) if len(server.key) >= MIN_REAL_KEY_LENGTH else None
        name, prefix = PRESETS[server.preset].key_header
        key = prefix + (server.key or PLACEHOLDER_KEY)
        if url.userinfo:  # only the environment can give such an address, for a proxy that asks for a password
            name, key = "Authorization", f"Basic {to_base64(f'{url.username}:{url.password}')}"
        self._own_headers = [(b"User-Agent", b"Handrail"), (name.encode(), key.encode("ascii"))]

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        reply, content = await self.exchange(request)
        return httpx2.Response(reply.status_code, headers=decoded_headers(reply), stream=_ChunkedStream(content))

    async def exchange(self, request: httpx2.Request) -> tuple[httpx2.Response, bytes]:
        """Send to this server only, with its key and only allowed headers. Read the whole reply; refuse a redirect."""
        if _origin(request.url) != self._origin:
            raise ModelError(f"A request to “{self._label}” was not sent, because it was addressed to another server.")
        allowed = [(name, value) for name, value in request.headers.raw if name.lower() in _SENT_HEADERS]
        request.headers = httpx2.Headers([*allowed, *self._own_headers])
        request.extensions = {"timeout": _TIMEOUT}
        try:
            reply = await self._network.handle_async_request(request)
        except httpx2.LocalProtocolError:
            raise UnsendableDetails from None
        except httpx2.RequestError:
            cause = f"The server of “{self._label}” could not be reached. Check its address, and that it is running."
            raise Unavailable(cause, 0) from None
        content = await self._read_body(reply)
        if 300 <= reply.status_code < 400:
            raise ModelError(f"The model's server points to another address ({reply.status_code}). Check the address.")
        return reply, content

    async def _read_body(self, reply: httpx2.Response) -> bytes:
        """The whole body, unpacked, and without the key, which some servers repeat."""
        try:
            async with aclosing(reply):
                content = await outbound.read_at_most(reply, MAX_REPLY_BYTES)
        except httpx2.RequestError:
            raise Unavailable(f"The reply of “{self._label}” broke off before its end.", 0) from None
        if len(content) > MAX_REPLY_BYTES:
            raise ModelError(f"The model's reply is larger than {MAX_REPLY_BYTES // 10**6} MB.")
        if self._hide is None:
            return bytes(content)
        return self._hide(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")


class _ChunkedStream(httpx2.AsyncByteStream):
    """An SDK takes long over a stream of events, and other runs' calls must go on meanwhile."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for start in range(0, len(self._content), _PIECE_BYTES):
            if start:
                await asyncio.sleep(0)
            yield self._content[start : start + _PIECE_BYTES]


def _origin(url: httpx2.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port
