"""Back-pressure from a rate limit: one pace for all workers, and a line of the runs that wait for it.

A run whose slot is near keeps its worker. Any other is parked: it waits in the database, with nothing added to its
journal, until the sweep calls it. Then it goes on as after a restart.
"""

import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.secrets import digest
from workflows.lib.result import Throttled
from workflows.lib.values import in_words
from workflows.llm.failures import TOO_MANY_REQUESTS, ModelError
from workflows.llm.pace import MAX_UNSERVED_SECONDS, Pace, pause_after
from workflows.llm.servers import Server
from workflows.models import Entry, Run, RunPriority, Status, WaitsFor
from workflows.models.pacing import PacedRequest, SharedPace

CALL_AHEAD_SECONDS = 3  # longer than from one sweep to the next, so that no slot goes unused
# Longer again, so that a run which is under way finds a slot for its next turn before the line takes it.
MAX_HOLD_SECONDS = 5
POLL_SECONDS = 1
CALL_LASTS_SECONDS = 10
MAX_CALLED = 200
MAX_REFUSALS = 20
KEEPS_PLACE_FOR_REFUSALS = 2
# The paces that this process has met, or seen in its last sweep. So a request that meets no limit costs no query.
_paced_keys: set[str] = set()


class StillRefused(Exception):
    """A service has gone on refusing a read. The text is for people."""


@dataclass(frozen=True)
class Target:
    """What has a pace of its own. If it goes on refusing, `error` is raised with a text that begins as `complaint`."""

    key: str
    name: str
    complaint: str
    error: type[Exception]

    @classmethod
    def for_model(cls, server: Server) -> "Target":
        key = digest(f"model {server.fingerprint} {server.label}")
        return cls(key, f"The provider of the model “{server.label}”", TOO_MANY_REQUESTS, ModelError)

    @classmethod
    def for_tool(cls, workflow_id: int, tool: str) -> "Target":
        key, complaint = digest(f"tool {workflow_id} {tool}"), "The service answered 429 Too Many Requests."
        return cls(key, f"The service behind “{in_words(tool)}”", complaint, StillRefused)


@dataclass(frozen=True)
class Delay:
    """How long to wait. With a slot, the request is then sent; without, it asks again, and should park if `is_long`."""

    seconds: float
    has_slot: bool = False
    is_long: bool = False


class Ticket:
    """One request of a run, from its first asking for a slot until it is served."""

    def __init__(self, run: Run, target: Target) -> None:
        self._run, self._target, self._key = run, target, target.key
        self._request: PacedRequest | None = None
        self._booked_rate: float | None = None

    @property
    def has_met_limit(self) -> bool:
        return self._request is not None

    def ask_for_slot(self, *, can_park: bool) -> Delay:
        """Books a slot, or joins the line, which one that cannot park skips. Raises if nobody is being served."""
        self._booked_rate = None
        if not (self._request or self._key in _paced_keys):
            return Delay(0, has_slot=True)
        with _locked_pace(self._key) as pace:
            request, now = self._load_request(), time.time()
            if not (is_hopeless := pace is not None and request.since < pace.hopeless_before):
                delay = self._book(pace, request, now, can_park)
            request.called_at = None
            if is_hopeless or delay.has_slot:
                PacedRequest.objects.filter(run=self._run).delete()
            else:
                request.save()
        if is_hopeless:
            minutes = MAX_UNSERVED_SECONDS // 60
            raise self._target.error(f"{self._target.complaint} It has served none for {minutes} minutes.")
        return delay

    def note_served(self) -> None:
        with _locked_pace(self._key) as pace:
            if pace:
                pace.note_served(time.time())

    def note_refused(self, refusal: Throttled) -> None:
        """Slows the pace, and holds this request back. Raises if it has been refused too often."""
        request, now = self._load_request(), time.time()
        request.refusals += 1
        pause = pause_after(request.refusals, refusal.retry_after or 0)
        request.not_before = now + pause + random.uniform(0, 0.1)
        if request.refusals > KEEPS_PLACE_FOR_REFUSALS:
            request.place = now  # the fault may be its own, and it must not take every slot of a slow pace
        with _locked_pace(self._key, first=Pace()) as pace:
            assert pace
            pace.note_refused(now, self._run.pk, self._booked_rate, pause)
        _paced_keys.add(self._key)
        if request.refusals >= MAX_REFUSALS and now - request.since >= MAX_UNSERVED_SECONDS:
            raise self._target.error(f"{refusal} It refused this one {request.refusals} times.")

    def _book(self, pace: Pace | None, request: PacedRequest, now: float, can_park: bool) -> Delay:
        if (pause := request.not_before - now) > 0:
            return Delay(min(pause, MAX_HOLD_SECONDS), is_long=pause > MAX_HOLD_SECONDS)
        if pace is None:
            return Delay(0, has_slot=True)
        is_far = pace.next_slot(now, is_urgent=request.is_urgent) - now > MAX_HOLD_SECONDS
        if is_far or (can_park and request.called_at is None and _ahead_of(request, now).exists()):
            return Delay(POLL_SECONDS, is_long=True)
        self._booked_rate = pace.rate
        return Delay(pace.book(now, is_urgent=request.is_urgent) - now, has_slot=True)

    def _load_request(self) -> PacedRequest:
        """The request for which the run was parked, or else a new one, placed by when the run's work began."""
        if self._request is None:
            run, now = self._run, time.time()
            self._request = PacedRequest.objects.filter(run=run, key=self._key).first()
            if self._request is None:
                began = Entry.objects.filter(run=run, seq=2).values_list("at", flat=True).first()
                self._request = PacedRequest(
                    run=run,
                    key=self._key,
                    name=self._target.name,
                    is_urgent=run.priority == RunPriority.AWAITED,
                    place=began.timestamp() if began else now,
                    since=now,
                )
        return self._request


