"""Real processes, really stopped."""

import signal
import threading

import pytest

from tests.support.files import agent_file
from tests.support.mock import call, say
from tests.support.waiting import eventually

pytestmark = pytest.mark.real_processes


def about(request):
    return request["messages"][1]["content"]


def test_after_a_power_cut_reads_and_thinking_are_retried_but_a_write_is_not(new_site, with_mock, mock):
    site = new_site(**with_mock)
    workflow = site.publish(agent_file(mock))
    mock.tools = {"add_note": mock.hang, "search": mock.hang}
    mock.script(lambda request: mock.hang(request) if about(request) == "think" else call(about(request)))
    writing, reading, thinking = (site.start(workflow, message) for message in ("add_note", "search", "think"))
    eventually(lambda: mock.calls("add_note") and mock.calls("search") and len(mock.requests) == 3)

    site.down()
    mock.tools.clear()
    mock.script(say("Done."))
    site.up()
    assert reading.output() == thinking.output() == "Done."
    assert "Handrail was stopped" in writing.case("unknown_outcome")["summary"]
    writing.decide("supply", result="It went through.")
    assert writing.output() == "Done."
    assert (len(mock.calls("add_note")), len(mock.calls("search"))) == (1, 2)


def test_a_polite_stop_lets_a_write_finish_and_leaves_nothing_for_a_person(new_site, with_mock, mock):
    def slow(given):
        mock.hang(given)
        return {"receipt": 7}

    site = new_site(**with_mock)
    workflow = site.publish(agent_file(mock))
    mock.tools = {"add_note": slow, "search": lambda _: threading.Event().wait(120)}
    mock.script(lambda request: call(about(request)))
    runs = [site.start(workflow, "add_note"), site.start(workflow, "search")]
    eventually(lambda: mock.calls("add_note") and mock.calls("search"))

    threading.Timer(3, mock.released.set).start()
    site.down(signal.SIGTERM)
    mock.tools.clear()
    mock.script(say("Done."))
    site.up()
    assert [run.output() for run in runs] == ["Done.", "Done."]
    assert len(mock.calls("add_note")) == 1
    assert not any(run.events("run_recovered") for run in runs)
    assert "Traceback" not in site.log.read_text()


def test_many_runs_wait_on_the_model_at_once(site, mock):
    everyone = threading.Barrier(30, timeout=60)
    mock.script(lambda request: say(f"{everyone.wait()} {about(request)}"))
    workflow = site.publish(agent_file(mock))
    runs = [site.start(workflow, f"request-{n}") for n in range(30)]
    assert [run.output().split()[1] for run in runs] == [f"request-{n}" for n in range(30)]
