"""Who a run is for. `Run.requester`, `Chat.requester` and `Preference.requester` all hold one of these, or nothing.

Each way of knowing someone has its own prefix, so nothing that a stranger types can make them someone else.
"""

from typing import Any

from django.db.models import Q

from accounts.models import User
from accounts.refusal import Refused
from accounts.secrets import digest
from workflows.lib.values import Json, clean_text, key_of

MAX_ID_LENGTH = 120
MAX_LENGTH = 130
OWN_ID_PREFIX = "handrail:"  # no caller may vouch for an id that begins so


def verified_id(way: str, value: object) -> str:
    """`{{requester.id}}` for someone whom Handrail verified itself. Staff account 7 is never a caller's customer 7."""
    return f"{OWN_ID_PREFIX}{way}:{value}"


def verified_account(user: User) -> Json:
    """A signed-in account as a verified requester. It has no email, since nothing checks the one for its notices."""
    return {"id": verified_id("account", user.pk), "name": user.name}


def from_browser_cookie(cookie: str) -> str:
    return f"browser {digest(cookie)}"


def is_visitor(requester: str) -> bool:
    """Whether the requester came by a shared link, so that nobody vouches for them."""
    return requester.startswith("browser ")


def from_account(user: User) -> str:
    return f"account {user.pk}"


def is_account(requester: str) -> bool:
    return requester.startswith("account ")


def external_id(requester: str) -> str:
    """The ID by which another system knows the requester, or ""."""
    prefix, _, value = requester.partition(" ")
    return value if prefix == "id" else ""


def from_external_id(value: Any) -> str:
    return f"id {clean_text(str(value)).strip()}"


def from_input_field(given: Json, field: str) -> str:
    """The requester with this field's ID, or "". Only for callers who vouch for it, by token or webhook secret."""
    value = next((value for name, value in given.items() if key_of(name) == key_of(field)), None)
    if not key_of(field) or value is None or not str(value).strip():
        return ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) not in (str, int) or len(str(value)) > MAX_ID_LENGTH:
        raise Refused(
            f"“{key_of(field)}” identifies the requester, so it should be a whole number, "
            f"or text of at most {MAX_ID_LENGTH} characters."
        )
    return from_external_id(value)


def display_name(requester: str) -> str:
    """A requester as people see it: the account's name (a query), "A former account", "Visitor …" or "ID …"."""
    prefix, _, value = requester.partition(" ")
    if prefix == "account":
        return User.objects.filter(pk=int(value)).values_list("name", flat=True).first() or "A former account"
    return f"Visitor {value[:6]}" if prefix == "browser" else f"ID {value}"


def search_filter(wanted: str) -> Q:
    """A filter for the rows whose `requester` has this external ID, account name or "Visitor …" label."""
    prefix, _, rest = wanted.partition(" ")
    accounts = [from_account(user) for user in User.objects.filter(name__iexact=wanted)]
    condition = Q(requester__in=accounts) | Q(requester__iexact=from_external_id(wanted))
    if prefix.lower() == "visitor":
        return condition | Q(requester__startswith=f"browser {rest}")
    return condition | Q(requester__iexact=from_external_id(rest)) if prefix.lower() == "id" else condition
