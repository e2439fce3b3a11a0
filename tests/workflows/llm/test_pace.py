"""The pace, in a simulation of a line of requests, the sweep and a provider."""

import heapq
import random
import time
from datetime import UTC, datetime
from itertools import count

import pytest

from tests.support.rate_limits import Bucket, FixedWindow, SlidingWindow
from workflows.engine.pacing import CALL_AHEAD_SECONDS
from workflows.llm.failures import ModelError, RateLimit, Unavailable, error_for
from workflows.llm.pace import MAX_UNSERVED_SECONDS, MIN_RATE, QUIET_SECONDS, Pace, pause_after
from workflows.runner.recovery import INTERVAL_SECONDS


def simulate(serves, requests, seed, latency=0.05):
    """How long until all are served, and the share of those sent that is refused."""
    chance, pace, order = random.Random(seed), Pace(), count()
    line, refusals, events, left = [(0.0, number) for number in range(1, requests + 1)], {}, [], requests

    def at(moment, *event):
        heapq.heappush(events, (moment, next(order), *event))

    at(chance.random(), "sweep", 0, 0)
    while left:
        now, _, kind, sender, rate = heapq.heappop(events)
        assert now < 100_000
        if kind == "sweep":
            for entry in [entry for entry in line if entry[0] <= now][: pace.free_slots(now, CALL_AHEAD_SECONDS)]:
                line.remove(entry)
                at(pace.book(now, is_urgent=False) + chance.uniform(0, 0.02), "send", entry[1], pace.rate)
            at(now + INTERVAL_SECONDS + chance.uniform(0, 0.2), "sweep", 0, 0)
        elif kind == "served":
            pace.note_served(now)
            left -= 1
        elif serves(now):
            at(now + latency * chance.uniform(0.5, 1.5), "served", sender, rate)
        else:
            refusals[sender] = refusals.get(sender, 0) + 1
            pause = pause_after(refusals[sender], 0)
            pace.note_refused(now, sender, rate, pause)
            line.insert(0, (now + pause, sender))
            assert pace.hopeless_before < 0
    return now, sum(refusals.values()) / (requests + sum(refusals.values()))


@pytest.mark.parametrize("latency", [0.05, 8])
@pytest.mark.parametrize(
    ("kind", "rate", "window"),
    [
        (Bucket, 0.5, ()),
        (Bucket, 5, ()),
        (Bucket, 40, ()),
        (SlidingWindow, 5, ()),
        (SlidingWindow, 5, (60,)),
        (FixedWindow, 5, ()),
        (FixedWindow, 1, (60,)),
    ],
)
def test_it_uses_most_of_any_limit_and_few_requests_are_refused(kind, rate, window, latency):
    requests = int(rate * (100 if rate > 5 else 400))
    for seed in range(3):
        seconds, refused = simulate(kind(rate, *window), requests, seed, latency)
        assert seconds < 1.5 * requests / rate + latency
        assert refused < (0.4 if window or rate < 1 else 0.1), "a slow limit, or one by the minute, takes more probing"


@pytest.mark.parametrize("rate", [0, 0.5, 5])
def test_it_recovers_when_the_limit_lifts(rate):
    limited = Bucket(rate)
    seconds, _ = simulate(lambda now: now > 120 or limited(now), 2000, seed=1)
    assert seconds < 120 + QUIET_SECONDS


def test_one_sender_that_is_always_refused_slows_the_others_once():
    pace = Pace()
    for second in range(50):
        pace.note_refused(second, 7, pace.rate, 1)
    assert pace.rate == pytest.approx(8.5)


def test_an_urgent_request_goes_ahead_and_the_others_make_up_for_it():
    pace = Pace(rate=2)
    assert [pace.book(100, is_urgent=False) for _ in range(3)] == [100, 100.5, 101]
    assert [pace.book(100, is_urgent=True) for _ in range(2)] == [100, 100.5]
    assert pace.book(100, is_urgent=False) == 102.5


def test_only_unbroken_refusals_end_hope_and_only_for_those_who_waited_through_them():
    pace = Pace()
    for second in range(1000, 1001 + MAX_UNSERVED_SECONDS + 20, 10):
        pace.note_refused(second, second, pace.rate, 1)
    assert (pace.hopeless_before, pace.rate) == (1020, MIN_RATE)
    pace.note_refused(9000, 1, pace.rate, 1)  # nobody asked in between, as when the workers were stopped
    assert pace.hopeless_before < 0


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        (lambda _: {}, {}, 0),
        (lambda _: {"x-ratelimit-reset-requests": "1.5s", "x-ratelimit-remaining-requests": "0"}, {}, 1.5),
        (lambda _: {"x-ratelimit-reset-tokens": "40s", "x-ratelimit-remaining-tokens": "900"}, {}, 0),
        (lambda _: {"x-ratelimit-reset-requests": "6m0s"}, {}, 60),
        (lambda _: {"retry-after": "2", "x-ratelimit-reset-requests": "6m0s"}, {}, 2),
        (lambda now: {"anthropic-ratelimit-tokens-reset": datetime.fromtimestamp(now + 9, UTC).isoformat()}, {}, 9),
        (lambda now: {"X-RateLimit-Reset": str(int(now * 1000) + 20_000)}, {}, 20),
        (lambda now: {"x-ratelimit-reset": str(now + 20)}, {}, 20),
        (lambda now: {"x-ratelimit-reset": str(now - 20)}, {}, 0),
        (lambda _: {"ratelimit-reset": "7"}, {}, 7),
        (lambda _: {"ratelimit-reset": "soon"}, {}, 0),
        (lambda _: {}, {"metadata": {"headers": {"X-RateLimit-Reset": "9999999999999"}}}, 60),
    ],
)
def test_a_rate_limit_names_its_wait_in_many_ways(headers, body, seconds):
    found = error_for(429, {"error": body}, headers(time.time()))
    assert type(found) is RateLimit
    assert found.retry_after == pytest.approx(seconds, abs=0.5)


@pytest.mark.parametrize(
    ("body", "headers", "kind"),
    [
        ({"details": [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]}]}, {}, ModelError),
        ({"details": [{"violations": [{"quotaId": "GenerateRequestsPerMinutePerProject"}]}]}, {}, RateLimit),
        ({"message": "Rate limit exceeded: free-models-per-day"}, {}, ModelError),
        ({"code": "insufficient_quota"}, {"retry-after": "1"}, ModelError),
        ({}, {"retry-after": "300"}, RateLimit),
        ({}, {"retry-after": "301"}, Unavailable),
    ],
)
def test_a_used_up_quota_or_a_long_wait_is_no_rate_limit(body, headers, kind):
    assert type(error_for(429, {"error": body}, headers)) is kind
