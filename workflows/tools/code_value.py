"""What code gave, as JSON. A list that holds another many times is small in memory, so size is counted on the way."""

import math
from collections.abc import Collection, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import PurePath
from typing import Any

from workflows.lib.values import as_text, clean_text

LONGEST_VALUE = 20_000  # characters
DEEPEST = 20


class TooLarge(Exception):
    pass


def as_json(whole: Any) -> Any:
    room = LONGEST_VALUE

    def convert(value: Any, depth: int) -> Any:
        nonlocal room
        if isinstance(fields := getattr(value, "attributes", None), dict):  # an object of the code's own class
            value = fields
        is_group = isinstance(value, Collection) and not isinstance(value, str | bytes)
        plain = None if is_group else _plain(value)
        room -= 2 + len(as_text(plain))
        if room < 0 or depth > DEEPEST:
            raise TooLarge
        if isinstance(value, Mapping):
            return {as_text(convert(key, depth + 1)): convert(item, depth + 1) for key, item in value.items()}
        if isinstance(value, set | frozenset):
            return sorted((convert(item, depth + 1) for item in value), key=as_text)
        return [convert(item, depth + 1) for item in value] if is_group else plain

    return convert(whole, 0)


def _plain(value: Any) -> Any:
    match value:
        case None | bool():
            return value
        case int() if value.bit_length() > 13_000:  # Python refuses to write more than 4,300 digits
            raise TooLarge
        case int():
            return value if abs(value) <= 2**53 else str(value)  # a browser would round it
        case float():
            return value if math.isfinite(value) else str(value)
        case str():
            return clean_text(value[: LONGEST_VALUE + 1])
        case bytes():
            return repr(value[:LONGEST_VALUE])
        case date() | time():
            return value.isoformat()
        case Decimal() | complex() | timedelta() | PurePath():
            return str(value)
    return f"<{getattr(value, 'name', None) or type(value).__name__}>"
