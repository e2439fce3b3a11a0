"""The audit log's page, search and export. Pages go by the last entry seen, so the thousandth is as quick as any."""

import codecs
import re
from collections.abc import AsyncIterator
from datetime import UTC, datetime, time

from asgiref.sync import sync_to_async
from django import forms
from django.db.models import Q, QuerySet
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from accounts import audit
from accounts.access import allow, current_user
from accounts.models import AuditEntry, AuditKind, AuditValues, Role, User
from console.audit.sentences import DECISIONS, PHRASES, describe_entry
from workflows.lib.documents.export import as_csv

SYSTEM_ACTOR = " "  # which no person can be called
MAX_SEARCH_LENGTH = 100


def _actor_choices() -> list[tuple[str, str]]:
    names = User.objects.order_by(Lower("name")).values_list("name", "name")
    return [("", "Anyone"), *names, (SYSTEM_ACTOR, "Handrail itself")]


def _date_field(label: str) -> forms.DateField:
    return forms.DateField(label=label, required=False, widget=forms.DateInput({"type": "date"}))


class AuditFilters(forms.Form):
    q = forms.CharField(
        label="Search",
        max_length=MAX_SEARCH_LENGTH,
        required=False,
        widget=forms.TextInput({"type": "search", "placeholder": "A name, a word, or “case 12”"}),
    )
    person = forms.ChoiceField(choices=_actor_choices, required=False)
    kind = forms.ChoiceField(choices=[("", "Everything"), *AuditKind.choices], required=False)
    since = _date_field("From")
    until = _date_field("To")

    def clean_until(self) -> object:
        since, until = self.cleaned_data.get("since"), self.cleaned_data["until"]
        if since and until and until < since:
            raise forms.ValidationError("Choose a day that is not before the first.")
        return until

    def matching_entries(self) -> QuerySet[AuditEntry]:
        """Returns the filtered entries, newest first. A search needs every word, but “case 12” names a subject."""
        chosen, entries = self.cleaned_data, AuditEntry.objects.order_by("-at", "-pk").prefetch_related("personal")
        if chosen["person"]:
            entries = entries.filter(actor=chosen["person"].strip())
        if chosen["kind"]:
            entries = entries.filter(kind=chosen["kind"])
        if chosen["since"]:
            entries = entries.filter(at__gte=datetime.combine(chosen["since"], time.min, UTC))
        if chosen["until"]:
            entries = entries.filter(at__lte=datetime.combine(chosen["until"], time.max, UTC))
        words = chosen["q"].split()
        if re.fullmatch("(case|run) [0-9]+", subject := " ".join(words).lower()):
            return entries.filter(subject=subject)
        return entries.filter(*map(_matches_word, words))


def entries_older(entries: QuerySet[AuditEntry], than: AuditEntry | None) -> QuerySet[AuditEntry]:
    return entries.filter(at__lte=than.at).exclude(at=than.at, pk__gte=than.pk) if than else entries


def _matches_word(word: str) -> Q:
    """Returns a filter for entries that mention a word. Sentences are not stored, so their phrases are searched."""
    condition = Q(actor__icontains=word) | Q(subject__icontains=word) | Q(detail__icontains=word)
    personal = AuditValues.objects.filter(Q(subject__icontains=word) | Q(detail__icontains=word))
    condition |= Q(pk__in=personal.values("pk"))
    condition |= Q(action__icontains=word) | Q(action__in=_keys_with_word(PHRASES, word))
    for decision in _keys_with_word(DECISIONS, word):
        condition |= Q(action="handoff.decided", detail__contains=f'"decision": "{decision}"')
    return condition


def _keys_with_word(phrases: dict[str, str], word: str) -> list[str]:
    return [key for key, phrase in phrases.items() if word.lower() in phrase.lower().split()]


PAGE_SIZE = 50
BATCH = 2000
COLUMNS = ("Entry", "Time (UTC)", "Who", "What", "Details", "Kind", "Action", "Subject")


@allow(Role.ADMIN)
@require_GET
@never_cache
def audit_log_page(request: HttpRequest) -> HttpResponse:
    filters, before = AuditFilters(request.GET), request.GET.get("before", "")
    last_seen = AuditEntry.objects.filter(pk=before).first() if re.fullmatch("[0-9]{1,18}", before) else None
    entries = list(entries_older(filters.matching_entries(), last_seen)[: PAGE_SIZE + 1]) if filters.is_valid() else []
    context = {
        "filters": filters,
        "rows": [(describe_entry(entry), _case_or_run_url(entry)) for entry in entries[:PAGE_SIZE]],
        "older": entries[PAGE_SIZE - 1].pk if len(entries) > PAGE_SIZE else None,
        "is_paged": last_seen is not None,
    }
    return render(request, "console/audit/log.html", context)


@allow(Role.ADMIN)
@require_GET
@never_cache
def export_audit_log(request: HttpRequest) -> HttpResponseBase:
    filters = AuditFilters(request.GET)
    if not filters.is_valid():
        return redirect(f"{reverse('audit')}?{request.GET.urlencode()}")
    chosen = {str(field.label).lower(): filters.cleaned_data[field.name] for field in filters}
    audit.record(current_user(request), "audit.exported", "the audit log", **chosen)
    headers = {"Content-Disposition": 'attachment; filename="handrail-audit-log.csv"'}
    return StreamingHttpResponse(_stream_csv(filters.matching_entries()), "text/csv; charset=utf-8", headers=headers)


async def _stream_csv(entries: QuerySet[AuditEntry]) -> AsyncIterator[bytes]:
    """Yields the entries as CSV. It is asynchronous, or Django would gather the whole file in memory first."""
    yield as_csv(COLUMNS, [])
    lines, last = await sync_to_async(_next_csv_batch)(entries, None)
    while last:
        yield lines
        lines, last = await sync_to_async(_next_csv_batch)(entries, last)


def _next_csv_batch(entries: QuerySet[AuditEntry], after: AuditEntry | None) -> tuple[bytes, AuditEntry | None]:
    """Returns the next older entries as CSV rows with no header, and the last of them, which is None at the end."""
    batch = list(entries_older(entries, after)[:BATCH])
    if not batch:
        return b"", None
    first, *rest = map(_csv_row, batch)
    return as_csv(first, rest).removeprefix(codecs.BOM_UTF8), batch[-1]


def _csv_row(entry: AuditEntry) -> list[str]:
    text, at = describe_entry(entry), f"{entry.at:%Y-%m-%d %H:%M:%S}"
    return [str(entry.pk), at, text.who, text.did, ". ".join(text.details), entry.kind, entry.action, text.subject]


def _case_or_run_url(entry: AuditEntry) -> str:
    is_about_case_or_run = entry.action == audit.SEEN or entry.action.startswith(("handoff.", "run."))
    match = re.fullmatch("(case|run) ([0-9]{1,18})", entry.subject) if is_about_case_or_run else None
    return reverse(match[1], args=[match[2]]) if match else ""
