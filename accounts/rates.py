"""Rate limits and their refusal. The counts are in the database, so they hold across processes and restarts."""

import ipaddress
import math
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db import DatabaseError, transaction
from django.db.models import F
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin

from accounts.models import Tally, WrongPasswords
from accounts.refusal import Refused
from accounts.secrets import digest


@dataclass(frozen=True)
class Rate:
    """At most `limit` times in `seconds`. `what` is shown in the refusal, and is part of the stored count's key."""

    limit: int
    seconds: int
    what: str


PER_STRANGER = Rate(1200, 60, "requests a minute from one network address")
FAILED_SIGN_INS = Rate(30, 600, "failed sign-ins in 10 minutes from one network address")
PER_PERSON = Rate(30, 60, "look-ups a minute by one person")
PER_VISITOR = Rate(20, 60, "requests a minute from one visitor")
PER_LINK = Rate(600, 3600, "requests an hour through this link")
PER_CHAT = Rate(20, 60, "messages a minute to a person")
PER_RECEIPT = Rate(10, 60, "ratings a minute of one answer")
CODES_PER_ADDRESS = (
    Rate(5, 3600, "codes an hour to one email address"),
    Rate(10, 86_400, "codes a day to one email address"),
)
ANSWERS = Rate(60, 60, "answers a minute to the questions of one request")
CODES_PER_VISITOR = Rate(20, 3600, "codes an hour for one visitor")
CODES_PER_WORKFLOW = Rate(600, 3600, "codes an hour for this workflow")
PER_WEBHOOK = Rate(600, 60, "requests a minute to this webhook")
POLICY_READINGS = Rate(10, 3600, "policy documents an hour by one person")
WRONG_SECRETS = Rate(20, 60, "wrong secrets a minute from one sender")

# Wrong passwords for one name are not capped but slowed down: after the free attempts, each doubles the wait.
FREE_ATTEMPTS = 5
FIRST_WAIT_SECONDS = 15
MAX_WAIT_SECONDS = 300  # kept short, because anyone who knows a name can make its owner wait
REMEMBERED_FOR = timedelta(hours=1)

# Requesters' pages poll, and a write for each poll would hold up the runs. So a process counts this many at once,
# before it serves them: PER_STRANGER can be reached early, but never passed.
COUNTED_AHEAD = 20
MAX_REMEMBERED_VISITORS = 10_000
_API_ROUTES_WITHOUT_TOKEN = ("api:receive_webhook", "api:request")
_PROBES = ("healthz",)


class RateLimited(Refused):
    """A rate limit was reached. The same request may be sent again after `seconds`."""

    def __init__(self, text: str, seconds: int) -> None:
        super().__init__(text)
        self.seconds = seconds


@transaction.atomic
def count_or_refuse(rate: Rate, *key_parts: str, times: int = 1) -> datetime:
    """Counts a use against a rate limit, or raises RateLimited. Returns when the count lapses."""
    now = timezone.now()
    until = now + timedelta(seconds=rate.seconds)
    key = _count_key(rate, key_parts)
    tally, _ = Tally.objects.select_for_update().get_or_create(digest=key, defaults={"until": until})
    if tally.until <= now:
        tally.count, tally.until = 0, until
    if tally.count + times > rate.limit:
        left = math.ceil((tally.until - now).total_seconds())
        text = f"The limit is {rate.limit:,} {rate.what}. Wait {format_wait(left)}, then send it again."
        raise RateLimited(text, left)
    tally.count += times
    tally.save()
    return tally.until


def refund(rate: Rate, *key_parts: str) -> None:
    """Takes back one use of a rate limit, which had to be counted before it was known to be harmless."""
    Tally.objects.filter(digest=_count_key(rate, key_parts), count__gt=0).update(count=F("count") - 1)


def client_address(request: HttpRequest) -> str:
    """Returns the network address to limit by, since a cookie can be thrown away. An IPv6 customer has a /64."""
    address = str(request.META.get("REMOTE_ADDR", ""))
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))


