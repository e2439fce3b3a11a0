from collections.abc import Sequence
from typing import Any

from django.http import Http404, HttpResponse
from django.utils.http import content_disposition_header

from accounts.refusal import Refused
from workflows.lib.documents.export import Rows, as_csv, as_xlsx
from workflows.resources.uploads import clean_filename

_FORMATS = {
    "csv": (as_csv, "text/csv; charset=utf-8"),
    "xlsx": (as_xlsx, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
}
MAX_COLUMNS = 1000


def has_downloadable_rows(output: Any) -> bool:
    return bool(_rows_in_output(output))


def output_download_response(output: Any, name: str, extension: str) -> HttpResponse:
    """Send a run's output as CSV or Excel, with a column for each key in the order in which they first appear."""
    if not has_downloadable_rows(output):
        raise Http404
    records = [item if isinstance(item, dict) else {"Result": item} for item in _rows_in_output(output)]
    columns = list(dict.fromkeys(key for record in records for key in record))
    if len(columns) > MAX_COLUMNS:
        return _refusal_response(f"This list has {len(columns):,} columns, and a download can have {MAX_COLUMNS:,}.")
    return spreadsheet_response(columns, ([record.get(key) for key in columns] for record in records), name, extension)


def spreadsheet_response(columns: Sequence[str], rows: Rows, name: str, extension: str) -> HttpResponse:
    """Send rows as a CSV or Excel download, or say why they cannot be written. An unknown extension is a 404."""
    if extension not in _FORMATS:
        raise Http404
    write, content_type = _FORMATS[extension]
    try:
        return attachment_response(write(columns, rows), f"{name.replace('/', ' ')}.{extension}", content_type)
    except Refused as refusal:
        return _refusal_response(str(refusal))


def attachment_response(content: bytes, filename: str, kind: str = "application/octet-stream") -> HttpResponse:
    disposition = content_disposition_header(True, clean_filename(filename))
    return HttpResponse(content, kind, headers={"Content-Disposition": disposition, "Cache-Control": "no-store"})


def _rows_in_output(output: Any) -> list[Any]:
    """Return the list that a run gave. An End with named values counts too, if just one is a list of rows."""
    if isinstance(output, dict):
        lists = [value for value in output.values() if isinstance(value, list) and value and isinstance(value[0], dict)]
        return lists[0] if len(lists) == 1 and "file" not in lists[0][0] else []
    return output if isinstance(output, list) else []


def _refusal_response(text: str) -> HttpResponse:
    return HttpResponse(text, "text/plain; charset=utf-8", status=422)
