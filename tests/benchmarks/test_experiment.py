"""The experiment is repeatable, judges by the outcome, and its table adds up."""

import csv
import random
import re
from dataclasses import replace

import pytest

from benchmarks.experiment import tasks as assumed
from benchmarks.experiment.__main__ import main
from benchmarks.experiment.arms import ARMS
from benchmarks.experiment.playing import REAL, SIMULATED, play, was_disturbed
from benchmarks.experiment.real_agent import RealAgent
from benchmarks.experiment.rows import Row, write_files
from benchmarks.experiment.shop import Account
from benchmarks.experiment.simulated_agent import SimulatedAgent
from benchmarks.experiment.table import paired_interval, table_one
from benchmarks.experiment.tasks import Task
from scripts.tooling.commands import Failed
from tests.support.mock import Http, Mock, call, say

pytestmark = pytest.mark.one_mode
DRAWN = assumed.draw(1, 2000, assumed.KINDS, assumed.TROUBLES)


def first(kind, trouble, fits=lambda task: True):
    return next(task for task in DRAWN if (task.kind, task.trouble) == (kind, trouble) and fits(task))


def is_helped(task):
    return task.happens("operator is right 0", assumed.OPERATOR_IS_RIGHT)


def loops_for_ever(task, *, heeds):
    return (
        task.one_of("repeats", assumed.LOOP_REPEATS) == 99
        and task.happens("heeds a nudge", assumed.HEEDS_A_NUDGE) == heeds
        and not task.happens("operator guides", assumed.OPERATOR_GUIDES)
    )


def needs_retries(task):
    tries = task.one_of("failures", assumed.PASSING_FAILURES), task.one_of("own retries", assumed.OWN_RETRIES)
    return tries == (1, 0) and not task.is_archived


def is_a_large_refund(task):
    return task.order["total"] > assumed.APPROVE_OVER + 5


@pytest.mark.real_processes
def test_each_arm_mends_what_it_should_and_a_second_playing_is_the_same(site, mock):
    expected = {
        first("refund", "none", lambda task: not is_a_large_refund(task)): [1, 1, 1, 1, 1],
        first("status", "smooth"): [0, 0, 0, 0, 0],
        first("city", "passing", needs_retries): [0, 1, 1, 1, 1],
        first("city", "loop", lambda task: loops_for_ever(task, heeds=True) and is_helped(task)): [0, 0, 1, 1, 1],
        first("status", "loop", lambda task: loops_for_ever(task, heeds=False) and is_helped(task)): [0, 0, 0, 1, 1],
        first("refund", "smooth", lambda task: is_a_large_refund(task) and is_helped(task)): [0, 0, 0, 1, 0],
        first("refund", "none", lambda task: is_a_large_refund(task) and not is_helped(task)): [1, 1, 1, 0, 0],
        first("refund", "smooth", lambda task: not is_a_large_refund(task)): [0, 0, 0, 0, 0],
    }
    mock.script(SimulatedAgent(expected))
    rows = list(play(site, mock, list(expected), SIMULATED))
    assert [row.success for row in rows] == [one for arms in expected.values() for one in arms]
    assert [row.ended_by for row in rows[15:20]] == ["nobody", "nobody", "agent_after_nudge", "person", "person"]
    assert [row.stopped_by for row in rows[20:25]] == ["budget"] * 2 + ["repetition"] * 3
    assert [(row.wrong_refund, row.refusals) for row in rows[-5:]] == [(1, 0)] * 4 + [(0, 1)]
    assert list(play(site, mock, list(expected)[::-1], replace(SIMULATED, at_once=3)))[::-1] == [
        row for at in range(0, len(rows), 5) for row in rows[at : at + 5][::-1]
    ]


@pytest.fixture
def model_server():
    server = Mock()
    yield server
    server.close()


