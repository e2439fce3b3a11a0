import re
import uuid
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

from django.db import transaction
from django.utils import timezone

from accounts.refusal import Refused
from workflows.lib.result import Result
from workflows.lib.values import Json, as_text
from workflows.lib.values import clean_filename as clean_filename
from workflows.models import Entry, Run, Upload
from workflows.models.run import GivenFile, LimitedFile

V = TypeVar("V", bound=Callable[..., Any])
MAX_UPLOAD_BYTES = 25_000_000
MAX_UPLOAD_REQUEST_BYTES = 60_000_000
MAX_FILES = 500
KEEP_LOOSE_UPLOADS_FOR = timedelta(days=7)
_FILE = re.compile(r'"file": ?"([0-9a-f]{32})"')


def takes_files(view: V) -> V:
    """Raise the limit on a request's size to MAX_UPLOAD_REQUEST_BYTES for this view."""
    vars(view)["largest_body"] = MAX_UPLOAD_REQUEST_BYTES
    return view


def file_input_attrs() -> Json:
    """The attributes with which a browser refuses files that are too large before it sends them."""
    return {"data-largest": MAX_UPLOAD_BYTES, "data-largest-in-all": MAX_UPLOAD_REQUEST_BYTES - 1_000_000}


def refuse_if_too_large(name: str, size: int) -> None:
    if size > MAX_UPLOAD_BYTES:
        raise Refused(f"“{clean_filename(name)}” is too large. A file may have at most {MAX_UPLOAD_BYTES // 10**6} MB.")


def store_upload(name: str, content: bytes, *, is_loose: bool = False) -> Upload:
    refuse_if_too_large(name, len(content))
    return Upload.objects.create(name=clean_filename(name), size=len(content), content=content, is_loose=is_loose)


def store_reply_files(run: Run, result: Result) -> None:
    """Store a reply's files as the run's own: removed and erased with it, and open only to those who may see it."""
    for file in result.files:
        with transaction.atomic():
            upload = Upload.objects.create(key=file.key, name=file.name, size=len(file.content), content=file.content)
            GivenFile.objects.create(upload=upload, run_id=run.family_id)
            LimitedFile.objects.create(upload=upload, run=run)  # also now, as the run may be limited to a team later


def get_upload(value: Json, *, with_content: bool = True) -> Upload:
    """Return the upload that a file value in a run's input names. Raises Refused if there is none."""
    uploads = Upload.objects.all() if with_content else Upload.objects.defer("content")
    try:
        return uploads.get(key=uuid.UUID(as_text(value["file"])))
    except (ValueError, Upload.DoesNotExist):
        name = clean_filename(as_text(value.get("name")))
        raise Refused(f"“{name}” was never uploaded, or has been removed. Upload it again.") from None


def is_file_value(value: Json) -> bool:
    """Whether an object stands for an upload, and does not merely have a part called "file"."""
    return isinstance(key := value.get("file"), str) and bool(re.fullmatch("[0-9a-f]{32}", key))


def file_keys_in(value: object) -> set[str]:
    return set(_FILE.findall(as_text(value)))


def link_uploads_to_run(run: Run, value: object) -> None:
    if keys := file_keys_in(value):
        uploads, root = Upload.objects.filter(key__in=keys).values_list("pk", flat=True), run.family_id
        GivenFile.objects.bulk_create((GivenFile(upload_id=pk, run_id=root) for pk in uploads), ignore_conflicts=True)


def forget_loose_uploads() -> None:
    """Delete old files sent ahead of a run that never came, and mark used ones as kept. Slow, so it acts rarely."""
    loose, due = Upload.objects.filter(is_loose=True), timezone.now() - KEEP_LOOSE_UPLOADS_FOR
    oldest = loose.order_by("created_at").values_list("created_at", flat=True).first()
    if oldest is None or oldest > due - timedelta(days=1):
        return
    given = Entry.objects.filter(type__in=("run_started", "decided"), at__gte=oldest, data__regex='"file":')
    used = {
        key
        for data in given.values_list("data", flat=True).iterator()
        for key in re.findall("[0-9a-f]{32}", as_text(data))
    }
    for pk, key in list(loose.filter(created_at__lte=due).values_list("pk", "key")):
        if key.hex in used:
            loose.filter(pk=pk).update(is_loose=False)
        else:
            loose.filter(pk=pk).defer("content").delete()
