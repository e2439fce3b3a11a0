from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from accounts.refusal import Refused

Question = Literal["decimal_mark", "date_order"]


class Unreadable(Refused):
    """A file or a value cannot be read. The text names the cause and the fix."""


class Ambiguous(Unreadable):
    """A value can be read in two ways. The answer to `question` settles which."""

    def __init__(self, text: str, question: Question, value: str) -> None:
        super().__init__(text)
        self.question = question
        self.value = value


@contextmanager
def unless_damaged(name: str) -> Iterator[None]:
    """Parsers meet a damaged file with any exception at all, and one written in Rust with a panic."""
    try:
        yield
    except (Refused, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:
        raise Unreadable(f"“{name}” is damaged or incomplete. Open it, save a new copy and try that.") from error


def locked(name: str) -> Unreadable:
    return Unreadable(f"“{name}” is protected by a password. Save a copy without the password and try that.")
