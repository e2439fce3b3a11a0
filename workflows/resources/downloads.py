"""A list of rows as a file to download."""

from collections.abc import Sequence
from typing import Any

from django.http import Http404, HttpResponse
from django.utils.http import content_disposition_header

from accounts.refusal import Refused
from workflows.lib.documents.export import Rows, as_csv, as_xlsx
from workflows.resources.uploads import plain_name

_FORMATS = {
    "csv": (as_csv, "text/csv; charset=utf-8"),
    "xlsx": (as_xlsx, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
}
MOST_COLUMNS = 1000


def is_table(output: Any) -> bool:
    return bool(_listed(output))


def table_response(output: Any, name: str, extension: str) -> HttpResponse:
    """A run's output, with a column for each key in the order in which they first appear."""
    if not is_table(output):
        raise Http404
    records = [one if isinstance(one, dict) else {"Result": one} for one in _listed(output)]
    columns = list(dict.fromkeys(key for record in records for key in record))
    if len(columns) > MOST_COLUMNS:
        return _refusal(f"This list has {len(columns):,} columns, and a download can have {MOST_COLUMNS:,}.")
    return rows_response(columns, ([record.get(key) for key in columns] for record in records), name, extension)


def rows_response(columns: Sequence[str], rows: Rows, name: str, extension: str) -> HttpResponse:
    if extension not in _FORMATS:
        raise Http404
    write, kind = _FORMATS[extension]
    try:
        return attachment(write(columns, rows), f"{name.replace('/', ' ')}.{extension}", kind)
    except Refused as refusal:
        return _refusal(str(refusal))


def attachment(content: bytes, filename: str, kind: str = "application/octet-stream") -> HttpResponse:
    disposition = content_disposition_header(True, plain_name(filename))
    return HttpResponse(content, kind, headers={"Content-Disposition": disposition, "Cache-Control": "no-store"})


def _listed(output: Any) -> list[Any]:
    """An End with named values counts too, if just one of them is a list of rows."""
    if isinstance(output, dict):
        lists = [one for one in output.values() if isinstance(one, list) and one and isinstance(one[0], dict)]
        return lists[0] if len(lists) == 1 and "file" not in lists[0][0] else []
    return output if isinstance(output, list) else []


def _refusal(text: str) -> HttpResponse:
    return HttpResponse(text, "text/plain; charset=utf-8", status=422)
