"""Which cases someone is looking at: a view, narrowed by a search and filters."""

from dataclasses import dataclass, replace
from datetime import datetime
from urllib.parse import urlencode

from django import forms
from django.db.models import Q, QuerySet
from django.http import QueryDict
from django.urls import reverse

from accounts.models import User
from handoffs.models.handoff import QUEUE_ORDER, Handoff
from monitor.watcher.kinds import KINDS

VIEWS = {
    "open": "All open",
    "mine": "Mine",
    "unassigned": "Unassigned",
    "teams": "My teams",
    "overdue": "Overdue",
    "snoozed": "Snoozed",
    "done": "Done",
}
MAX_SEARCH_LENGTH = 200
MAX_SEARCH_WORDS = 10
MAX_PAGE = 10_000
MAX_CASES_SEARCHED = 5_000  # closed cases at a time, since no index holds their words


class _FilterForm(forms.Form):
    view = forms.ChoiceField(choices=VIEWS.items(), required=False)
    q = forms.CharField(max_length=MAX_SEARCH_LENGTH, required=False)
    workflow = forms.IntegerField(min_value=1, max_value=2**62, required=False)
    trigger = forms.ChoiceField(choices=[(kind, kind) for kind in KINDS], required=False)
    page = forms.IntegerField(min_value=1, max_value=MAX_PAGE, required=False)
    older = forms.IntegerField(min_value=1, max_value=MAX_PAGE, required=False)

    def clean_q(self) -> str:
        words: list[str] = self.cleaned_data["q"].split()
        if len(words) > MAX_SEARCH_WORDS:
            raise forms.ValidationError("Too many words.")
        return " ".join(words)


@dataclass(frozen=True)
class InboxFilter:
    view: str = "open"
    q: str = ""
    workflow: int | None = None
    trigger: str = ""
    page: int = 1
    older: int = 0  # how many windows of closed cases a search has gone back
    left_out: tuple[str, ...] = ()

    @classmethod
    def from_query(cls, query: QueryDict) -> "InboxFilter":
        form = _FilterForm(query)
        left_out = tuple(form.errors)
        return cls(**{name: value for name, value in form.cleaned_data.items() if value}, left_out=left_out)

    @property
    def is_narrowed(self) -> bool:
        return bool(self.q or self.workflow or self.trigger)

    @property
    def number(self) -> int | None:
        """The number of the case that the search names, as "12", "#12" or "case 12"."""
        digits = self.q.lower().removeprefix("case").strip().removeprefix("#")
        return int(digits) if digits.isdecimal() and len(digits) < 18 else None

    @property
    def query(self) -> str:
        """The filter as a query string. Links out of the inbox carry it, so each browser tab finds its way back."""
        defaults = vars(InboxFilter())
        given = {name: value for name, value in vars(self).items() if value != defaults[name] and name != "left_out"}
        return f"?{urlencode(given)}" if given else ""

    @property
    def address(self) -> str:
        return reverse("inbox" if self.view == "open" else f"inbox_{self.view}") + replace(self, view="open").query

    def cases(self, user: User, now: datetime) -> QuerySet[Handoff]:
        cases = Handoff.objects.visible_to(user).filter(_view_condition(self.view, user, now), is_test=False)
        if self.workflow:
            cases = cases.filter(workflow_id=self.workflow)
        if self.trigger:
            cases = cases.filter(kind=self.trigger)
        if self.q:
            found = Q(*map(_contains_word, self.q.split()))
            cases = cases.filter(found | Q(pk=self.number) if self.number else found)
        return cases.order_by("-closed_at") if self.view == "done" else cases.order_by(*QUEUE_ORDER)


@dataclass(frozen=True)
class SearchWindow:
    """The closed cases that one search reads. Its ends are times, so cases closed at one moment stay together."""

    within: Q
    size: int
    has_older: bool


def search_window(older: int) -> SearchWindow:
    """Return the window of closed cases to search, `older` windows back from the most recently closed."""
    closings = (
        Handoff.objects.filter(closed_at__isnull=False).order_by("-closed_at").values_list("closed_at", flat=True)
    )
    within = Q()
    if older:
        newer_end = closings[older * MAX_CASES_SEARCHED - 1 :].first()
        within = Q(closed_at__lt=newer_end) if newer_end else Q(pk=None)
    last = (older + 1) * MAX_CASES_SEARCHED
    ends = list(closings[last - 1 : last + 1])
    return SearchWindow(within & Q(closed_at__gte=ends[0]) if ends else within, MAX_CASES_SEARCHED, len(ends) > 1)


def is_snoozed(handoff: Handoff, now: datetime) -> bool:
    return bool(handoff.snoozed_until and handoff.snoozed_until > now) and not is_overdue(handoff, now)


def is_overdue(handoff: Handoff, now: datetime) -> bool:
    return handoff.due_at is not None and handoff.due_at <= now


def _view_condition(view: str, user: User, now: datetime) -> Q:
    """Return the condition for an inbox view. A snooze ends by the clock alone, so it needs no running worker."""
    if view == "done":
        return Q(closed_at__isnull=False)
    snoozed = Q(snoozed_until__gt=now) & ~Q(due_at__lte=now)
    within = {
        "open": ~snoozed,
        "mine": Q(assignee=user) & ~snoozed,
        "unassigned": Q(assignee=None) & ~snoozed,
        "overdue": Q(due_at__lte=now),
        "snoozed": snoozed,
    }
    wanted = Q(team__in=user.teams.values("pk")) & ~snoozed if view == "teams" else within[view]
    return Q(status=Handoff.Status.OPEN) & wanted


def _contains_word(word: str) -> Q:
    """Match cases with the word in their headline or request. SQLite ignores the case of ASCII letters only."""
    spellings = {word} if word.isascii() else {word, word.lower(), word.upper(), word.capitalize()}
    places = [(f"{field}__icontains", form) for field in ("headline", "run__request") for form in sorted(spellings)]
    return Q(*places, _connector=Q.OR)
