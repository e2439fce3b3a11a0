from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.files import action, agent_file
from tests.support.mock import call, say

SCHEMA = {"type": "object", "properties": {"amount": {"type": "number", "maximum": 100}}, "required": ["amount"]}


@pytest.fixture
def run(site, mock):
    mock.script(call("refund", amount=25), say("Settled."))
    return site.start(site.publish(agent_file(mock, [action(mock, "refund", "high_stakes", parameters=SCHEMA)])))


@pytest.mark.real_processes
def test_of_many_decisions_at_once_one_wins_and_the_rest_learn_whose(run, site, mock):
    path = f"/handoffs/{run.case()['id']}/decision"
    with ThreadPoolExecutor(10) as pool:
        answers = sorted(pool.map(lambda _: site.send("POST", path, {"action": "approve"}), range(10)), key=str)
    assert answers[0][0] == 200
    assert answers[1:] == [(409, {"detail": "This case is already closed: admin approved it."})] * 9
    assert run.output() == "Settled."
    assert len(mock.calls("refund")) == 1


@pytest.mark.parametrize(
    ("decision", "words"),
    [
        ({"action": "shrug"}, "'resume'"),
        ({"action": "supply"}, "needs “result”"),
        ({"action": "resume", "output": "Hi"}, "only with the action finish"),
        ({"action": "approve", "arguments": {"amount": 500}}, "amount: 500 is greater than the maximum"),
        ({"action": "finish", "output": "x" * 50_001}, "at most 50,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_decision_is_explained_and_changes_nothing(run, site, decision, words):
    case, journal = run.case(), run.events()
    status, answer = site.send("POST", f"/handoffs/{case['id']}/decision", decision)
    assert status == 422
    assert words in answer["detail"]
    assert (run.case(), run.events()) == (case, journal)


def test_an_edited_call_is_made_as_edited_and_the_agent_is_told(run, mock):
    run.decide("approve", arguments={"amount": 19.75})
    run.output()
    assert mock.calls("refund") == [{"amount": 19.75}]
    assert mock.told('changed the held call\'s arguments to {"amount": 19.75}')


def test_a_decided_case_still_shows_the_run_as_it_stood(run, site):
    before = run.case()
    run.decide("approve")
    run.output()
    assert site.api("GET", f"/handoffs/{before['id']}") == before | {"status": "decided"}


def test_a_waiting_run_keeps_its_version(run, site, mock):
    workflow = run.rest()["workflow"]
    site.api("PUT", f"/workflows/{workflow}", agent_file(mock, output="New"))
    site.api("POST", f"/workflows/{workflow}/publish")
    run.decide("finish", output="Old")
    assert (run.output(), site.start(workflow).output()) == ("Old", "New")
