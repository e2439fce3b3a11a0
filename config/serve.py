"""`handrail serve`: the web server, with the worker inside it in embedded mode."""

import asyncio
import socket
import warnings

import uvicorn
from django.conf import settings
from django.core.management import CommandError
from django.db import connection

from accounts.invites import first_admin_link
from config import worker
from console.operations.database import end_stalled_transactions, prepare_database
from console.operations.logs import log_warnings_and_thread_errors
from monitor.operations.workers import expect_workers
from workflows.engine import broadcast


class _Server(uvicorn.Server):
    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        """Gives the event loop to the broadcaster, then starts serving."""
        broadcast.use_server_loop(asyncio.get_running_loop())
        await super().startup(sockets)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Stops serving, and meanwhile drains the worker's runs."""
        await asyncio.gather(super().shutdown(sockets), asyncio.to_thread(worker.drain))


def serve(host: str, port: int) -> None:
    """Migrates, starts the worker if embedded, prints any first admin's link, and serves until stopped."""
    listener = _bind_socket(host, port)
    # Django reads each of WhiteNoise's files whole under ASGI, and says so. They are small.
    warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")
    log_warnings_and_thread_errors()
    prepare_database()
    end_stalled_transactions()
    expect_workers()
    from config.asgi import application

    address = settings.HANDRAIL_URL or f"http://127.0.0.1:{listener.getsockname()[1]}"
    link = first_admin_link()
    if settings.HANDRAIL_EMBEDDED:
        worker.start_embedded_worker()
    connection.close()
    worker.tune_garbage_collector()
    print(f"Handrail is running at {address}", flush=True)
    if link:
        print(f"Open this one-time link to make the first admin:\n\n    {address}{link}\n", flush=True)
    config = uvicorn.Config(
        application,
        lifespan="off",
        log_config=None,
        access_log=False,
        ws_max_size=4096,
        timeout_graceful_shutdown=5,
        forwarded_allow_ips=settings.FORWARDED_ALLOW_IPS,
    )
    _Server(config).run([listener])


def _bind_socket(host: str, port: int) -> socket.socket:
    """Binds the server's socket. It is done first, so that a second start by mistake changes nothing."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except (OSError, OverflowError) as error:
        raise CommandError(f"Cannot listen on {host}:{port} ({error}). Choose another port with --port.") from None
    return listener
