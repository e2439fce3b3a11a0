"""A result without the parts that are new every time: the clock, and the ID of the request."""

import re
from functools import lru_cache
from hashlib import blake2b
from typing import Any, Literal

from workflows.lib.values import canonical, in_words

# What lies beyond these is compared as it stands, so that a change there is never taken for a loop.
MOST_VALUES = 400
TEXT_END = 1000

_OF_THE_REQUEST = re.compile(
    r"(?:x )?(?:\w+ )?(?:req|request|trace|span|correlation|response|call|ray|invocation) ?(?:u?u?id|ref|no|number)"
    r"|rid|nonce|traceparent|took|now|uptime|(?:elapsed|latency|(?:response|query|processing) time)(?: \w+)?"
    r"|(?:took|duration|time) ms|(?:server|current|request) (?:time|timestamp|date)|as of"
    r"|(?:last )?(?:generated|fetched|retrieved|checked|polled|served|queried|requested|responded)(?: at| on)?"
)
_OF_THE_CLOCK = re.compile(r"(?:\w+ )*(?:timestamp|ts|at)(?: utc| ms)?|time|datetime|(?:last )?(?:updated|modified)")
_MEANT = re.compile(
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
_Role = Literal["request", "clock", "meant", "other"]


def digest(value: object) -> bytes:
    return blake2b(canonical(value).encode(errors="surrogatepass"), digest_size=16).digest()


def essence(result: Any) -> Any:
    return _without_stamps(result, 0, [MOST_VALUES])


def unstamped(text: str) -> str:
    if len(text) > 2 * TEXT_END:
        return unstamped(text[:TEXT_END]) + text[TEXT_END:-TEXT_END] + unstamped(text[-TEXT_END:])
    return _STAMP.sub("~", _LABELLED.sub("~", text))


def _without_stamps(value: Any, rows: int, room: list[int]) -> Any:
    """`rows` is the length of the list that holds the value. A row's own ID or date is what makes it a new row."""
    room[0] -= 1
    if room[0] < 0:
        return value
    if isinstance(value, dict) and len(value) <= MOST_VALUES:
        kept = {}
        for name, part in sorted(value.items()):
            role = _role(name[:60])
            is_plain = not isinstance(part, (dict, list))
            if is_plain and (role == "request" or (role == "clock" and rows < 2)):
                kept[name] = part is None
            else:
                kept[name] = part if is_plain and (rows > 1 or role == "meant") else _without_stamps(part, rows, room)
        return kept
    if isinstance(value, list):
        # Half of the room, so that the fields beside a long list are still read.
        share = [room[0] // 2]
        room[0] -= share[0]
        read = [_without_stamps(row, max(rows, len(value)), share) for row in value[: share[0]]]
        room[0] += max(share[0], 0)
        return read + value[len(read) :]
    if isinstance(value, str):
        return unstamped(value) if not rows or (rows == 1 and value.count(" ", 0, 200) > 1) else value
    return "~" if not rows and isinstance(value, int | float) and _STAMP.fullmatch(str(value)) else value


@lru_cache(maxsize=4096)
def _role(name: str) -> _Role:
    words = in_words(name).lower().replace("-", " ")
    if _OF_THE_REQUEST.fullmatch(words):
        return "request"
    return "meant" if _MEANT.search(words) else "clock" if _OF_THE_CLOCK.fullmatch(words) else "other"
