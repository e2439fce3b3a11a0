import pytest

from monitor.watcher.kinds import format_inline, readable_evidence
from workflows.engine.events import Alarm

pytestmark = pytest.mark.one_mode


@pytest.mark.parametrize(
    ("kind", "evidence", "shown"),
    [
        ("latency", {"seconds": 30.5, "limit": 30.0}, "seconds: 30.5, limit: 30"),
        ("unsupported_claim", {"figures": ["84.50"]}, "figures with no source: 84.50"),
        ("ungrounded_argument", {"inputs": ["to"], "values": ["C-9"]}, "given as: to, with no source: C-9"),
    ],
)
def test_evidence_is_shown_in_plain_words(kind, evidence, shown):
    alarm = Alarm(kind=kind, mode="watch", reason="", evidence=evidence)
    assert format_inline(readable_evidence(alarm), 80) == shown