def call_parked_runs() -> None:
    """Gives the coming slots to those first in line, and makes them due, for the sweep to wake.

    It also ends the paces that are no longer needed. Workers may call it at once.
    """
    keys = set(SharedPace.objects.values_list("key", flat=True))
    _paced_keys.update(keys)
    lines = set(PacedRequest.objects.values_list("key", flat=True).distinct())
    _paced_keys.update(lines)
    _paced_keys.intersection_update(keys | lines)
    if not (keys or lines):
        return
    is_alive = Q(run__status__in=(Status.QUEUED, Status.RUNNING)) | Q(run__waits_for=WaitsFor.LIMIT)
    if gone := list(PacedRequest.objects.exclude(is_alive).values_list("pk", flat=True)[:MAX_CALLED]):
        PacedRequest.objects.filter(pk__in=gone).exclude(is_alive).delete()
    for key in keys | lines:
        _call_first_in_line(key)
    called = PacedRequest.objects.exclude(called_at=None).values("pk")
    parked = Run.objects.filter(pk__in=called, waits_for=WaitsFor.LIMIT)
    with transaction.atomic():
        # Waiting for a locked row could deadlock with the cancelling of a family of runs. The next sweep finds it.
        free = list(parked.select_for_update(skip_locked=True, no_key=True).values_list("pk", flat=True))
        Run.objects.filter(pk__in=free).update(due_at=timezone.now())


def limit_awaited_by(run: Run) -> str:
    """The name of the model or service whose rate limit the run is waiting for, or ""."""
    if run.waits_for != WaitsFor.LIMIT and run.status != Status.RUNNING:
        return ""
    return PacedRequest.objects.filter(run=run).values_list("name", flat=True).first() or ""


def _call_first_in_line(key: str) -> None:
    with _locked_pace(key) as pace:
        now, requests = time.time(), PacedRequest.objects.filter(key=key)
        if pace and pace.is_over(now):
            SharedPace.objects.filter(key=key).delete()
            pace = None
        free = MAX_CALLED
        if pace:
            on_their_way = requests.filter(called_at__gt=now - CALL_LASTS_SECONDS).count()
            free = min(max(pace.free_slots(now, CALL_AHEAD_SECONDS) - on_their_way, 0), MAX_CALLED)
        turn = list(_ready_in_line(key, now).values_list("pk", flat=True)[:free])
        if pace and pace.hopeless_before > 0:  # they come only to be told so
            hopeless = requests.filter(since__lt=pace.hopeless_before, called_at=None)
            turn += hopeless.values_list("pk", flat=True)[:MAX_CALLED]
        requests.filter(pk__in=turn).update(called_at=now)


def _ready_in_line(key: str, now: float) -> QuerySet[PacedRequest]:
    """The parked requests that could be sent now and are yet to be called, in their order."""
    ready = PacedRequest.objects.filter(key=key, not_before__lte=now, called_at=None, run__waits_for=WaitsFor.LIMIT)
    return ready.order_by("-is_urgent", "place")


def _ahead_of(request: PacedRequest, now: float) -> QuerySet[PacedRequest]:
    is_urgent, is_earlier = Q(is_urgent=True), Q(place__lt=request.place)
    return _ready_in_line(request.key, now).filter(
        is_urgent & is_earlier if request.is_urgent else is_urgent | is_earlier
    )


@contextmanager
def _locked_pace(key: str, first: Pace | None = None) -> Iterator[Pace | None]:
    """Yields the pace under its lock, and stores any change. If there is none, `first` is stored, if it is given."""
    with transaction.atomic():
        rows = SharedPace.objects.select_for_update()
        if first:
            row: SharedPace | None = rows.get_or_create(key=key, defaults={"state": asdict(first)})[0]
        else:
            row = rows.filter(key=key).first()
        pace = Pace(**row.state) if row else None
        yield pace
        if row and pace and asdict(pace) != row.state:
            SharedPace.objects.filter(key=key).update(state=asdict(pace))
