import pytest

from accounts import sockets
from accounts.sockets import Pace

pytestmark = pytest.mark.one_mode


def test_sockets_wait_only_when_they_would_take_over_their_share(monkeypatch):
    now, pace = 100.0, Pace()
    monkeypatch.setattr(sockets, "monotonic", lambda: now)
    assert [pace.wait_for(0.02) for _ in range(3)] == pytest.approx([0, 0.05, 0.1])
    now += 1
    assert [pace.wait_for(60), pace.wait_for(0.02)] == pytest.approx([0, 2.5]), "one stall holds nobody up for long"
