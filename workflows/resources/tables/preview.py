"""What an import would do, worked out on a worker and stored for its page."""

from collections.abc import Callable
from itertools import islice

from accounts.refusal import Refused
from workflows.lib.documents.errors import AmbiguousValue
from workflows.lib.documents.sheet import Sheet
from workflows.lib.values import Json, shorten
from workflows.models import Table
from workflows.resources.tables.kinds import CellKind
from workflows.resources.tables.mapping import ImportChoices, MappedSheet, proposed_kinds
from workflows.resources.tables.merging import Merge, Mode, RepeatedKeys

PREVIEW_ROWS = 8


def preview_of(
    sheet: Sheet,
    map_file: Callable[[], MappedSheet],
    table: Table | None,
    choices: ImportChoices,
    progress: Callable[[int], None],
) -> Json:
    """The first rows, and for each mode what would change or stand in the way.

    A fault that another choice could mend is part of the preview, so that the page can offer that choice.
    """
    modes = modes_for(table)
    preview: Json = {
        "columns": sheet.columns,
        "proposed": [kind.code for kind in proposed_kinds(sheet).values()],
        "count": sheet.count,
        "rows": [[shorten(cell, 80) for cell in cells] for _, cells in islice(sheet.rows(), PREVIEW_ROWS)],
        "notes": sheet.notes,
    }
    doubts: list[AmbiguousValue] = []
    try:
        file = map_file()
        preview |= {
            "notes": file.notes,
            "targets": {heading: column["name"] for heading, column in file.fit.targets.items()},
            "added": [column["name"] for column in file.fit.added],
            "missing": [column["name"] for column in file.fit.missing],
        }
        if not (doubts := file.sheet.doubts):
            preview |= _outcomes(Merge(table, file, choices), modes, progress)
            preview |= {"notes": file.notes, "rows": _first_rows(file)}
    except AmbiguousValue as doubt:
        doubts = [doubt]
    except Refused as refusal:
        preview["faults"] = dict.fromkeys(modes, str(refusal))
    return preview | {"doubts": {one.question: {"text": str(one), "value": one.value} for one in reversed(doubts)}}


def modes_for(table: Table | None) -> tuple[Mode, ...]:
    return ("add", "update", "replace") if table else ("new",)


def _outcomes(merge: Merge, modes: tuple[Mode, ...], progress: Callable[[int], None]) -> Json:
    for done, _ in enumerate(merge.staged_rows("update"), 1):
        if done % 2000 == 0:
            progress(done)
    faults, repeats = {}, {}
    for mode in modes:
        try:
            merge.check(mode)
        except RepeatedKeys as repeated:
            repeats[mode] = str(repeated)
        except Refused as refusal:
            faults[mode] = str(refusal)
    key = [column["name"] for column in merge.key]
    return {"key": key, "counts": merge.counts, "changes": merge.changes, "faults": faults, "repeats": repeats}


def _first_rows(file: MappedSheet) -> list[list[str]]:
    """The cells as the grid will show them, with nothing under a heading that is left out."""
    columns = [file.fit.targets.get(heading) for heading in file.sheet.columns]
    return [
        [shorten(CellKind.of(one).shown(cells[one["key"]], file.region), 80) if one else "" for one in columns]
        for _, cells in islice(file.rows(), PREVIEW_ROWS)
    ]
