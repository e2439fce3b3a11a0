"""The one client through which Handrail reaches the outside.

A private address is refused unless an admin listed it. The check is on the address that is really
connected to, so it holds for every redirect and whatever a name resolves to.
"""

import asyncio
import ipaddress
import socket
import ssl
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpcore2
import httpx2

CONNECT_SECONDS = 15
_MAX_UNSENT_BYTES = 65_536
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
# The private "host:port" targets that an admin has listed: none, until the app points this at its settings.
listed_targets: Callable[[], Iterable[str]] = tuple
# Likewise, the path of the certificates that are trusted beside the system's, or "".
ca_file: Callable[[], str] = str


class PrivateAddress(Exception):
    def __init__(self, target: str) -> None:
        super().__init__(f"{target} is a private address. An admin can allow it in HANDRAIL_PRIVATE_TARGETS.")


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}".lower() if ":" in host else f"{host}:{port}".lower()


def is_allowed(host: str, address: str, port: int) -> bool:
    """Whether an admin listed the host or its IP `address` with this port, or else that address is public."""
    if {host_and_port(host, port), host_and_port(address, port)} & set(listed_targets()):
        return True
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if ip.is_site_local:  # withdrawn, still in use, and global to Python
            return False
        inside = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
        ip = inside or ip
    return ip.is_global and not ip.is_multicast and not ip.is_reserved


async def resolve(host: str, port: int) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


async def open_socket(host: str, port: int) -> socket.socket:
    """Connect to the host's first allowed address that answers, for protocols other than HTTP."""
    failure: Exception = PrivateAddress(host_and_port(host, port))
    for address in await resolve(host, port):
        if is_allowed(host, address, port):
            with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as attempt:
                attempt.setblocking(False)
                try:
                    async with asyncio.timeout(CONNECT_SECONDS):
                        await asyncio.get_running_loop().sock_connect(attempt, (address, port))
                    return attempt.dup()
                except OSError as error:
                    failure = error
    raise failure


async def read_at_most(reply: httpx2.Response, max_bytes: int) -> bytearray:
    """Read the response's body, and stop once it has more than `max_bytes`."""
    body = bytearray()
    async for piece in reply.aiter_bytes():
        body += piece
        if len(body) > max_bytes:
            break
    return body


def _tls_context() -> ssl.SSLContext:
    context = httpx2.create_ssl_context()
    if path := ca_file():
        context.load_verify_locations(path)
    return context


class _BufferedStream(httpcore2.AsyncNetworkStream):
    """Sends a small request's head and body together, when its reply is first read: a send costs more than a copy."""

    def __init__(self, stream: httpcore2.AsyncNetworkStream) -> None:
        self._stream, self._unsent = stream, b""

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        if len(self._unsent) + len(buffer) <= _MAX_UNSENT_BYTES:
            self._unsent += buffer
        else:
            await self._flush(timeout)
            await self._stream.write(buffer, timeout)

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        with suppress(httpcore2.WriteError):  # as httpcore does: the server may have answered before it hung up
            await self._flush(timeout)
        return await self._stream.read(max_bytes, timeout)

    async def _flush(self, timeout: float | None) -> None:
        unsent, self._unsent = self._unsent, b""
        await self._stream.write(unsent, timeout)

    async def aclose(self) -> None:
        await self._stream.aclose()

    async def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore2.AsyncNetworkStream:
        return _BufferedStream(await self._stream.start_tls(ssl_context, server_hostname, timeout))

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)


class _CheckedNetwork(httpcore2.AnyIOBackend):
    def __init__(self, also_listed: str) -> None:
        self._also_listed = also_listed

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[Any] | None = None,
    ) -> httpcore2.AsyncNetworkStream:
        """Connect to the host's first allowed address that answers. Raises PrivateAddress if none is allowed."""
        try:
            addresses = await resolve(host, port)
        except (OSError, UnicodeError, OverflowError):
            raise httpcore2.ConnectError("no server of that name was found") from None
        failure: Exception = PrivateAddress(host_and_port(host, port))
        for address in addresses:
            if host_and_port(host, port) == self._also_listed or is_allowed(host, address, port):
                try:
                    stream = await super().connect_tcp(address, port, timeout, local_address, socket_options)
                    return _BufferedStream(stream)
                except (httpcore2.ConnectError, httpcore2.ConnectTimeout) as error:
                    failure = error
        raise failure


class _CheckedTransport(httpx2.AsyncHTTPTransport):
    def __init__(self, also_listed: str = "") -> None:
        # httpx2 offers no way to pass a network to its pool, so the pool is built here.
        self._pool = httpcore2.AsyncConnectionPool(
            ssl_context=_tls_context(),
            max_connections=None,
            max_keepalive_connections=50,
            # Shorter than servers keep theirs: a write sent as the other end hangs up would need a person.
            keepalive_expiry=1.5,
            network_backend=_CheckedNetwork(also_listed),
        )


@cache
def transport() -> httpx2.AsyncBaseTransport:
    return _CheckedTransport()


@cache
def client() -> httpx2.AsyncClient:
    """The shared HTTP client, for the shared loop only. It uses no proxy, and no cookies since every run shares it."""
    return make_client(transport())


def model_transport(url: httpx2.URL) -> httpx2.AsyncBaseTransport:
    """A transport to a model, by the environment's proxy if any. It may be private: only an admin can give one."""
    host, proxies = url.raw_host.decode(), getproxies()
    if proxy := None if proxy_bypass(host) else proxies.get(url.scheme) or proxies.get("all"):
        address = proxy if "://" in proxy else f"http://{proxy}"
        return httpx2.AsyncHTTPTransport(
            proxy=address, verify=_tls_context(), limits=httpx2.Limits(max_connections=None)
        )
    return _CheckedTransport(host_and_port(host, url.port or (443 if url.scheme == "https" else 80)))


def make_client(http_transport: httpx2.AsyncBaseTransport, *, keeps_cookies: bool = False) -> httpx2.AsyncClient:
    """An HTTP client over this transport. It follows no redirect: whoever sends a request decides on that."""
    return httpx2.AsyncClient(
        transport=http_transport,
        cookies=None if keeps_cookies else CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        headers={"User-Agent": "Handrail"},
        timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
        trust_env=False,
    )
