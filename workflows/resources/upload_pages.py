"""The pages of uploaded PDFs and pictures: as JPEGs, and as recognised text."""

from collections.abc import Callable
from functools import lru_cache

from workflows.lib.documents import recognition
from workflows.lib.documents.page_images import page_jpeg
from workflows.lib.documents.scan_marks import ScanMark, marks_in, ref_of, with_page_texts
from workflows.lib.values import Json
from workflows.models import Run, Upload, plain_sql
from workflows.resources.uploads import get_upload


def files_by_ref(run: Run) -> dict[str, Json]:
    """The files that a scan's mark can name in this run. Only its own are among them, whatever a text claims."""
    uploads = Upload.objects.filter(given__run=run.family_id).defer("content")
    return {ref_of(upload.key.hex): upload.as_value for upload in uploads}


def upload_page(file: Json, number: int) -> bytes:
    """A page as a JPEG. Raises Refused if it cannot be drawn, or its file has been removed since it was cached."""
    return _cached_jpeg(get_upload(file, with_content=False).key.hex, number)


def with_recognised_text(text: str, files: dict[str, Json], after_page: Callable[[], None]) -> str:
    """The text with that of its scans put in, as far as it can be recognised. `files` are by ref. Raises Refused."""
    if not (marks_in(text) and recognition.is_installed()):
        return text

    def text_of(mark: ScanMark) -> str:
        if mark.ref not in files:
            return ""
        found = _cached_text(get_upload(files[mark.ref], with_content=False).key.hex, mark.page)
        after_page()
        return found

    return with_page_texts(text, text_of)


@lru_cache(maxsize=40)
def _cached_jpeg(key: str, number: int) -> bytes:
    """Every turn of an agent sends its pictures again."""
    upload = get_upload({"file": key})
    plain_sql.give_back_connection()
    return page_jpeg(upload.name, bytes(upload.content), number)


@lru_cache(maxsize=500)
def _cached_text(key: str, number: int) -> str:
    """Several blocks may read one page, and a block begins again after a pause."""
    jpeg = _cached_jpeg(key, number)
    plain_sql.give_back_connection()
    return recognition.recognise(jpeg)
