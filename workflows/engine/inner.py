"""The agent does not see calls made within another, so the outer call's result must account for them."""

from workflows.engine.events import CallFinished, Outcome
from workflows.engine.state import Call
from workflows.lib.values import Json, as_text, shorten

LONGEST_PART = 2000
_WORDS = {
    "ok": "done",
    "supplied": "done, with a result from a person",
    "error": "failed",
    "skipped": "not made",
    "rejected": "refused by a person; do not try it again",
    "unknown": "sent, with an unknown outcome; do not send it again",
}


def account_of(call: Call) -> list[Json]:
    """Only the last result is given whole."""
    parts = []
    for one in call.inner:
        if end := one.end:
            text = as_text(end.result)
            is_whole = one is call.inner[-1] or len(text) <= LONGEST_PART
            result = end.result if is_whole else shorten(text, LONGEST_PART)
            parts.append({"tool": one.plan.tool, "outcome": _WORDS[end.outcome], "result": result})
    return parts


def stopped(call: Call, why: str) -> str:
    so_far = as_text(account_of(call))
    return f"It stopped part-way. {why} What is done stays done, so do not repeat it. So far: {so_far}"


def dropped(call: Call, outcome: Outcome, why: str) -> CallFinished:
    """To say that a call with inner ones was "not made" would invite the agent to make them again."""
    if call.inner:
        return CallFinished(call.plan.call, "error", stopped(call, why))
    return CallFinished(call.plan.call, outcome, why)
