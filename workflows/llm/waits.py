"""How long a provider that refused a request asks to be left alone, wherever it says so."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

from workflows.lib.exchange import parse_retry_after

# A reset is when the whole allowance is back, and one more request is usually taken long before.
MAX_RESET_SECONDS = 60
_DURATION = r"(?:[\d.]{1,12} ?(?:ms|h|m|s)){1,3}"
_WAIT = re.compile(rf"(?:try again in|retry after|retry in) ({_DURATION})", re.IGNORECASE)
_RETRY_INFO = re.compile(r'"retryDelay": ?"([\d.]{1,12}s)"')
_RESET_HEADER = re.compile(r"(x-|anthropic-)?rate-?limit-[a-z-]*reset[a-z-]*")
_RESET_IN_BODY = re.compile(r'"X-RateLimit-Reset": ?"?(\d{1,16})')  # OpenRouter's
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def requested_wait_seconds(headers: Mapping[str, str], said: str, whole: str) -> float:
    """The wait asked for in the headers, else in the error's message (`said`) or its `whole` body, else 0."""
    finer = _float_or_zero(headers.get("retry-after-ms", "")) / 1000
    if seconds := finer or parse_retry_after(headers.get("retry-after", "")):
        return seconds
    found = _WAIT.search(said) or _RETRY_INFO.search(whole)  # the second is rounded down
    return _duration_seconds(found[1]) if found else 0


def seconds_to_reset(headers: Mapping[str, str], whole: str) -> float:
    """The time until each allowance that is used up is reset, by the headers or the `whole` body, else 0."""
    named = {name.lower(): value.strip() for name, value in headers.items()}
    resets = [
        value
        for name, value in named.items()
        if _RESET_HEADER.fullmatch(name) and named.get(name.replace("reset", "remaining"), "0") == "0"
    ]
    return min(max([0, *map(_seconds_until, resets or _RESET_IN_BODY.findall(whole))]), MAX_RESET_SECONDS)


def _seconds_until(reset: str) -> float:
    """Reads a duration such as 6m0s, a number of seconds, a Unix time in seconds or milliseconds, or RFC 3339."""
    if re.fullmatch(_DURATION, reset):
        return _duration_seconds(reset)
    if number := _float_or_zero(reset):
        return number if number < 1e9 else (number if number < 1e12 else number / 1000) - time.time()
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(reset).timestamp() - time.time()
    return 0


def _duration_seconds(text: str) -> float:
    parts = re.findall(r"([\d.]+) ?(ms|h|m|s)", text.lower())
    return sum(_float_or_zero(amount) * _UNITS[unit] for amount, unit in parts)


def _float_or_zero(text: str) -> float:
    return float(text) if re.fullmatch(r"[0-9]{1,16}(\.[0-9]+)?", text) else 0
