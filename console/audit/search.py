"""Finding entries, newest first. Pages go by the last entry seen, so the thousandth is as quick as the first."""

import re
from datetime import UTC, datetime, time

from django import forms
from django.db.models import Q, QuerySet
from django.db.models.functions import Lower

from accounts.models import AuditEntry, AuditKind, User
from console.audit.sentences import DECISIONS, PHRASES

HANDRAIL = " "  # which no person can be called
LONGEST_SEARCH = 100


def _people() -> list[tuple[str, str]]:
    names = User.objects.order_by(Lower("name")).values_list("name", "name")
    return [("", "Anyone"), *names, (HANDRAIL, "Handrail itself")]


def _day(label: str) -> forms.DateField:
    return forms.DateField(label=label, required=False, widget=forms.DateInput({"type": "date"}))


class Filters(forms.Form):
    q = forms.CharField(
        label="Search",
        max_length=LONGEST_SEARCH,
        required=False,
        widget=forms.TextInput({"type": "search", "placeholder": "A name, a word, or “case 12”"}),
    )
    person = forms.ChoiceField(choices=_people, required=False)
    kind = forms.ChoiceField(choices=[("", "Everything"), *AuditKind.choices], required=False)
    since = _day("From")
    until = _day("To")

    def clean_until(self) -> object:
        since, until = self.cleaned_data.get("since"), self.cleaned_data["until"]
        if since and until and until < since:
            raise forms.ValidationError("Choose a day that is not before the first.")
        return until

    def entries(self) -> QuerySet[AuditEntry]:
        chosen, found = self.cleaned_data, AuditEntry.objects.order_by("-at", "-pk")
        if chosen["person"]:
            found = found.filter(actor=chosen["person"].strip())
        if chosen["kind"]:
            found = found.filter(kind=chosen["kind"])
        if chosen["since"]:
            found = found.filter(at__gte=datetime.combine(chosen["since"], time.min, UTC))
        if chosen["until"]:
            found = found.filter(at__lte=datetime.combine(chosen["until"], time.max, UTC))
        words = chosen["q"].split()
        if re.fullmatch("(case|run) [0-9]+", subject := " ".join(words).lower()):
            return found.filter(subject=subject)
        return found.filter(*map(_holding, words))


def older(entries: QuerySet[AuditEntry], than: AuditEntry | None) -> QuerySet[AuditEntry]:
    return entries.filter(at__lte=than.at).exclude(at=than.at, pk__gte=than.pk) if than else entries


def _holding(word: str) -> Q:
    """The sentence is not stored, so the words of its phrase are looked up here."""
    found = Q(actor__icontains=word) | Q(subject__icontains=word) | Q(detail__icontains=word)
    found |= Q(action__icontains=word) | Q(action__in=_with_word(PHRASES, word))
    for decision in _with_word(DECISIONS, word):
        found |= Q(action="handoff.decided", detail__contains=f'"decision": "{decision}"')
    return found


def _with_word(phrases: dict[str, str], word: str) -> list[str]:
    return [key for key, phrase in phrases.items() if word.lower() in phrase.lower().split()]
