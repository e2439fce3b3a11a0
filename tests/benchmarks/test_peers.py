"""The peers benchmark times only a run that did all the work, and judges by what it timed."""

from contextlib import closing

import pytest

from benchmarks.peers import report
from benchmarks.peers.contestants import FLOOR, HANDRAIL, PEERS, UNWATCHED
from benchmarks.peers.mock import Mock
from benchmarks.peers.players import agent

pytestmark = pytest.mark.one_mode


@pytest.fixture(scope="module")
def stopwatch():
    with closing(Mock()) as mock:
        yield mock


def play(mock, *, remembers=100, turns=100, answer=None):
    mock.expect(3, seed=1)
    messages = []
    for _ in range(turns):
        if not (reply := agent.ask_model(mock.url, [*agent.OPENING, *messages[-remembers:]])).get("tool_calls"):
            break
        messages += [reply, agent.call_tool(mock.url, reply["tool_calls"][0])]
    agent.deliver(mock.url, answer or reply["content"])
    return mock.seconds()


def test_a_whole_run_is_timed(stopwatch):
    assert isinstance(play(stopwatch), float)


@pytest.mark.parametrize(
    ("corner", "words"),
    [({"remembers": 2}, "whole conversation"), ({"turns": 2}, "made 2 requests"), ({"answer": "No."}, "wrong answer")],
)
def test_a_run_that_cuts_a_corner_is_refused(stopwatch, corner, words):
    with pytest.raises(SystemExit, match=words):
        play(stopwatch, **corner)


def test_each_target_is_met_or_missed_by_the_figures():
    took = dict.fromkeys(PEERS, 5.0) | {"LangGraph": 3.2, FLOOR: 2.0, HANDRAIL: 4.0, UNWATCHED: 3.2}
    trials = {
        (name, rounds): [report.Trial(one, rounds * (3000 if name == HANDRAIL else 1000))] * 2
        for name, one in took.items()
        for rounds in (report.SHORT, report.LONG)
    }
    said = "\n".join(report.targets(trials))
    assert "| DBOS | 1.00 | 0.80, met | 0.80, met |" in said
    assert "| LangGraph | 1.00 | 1.25, missed | 1.25, missed |" in said
    assert f"| {UNWATCHED} | 1.10 | 1.25, missed | 1.25, missed |" in said
    assert "(at most 2): 3.00, missed" in said
