"""What a review lists one by one, because it is found by its contents and an admin may know better."""

from collections.abc import Callable
from dataclasses import dataclass, field

from accounts.models import User
from console.privacy.own_data import Scope


@dataclass(frozen=True)
class Finding:
    """Erasing it erases what it `takes`, and calls `erase`. With no `effect`, it cannot be erased from here."""

    kind: str
    identifier: object
    title: str
    excerpt: str = ""
    link: str = ""
    effect: str = ""  # a sentence on what erasing it does
    is_theirs: bool = False  # so it goes unless the admin keeps it; the others stay unless chosen
    takes: Scope = field(default_factory=Scope)
    erase: Callable[[User], object] | None = None

    @property
    def key(self) -> str:
        """What names it in a form or a request."""
        return f"{self.kind}-{self.identifier}"


def count_of(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"
