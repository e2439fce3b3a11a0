"""What a live run knows and a recording does not: whether a tool writes, and whether it failed. English only."""

import re
from functools import lru_cache
from typing import Any

from monitor.rules.tool_calls import tool_words
from workflows.graph.file import Effect

_READS = (
    "browse calculate can check compute count describe download fetch find get has inspect is list load look lookup "
    "poll preview query read retrieve search select show validate verify view"
)
_WRITES = (
    "activate add append apply approve archive assign book buy cancel change charge clear close commit create "
    "deactivate delete deploy disable edit enable exchange forward grant insert invite make mark merge modify move "
    "notify patch pay place post publish purchase push put refund register reject remove rename reply reserve reset "
    "restart resume return revoke save schedule send set submit suspend toggle transfer update upload upsert write"
)
_VERBS: dict[str, Effect] = {**dict.fromkeys(_READS.split(), "read"), **dict.fromkeys(_WRITES.split(), "write")}
# These are nouns too ("issue details", "stop times"), so they count only as the first word of a name.
_OTHER_WRITES = (
    "abort accept attach block confirm connect copy decline deposit detach disconnect dismiss drop erase escalate "
    "execute import install issue kill launch lock mute pause redeem release renew repair replace restore retry "
    "share start stop subscribe switch terminate turn unassign unblock uninstall unlock unsubscribe upgrade withdraw"
)
_DATA = ("status", "details", "info", "history", "summary", "report", "times", "state", "notes", "stats")
# An unknown verb that does something again, or undoes it: reboot, refuel, unlink. The rest are ordinary words.
_AGAIN = re.compile(
    r"(?:re(?!a[dlcs]|c[eaio]|f[el]|gi|gu|l[ae]|m[aie]|nd|nt|p[oue]|qu|s[eoptu]|ta|tr|v[ei]|wa)|resea(?=t)"
    r"|un(?!i|der|read)|de(?=auth|commis|regis|provis))[a-z]+"
)

_OPENS_AS_AN_ERROR = re.compile(
    r"\W{0,3}(?:[\w.]*(?:error|exception)|traceback|fatal|failed|failure|invalid|missing|unable to|cannot|can't"
    r"|could not|couldn't|no such|unauthori[sz]ed|forbidden|please provide|an error|http[ /\d.]*[45]\d\d)\b",
    re.IGNORECASE,
)
_COMPLAINS = re.compile(
    r"\b(?:not (?:found|allowed|permitted|provided|supported|recogni[sz]ed|(?:a )?valid)|does not exist|is invalid"
    r"|is required|must be|denied|timed out|failed|too many requests|rate limit|bad request|bad gateway"
    r"|service unavailable|server error)\b",
    re.IGNORECASE,
)
_FIRST_SENTENCE = re.compile(r"\n|\.\s")
_OPENING = 100


@lru_cache(maxsize=4096)
def effect_of(tool: str) -> Effect:
    """The first known verb decides. High stakes are a builder's choice, which no name can reveal."""
    words = tool_words(tool)
    if known := next((_VERBS[word] for word in words if word in _VERBS), None):
        return known
    is_about_data = not words or words[-1] in _DATA
    return (
        "write" if not is_about_data and (words[0] in _OTHER_WRITES.split() or _AGAIN.fullmatch(words[0])) else "read"
    )


def is_error(result: Any) -> bool:
    """Only how a result opens is read: a document may speak of errors, and finding nothing is no error."""
    if isinstance(result, dict):
        return (
            any(result.get(name) for name in ("error", "errors", "is_error", "isError"))
            or any(result.get(name) is False for name in ("ok", "success"))
            or any(_is_bad_status(result.get(name)) for name in ("status", "status_code", "statusCode"))
        )
    if not isinstance(result, str) or result.lstrip().startswith(("{", "[{", '["', "['")):
        return False
    opening = _FIRST_SENTENCE.split(result.lstrip()[:_OPENING], maxsplit=1)[0]
    return bool(_OPENS_AS_AN_ERROR.match(opening) or _COMPLAINS.search(opening))


def _is_bad_status(status: Any) -> bool:
    return status == "error" or (isinstance(status, int) and 400 <= status < 600)
