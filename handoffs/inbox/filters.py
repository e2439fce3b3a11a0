"""Which cases someone is looking at: a view, narrowed by a search and filters."""

from dataclasses import dataclass, replace
from datetime import datetime
from urllib.parse import urlencode

from django import forms
from django.db.models import Q, QuerySet
from django.http import QueryDict
from django.urls import reverse

from accounts.models import User
from handoffs.models.handoff import URGENCY, Handoff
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
LONGEST_SEARCH = 200
MOST_WORDS = 10
LAST_PAGE = 10_000
MOST_SEARCHED = 5_000  # closed cases at a time, since no index holds their words


class _Asked(forms.Form):
    view = forms.ChoiceField(choices=VIEWS.items(), required=False)
    q = forms.CharField(max_length=LONGEST_SEARCH, required=False)
    workflow = forms.IntegerField(min_value=1, max_value=2**62, required=False)
    trigger = forms.ChoiceField(choices=[(kind, kind) for kind in KINDS], required=False)
    page = forms.IntegerField(min_value=1, max_value=LAST_PAGE, required=False)
    older = forms.IntegerField(min_value=1, max_value=LAST_PAGE, required=False)

    def clean_q(self) -> str:
        words: list[str] = self.cleaned_data["q"].split()
        if len(words) > MOST_WORDS:
            raise forms.ValidationError("Too many words.")
        return " ".join(words)


@dataclass(frozen=True)
class Look:
    view: str = "open"
    q: str = ""
    workflow: int | None = None
    trigger: str = ""
    page: int = 1
    older: int = 0  # how many stretches of closed cases a search has gone back
    left_out: tuple[str, ...] = ()

    @classmethod
    def of(cls, query: QueryDict) -> "Look":
        asked = _Asked(query)
        left_out = tuple(asked.errors)
        return cls(**{name: value for name, value in asked.cleaned_data.items() if value}, left_out=left_out)

    @property
    def is_narrowed(self) -> bool:
        return bool(self.q or self.workflow or self.trigger)

    @property
    def number(self) -> int | None:
        """Of the case that the search names, as "12", "#12" or "case 12"."""
        digits = self.q.lower().removeprefix("case").strip().removeprefix("#")
        return int(digits) if digits.isdecimal() and len(digits) < 18 else None

    @property
    def query(self) -> str:
        """Links out of the inbox carry it, so that each browser tab finds its own way back."""
        usual = vars(Look())
        given = {name: value for name, value in vars(self).items() if value != usual[name] and name != "left_out"}
        return f"?{urlencode(given)}" if given else ""

    @property
    def address(self) -> str:
        return reverse("inbox" if self.view == "open" else f"inbox_{self.view}") + replace(self, view="open").query

    def cases(self, user: User, now: datetime) -> QuerySet[Handoff]:
        cases = Handoff.objects.visible_to(user).filter(_in_view(self.view, user, now), is_test=False)
        if self.workflow:
            cases = cases.filter(workflow_id=self.workflow)
        if self.trigger:
            cases = cases.filter(kind=self.trigger)
        if self.q:
            found = Q(*map(_mentions, self.q.split()))
            cases = cases.filter(found | Q(pk=self.number) if self.number else found)
        return cases.order_by("-closed_at") if self.view == "done" else cases.order_by(*URGENCY)


@dataclass(frozen=True)
class Stretch:
    """The closed cases that one search reads. Its ends are times, so cases closed at one moment stay together."""

    within: Q
    size: int
    has_older: bool


def stretch_of(older: int) -> Stretch:
    closings = (
        Handoff.objects.filter(closed_at__isnull=False).order_by("-closed_at").values_list("closed_at", flat=True)
    )
    within = Q()
    if older:
        newer_end = closings[older * MOST_SEARCHED - 1 :].first()
        within = Q(closed_at__lt=newer_end) if newer_end else Q(pk=None)
    last = (older + 1) * MOST_SEARCHED
    ends = list(closings[last - 1 : last + 1])
    return Stretch(within & Q(closed_at__gte=ends[0]) if ends else within, MOST_SEARCHED, len(ends) > 1)


def is_snoozed(handoff: Handoff, now: datetime) -> bool:
    return bool(handoff.snoozed_until and handoff.snoozed_until > now) and not is_overdue(handoff, now)


def is_overdue(handoff: Handoff, now: datetime) -> bool:
    return handoff.due_at is not None and handoff.due_at <= now


def _in_view(view: str, user: User, now: datetime) -> Q:
    """A snooze ends by the clock alone, so no worker has to be running for a case to come back."""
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


def _mentions(word: str) -> Q:
    # SQLite ignores the case of ASCII letters only.
    spellings = {word} if word.isascii() else {word, word.lower(), word.upper(), word.capitalize()}
    places = [(f"{field}__icontains", one) for field in ("headline", "run__request") for one in sorted(spellings)]
    return Q(*places, _connector=Q.OR)
