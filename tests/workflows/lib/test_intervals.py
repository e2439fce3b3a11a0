import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from workflows.lib import intervals

pytestmark = pytest.mark.one_mode


@given(st.integers(0, 500), st.integers(0, 500))
def test_a_share_has_the_interval_that_scipy_gives(hits, misses):
    if count := hits + misses:
        ours, theirs = intervals.share(hits, count), binomtest(hits, count).proportion_ci(method="wilson")
        assert (ours.low, ours.high) == pytest.approx(tuple(theirs), abs=1e-4)


@given(st.lists(st.integers(0, 10**15), min_size=30, max_size=60))
def test_sums_give_the_interval_that_the_values_would(values):
    mean = intervals.mean(sum(values), sum(one**2 for one in values), len(values))
    spread = 1.96 * statistics.stdev(values) / len(values) ** 0.5
    assert (mean.value, mean.high) == pytest.approx((statistics.mean(values), statistics.mean(values) + spread))


def test_the_gain_in_the_paper_is_more_than_chance():
    gain = intervals.difference(intervals.share(388, 512), intervals.share(432, 517))
    assert (gain.low, gain.value, gain.high) == pytest.approx((0.0287, 0.0778, 0.1266), abs=2e-4)
