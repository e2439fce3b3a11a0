"""Providers' ways of limiting a rate. Each is asked, with the time, whether it serves a request."""

from collections import deque


class Bucket:
    """Refills steadily, and holds one second's worth."""

    def __init__(self, rate):
        self.rate, self._left, self._at = rate, max(rate, 1), None

    def __call__(self, now):
        self._left = min(self._left + (now - (self._at or now)) * self.rate, max(self.rate, 1))
        self._at, serves = now, self._left >= 1
        self._left -= serves
        return serves


class SlidingWindow:
    def __init__(self, rate, seconds=1):
        self.rate, self._seconds, self._served = rate, seconds, deque()

    def __call__(self, now):
        while self._served and self._served[0] <= now - self._seconds:
            self._served.popleft()
        if serves := len(self._served) < self.rate * self._seconds:
            self._served.append(now)
        return serves


class FixedWindow:
    def __init__(self, rate, seconds=1):
        self.rate, self._seconds, self._window, self._served = rate, seconds, None, 0

    def __call__(self, now):
        if now // self._seconds != self._window:
            self._window, self._served = now // self._seconds, 0
        self._served += 1
        return self._served <= self.rate * self._seconds
