"""Who a run is for. `Run.requester`, `Chat.requester` and `Preference.requester` all hold one of these, or nothing.

Each way of knowing someone has its own prefix, so nothing that a stranger types can make them someone else.
"""

from typing import Any

from django.db.models import Q

from accounts.models import User
from accounts.refusal import Refused
from accounts.secrets import digest
from workflows.lib.values import Json, clean_text, key_of

LONGEST_ID = 120
LONGEST = 130


def of_browser(cookie: str) -> str:
    return f"browser {digest(cookie)}"


def is_visitor(requester: str) -> bool:
    """They came by a shared link, and nobody vouches for them."""
    return requester.startswith("browser ")


def of_account(user: User) -> str:
    return f"account {user.pk}"


def of_id(value: Any) -> str:
    return f"id {clean_text(str(value)).strip()}"


def named_in(given: Json, field: str) -> str:
    """Only for input from a program that holds a token or a webhook's secret, and so vouches for the value."""
    value = next((value for name, value in given.items() if key_of(name) == key_of(field)), None)
    if not key_of(field) or value is None or not str(value).strip():
        return ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) not in (str, int) or len(str(value)) > LONGEST_ID:
        raise Refused(
            f"“{key_of(field)}” identifies the requester, so it should be a whole number, "
            f"or text of at most {LONGEST_ID} characters."
        )
    return of_id(value)


def label_of(requester: str) -> str:
    way, _, value = requester.partition(" ")
    if way == "account":
        return User.objects.filter(pk=int(value)).values_list("name", flat=True).first() or "A former account"
    return f"Visitor {value[:6]}" if way == "browser" else f"ID {value}"


def known_as(wanted: str) -> Q:
    """Rows whose `requester` has this ID, or this label."""
    way, _, rest = wanted.partition(" ")
    accounts = [of_account(user) for user in User.objects.filter(name__iexact=wanted)]
    found = Q(requester__in=accounts) | Q(requester__iexact=of_id(wanted))
    if way.lower() == "visitor":
        return found | Q(requester__startswith=f"browser {rest}")
    return found | Q(requester__iexact=of_id(rest)) if way.lower() == "id" else found
