"""Tells open browsers that something changed. They fetch what by themselves, so a lost message loses nothing."""

import asyncio
import logging

from channels.layers import InMemoryChannelLayer, get_channel_layer
from django.conf import settings
from django.db import transaction

from workflows.lib.event_loop import shared_loop

logger = logging.getLogger(__name__)
_server_loop: asyncio.AbstractEventLoop | None = None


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
    """Sends "changed" from the event loop, unless the group is known to be empty: late joiners catch up anyway."""
    if isinstance(layer := get_channel_layer(), InMemoryChannelLayer) and group not in layer.groups:
        return
    if loop := _server_loop if settings.HANDRAIL_EMBEDDED else shared_loop():
        asyncio.run_coroutine_threadsafe(_send_changed(group), loop)


async def _send_changed(group: str) -> None:
    """Sends "changed" to the group's open pages. A failure is only logged."""
    try:
        if layer := get_channel_layer():
            await layer.group_send(group, {"type": "changed"})
    except Exception as error:
        logger.warning("Open pages could not be told of a change; they will catch up by themselves: %s", error)
