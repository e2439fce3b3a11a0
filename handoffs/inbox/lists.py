"""The rows and the counts of the inbox, for the page and for its socket."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.db.models import Count, QuerySet, Window
from django.db.models.functions import RowNumber
from django.utils.timesince import timesince

from accounts.models import User
from accounts.secrets import digest
from handoffs.decisions.decide import describe_outcome
from handoffs.inbox.filters import VIEWS, InboxFilter, SearchWindow, is_overdue, is_snoozed, search_window
from handoffs.models.handoff import QUEUE_ORDER, Handoff, Priority
from monitor.watcher.kinds import KINDS, AlarmKind

PAGE_SIZE = 50
MAX_COUNTED = 999
_UNITS = (timedelta(days=1), timedelta(hours=1), timedelta(minutes=1))


@dataclass(frozen=True)
class InboxRow:
    """All that is shown of a case. With a `size` over 1, it stands for a group, of which it is the most urgent."""

    id: int
    headline: str
    request: str
    kind: AlarmKind
    priority: Priority
    team: str
    is_limited: bool
    assignee: str
    is_mine: bool
    due: str
    is_overdue: bool
    back_in: str
    outcome: str
    closed_at: datetime | None
    cause: str
    size: int = 1


@dataclass(frozen=True)
class InboxPage:
    look: InboxFilter
    rows: list[InboxRow]
    has_more: bool
    stretch: SearchWindow | None = None

    @property
    def mark(self) -> str:
        """A digest of the rows, which changes when the page must be redrawn."""
        return digest(repr((self.rows, self.has_more)))[:16]

    @property
    def previous(self) -> str:
        return replace(self.look, page=self.look.page - 1).address if self.look.page > 1 else ""

    @property
    def next(self) -> str:
        return replace(self.look, page=self.look.page + 1).address if self.has_more else ""

    @property
    def first(self) -> str:
        return replace(self.look, page=1).address

    @property
    def older(self) -> str:
        """The URL of the same search among older closed cases, or ""."""
        has_older = self.stretch and self.stretch.has_older
        return replace(self.look, older=self.look.older + 1, page=1).address if has_older else ""

    @property
    def elsewhere(self) -> str:
        """The URL of the same search among the cases that this view cannot hold."""
        return replace(self.look, view="done" if self.look.view == "open" else "open", page=1, older=0).address


def load_inbox_page(filters: InboxFilter, user: User, now: datetime) -> InboxPage:
    """Load a page of rows. Open cases with one cause share a row, except in a search. Done is searched by period."""
    cases, sizes = filters.cases(user, now), dict[int, int]()
    if filters.view != "done" and not filters.q:
        sizes = _group_sizes(cases)
        cases = cases.filter(cause="") | cases.filter(pk__in=sizes)
    if window := search_window(filters.older) if filters.view == "done" and filters.q else None:
        cases = cases.filter(window.within)
    start = (filters.page - 1) * PAGE_SIZE
    # The ids first, so that what is sorted and skipped is not joined to anything.
    ids = list(cases.values_list("pk", flat=True)[start : start + PAGE_SIZE + 1])
    shown = Handoff.objects.select_related("run", "team", "assignee", "decided_by").defer("run__output")
    found = shown.in_bulk(ids[:PAGE_SIZE])
    rows = [inbox_row(found[pk], user, now, sizes.get(pk, 1)) for pk in ids if pk in found]
    return InboxPage(filters, rows, len(ids) > PAGE_SIZE, window)


def count_label(view: str, user: User, now: datetime) -> str:
    """Return a view's count as text, empty for none. It stops at a limit, so a backlog does not slow every page."""
    found = InboxFilter(view).cases(user, now).order_by().values("pk")[: MAX_COUNTED + 1].count()
    return f"{MAX_COUNTED}+" if found > MAX_COUNTED else str(found or "")


def counts_by_view(user: User, now: datetime) -> dict[str, str]:
    return {view: count_label(view, user, now) for view in VIEWS if view != "done"}


def inbox_row(handoff: Handoff, user: User, now: datetime, size: int = 1) -> InboxRow:
    due, wakes = handoff.due_at, handoff.snoozed_until
    is_asleep = handoff.is_open and is_snoozed(handoff, now)
    return InboxRow(
        id=handoff.pk,
        headline=handoff.headline,
        request=handoff.run.request,
        kind=KINDS.get(handoff.kind) or AlarmKind(handoff.kind, "hand", ""),
        priority=Priority(handoff.priority),
        team=handoff.team.name if handoff.team else "",
        is_limited=handoff.is_limited,
        assignee=handoff.assignee.name if handoff.assignee else "",
        is_mine=handoff.assignee_id == user.pk,
        due=describe_duration(due, now) if due and handoff.is_open else "",
        is_overdue=handoff.is_open and is_overdue(handoff, now),
        back_in=describe_duration(min(wakes, due or wakes), now) if wakes and is_asleep else "",
        outcome="" if handoff.is_open else describe_outcome(handoff),
        closed_at=handoff.closed_at,
        cause=handoff.cause,
        size=size,
    )


def describe_duration(start: datetime, end: datetime) -> str:
    early, late = sorted((start, end))
    if late - early < timedelta(minutes=1):
        return "under a minute"
    # To the nearest whole unit, as the case's page has it: two minutes into 8 hours, 8 hours are left, not 7.
    unit = next(size for size in _UNITS if late - early >= size)
    return timesince(early, late + unit / 2, depth=1)


def _group_sizes(cases: QuerySet[Handoff]) -> dict[int, int]:
    """Map the id of each cause's most urgent case to the number of cases with that cause."""
    ranked = cases.filter(cause__gt="").annotate(
        place=Window(RowNumber(), partition_by="cause", order_by=QUEUE_ORDER),
        size=Window(Count("pk"), partition_by="cause"),
    )
    return dict(ranked.filter(place=1).order_by().values_list("pk", "size"))
