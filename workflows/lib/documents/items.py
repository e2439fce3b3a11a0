"""A file as the items that a workflow goes through: a document is one, and so is each row of a spreadsheet."""

from collections.abc import Callable, Iterator

from workflows.lib.documents.decoding import DecodedText
from workflows.lib.documents.errors import BadInput
from workflows.lib.documents.formats import detect_format, is_picture
from workflows.lib.documents.remark import Remark
from workflows.lib.documents.scans import document_with_marks, read_with_scans, remarks_on_pictures
from workflows.lib.documents.sheet import ReadOptions, non_blank_lines, read_grids, read_sheet
from workflows.lib.values import Json, key_of

_TABULAR = (".csv", ".tsv", ".xls", ".jsonl", ".ndjson", ".json")


def read_items(
    name: str,
    content: bytes,
    options: ReadOptions,
    report: Callable[[Remark], None] = lambda _: None,
    scan_ref: str = "",
) -> Iterator[Json]:
    """Yield items with `name` and `text`. A row has `fields` too, and a document has `pages` and `is_scan`.

    A scanned page is a ScanMark with `scan_ref` in the text.
    `report` is given a sentence for each thing that was guessed, left out or rewritten.
    """
    kind = "picture" if is_picture(content) else detect_format(name, content)
    if kind == "workbook" or (kind == "text" and name.lower().endswith(_TABULAR)):
        yield from _row_items(name, content, options, report)
        return
    pages = read_with_scans(name, content, options.region, options.encoding)
    for note in DecodedText("", pages[0].guessed_encoding).notes:
        report(Remark(f"“{name}”: {note}"))
    for remark in remarks_on_pictures(name, pages):
        report(remark)
    yield document_with_marks(name, pages, scan_ref)


def _row_items(name: str, content: bytes, options: ReadOptions, report: Callable[[Remark], None]) -> Iterator[Json]:
    """An item for each row of every sheet. Raises BadInput if there is none, or a column can be read two ways."""
    grids = [grid for grid in read_grids(name, content, options) if next(non_blank_lines(grid), None)]
    of_file = [*grids[0].notes, *grids[0].omissions] if grids else []
    for note in of_file:
        report(Remark(f"“{name}”: {note}", note in grids[0].omissions))
    count = 0
    for grid in grids:
        place = f"{name}, {grid.name}" if len(grids) > 1 else name
        sheet = read_sheet(place, grid, options)
        if sheet.doubts:
            raise sheet.doubts[0]
        for note in sheet.notes:
            if note not in of_file:
                report(Remark(f"“{place}”: {note}", note in sheet.omissions))
        keys = _unique_field_keys(sheet.columns)
        count += sheet.count
        for number, cells in sheet.rows():
            values = [kind.value_of(cell) for kind, cell in zip(sheet.kinds, cells, strict=True)]
            texts = [" ".join(value.values()) if isinstance(value, dict) else value for value in values]
            yield {
                "name": f"{place}, row {number}",
                "text": "\n".join(f"{column}: {text}" for column, text in zip(sheet.columns, texts, strict=True)),
                "fields": dict(zip(keys, values, strict=True)),
            }
    if not count:
        raise BadInput(f"“{name}” has no rows under its headings. Check that it is the right file.")


def _unique_field_keys(columns: list[str]) -> list[str]:
    """A different key for each column, though “Total €” and “Total $” would have the same."""
    keys: list[str] = []
    for number, column in enumerate(columns, 1):
        key = key_of(column) or "column"
        while key in keys:
            key = f"{key}_{number}"
        keys.append(key)
    return keys