@pytest.mark.real_processes
def test_a_real_model_is_asked_once_for_what_the_arms_have_in_common(site, mock, model_server):
    task = first("city", "none")
    model_server.script(call("get_order", id=task.id), say(f"To {task.order['city']}."))
    mock.script(RealAgent(f"{model_server.url}/v1", "small", seed=1))
    assert [(row.success, row.turns) for row in play(site, mock, [task], REAL)] == [(1, 2)] * 5
    assert [(one["model"], one["seed"]) for one in model_server.requests] == [("small", 1)] * 2


def test_a_server_that_refuses_or_a_folder_that_is_a_file_stops_it_at_once(model_server, tmp_path):
    model_server.script(Http(401, "A key is needed."))
    with pytest.raises(Failed, match="answered 401: A key is needed"):
        main([str(tmp_path), "--server", f"{model_server.url}/v1", "--model", "small"])
    (tmp_path / "taken").touch()
    with pytest.raises(Failed, match="Name another folder"):
        main([str(tmp_path / "taken")])


def test_success_is_judged_by_the_answer_and_by_what_was_paid():
    asking, refund = Task(1, "1001", "city", "none"), Task(1, "1001", "refund", "none")
    city, total, wrong = asking.order["city"], asking.order["total"], assumed.misread(asking.order)
    assert asking.is_solved(f"It goes to {city.upper()}.", [])
    assert not any(asking.is_solved(text, []) for text in ("", wrong["city"], f"{city} or {wrong['city']}"))
    assert refund.is_solved(f"Refunded {total}.", [total])
    assert not any(refund.is_solved(f"Refunded {total}.", paid) for paid in ([], [total, total], [wrong["total"]]))


def test_a_time_out_that_the_shop_did_not_cause_is_a_disturbance():
    late = [{"type": "alarm", "kind": "latency", "mode": "handoff"}]
    assert was_disturbed(late, Account(DRAWN[0]))
    assert was_disturbed([{"type": "run_recovered"}], Account(DRAWN[0]))
    assert was_disturbed([{"type": "paused", "kind": "unknown_outcome"}], Account(DRAWN[0]))
    assert not was_disturbed([{"type": "model_failed"}, {"type": "paused", "kind": "errors"}], Account(DRAWN[0]))
    assert not was_disturbed(late, Account(DRAWN[0], long_waits=1))


def test_the_table_adds_up_and_agrees_with_the_files(tmp_path):
    dice, rows = random.Random(1), []
    for order in range(60):
        for arm in ARMS:
            by = dice.choice(["agent", "agent_after_nudge", "agent_after_person", "person", "nobody"])
            success, handoffs = int(by != "nobody" and dice.random() < 0.7), int("person" in by)
            rows.append(Row(arm.name, str(order), "city", "none", success, by, 2, 0, 0, 0, handoffs, "", 4.3, "=1+1"))
    write_files(rows, tmp_path)
    lines = [line.strip("| ").split(" | ") for line in table_one(rows).splitlines()[2:]]
    for column, arm in enumerate(ARMS, 1):
        runs, successes, *finished, failures, wrong, stopped = (int(line[column]) for line in lines[:9])
        with (tmp_path / f"runs_{arm.name}.csv").open(encoding="utf-8-sig") as file:
            written = list(csv.DictReader(file))
        assert runs == len(written) == successes + failures == 60
        assert successes == sum(finished) == sum(int(row["success"]) for row in written)
        assert failures == wrong + stopped
        assert lines[9][column].startswith(f"{successes / runs:.1%}")
        assert not written[0]["answer"].startswith("=")
    won, lost = map(int, re.search(r"won (\d+), lost (\d+)", lines[11][-1]).groups())
    assert won - lost == int(lines[1][-1]) - int(lines[1][1])


def test_the_paired_interval_holds_the_truth_about_95_times_in_100():
    dice, held = random.Random(1), 0
    for _ in range(1000):
        changes = dice.choices([1, -1, 0], [10, 4, 86], k=200)
        low, high = paired_interval(changes.count(1), changes.count(-1), 200)
        held += low <= 0.06 <= high
    assert 930 <= held <= 975
