from collections import Counter
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workflows.engine.queue import Lane
from workflows.models import RunPriority
from workflows.runner.places import Places

AWAITED, SOON, BACKGROUND = RunPriority
_run_ids = count(1)


def fill(places, *lanes):
    """Gives out places to lanes whose queues have no end. Returns each new run's lane."""
    started = {}
    while lane := places.next_lane(lanes):
        started[run_id := next(_run_ids)] = lane
        places.take(run_id, lane)
    return started


@pytest.mark.parametrize(("total", "alone"), [(1, 1), (2, 1), (10, 8), (50, 45), (200, 182)])
def test_a_lone_workflow_gets_nearly_all_places(total, alone):
    assert len(fill(Places(total), Lane(BACKGROUND, 1))) == alone


@pytest.mark.parametrize("priority", RunPriority)
@pytest.mark.parametrize("total", [3, 10, 50, 200])
def test_one_workflow_leaves_a_place_for_another(total, priority):
    places = Places(total)
    fill(places, Lane(priority, 1))
    assert fill(places, Lane(BACKGROUND, 2))


@given(st.integers(2, 250), st.lists(st.integers(1, 30), min_size=1, max_size=40))
def test_no_amount_of_background_work_leaves_a_waiting_person_without_a_place(total, workflows):
    places = Places(total)
    for workflow in workflows:
        fill(places, Lane(BACKGROUND, workflow))
    assert fill(places, Lane(AWAITED, workflows[0]))
    assert places.free >= 0


def test_decisions_made_in_bulk_go_before_background_work_and_leave_room_for_a_chat():
    places = Places(50)
    started = list(fill(places, Lane(BACKGROUND, 1), Lane(SOON, 1)).values())
    assert started[:40] == [Lane(SOON, 1)] * 40
    assert fill(places, Lane(AWAITED, 1))


@pytest.mark.parametrize("total", [1, 3, 50])
def test_a_workflow_that_comes_later_gets_an_even_share_as_runs_end(total):
    places, lanes = Places(total), [Lane(BACKGROUND, 1), Lane(BACKGROUND, 2)]
    running, served = fill(places, lanes[0]), Counter()
    for _ in range(400):
        places.give_back(oldest := min(running))
        served[running.pop(oldest)] += 1
        running |= fill(places, *lanes)
    assert served[lanes[1]] >= 170
