"""Which column each cell of a page stands in, so that a table keeps its empty cells. Distances are in points."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

MAX_COLUMNS = 40
_MAX_HEADING_OFFSET = 20


@dataclass(frozen=True)
class Cell:
    text: str
    left: float
    right: float


@dataclass
class Column:
    left: float
    right: float
    rows: set[int] = field(default_factory=set)  # those that have a cell in it


Row = list[Cell]
Block = list[Row]  # lines with no wider gap between them


def written_blocks(blocks: list[Block]) -> Iterator[str]:
    """Each block as text. Blocks that line up share their columns."""
    for table in _tables(blocks):
        rows = [row for block in table for row in _split_rows(block)]
        columns = _with_headings_joined(_columns(rows, []), rows)
        for block in table:
            yield "\n".join(_written_row(row, columns if _split_rows(block) else []) for row in block)


def _split_rows(block: Block) -> list[Row]:
    return [row for row in block if len(row) > 1]


def _tables(blocks: list[Block]) -> Iterator[list[Block]]:
    table: list[Block] = []
    columns: list[Column] = []
    for block, following in pairwise([*blocks, []]):
        rows, next_rows = _split_rows(block), _split_rows(following)
        if len(rows) == 1 and not _line_up(rows, columns) and len(rows[0]) < max(map(len, next_rows), default=0):
            rows = [] if _line_up(next_rows, columns) else rows  # a row of merged cells does not end its table
        if rows and not _line_up(rows, columns):
            # Headings may have lined up with the table above them by chance.
            last = _split_rows(table[-1]) if table else []
            is_heading = len(last) == 1 and not _has_figure(last[0])
            columns = _columns(last, [])
            is_heading = is_heading and (len(last[0]) == max(map(len, rows)) > 2 or _line_up(rows, columns))
            start = [table.pop()] if is_heading else []
            yield table
            table, columns = start, columns if is_heading else []
        table.append(block)
        columns = _columns(rows, columns)
    yield table


def _has_figure(row: Row) -> bool:
    return any(letter.isdigit() for cell in row for letter in cell.text)


def _line_up(rows: list[Row], columns: list[Column]) -> bool:
    def fits(row: Row) -> bool:
        places = [place for cell in row if (place := _overlapped(cell, columns))]
        has_label = len(row) > 2 and bool(columns) and row[0].right < columns[0].left
        # Words alone may be the next table's headings.
        least = len(row) // 2 + 1 if _has_figure(row) else len(row) - has_label
        return len(places) >= least and len({place[0] for place in places}) == sum(map(len, places))

    return sum(map(fits, rows)) >= len(rows) * 0.75


def _overlapped(cell: Cell, columns: list[Column]) -> list[int]:
    return [at for at, column in enumerate(columns) if cell.left < column.right and column.left < cell.right]


def _columns(rows: list[Row], columns: list[Column]) -> list[Column]:
    """Widen and add to columns so that they hold these rows. The fullest decide, as another's cell may span several."""
    for number, row in sorted(enumerate(rows), key=lambda numbered: -len(numbered[1])):
        for cell in row:
            match _overlapped(cell, columns):
                case []:
                    columns.append(Column(cell.left, cell.right, {number}))
                case [at]:
                    column = columns[at]
                    column.left, column.right = min(column.left, cell.left), max(column.right, cell.right)
                    column.rows.add(number)
            if len(columns) > MAX_COLUMNS:
                return []
    return sorted(columns, key=lambda column: column.left)


def _with_headings_joined(columns: list[Column], rows: list[Row]) -> list[Column]:
    """A centred heading need not stand over its values. It then seems a column of its own, beside theirs."""

    def are_one(left: Column, right: Column) -> bool:
        heading, values = sorted((left.rows, right.rows), key=min)
        if len(heading) > 1 or heading & values:
            return False
        is_near = right.left - left.right < _MAX_HEADING_OFFSET
        is_bridged = any(
            cell.left < left.right and right.left < cell.right for row in rows[min(values) :] for cell in row
        )
        return is_near or is_bridged or len(rows[min(heading)]) == max(len(rows[number]) for number in values) > 2

    joined = list(columns)
    for left, right in sorted(pairwise(columns), key=lambda pair: pair[1].left - pair[0].right):
        if left in joined and right in joined and are_one(left, right):
            at = joined.index(left)
            joined[at : at + 2] = [Column(left.left, right.right, left.rows | right.rows)]
    return joined


def _written_row(row: Row, columns: list[Column]) -> str:
    texts: list[str] = []
    for cell in row:
        places = _overlapped(cell, columns)
        if places and (len(row) > 1 or len(places) == 1):
            texts += [""] * (places[0] - len(texts))
        texts.append(cell.text)
    return " | ".join(texts).replace("|  ", "| ").strip()
