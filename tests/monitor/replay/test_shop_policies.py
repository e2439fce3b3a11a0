import json

import pytest

from benchmarks.rules.__main__ import checked_runs
from monitor.replay.rules import broken_names
from tests.monitor.replay.test_command import ASK, line, step

pytestmark = pytest.mark.one_mode


def test_each_source_is_replayed_under_the_policy_of_its_name(tmp_path):
    booking = {"created_at": "2024-05-14T15:00:00", "cabin": "economy", "insurance": "no", "flights": []}

    def cancelled(**changes):
        given = {"reservation_id": "R1"}
        return [
            *step("get_reservation_details", json.dumps(booking | changes), given),
            *step("cancel_reservation", "{}", given),
        ]

    (runs := tmp_path / "runs.jsonl").write_text(
        line([ASK, *cancelled()], source="tau-airline", success=True)
        + line([ASK, *cancelled(created_at="2024-05-14T14:59:00")], source="tau-airline", success=False)
        + line([ASK, *step("get_user_details", "{}", {"user_id": "u"})], source="tau-retail", success=False)
        + line([ASK], source="other", success=True)
    )
    found = {
        name: [[rule[:16] for rule in broken_names(calls)] for _, calls in runs]
        for name, runs in checked_runs(runs).items()
    }
    assert found == {"tau-airline": [[], ["Cancelling needs"]], "tau-retail": [["Find out who the"]]}
