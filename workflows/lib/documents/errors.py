from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from accounts.refusal import Refused

Question = Literal["decimal_mark", "date_order"]


class BadInput(Refused):
    """A file or a value cannot be read. The text names the cause and the fix."""


class AmbiguousValue(BadInput):
    """A value can be read in two ways. The answer to `question` settles which."""

    def __init__(self, text: str, question: Question, value: str) -> None:
        super().__init__(text)
        self.question = question
        self.value = value


class UnclearCurrency(BadInput):
    """An amount names no currency, or has a sign that several use."""


@contextmanager
def report_as_damaged(name: str) -> Iterator[None]:
    """Turn a parser's failure into "the file is damaged". It may be any exception at all, or a panic in Rust."""
    try:
        yield
    except (Refused, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:
        raise BadInput(f"“{name}” is damaged or incomplete. Open it, save a new copy and try that.") from error


def over_limit(name: str, limit: int, unit: str) -> BadInput:
    """The error for a file that has more than `limit` rows, cells, pages or characters."""
    return BadInput(f"“{name}” has more than {limit:,} {unit}. Split it into smaller files.")


def password_protected_error(name: str) -> BadInput:
    return BadInput(f"“{name}” is protected by a password. Save a copy without the password and try that.")
