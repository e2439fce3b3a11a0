import re
from dataclasses import dataclass

_NAMED = re.compile(r"([^<>@,;]*)<([^<>]*)>")
_ADDRESS = re.compile(r"[\w!#$&'*+/=^`{|}~-]+(\.[\w!#$&'*+/=^`{|}~-]+)*@[a-z0-9-]+(\.[a-z0-9-]+)*", re.A | re.I)


@dataclass(frozen=True)
class Mailbox:
    name: str
    address: str


def mailbox(text: str) -> Mailbox | None:
    """Exactly one address, alone or as `Name <address>`. The standard library would make a guess at anything."""
    text = text.strip()
    if len(text) > 400 or not text.isprintable() or "=?" in text:
        return None
    name, address = named.groups() if (named := _NAMED.fullmatch(text)) else ("", text)
    person, _, domain = address.strip().rpartition("@")
    try:
        address = f"{person}@{domain.encode('idna').decode()}"
    except UnicodeError:
        return None
    return Mailbox(name.strip(' "'), address) if _ADDRESS.fullmatch(address) else None
