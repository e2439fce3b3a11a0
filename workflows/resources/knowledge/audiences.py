"""Whom a document is for. One with no audience is for everyone; any other is found only for those that it names."""

import re
from collections.abc import Iterable
from typing import Any

from accounts.refusal import Refused
from workflows.lib.owners import OwnerCell
from workflows.lib.values import as_text

MAX_AUDIENCE_LENGTH = 2000


def read_audience(typed: str) -> list[str]:
    """The names in a list as people type one: addresses, IDs, `@example.com` for a whole domain, or groups."""
    if len(typed) > MAX_AUDIENCE_LENGTH:
        raise Refused(f"An audience has at most {MAX_AUDIENCE_LENGTH:,} characters. Name a domain or a group instead.")
    return list(dict.fromkeys(filter(None, map(str.strip, re.split(r"[,;\r\n]", typed)))))


def reader_names(value: Any) -> list[str]:
    """What a reader is known by. A text is one name and is never split, so that nobody can pass for two."""
    return [as_text(part).strip() for part in (value if isinstance(value, list) else [value]) if part is not None]


def is_for(audience: Iterable[str], names: Iterable[str]) -> bool:
    """Whether one of a reader's names, or the domain of one that is an address, is in the audience."""
    known = [part for name in names for part in (name, name[name.rfind("@") :] if "@" in name else "")]
    return any(OwnerCell(member).matches(name) for member in audience for name in known)
