"""What is wrong with a draft and where, and pydantic's errors as sentences that name the place and the fix."""

from dataclasses import dataclass

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from workflows.lib.values import shorten


@dataclass(frozen=True)
class Problem:
    message: str
    block: str | None = None
    setting: str | None = None
    action: str | None = None
    blocking: bool = True


MAX_MISTAKES = 5
_PHRASES_BY_ERROR_TYPE = {
    "missing": "is missing",
    "extra_forbidden": "is not a known setting; remove it or check its spelling",
    "string_pattern_mismatch": "may hold only letters, digits, _ and -",
    "string_too_short": "must not be empty",
    "model_type": "should be an object",
    "model_attributes_type": "should be an object",
}


def explain_validation_error(error: ValidationError) -> str:
    mistakes = error.errors()
    phrases = [f"{_field_path(mistake)} {describe_mistake(mistake)}".strip() for mistake in mistakes[:MAX_MISTAKES]]
    return "; ".join(phrases) + (f"; and {len(mistakes) - MAX_MISTAKES} more" if len(mistakes) > MAX_MISTAKES else "")


def describe_mistake(mistake: ErrorDetails) -> str:
    """What is wrong, worded to follow the name of the thing that it is wrong with."""
    if mistake["type"] in _PHRASES_BY_ERROR_TYPE:
        return _PHRASES_BY_ERROR_TYPE[mistake["type"]]
    message = mistake["msg"].removeprefix("Value error, ")
    for subject in ("Input ", "String ", "List ", "Dictionary "):
        message = message.removeprefix(subject)
    return shorten(message, 300)


def _field_path(mistake: ErrorDetails) -> str:
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{shorten(part, 60)}" for part in mistake["loc"])
    return path.lstrip(".")
