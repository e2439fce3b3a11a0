"""Tells open browsers that something changed. They fetch what by themselves, so a lost message loses nothing.

Most runs have no page open, so nothing is sent to a group that is known to be empty: late joiners catch up anyway.
"""

import asyncio
import logging
import threading
from functools import cache
from typing import Any

import redis.asyncio
from channels.layers import InMemoryChannelLayer, get_channel_layer
from django.conf import settings
from django.db import transaction

from workflows.lib.event_loop import shared_loop

MIN_GAP_SECONDS = 0.05  # changes that come sooner after a broadcast go out together, with the next
logger = logging.getLogger(__name__)
_server_loop: asyncio.AbstractEventLoop | None = None
_lock = threading.Lock()
_changed: set[str] = set()
_is_sending = False


def run_group(run_id: int) -> str:
    return f"run.{run_id}"


def use_server_loop(loop: asyncio.AbstractEventLoop | None) -> None:
    """Sets the loop for broadcasts: the in-memory channel layer works only on the one that serves the sockets."""
    global _server_loop
    _server_loop = loop


def after_commit(group: str) -> None:
    """Tells this group's sockets that something changed, once the transaction commits."""
    transaction.on_commit(lambda: _schedule_broadcast(group), robust=True)


def _schedule_broadcast(group: str) -> None:
    global _is_sending
    if isinstance(layer := get_channel_layer(), InMemoryChannelLayer):
        if _server_loop and group in layer.groups:
            asyncio.run_coroutine_threadsafe(layer.group_send(group, {"type": "changed"}), _server_loop)
        return
    with _lock:
        _changed.add(group)
        was_sending, _is_sending = _is_sending, True
    if not was_sending:
        asyncio.run_coroutine_threadsafe(_send_through_redis(layer), shared_loop())


async def _send_through_redis(layer: Any) -> None:
    """Sends "changed" to each changed group that has a socket, until none is left. A failure is only logged."""
    while groups := _take_changed():
        try:
            # One question for all groups, by the names under which channels_redis subscribes to them.
            counts = await _redis().pubsub_numsub(*(f"{layer.prefix}__group__{group}" for group in groups))
            for group, (_, subscribers) in zip(groups, counts, strict=True):
                if subscribers:
                    await layer.group_send(group, {"type": "changed"})
        except Exception as error:
            logger.warning("Open pages could not be told of a change; they will catch up by themselves: %s", error)
        await asyncio.sleep(MIN_GAP_SECONDS)


def _take_changed() -> list[str]:
    """The groups that have changed since the last call. If there are none, the caller must stop sending."""
    global _is_sending
    with _lock:
        groups, _is_sending = list(_changed), bool(_changed)
        _changed.clear()
    return groups


@cache
def _redis() -> redis.asyncio.Redis:
    return redis.asyncio.Redis.from_url(settings.REDIS_URL, socket_connect_timeout=5, socket_timeout=5)
