"""The `Retry-After` header, by which a tool's service or a model's server names a wait."""

import re
import time

from django.utils.http import parse_http_date_safe


def seconds_asked_for(header: str) -> float | None:
    """It holds a number of seconds or a date."""
    text = header.strip()
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", text):
        return float(text)
    until = parse_http_date_safe(text)
    return None if until is None else max(until - time.time(), 0)