def format_wait(seconds: int) -> str:
    """Writes a wait in seconds, minutes or hours, rounded up."""
    if seconds <= 90:
        return f"{max(seconds, 2)} seconds"
    return f"{math.ceil(seconds / 60)} minutes" if seconds <= 5400 else f"{math.ceil(seconds / 3600)} hours"


def delete_expired_rate_counts() -> None:
    old = Tally.objects.filter(until__lt=timezone.now())
    if old.exists():
        old.delete()


def _count_key(rate: Rate, key_parts: tuple[str, ...]) -> str:
    return digest(" ".join((rate.what, *key_parts)))


def count_password_attempt(name: str) -> None:
    """Counts an attempt, or raises RateLimited during a wait. Call it first, so that guesses sent at once all count."""
    now = timezone.now()
    WrongPasswords.objects.filter(last_at__lt=now - REMEMBERED_FOR).delete()
    with transaction.atomic():
        wrong, _ = WrongPasswords.objects.select_for_update().get_or_create(
            digest=_name_key(name), defaults={"last_at": now}
        )
        if wrong.count >= FREE_ATTEMPTS:
            wait = min(FIRST_WAIT_SECONDS * 2 ** (wrong.count - FREE_ATTEMPTS), MAX_WAIT_SECONDS)
            left = math.ceil(wait - (now - wrong.last_at).total_seconds())
            if left > 0:
                raise RateLimited(f"Too many wrong passwords. Wait {format_wait(left)}, then try again.", left)
        wrong.count += 1
        wrong.last_at = now
        wrong.save()


def forget_password_attempts(name: str) -> None:
    """Gives a name its free attempts back, once its owner has signed in or set a new password."""
    WrongPasswords.objects.filter(digest=_name_key(name)).delete()


def _name_key(name: str) -> str:
    """Hashes a name, since people type passwords into that field. Case is ignored, as in the look-up of a name."""
    return digest(name.upper().casefold())


class ThrottleStrangers(MiddlewareMixin):
    """Applies PER_STRANGER to all that is open to people who are not signed in, so a new public page is under it."""

    def __init__(self, get_response: Any) -> None:
        super().__init__(get_response)
        self._prepaid: dict[str, tuple[int, datetime]] = {}  # requests already counted in the database, by address
        self._lock = threading.Lock()

    def process_view(self, request: HttpRequest, view: Callable[..., Any], *_: object) -> HttpResponse | None:
        """Counts a stranger's request to an open route; answers 429 over the limit. A database fault lets it pass."""
        name = request.resolver_match.view_name if request.resolver_match else ""
        is_open = name in _API_ROUTES_WITHOUT_TOKEN or (getattr(view, "public", False) and name not in _PROBES)
        try:
            with suppress(DatabaseError):  # what can still be read, as on a full disk, is still served
                if is_open and not request.user.is_authenticated:
                    self._count_from_prepaid_batch(client_address(request))
        except RateLimited as refusal:
            return _too_many_response(request, refusal)
        return None

    def _count_from_prepaid_batch(self, address: str) -> None:
        """Spends one request booked in memory. With none left, books a batch in the database, or raises RateLimited."""
        with self._lock:
            left, until = self._prepaid.get(address, (0, timezone.now()))
            if left and until > timezone.now():
                self._prepaid[address] = left - 1, until
                return
        until = count_or_refuse(PER_STRANGER, address, times=COUNTED_AHEAD)
        with self._lock:
            if len(self._prepaid) >= MAX_REMEMBERED_VISITORS:
                self._prepaid.clear()
            left, earlier = self._prepaid.get(address, (0, until))  # another thread may have counted meanwhile
            self._prepaid[address] = COUNTED_AHEAD - 1 + (left if earlier == until else 0), until


def _too_many_response(request: HttpRequest, refusal: RateLimited) -> HttpResponse:
    response: HttpResponse
    if request.path.startswith("/api/"):
        response = JsonResponse({"detail": str(refusal)}, status=429)
    else:
        response = render(request, "429.html", {"refusal": refusal}, status=429)
    response.headers["Retry-After"] = str(refusal.seconds)
    return response
