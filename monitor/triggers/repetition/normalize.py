"""Strips from a result the parts that are new every time: the clock, and the ID of the request."""

import re
from functools import lru_cache
from hashlib import blake2b
from typing import Any, Literal

from workflows.lib.values import canonical, in_words

# What lies beyond these is compared as it stands, so that a change there is never taken for a loop.
MAX_VALUES = 400
EDGE_CHARS = 1000

_REQUEST_FIELD = re.compile(
    r"(?:x )?(?:\w+ )?(?:req|request|trace|span|correlation|response|call|ray|invocation) ?(?:u?u?id|ref|no|number)"
    r"|rid|nonce|traceparent|took|now|uptime|(?:elapsed|latency|(?:response|query|processing) time)(?: \w+)?"
    r"|(?:took|duration|time) ms|(?:server|current|request) (?:time|timestamp|date)|as of"
    r"|(?:last )?(?:generated|fetched|retrieved|checked|polled|served|queried|requested|responded)(?: at| on)?"
)
_CLOCK_FIELD = re.compile(r"(?:\w+ )*(?:timestamp|ts|at)(?: utc| ms)?|time|datetime|(?:last )?(?:updated|modified)")
_MEANINGFUL_FIELD = re.compile(
    r"\b(?:eta|due|deliver|depart|arriv|start|end\b|ends|schedul|expect|estimat|complet|finish|ship|paid|slot|appoint"
    r"|bytes|size|count|total|amount|balance|commit|version)|\w (?:id|uuid)$"
)
_TIME = r"\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?(?: ?[AP]M)?(?:Z| ?[+-]\d\d:?\d\d)?"
_STAMP = re.compile(
    rf"\b(?:\d{{4}}-\d\d-\d\d[T ](?:{_TIME}|\d\d:\d\d)|{_TIME}|1[5-9]\d{{8}}(?:\d{{3}}){{0,3}}(?:\.\d{{1,9}})?\b"
    r"|[\da-fA-F]{8}(?:-[\da-fA-F]{4}){3}-[\da-fA-F]{12}\b|(?=\d{0,63}[a-f])[\da-f]{16,64}\b|req[_-][\w-]{1,64})"
)
_LABELLED = re.compile(
    r"\b(?:(?:request|req|trace|correlation|ray)[ _-]?id|timestamp|nonce)\b[\"']?[ :=#]{1,4}[\"']?[\w.:+-]{1,64}"
    r"|\b(?:took|in) \d[\d.]{0,12} ?ms\b",
    re.IGNORECASE,
)
_FieldRole = Literal["request", "clock", "meant", "other"]


def digest(value: object) -> bytes:
    return blake2b(canonical(value).encode(errors="surrogatepass"), digest_size=16).digest()


def strip_volatile_fields(result: Any) -> Any:
    return _strip_volatile(result, 0, [MAX_VALUES])


def mask_volatile_text(text: str) -> str:
    """Replace timestamps, hashes and request IDs with "~". In a long text, only near its start and its end."""
    if len(text) > 2 * EDGE_CHARS:
        start, middle, end = text[:EDGE_CHARS], text[EDGE_CHARS:-EDGE_CHARS], text[-EDGE_CHARS:]
        return mask_volatile_text(start) + middle + mask_volatile_text(end)
    return _STAMP.sub("~", _LABELLED.sub("~", text))


def _strip_volatile(value: Any, rows: int, budget: list[int]) -> Any:
    """Blank out timestamps and request IDs, reading at most `budget[0]` values.

    `rows` is the length of the list that holds the value. A row's own ID or date is what makes it a new row.
    """
    budget[0] -= 1
    if budget[0] < 0:
        return value
    if isinstance(value, dict) and len(value) <= MAX_VALUES:
        kept = {}
        for name, part in sorted(value.items()):
            role = _classify_field(name[:60])
            is_plain = not isinstance(part, (dict, list))
            if is_plain and (role == "request" or (role == "clock" and rows < 2)):
                kept[name] = part is None
            else:
                kept[name] = part if is_plain and (rows > 1 or role == "meant") else _strip_volatile(part, rows, budget)
        return kept
    if isinstance(value, list):
        # Half of the room, so that the fields beside a long list are still read.
        share = [budget[0] // 2]
        budget[0] -= share[0]
        read = [_strip_volatile(row, max(rows, len(value)), share) for row in value[: share[0]]]
        budget[0] += max(share[0], 0)
        return read + value[len(read) :]
    if isinstance(value, str):
        return mask_volatile_text(value) if not rows or (rows == 1 and value.count(" ", 0, 200) > 1) else value
    return "~" if not rows and isinstance(value, int | float) and _STAMP.fullmatch(str(value)) else value


@lru_cache(maxsize=4096)
def _classify_field(name: str) -> _FieldRole:
    words = in_words(name).lower().replace("-", " ")
    if _REQUEST_FIELD.fullmatch(words):
        return "request"
    return "meant" if _MEANINGFUL_FIELD.search(words) else "clock" if _CLOCK_FIELD.fullmatch(words) else "other"
