import pytest

from accounts import sockets
from accounts.sockets import Pacer

pytestmark = pytest.mark.one_mode


def test_sockets_wait_only_when_they_would_take_over_their_share(monkeypatch):
    now, pace = 100.0, Pacer()
    monkeypatch.setattr(sockets, "monotonic", lambda: now)
    assert [pace.reserve(0.02) for _ in range(3)] == pytest.approx([0, 0.05, 0.1])
    now += 1
    assert [pace.reserve(60), pace.reserve(0.02)] == pytest.approx([0, 2.5]), "one stall holds nobody up for long"
