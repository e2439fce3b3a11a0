"""Which of a table's columns each of a file's headings goes into, and the file's cells in those columns' kinds."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import filterfalse

from accounts.refusal import Refused
from workflows.lib.documents.columns import currency_in_heading
from workflows.lib.documents.errors import AmbiguousValue, BadInput
from workflows.lib.documents.grid import Grid
from workflows.lib.documents.sheet import ReadOptions, Sheet, read_sheet
from workflows.lib.values import Json, key_of, shorten
from workflows.models import Table
from workflows.resources.tables.changes import new_column, validate_column_name
from workflows.resources.tables.kinds import CellKind
from workflows.resources.tables.search import cells_under

Cells = dict[str, str]  # by the columns' keys
_DIGIT = re.compile(r"\d")


@dataclass(frozen=True)
class ImportChoices:
    """What a person has said about where a file's rows go. What is left open is worked out."""

    names: dict[str, str] = field(default_factory=dict)  # a heading's column, or "" to leave it out
    kinds: dict[str, str] = field(default_factory=dict)  # the code of a new column's kind, by its heading
    key: list[str] = field(default_factory=list)  # the names of the columns that tell rows apart
    allow_repeats: bool = False


@dataclass(frozen=True)
class ColumnMatch:
    """How a file's columns meet a table's. `targets` has the column of each heading that is not left out."""

    targets: dict[str, Json]
    added: list[Json]
    missing: list[Json]


def match_columns(table: Table | None, headings: Sequence[str], names: Mapping[str, str]) -> ColumnMatch:
    """Pair headings with a table's columns: as `names` says, then in any letter case, then "Order ID" with order_id."""
    free: list[Json] = list(table.columns) if table else []
    matched: dict[str, Json] = {}
    for heading, name in names.items():
        _refuse_if_unknown(heading, headings)
        if found := next((column for column in free if column["name"].casefold() == name.casefold()), None):
            matched[heading] = found
            free.remove(found)
        elif name.casefold() in (column["name"].casefold() for column in matched.values()):
            raise Refused(f"Two headings cannot both go into “{name}”. Choose another column for one, or leave it out.")
        elif table and name not in ("", heading):
            raise Refused(f"“{table.name}” has no column “{shorten(name, 60)}”.")
    for fold in (str.casefold, key_of):
        for heading in headings:
            found = next((column for column in free if fold(heading) and fold(column["name"]) == fold(heading)), None)
            if found and heading not in matched and heading not in names:
                matched[heading] = found
                free.remove(found)
    added: list[Json] = []
    for heading in headings:
        if heading not in matched and (name := names.get(heading, heading)):
            matched[heading] = new_column(validate_column_name(name, [*(table.columns if table else ()), *added]))
            added.append(matched[heading])
    if not matched:
        raise Refused("Every heading is left out, so there is nothing to import.")
    return ColumnMatch({heading: matched[heading] for heading in headings if heading in matched}, added, free)


