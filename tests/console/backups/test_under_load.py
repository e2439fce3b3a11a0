"""A real install is backed up while it works, goes on working, and is then restored into another."""

import threading
from collections import Counter
from itertools import count

from tests.support.files import action, block, chain
from tests.support.site import SiteRun
from tests.support.waiting import eventually


def sending(mock, name, effect):
    use = block("use", "tool", tools=[name], inputs=[{"name": "what", "value": "{{start.message}}"}])
    takes = {"type": "object", "properties": {"what": {"type": "string"}}}
    return chain(use, block("end", output="Sent"), actions=[action(mock, name, effect, parameters=takes)])


def test_a_backup_taken_under_load_is_restored_and_nothing_is_done_twice(
    new_site, empty_site, with_mock, mock, tmp_path
):
    old, new, file = new_site(**with_mock), empty_site, tmp_path / "handrail.backup"
    notes, refunds = old.publish(sending(mock, "note", "write")), old.publish(sending(mock, "refund", "high_stakes"))
    waiting, paid = old.start(refunds, "waiting"), old.start(refunds, "paid")
    assert waiting.case() and paid.case()
    is_over, load = threading.Event(), []

    def keep_busy():
        for number in count():
            load.append(old.start(notes, f"load {number}"))
            load[max(number - 5, 0)].rest()
            if is_over.is_set():
                return

    busy = threading.Thread(target=keep_busy)
    busy.start()
    try:
        eventually(lambda: len(load) > 8, "the load", 90)
        taken = old.command("backup", str(file))
    finally:
        is_over.set()
        busy.join()
    assert taken.returncode == 0, taken.stderr
    assert file.stat().st_mode & 0o777 == 0o600
    paid.decide("approve")
    assert {run.output() for run in (paid, *load)} == {"Sent"}
    old.down()

    restored = new.command("restore", str(file))
    assert restored.returncode == 0, restored.stderr
    assert "will ask a person" in restored.stdout
    new._people = old._people  # their tokens are in the backup
    new.up()
    for run in load:
        if new.send("GET", f"/runs/{run.id}")[0] == 200:
            same = SiteRun(new, run.id)
            assert same.rest()["status"] == "succeeded" or same.case("unknown_outcome")
            assert [event["seq"] for event in same.events()] == list(range(1, len(same.events()) + 1))
    assert SiteRun(new, load[0].id).output() == "Sent"
    waiting, paid = SiteRun(new, waiting.id), SiteRun(new, paid.id)
    assert "the held call included: this run came from a backup" in paid.case()["summary"]
    paid.decide("supply", result="It was paid")
    waiting.decide("approve")
    assert waiting.output() == paid.output() == new.start(notes, "afterwards").output() == "Sent"
    sent = Counter(one["what"] for one in mock.calls("note") + mock.calls("refund"))
    assert set(sent.values()) == {1} and len(sent) == len(load) + 3

    again = new.command("restore", str(file))
    assert again.returncode == 1 and "not empty" in again.stderr and waiting.output() == "Sent"
