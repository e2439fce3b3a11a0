"""A read that times out is tried once more before a person is asked."""

import pytest

from tests.support.files import agent_file, block, chain
from tests.support.mock import call, say
from workflows.engine import events
from workflows.engine.state import RunState

pytestmark = pytest.mark.one_mode


def publish(site, mock, way):
    mock.script(call("search"), say("Found."))
    read = block("http", url=f"{mock.url}/tools/search", effect="read")
    file = agent_file(mock) if way == "agent" else chain(read, block("end", output="Found."))
    return site.publish(file, latency={"call_seconds": 1})


@pytest.mark.parametrize("way", ["agent", "block"])
def test_a_read_that_answers_the_second_time_troubles_nobody(site, mock, way):
    mock.tools["search"] = lambda given: {"rows": [1]} if mock.calls("search")[1:] else mock.hang(given)
    run = site.start(publish(site, mock, way))
    assert (run.output(), len(mock.calls("search")), run.events("alarm")) == ("Found.", 2, [])


def test_a_read_that_times_out_twice_goes_to_a_person(site, mock):
    mock.tools["search"] = mock.hang
    run = site.start(publish(site, mock, "block"))
    assert "did not answer" in run.case("latency")["headline"]
    assert (len(mock.calls("search")), len(run.events("alarm"))) == (2, 1)


def test_a_worker_that_takes_over_knows_that_the_first_try_is_spent():
    state = RunState()
    first_try = events.CallAbandoned("a", "Late.", 1, will_retry=True)
    for event in (events.BlockStarted("http"), events.CallPlanned("a", "search", {}), first_try, events.RunRecovered()):
        state.apply(type(event)(**event.as_json()))
    assert (state.calls["a"].is_second_try, state.calls["a"].abandoned) == (True, "")
