"""What kind of failure a call met. It is read from the words in the journal, so it is the same after any restart."""

import re
from dataclasses import dataclass

from workflows.engine.call import Call
from workflows.lib.values import as_text


@dataclass(frozen=True)
class Diagnosis:
    """A kind of failure. `words` follow the tool's name. An outage is the service's fault, not the request's."""

    kind: str
    words: str
    advice: str
    is_outage: bool = False
    may_pass: bool = False


_OTHER_WAY = "Use another tool, or say that it cannot be done now."
PASSING = Diagnosis("passing", "met a passing fault", f"It may work later. {_OTHER_WAY}", True, True)
RATE_LIMIT = Diagnosis("rate_limit", "met a rate limit", f"Do not call it again at once. {_OTHER_WAY}", True, True)
SERVICE_DOWN = Diagnosis(
    "service_down", "found its service down", f"Other arguments will not help. {_OTHER_WAY}", True, True
)
KEY_REFUSED = Diagnosis("key_refused", "had its key refused", "Only a builder can repair that. " + _OTHER_WAY, True)
BAD_ARGUMENTS = Diagnosis("bad_arguments", "was given bad arguments", "Correct them before you call it again.")
NOT_FOUND = Diagnosis("not_found", "found no such thing", "Check the details, look for it another way, or ask.")
NOT_ALLOWED = Diagnosis("not_allowed", "was not allowed", "Do not try to get round that. Say so, or ask a person.")
UNKNOWN_OUTCOME = Diagnosis("unknown_outcome", "may or may not have gone through", "")
REFUSED = Diagnosis("refused", "was refused", "The same call will fail again. Read the error and change your approach.")
OUTAGES = {outage.kind: outage for outage in (PASSING, RATE_LIMIT, SERVICE_DOWN, KEY_REFUSED)}

# As the tools word them, which the tests check with real failures. Each is matched at the start, where the words
# are Handrail's own and not the service's.
_SIGNS = (
    (PASSING, r"The service answered (408|425)|The answer from |The MCP server gave no result \(Connection closed"),
    (RATE_LIMIT, r"The service answered 429"),
    (
        SERVICE_DOWN,
        r"The service answered 5|The service reported a fault of its own|\S+ could not be reached|No answer came within"
        r"|The address did not answer as an MCP server|The MCP server gave no result(\.| \(Server returned an error)",
    ),
    (KEY_REFUSED, r"The service answered 401|The MCP server wants a key"),
    (BAD_ARGUMENTS, r"The service answered 4(00|13|14|15|22)|The address could not be made|More than one row matches"),
    (NOT_FOUND, r"The service answered 4(04|10)|No row matches"),
    (NOT_ALLOWED, r"The service answered 4(02|03|05|51)|\S+ is a private address"),
)


def diagnose(error: object) -> Diagnosis:
    """The kind of failure that the start of a tool's error text shows. REFUSED if it matches none."""
    text = as_text(error)[:400]
    return next((diagnosis for diagnosis, sign in _SIGNS if re.match(sign, text)), REFUSED)


def error_of(call: Call) -> str | None:
    """The call's error text. None if it did not fail."""
    if call.end is None:
        return call.abandoned or None
    return as_text(call.end.result) if call.end.outcome in ("error", "unknown") else None


def diagnosis_of(call: Call) -> Diagnosis | None:
    """The kind of failure that the call met. None if it did not fail."""
    if (error := error_of(call)) is None:
        return None
    return UNKNOWN_OUTCOME if call.is_in_doubt else BAD_ARGUMENTS if call.plan.fault else diagnose(error)
