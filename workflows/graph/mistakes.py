"""Pydantic's findings, as sentences that name the place and the fix."""

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from workflows.lib.values import shorten

MOST_TOLD = 5
_WORDS = {
    "missing": "is missing",
    "extra_forbidden": "is not a known setting; remove it or check its spelling",
    "string_pattern_mismatch": "may hold only letters, digits, _ and -",
    "string_too_short": "must not be empty",
    "model_type": "should be an object",
    "model_attributes_type": "should be an object",
}


def explain(error: ValidationError) -> str:
    found = error.errors()
    told = [f"{_place(one)} {complaint(one)}".strip() for one in found[:MOST_TOLD]]
    return "; ".join(told) + (f"; and {len(found) - MOST_TOLD} more" if len(found) > MOST_TOLD else "")


def complaint(mistake: ErrorDetails) -> str:
    """What is wrong, worded to follow the name of the thing that it is wrong with."""
    if mistake["type"] in _WORDS:
        return _WORDS[mistake["type"]]
    message = mistake["msg"].removeprefix("Value error, ")
    for subject in ("Input ", "String ", "List ", "Dictionary "):
        message = message.removeprefix(subject)
    return shorten(message, 300)


def _place(mistake: ErrorDetails) -> str:
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{shorten(part, 60)}" for part in mistake["loc"])
    return path.lstrip(".")
