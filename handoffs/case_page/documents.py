"""The PDFs and pictures that a case is about, shown beside its decision.

A browser is never sent the sender's own file to show, only pages that Handrail has drawn from it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from django.db.models import BinaryField
from django.db.models.functions import Substr
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from accounts import audit
from accounts.access import allow, current_user
from accounts.models import Role, User
from accounts.refusal import Refused
from handoffs.cases.access import visible_case
from handoffs.cases.case import Case, load_case
from handoffs.models import Handoff
from workflows.engine import journal
from workflows.engine.events import RunStarted
from workflows.lib.documents.formats import is_pdf, is_picture
from workflows.lib.documents.limits import MAX_PDF_PAGES
from workflows.lib.documents.page_images import count_pages
from workflows.lib.documents.pictures import turned
from workflows.lib.documents.scan_marks import ScanMark, marks_in, ref_of
from workflows.lib.values import Json, as_text, objects_in
from workflows.models import Upload, plain_sql
from workflows.resources.upload_pages import files_by_ref, upload_page
from workflows.resources.uploads import get_upload, is_file_value
from workflows.runner.team_limits import may_open

MAX_DOCUMENTS = 20


@dataclass(frozen=True)
class CaseDocument:
    """`marks` are those of its pages that were read as scans."""

    upload: Upload
    marks: list[ScanMark]

    @property
    def is_recognised(self) -> bool:
        return any(mark.is_recognised for mark in self.marks)


def documents_of(handoff: Handoff, case: Case, user: User) -> list[CaseDocument]:
    """The case's PDFs and pictures that this user may open, the one most in question first."""
    tasks = [visit.task for visit in reversed(case.state.visits)]
    values = _nearest_with_files(handoff, case)
    marks = marks_in(as_text([tasks, values]))
    by_ref = files_by_ref(handoff.run) if marks else {}
    files = [*(by_ref[mark.ref] for mark in marks if mark.ref in by_ref), *_files_in(values)]
    files.sort(key=lambda file: f"“{file.get('name')}”" not in case.pause.reason)
    keys = list(islice(dict.fromkeys(file["file"] for file in files), MAX_DOCUMENTS))
    start = Substr("content", 1, 1024, output_field=BinaryField())
    found = Upload.objects.filter(key__in=keys).defer("content").annotate(start=start)
    return [
        CaseDocument(upload, [mark for mark in marks if mark.ref == ref_of(upload.key.hex)])
        for upload in sorted(found, key=lambda upload: keys.index(upload.key.hex))
        if _has_pages(upload.name, bytes(upload.start or b"")) and may_open(upload, user)
    ]


def _has_pages(name: str, start: bytes) -> bool:
    return is_picture(start) or is_pdf(name, start)


def _nearest_with_files(handoff: Handoff, case: Case) -> Any:
    """The run's values. An item that has no file, as one invoice of a PDF, gets those of the item that it is in."""
    run = handoff.run
    values: Any = [case.state.input, case.state.outputs]
    while run.parent and run.is_item and run.parent.is_item and not any(_files_in(values)):
        run = run.parent
        started = journal.read(run.pk, until=1)[0].event
        values = started.input if isinstance(started, RunStarted) else None
    return values


def _files_in(values: Any) -> Iterator[Json]:
    return filter(is_file_value, objects_in(values))


@allow(Role.OPERATOR, Role.BUILDER)
@require_GET
@never_cache
def case_document(request: HttpRequest, handoff_id: int) -> HttpResponse:
    """The viewer of the case's document `?file=`, or of its first. With `?page=`, that page as a JPEG."""
    handoff, user = visible_case(request, handoff_id), current_user(request)
    documents = documents_of(handoff, load_case(handoff), user)
    key = request.GET.get("file")
    shown = next((document for document in documents if key in (None, document.upload.key.hex)), None)
    context: Json = {"handoff": handoff, "documents": documents, "shown": shown}
    if shown is None:
        if key or "page" in request.GET:
            raise Http404
        return render(request, "handoffs/case_page/document.html", context)
    audit.record_seen(user, shown.upload.as_audited)
    if "page" in request.GET:
        return _page_response(shown.upload, request.GET["page"], request.GET.get("turn", "0"))
    try:
        content = bytes(get_upload(shown.upload.as_value).content)
        plain_sql.give_back_connection()
        context["pages"] = range(1, min(count_pages(shown.upload.name, content, check=[1]), MAX_PDF_PAGES) + 1)
    except Refused as refusal:
        context["fault"] = str(refusal)
    return render(request, "handoffs/case_page/document.html", context)


def _page_response(upload: Upload, page: str, turn: str) -> HttpResponse:
    try:
        if not 1 <= (number := int(page)) <= MAX_PDF_PAGES:
            raise Http404
        return HttpResponse(turned(upload_page(upload.as_value, number), int(turn) % 4), content_type="image/jpeg")
    except (ValueError, Refused):
        raise Http404 from None
