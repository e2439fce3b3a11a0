import threading

import pytest

from tests.support.files import agent_file
from tests.support.mock import Http, say
from tests.support.waiting import eventually

pytestmark = pytest.mark.one_mode
RUNS = 6


@pytest.fixture
def stranded(site, mock):
    """Runs whose first requests have all failed. Each retry is held until `go` is set, and gets `then`."""
    asked, go, then = set(), threading.Event(), [Http(503)]

    def model(request):
        if (task := request["messages"][1]["content"]) not in asked:
            asked.add(task)
            return Http(503)
        go.wait(60)
        return then[0]

    mock.model, workflow = model, site.publish(agent_file(mock))
    runs = [site.start(workflow, f"Order {number}") for number in range(RUNS)]
    eventually(lambda: all(run.events("model_failed") for run in runs), "every first failure")
    yield runs, go, then
    go.set()


def test_a_dead_model_is_retried_by_one_run_for_all_and_works_again_at_once(site, mock, stranded):
    runs, go, _ = stranded
    go.set()
    assert all("failed (503)" in run.case("errors")["summary"] for run in runs)
    assert len(mock.requests) < RUNS * 3, "each run by itself would make 4"

    mock.script(Http(503), say("Hello."))
    for run in runs:
        run.decide("resume")
    assert [run.output() for run in runs] == ["Hello."] * RUNS


def test_all_go_on_by_themselves_when_the_model_comes_back(stranded):
    runs, go, then = stranded
    then[0] = say("Hello.")
    go.set()
    assert [run.output() for run in runs] == ["Hello."] * RUNS


def test_the_others_go_on_when_the_run_that_retries_is_cancelled(site, mock, stranded):
    runs, _, _ = stranded
    tasks = lambda: [request["messages"][1]["content"] for request in mock.requests]  # noqa: E731
    retried = eventually(lambda: [task for task in tasks() if tasks().count(task) > 1], "a retry")[0]
    mock.script(say("Hello."))
    site.api("POST", f"/runs/{runs.pop(int(retried.split()[1])).id}/cancel")
    assert [run.output() for run in runs] == ["Hello."] * (RUNS - 1)
