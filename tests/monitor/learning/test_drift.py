"""Simulations: good runs score around 0 and failed ones around `gap`."""

import random

import pytest

from monitor.learning.performance import ScoredRun, build_curve, labels_needed, measure_drift
from monitor.risk.metrics import auroc
from monitor.risk.score import Trial, risk_from_log_odds

pytestmark = pytest.mark.one_mode


def drawn(chance, count, centre):
    return [risk_from_log_odds(chance.gauss(centre, 1)) for _ in range(count)]


def warnings(count, gap, shift=0.0, copies=1):
    """How many of 200 workflows are warned of a fall, and of too many interruptions."""
    chance, found = random.Random(0), []
    for _ in range(200):
        good, failed = drawn(chance, 200, 0), drawn(chance, 100, 1.2)
        area = auroc(good, failed)
        trial = Trial(good=good, failed=failed, good_already_stopped=0, auroc=area, auroc_at_least=area - 0.045)
        risks = [*drawn(chance, count, shift), *drawn(chance, count, shift + gap)]
        runs = [ScoredRun(str(n), risk, n < count) for n, risk in enumerate(risks)] * copies
        found.append(measure_drift(runs, trial, 0.05))
    return sum(one.has_fallen for one in found), sum(one.interrupts_too_many for one in found)


@pytest.mark.parametrize(("count", "copies"), [(10, 1), (30, 1), (100, 1), (10, 10)])
def test_noise_seldom_cries_wolf(count, copies):
    assert max(warnings(count, gap=1.2, copies=copies)) <= 6


def test_a_fall_to_chance_is_noticed_but_not_on_a_handful_of_runs():
    assert warnings(60, gap=0)[0] >= 180
    assert warnings(9, gap=-3, shift=3) == (0, 0)


def test_scores_that_all_rise_are_noticed_though_their_order_holds():
    fallen, too_many = warnings(60, gap=1.2, shift=1)
    assert fallen <= 6 and too_many >= 180


def trial_with(area, at_least):
    return Trial(
        good=[0.1, 0.2, 0.3, 0.6] * 5,
        failed=[0.25, 0.7] * 8,
        good_already_stopped=4,
        auroc=area,
        auroc_at_least=at_least,
    )


def test_the_fainter_the_lead_the_more_labels_it_needs():
    assert labels_needed(trial_with(0.65, 0.5)) == 20
    assert labels_needed(trial_with(0.55, 0.4)) == 500
    assert labels_needed(trial_with(0.45, 0.3)) is None


def test_the_curve_counts_what_the_threshold_in_force_would_stop():
    curve = build_curve(trial_with(0.75, 0.6), 0.4)
    assert (curve.chosen.caught, curve.chosen.interrupted, curve.chosen.good, curve.chosen.by_chance) == (8, 9, 24, 4)
    assert f"{curve.chosen.x},{curve.chosen.y}" in curve.line and curve.line.endswith("320.0,10.0")