class MappedSheet:
    """A file's rows as a table takes them."""

    def __init__(
        self, name: str, unit: str, sheet: Sheet, table: Table | None, fit: ColumnMatch, reading: ReadOptions
    ) -> None:
        self._table, self._misfits = table, dict[str, set[str]]()
        self.name, self.unit, self.sheet, self.fit, self._reading = name, unit, sheet, fit, reading
        self.region = reading.region
        self._kept_as_text: dict[str, str] = {}
        self._unused = {column["key"] for column in fit.targets.values()}

    def rows(self) -> Iterator[tuple[int, Cells]]:
        """Each row's number in the file and its cells. Raises BadInput, or AmbiguousValue, naming the place."""
        places = {heading: at for at, heading in enumerate(self.sheet.columns)}
        keys = [(places[heading], column["key"]) for heading, column in self.fit.targets.items()]
        proposed = proposed_kinds(self.sheet)
        to_convert = [
            (heading, column["key"], given, kind)
            for heading, column in self.fit.targets.items()
            if (kind := CellKind.of(column)).name != "text" and kind != (given := proposed[heading])
        ]
        for number, row in self.sheet.rows():
            cells = {key: row[at] for at, key in keys}
            for heading, key, given, kind in to_convert:
                cells[key] = self._convert(cells[key], given, kind, number, heading)
            if self._unused:
                self._unused = {key for key in self._unused if not cells[key]}
            yield number, cells

    def is_empty(self, column: Json) -> bool:
        """Whether the file has nothing in the column. Known once the rows have been gone through."""
        return column["key"] in self._unused

    @property
    def notes(self) -> list[str]:
        """What was left out, rewritten or kept though it does not fit. Whole once the rows have been gone through."""
        proposed = proposed_kinds(self.sheet)
        left_out = [f"“{heading}”" for heading in self.sheet.columns if heading not in self.fit.targets]
        return [
            *self.sheet.notes,
            *([f"Left out: {', '.join(left_out)}."] if left_out else []),
            *self._kept_as_text.values(),
            *(
                f"The column “{column['name']}” has no kind, so it does not keep that its amounts are in {currency}."
                for heading, column in self.fit.targets.items()
                if "kind" not in column and (currency := proposed[heading].currency)
            ),
        ]

    def _convert(self, cell: str, given: CellKind, kind: CellKind, number: int, heading: str) -> str:
        is_settled = given.name != "text" and given.fits(cell)
        answer = "." if is_settled else getattr(self._reading, kind.question)
        is_heading_enough = kind.name == "number" and currency_in_heading(heading, self.region) == given.currency
        try:
            return kind.read(cell if is_heading_enough else given.in_full(cell), answer, self.region)
        except BadInput as error:
            where = f"In “{self.name}”, {self.unit} {number:,}, column “{heading}”"
            if isinstance(error, AmbiguousValue):
                raise AmbiguousValue(f"{where}: {error}", error.question, error.value) from None
            if _DIGIT.search(cell) and cell not in self._misfits_in(self.fit.targets[heading]):
                advice = f"It goes into a column of {kind.plural}. Correct the file, or change what the column holds."
                raise BadInput(f"{where}: {error} {advice}") from None
        note = f"“{heading}” holds {kind.plural}, so cells such as “{shorten(cell, 40)}” stay text."
        self._kept_as_text.setdefault(heading, note)
        return cell

    def _misfits_in(self, column: Json) -> set[str]:
        """The cells that the column holds though they do not fit it. A download brings them back."""
        if (key := column["key"]) not in self._misfits:
            held = cells_under(self._table, [key]) if self._table else ()
            self._misfits[key] = set(filterfalse(CellKind.of(column).fits, (cell for _, (cell,) in held)))
        return self._misfits[key]


def map_sheet(
    name: str,
    grid: Grid,
    sheet: Sheet,
    reading: ReadOptions,
    table: Table | None,
    choices: ImportChoices,
    progress: Callable[[int], None] = lambda _: None,
) -> MappedSheet:
    """Give each heading its column, and each new column its kind. Raises Refused if the choices cannot be followed.

    The grid is read once more if cells that go into text, or nowhere, were rewritten or doubted.
    """
    fit, proposed = match_columns(table, sheet.columns, choices.names), proposed_kinds(sheet)
    for heading, code in choices.kinds.items():
        _refuse_if_unknown(heading, sheet.columns)
        if (column := fit.targets.get(heading)) in fit.added:
            column |= CellKind.from_code(code).as_json()
        elif column:
            raise Refused(f"The column “{column['name']}” exists. Change what it holds before the import.")
    texts = {
        heading
        for heading, given in proposed.items()
        if _takes_as_written(fit.targets.get(heading), given, currency_in_heading(heading, reading.region))
    }
    if any(sheet.doubts or proposed[heading].name != "text" for heading in texts):
        reading = replace(reading, text_columns=frozenset(texts))
        sheet = read_sheet(name, grid, reading, progress)
    for heading, column in fit.targets.items():
        if column in fit.added and "kind" not in column and not reading.as_written:
            column |= proposed[heading].as_json()
    return MappedSheet(name, grid.unit, sheet, table, fit, reading)


def _takes_as_written(column: Json | None, given: CellKind, heading_currency: str) -> bool:
    """Whether the column needs the file's own text. One in Canadian dollars does, to take "$" for its own."""
    if column is None or column.get("kind") == "text":
        return True
    return bool(given.currency) and not heading_currency and column.get("currency", given.currency) != given.currency


def proposed_kinds(sheet: Sheet) -> dict[str, CellKind]:
    """What the file's own cells show each column to hold, by its heading."""
    return {name: CellKind(kind.name, kind.currency) for name, kind in zip(sheet.columns, sheet.kinds, strict=True)}


def _refuse_if_unknown(heading: str, headings: Sequence[str]) -> None:
    if heading not in headings:
        known = shorten(", ".join(f"“{other}”" for other in headings), 300)
        raise Refused(f"The file has no heading “{shorten(heading, 60)}”. It has {known}.")
