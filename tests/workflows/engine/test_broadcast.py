import asyncio

import pytest
from channels.layers import get_channel_layer
from channels_redis.pubsub import RedisPubSubLoopLayer

from workflows.engine import broadcast
from workflows.lib import event_loop

pytestmark = [pytest.mark.production_only, pytest.mark.django_db(transaction=True)]


def test_only_a_group_with_a_socket_is_told_and_its_last_change_always_is(monkeypatch):
    layer, told, send = get_channel_layer(), [], RedisPubSubLoopLayer.group_send

    def on_loop(work):
        return event_loop.submit(asyncio.wait_for(work, 10)).result()

    def record_and_send(self, group, message):
        told.append(group)
        return send(self, group, message)

    monkeypatch.setattr(RedisPubSubLoopLayer, "group_send", record_and_send)
    socket = on_loop(layer.new_channel())
    on_loop(layer.group_add("watched", socket))
    for _ in range(3):  # the later ones come within the gap after a broadcast
        broadcast.after_commit("unwatched")
        broadcast.after_commit("watched")
        assert on_loop(layer.receive(socket)) == {"type": "changed"}
    on_loop(layer.group_discard("watched", socket))
    assert (told.count("watched"), told.count("unwatched")) == (3, 0)
