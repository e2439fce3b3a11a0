from collections.abc import Sequence
from typing import Any

from django.http import Http404, HttpResponse
from django.utils.http import content_disposition_header

from accounts.refusal import Refused
from workflows.lib.documents.export import Rows, as_csv, as_xlsx
from workflows.lib.values import Json
from workflows.lib.writing import is_record
from workflows.models.workspace import current_region
from workflows.resources.uploads import clean_filename

_CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
MAX_COLUMNS = 1000


def has_downloadable_rows(output: Any) -> bool:
    return bool(_rows_in_output(output))


def output_download_response(output: Any, name: str, extension: str) -> HttpResponse:
    """Send a run's output as CSV or Excel, with a column for each key in the order in which they first appear.

    Excel also gets the named values that stand beside the list. CSV has the list alone, for programs to read.
    """
    if not (listed := _rows_in_output(output)):
        raise Http404
    records = [item if is_record(item) else {"Result": item} for item in listed]
    columns = list(dict.fromkeys(key for record in records for key in record))
    if len(columns) > MAX_COLUMNS:
        return _refusal_response(f"This list has {len(columns):,} columns, and a download can have {MAX_COLUMNS:,}.")
    totals = {key: value for key, value in output.items() if value is not listed} if isinstance(output, dict) else {}
    rows = ([record.get(key) for key in columns] for record in records)
    return spreadsheet_response(columns, rows, name, extension, totals)


def spreadsheet_response(
    columns: Sequence[str], rows: Rows, name: str, extension: str, totals: Json | None = None
) -> HttpResponse:
    """Send rows as a CSV or Excel download, or say why they cannot be written. An unknown extension is a 404."""
    if extension not in _CONTENT_TYPES:
        raise Http404
    try:
        content = as_csv(columns, rows) if extension == "csv" else as_xlsx(columns, rows, current_region(), totals)
        return attachment_response(content, f"{name.replace('/', ' ')}.{extension}", _CONTENT_TYPES[extension])
    except Refused as refusal:
        return _refusal_response(str(refusal))


def attachment_response(content: bytes, filename: str, kind: str = "application/octet-stream") -> HttpResponse:
    disposition = content_disposition_header(True, clean_filename(filename))
    return HttpResponse(content, kind, headers={"Content-Disposition": disposition, "Cache-Control": "no-store"})


def _rows_in_output(output: Any) -> list[Any]:
    """Return the list that a run gave. An End with named values counts too, if just one is a list of rows."""
    if isinstance(output, dict):
        lists = [value for value in output.values() if isinstance(value, list) and value and is_record(value[0])]
        return lists[0] if len(lists) == 1 else []
    return output if isinstance(output, list) else []


def _refusal_response(text: str) -> HttpResponse:
    return HttpResponse(text, "text/plain; charset=utf-8", status=422)
