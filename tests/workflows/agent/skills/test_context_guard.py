import json
import sqlite3
from contextlib import closing
from datetime import timedelta
from itertools import pairwise

import pytest
from django.db.models import F

from tests.support.files import agent_file
from tests.support.mock import call, say
from tests.support.site import IS_PRODUCTION
from tests.support.waiting import eventually
from tests.workflows.agent.skills.test_context_management import size
from workflows.models import Entry

pytestmark = [pytest.mark.one_mode, pytest.mark.skipif(IS_PRODUCTION, reason="it reaches into the embedded database")]
GOAL, GUIDANCE = "Go through the archive, and note every late order.", "Leave out the orders from Lisbon."


def sql(site, statement, *values):
    with closing(sqlite3.connect(site.folder / "data" / "handrail.sqlite3", timeout=30)) as database, database:
        return database.execute(statement, values).fetchall()


def test_300_turns_of_large_results_stay_within_the_budget_through_a_kill_during_compaction(new_site, with_mock, mock):
    def model(_request):
        turn = len(mock.requests)
        if turn in (2, 300):
            return say("All noted.") if turn == 300 else call("ask_person", question="Which orders?")
        return call("add_note", order=f"A{turn}") if turn % 5 == 0 else call("search", page=turn)

    site, mock.model = new_site(**with_mock), model
    mock.tools["search"] = lambda given: f"Page {given['page']}. ".ljust(20) + "It left the depot on time. " * 1852
    run = site.start(site.publish(agent_file(mock, context_tokens=8000), budget={"turns": 400}), GOAL)
    run.case("asked")
    # Half-way, the database takes a checkpoint but not its compaction, so the kill falls exactly between the two.
    sql(
        site,
        "CREATE TRIGGER hold BEFORE INSERT ON workflows_entry WHEN NEW.type = 'context_compacted' AND NEW.seq > 600 "
        "BEGIN SELECT RAISE(ABORT, 'compaction held'); END",
    )
    run.decide("resume", guidance=GUIDANCE)
    eventually(lambda: "compaction held" in site.log.read_text(), "a compaction half-way", 180)
    site.down()
    ((last,),) = sql(site, "SELECT data FROM workflows_entry ORDER BY seq DESC LIMIT 1")
    assert json.loads(last)["act"] == "checkpoint" and json.loads(last)["facts"]["guidance"] == [f'"{GUIDANCE}"']
    sql(site, "DROP TRIGGER hold")
    before = len(mock.requests)
    site.up()
    assert run.rest(180)["output"] == "All noted."

    requests, notes = mock.requests, [f"A{turn}" for turn in range(5, 300, 5)]
    assert len(requests) == 300 and [one["order"] for one in mock.calls("add_note")] == notes
    assert "this run was interrupted" in json.dumps(requests[before])
    print(
        "Largest request:", max(map(size, requests)), "tokens,", max(len(json.dumps(one)) for one in requests), "bytes"
    )
    assert max(map(size, requests)) <= 8000
    assert max(len(json.dumps(request)) for request in requests) <= 8000 * 4

    last = requests[-1]["messages"]
    assert last[1]["content"] == GOAL and GOAL in last[-1]["content"] and GUIDANCE in last[-1]["content"]
    folded = next(count for count in range(60) if f"{count} in all: add_note ×{count}\n" in last[2]["content"])
    assert all(order in json.dumps(last) for order in notes[folded - 3 :]), "each write is counted or in view"
    # Between compactions a request only grows at its end, which is what a provider's cache needs.
    kept = sum(old["messages"][:-1] == new["messages"][: len(old["messages"]) - 1] for old, new in pairwise(requests))
    assert kept > 230
    assert sql(site, "SELECT sum(length(data)) FROM workflows_entry")[0][0] < 1.1 * 50_000 * len(mock.calls("search"))


@pytest.mark.parametrize("hours", [0, 5])
def test_only_a_long_pause_is_followed_by_a_recovery_note(site, mock, hours):
    mock.script(call("add_note", order="A17"), call("ask_person", question="And now?"), say("Done."))
    run = site.start(site.publish(agent_file(mock)))
    run.case()
    Entry.objects.filter(run=run.id, type="paused").update(at=F("at") - timedelta(hours=hours))
    run.decide("supply", result="Go on.")
    run.output()
    assert mock.told("this run waited") == mock.told('- add_note {"order": "A17"}') == bool(hours)
    assert mock.told("waited 5 hours") == bool(hours)
