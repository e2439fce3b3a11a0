"""What the MCP SDK sends through: the checked network, with a note of how far a call got."""

import json
from collections.abc import AsyncIterator
from typing import NoReturn

import httpx2

from accounts.refusal import Refused
from workflows.lib import outbound
from workflows.lib.exchange import MAX_BODY_BYTES
from workflows.lib.redaction import Hide
from workflows.resources.connections import oauth
from workflows.resources.connections.credential import Credential
from workflows.resources.connections.signing import sign_request


class McpTransport(httpx2.AsyncBaseTransport):
    """Notes whether a call was sent, which the SDK cannot tell: it gives its own errors and the server's one shape."""

    def __init__(self, url: str, credential: Credential | None, call_headers: dict[str, str]) -> None:
        self.url, self._credential, self._call_headers = url, credential, call_headers
        self._hiders: list[Hide] = []
        self.was_called = self.may_have_acted = False
        self.failure = ""

    def hide(self, text: str) -> str:
        """Take out of the text every secret that has been sent through this transport."""
        for hide in self._hiders:
            text = hide(text)
        return text

    def fail(self, failure: str) -> NoReturn:
        """Raise a transport error, and keep its message for the result of the call."""
        self.failure = failure
        raise httpx2.TransportError(failure)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        """Sign, send and note if a tool may have acted. Fails on signed redirects and compressed or huge replies."""
        is_post = request.method == "POST"
        is_call = is_post and json.loads(await request.aread()).get("method") == "tools/call"
        had_acted = self.may_have_acted
        request.headers.update({"Accept-Encoding": "identity", **(self._call_headers if is_call else {})})
        try:
            if self._credential:
                self._hiders.append(await sign_request(request, self._credential))
            self.was_called |= is_call
            self.may_have_acted |= is_call
            reply = await outbound.transport().handle_async_request(request)
        except (Refused, outbound.PrivateAddress, httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            if is_call:
                self.may_have_acted = had_acted
            is_network = isinstance(error, httpx2.HTTPError)
            self.fail(f"{request.url.host} could not be reached. Check the address." if is_network else str(error))

        status = reply.status_code
        if is_call and (status in (301, 307, 308) or 400 <= status < 500):
            self.may_have_acted = had_acted
        if is_post:
            self.failure = (
                "The MCP server wants a key, or refused it. Check the connection." if status in (401, 403) else ""
            )
        if status == 401 and self._credential and self._credential.kind == "oauth":
            oauth.forget_token(self._credential)
        if self._credential and 300 <= status < 400:
            await reply.aclose()
            self.fail("The MCP server redirects, and a secret never follows a redirect. Check how its address ends.")
        if reply.headers.get("Content-Encoding", "identity") != "identity":
            await reply.aclose()
            self.fail("The MCP server compressed its answer, though it was asked not to.")
        assert isinstance(reply.stream, httpx2.AsyncByteStream)
        reply.stream = _SizeLimitedStream(reply.stream, self)
        return reply


class _SizeLimitedStream(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, transport: McpTransport) -> None:
        self._stream, self._transport = stream, transport

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for piece in self._stream:
            size += len(piece)
            if size > MAX_BODY_BYTES:
                self._transport.fail(f"The MCP server answered with over {MAX_BODY_BYTES:,} bytes: too much to keep.")
            yield piece

    async def aclose(self) -> None:
        await self._stream.aclose()
