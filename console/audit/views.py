"""The audit log's page, and its export."""

import codecs
import re
from collections.abc import AsyncIterator

from asgiref.sync import sync_to_async
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from accounts import audit
from accounts.access import allow, signed_in
from accounts.models import AuditEntry, Role
from console.audit.search import Filters, older
from console.audit.sentences import tell
from workflows.lib.documents.export import as_csv

PAGE_SIZE = 50
BATCH = 2000
COLUMNS = ("Entry", "Time (UTC)", "Who", "What", "Details", "Kind", "Action", "Subject")


@allow(Role.ADMIN)
@require_GET
@never_cache
def log(request: HttpRequest) -> HttpResponse:
    filters, before = Filters(request.GET), request.GET.get("before", "")
    last_seen = AuditEntry.objects.filter(pk=before).first() if re.fullmatch("[0-9]{1,18}", before) else None
    found = list(older(filters.entries(), last_seen)[: PAGE_SIZE + 1]) if filters.is_valid() else []
    context = {
        "filters": filters,
        "rows": [(tell(entry), _address_of(entry)) for entry in found[:PAGE_SIZE]],
        "older": found[PAGE_SIZE - 1].pk if len(found) > PAGE_SIZE else None,
        "is_paged": last_seen is not None,
    }
    return render(request, "console/audit/log.html", context)


@allow(Role.ADMIN)
@require_GET
@never_cache
def export(request: HttpRequest) -> HttpResponseBase:
    filters = Filters(request.GET)
    if not filters.is_valid():
        return redirect(f"{reverse('audit')}?{request.GET.urlencode()}")
    chosen = {str(field.label).lower(): filters.cleaned_data[field.name] for field in filters}
    audit.record(signed_in(request), "audit.exported", "the audit log", **chosen)
    headers = {"Content-Disposition": 'attachment; filename="handrail-audit-log.csv"'}
    return StreamingHttpResponse(_lines(filters.entries()), "text/csv; charset=utf-8", headers=headers)


async def _lines(entries: QuerySet[AuditEntry]) -> AsyncIterator[bytes]:
    """Asynchronous, or Django would gather the whole file in memory before it sent any."""
    yield as_csv(COLUMNS, [])
    lines, last = await sync_to_async(_batch)(entries, None)
    while last:
        yield lines
        lines, last = await sync_to_async(_batch)(entries, last)


def _batch(entries: QuerySet[AuditEntry], after: AuditEntry | None) -> tuple[bytes, AuditEntry | None]:
    found = list(older(entries, after)[:BATCH])
    if not found:
        return b"", None
    first, *rest = map(_row, found)
    return as_csv(first, rest).removeprefix(codecs.BOM_UTF8), found[-1]


def _row(entry: AuditEntry) -> list[str]:
    told, at = tell(entry), f"{entry.at:%Y-%m-%d %H:%M:%S}"
    return [str(entry.pk), at, told.who, told.did, ". ".join(told.details), entry.kind, entry.action, entry.subject]


def _address_of(entry: AuditEntry) -> str:
    is_ours = entry.action == audit.SEEN or entry.action.startswith(("handoff.", "run."))
    named = re.fullmatch("(case|run) ([0-9]{1,18})", entry.subject) if is_ours else None
    return reverse(named[1], args=[named[2]]) if named else ""
