"""Rows of totals and footer lines, which are not among a sheet's records.

A row of totals has figures that are the sums of the rows above, and also looks like one: it has a word for total, or
it lacks a label that every record has. Either sign alone proves nothing.
"""

import math
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal

from workflows.lib.documents.columns import Figure, read_figure
from workflows.lib.documents.grid import ERROR, Line, RepeatedCell
from workflows.lib.documents.notation import DECIMAL_MARKS, date_readings
from workflows.lib.region import Region

MAX_FOOTER_LINES = 30
MAX_OPEN_GROUPS = 50  # the earlier totals from which a later one may count
MAX_UNREAD = 200  # beyond that a column holds ids or dates, and is not added up
_DIGIT = re.compile("[0-9]")
_WORDS = (
    r"(?:sub|sous|grand)?-?tota(?:l|ls|le|li|les|is|ux|al|len|lt|lsumma)|sub-?totaal|eindtotaal|sum|sums|suma|summa"
    r"|(?:gesamt|zwischen|end|netto|brutto|rechnungs|tages|monats|jahres|seiten)?summen?|ergebnis|result"
    r"|(?:ins)?gesamt(?:betrag|ergebnis|kosten|preis|wert)?|(?:end|netto|brutto|rechnungs)betrag"
    r"|(?:end)?saldo|übertrag|carried forward|netto|brutto"
    r"|somme|somma|soma|som|delsumma|i alt|samlet|samtals|yhteensä|kokku|kopā|viso|razem|ogółem|łącznie|celkem|součet"
    r"|celkom|spolu|(?:mind)?összesen|végösszeg|ukupno|skupaj|toplam|jumlah|tổng(?: cộng)?|kabuuan|jumla"
    r"|итого?|всего|сумма|разом|всього|усього|общо|укупно|σύνολο|σύνολα|συνολο|סה[\"״]כ|סך הכו?ל"
    r"|(?:ال)?مجموع|(?:ال)?[إا]جمالي|جمع|कुल|योग|মোট"
)
_UNSPACED_WORDS = "合計|合计|総計|总计|總計|小計|小计|集計|汇总|합계|총계|소계|รวม"
_WORD = re.compile(rf"(?<!\w)(?:{_WORDS})(?!\w)|{_UNSPACED_WORDS}")
_ONLY_WORD = re.compile(rf"\W*(?:grand |genel |iš )?(?:{_WORDS}|{_UNSPACED_WORDS})\W*")
# Lines that follow a total and have a figure, as records do.
_AFTER_TOTAL = re.compile(
    r"\W*(?:vat|tax|gst|mwst|ust|tva|iva|btw|moms|gross|net|brutto|netto|balance|saldo|solde|average|mean|durchschnitt"
    r"|count|rows|records|anzahl|discount|rabatt|paid|(?:amount )?due)\b",
    re.I,
)
_SHORT_LABEL = 60

Sums = dict[tuple[int, str], Decimal]  # by column and decimal mark


@dataclass
class Totals:
    """The numbers of the lines that hold totals, of those in the footer, and of those that only say "Total"."""

    rows: list[int] = field(default_factory=list)
    footer: list[Line] = field(default_factory=list)
    kept: list[int] = field(default_factory=list)


class _RunningSums:
    """Sums up to a given line. It follows the search at a distance, so a sheet with no totals is never added up."""

    def __init__(self, lines: Iterator[Line], region: Region) -> None:
        self.lines, self.region = lines, region
        self.sums: Sums = {}
        self.count = 0
        self.unread: Counter[int] = Counter()  # by column: cells with digits but no figure, less the figures
        self.starts: deque[tuple[int, Sums]] = deque(maxlen=MAX_OPEN_GROUPS)

    def add_up_to(self, end: int | None) -> None:
        """Add the lines before line `end`, and pass over that one."""
        for number, cells in self.lines:
            if number == end:
                return
            self.add(cells)

    def add(self, cells: list[str]) -> None:
        self.count += 1
        for at, cell in enumerate(cells):
            if not cell or self.unread[at] > MAX_UNREAD or isinstance(cell, RepeatedCell):
                continue
            if figure := read_figure(cell, self.region):
                self.unread[at] -= 1
                for mark in DECIMAL_MARKS:
                    self.sums[at, mark] = self.sums.get((at, mark), 0) + _value(figure, mark)
            elif _DIGIT.search(cell):
                self.unread[at] += 1

    def close_group(self, figures: dict[int, Figure], *, min_rows: int, is_named: bool) -> bool:
        """Whether the figures are the sums since the top or an earlier total. If so, later rows may count from here."""
        for count, before in [*reversed(self.starts), (0, {})]:
            rows = self.count - count
            if rows >= min_rows and _are_sums(figures, self.sums, before, rows, is_named=is_named):
                while self.starts and self.starts[-1][0] > count:
                    self.starts.pop()
                self.starts.append((self.count, dict(self.sums)))
                return True
        return False


def find_totals(lines: Callable[[], Iterator[Line]], region: Region, progress: Callable[[], None]) -> Totals:
    """Find totals, subtotals and the footer among the lines under the headings, in linear time."""

    def with_progress() -> Iterator[Line]:
        for seen, line in enumerate(lines(), 1):
            if seen % 10_000 == 0:
                progress()
            yield line

    search = _Search(_RunningSums(with_progress(), region), region)
    for number, cells in with_progress():
        search.add_line(number, cells)
    return search.result()


class _Search:
    def __init__(self, sums: _RunningSums, region: Region) -> None:
        self.sums, self.region = sums, region
        self.tail: deque[Line] = deque(maxlen=MAX_FOOTER_LINES + 1)
        self.totals: dict[int, set[int]] = {}  # by line: the labels that it lacks, if it has no word for total
        self.kept: list[int] = []
        self.labelled: dict[str, list[int]] = {}  # the totals by their label
        self.namesakes: Counter[str] = Counter()  # how many records have each such label
        self.top_total: Line | None = None
        self.labels: set[int] = set()  # the columns with a label in every record so far
        self.first_lacked: dict[int, int] = {}  # the other columns of labels, and the first line without one
        self.summed: set[int] = set()
        self.lone_cells = 0  # lines with one filled cell
        self.narrowest = 0  # the fewest filled cells of a record above the first total

    def add_line(self, number: int, cells: list[str]) -> None:
        self.tail.append((number, cells))
        label = _label_with_word(cells)
        if not self.narrowest:
            self._add_early_line(number, cells, label)
            return
        filled = len(cells) - cells.count("")
        self.lone_cells += filled == 1
        lacking = {at for at in self.labels if at >= len(cells) or not cells[at]}
        if (label or lacking) and self._judge(number, cells, label, lacking):
            return
        if not self.totals and filled > 1:
            self.narrowest = min(self.narrowest, filled)

    def _add_early_line(self, number: int, cells: list[str], label: str) -> None:
        """Learn from the first record which columns hold labels."""
        figures, filled = _figures(cells, self.region), [at for at, cell in enumerate(cells) if cell]
        if label and figures and not self.top_total:
            self.top_total = number, cells
        if figures or len(filled) > 1:
            self.labels, self.narrowest = {at for at in filled if at not in figures or at == filled[0]}, len(filled)

    def _judge(self, number: int, cells: list[str], label: str, lacking: set[int]) -> bool:
        """Settle a line that looks like a total. Returns whether it is unlike a record: a total, or without figures."""
        figures, is_plain = _figures(cells, self.region), bool(_ONLY_WORD.fullmatch(label))
        is_named = bool(label) and not _is_whole_record(cells, self.labels - lacking)
        if not figures:
            if is_plain and is_named and any(map(ERROR.fullmatch, cells)):  # its sums were never worked out
                self.sums.add_up_to(number)
                self.totals[number] = set()
            return True
        self.sums.add_up_to(number)
        min_rows = 1 if is_named and (is_plain or _ends_with_word(label)) else 2
        if (is_named or lacking) and self.sums.close_group(figures, min_rows=min_rows, is_named=is_named):
            self.totals[number] = set() if is_named else lacking
            self.summed.update(figures)
            self.labelled.setdefault(label, []).append(number)
            return True
        self.sums.add(cells)
        if label and len(self.namesakes) < 10_000:
            self.namesakes[label] += 1
        if is_plain:
            self.kept.append(number)
        elif not label:
            self.labels -= lacking
            self.first_lacked |= dict.fromkeys(lacking, number)
        return False

    def result(self) -> Totals:
        is_top_total = self.top_total and _is_total_of_the_rest(self.top_total, self.sums, self.region)
        if self.top_total and not is_top_total:
            self.namesakes[_label_with_word(self.top_total[1])] += 1
        # A label that as many records have is a name, such as that of a supplier who is paid the same sum twice.
        for label, numbers in self.labelled.items():
            for number in numbers if label and self.namesakes[label] >= len(numbers) else ():
                del self.totals[number]
                self.kept.append(number)
        # A label that a later record lacks too is no sign of a total.
        end = footer[0][0] if (footer := self._footer()) else math.inf
        optional = {at for at, number in self.first_lacked.items() if number < end}
        self.totals = {number: lacked for number, lacked in self.totals.items() if not lacked or lacked - optional}
        end = footer[0][0] if (footer := self._footer()) else math.inf
        rows = [number for number in self.totals if number < end]
        if self.top_total and is_top_total:
            rows.insert(0, self.top_total[0])
        return Totals(rows, footer, sorted(number for number in self.kept if number < end))

    def _footer(self) -> list[Line]:
        """The last lines, none of which is like a record: those under a total, or else remarks after a blank line."""
        tail = list(self.tail)
        begins = len(tail)
        for at, (number, cells) in reversed(list(enumerate(tail))):
            if number in self.totals:
                begins = at + 1
            elif self._is_like_a_record(cells):
                break
        if begins < len(tail) or self.narrowest < 2:
            return tail[begins:]
        for at in reversed(range(1, len(tail))):
            filled = [cell for cell in tail[at][1] if cell]
            if len(filled) > 1 or " " not in filled[0]:
                break
            is_apart = tail[at][0] > tail[at - 1][0] + 1 + "".join(tail[at - 1][1]).count("\n")
            begins = at if is_apart or filled[0].startswith(("(", "* ", "# ")) else begins
        # Where lines further up have one cell too, that is how records look.
        return tail[begins:] if self.lone_cells == len(tail) - begins else []

    def _is_like_a_record(self, cells: list[str]) -> bool:
        filled = {at for at, cell in enumerate(cells) if cell}
        if len(self.labels) > 1 and self.labels <= filled and len(filled) > 2:
            return True
        if _AFTER_TOTAL.match(cells[min(filled)]):
            return False
        figures = _figures(cells, self.region).keys()
        return len(filled) >= self.narrowest and bool(figures & self.summed if self.summed else figures)


def _label_with_word(cells: list[str]) -> str:
    """The first short cell that has a word for total, in small letters, or ""."""
    if not _WORD.search("\n".join(cells).lower()):
        return ""
    return next((cell.lower() for cell in cells if len(cell) <= _SHORT_LABEL and _WORD.search(cell.lower())), "")


def _ends_with_word(label: str) -> bool:
    return any(found.end() == len(label.rstrip(" :")) for found in _WORD.finditer(label))


def _is_whole_record(cells: list[str], labels: set[int]) -> bool:
    """Whether it has a date or several more labels, as a purchase from a supplier named Total would."""
    others = [cells[at] for at in labels if not _WORD.search(cells[at].lower())]
    return len(others) > 2 or any(map(date_readings, others))


def _figures(cells: list[str], region: Region) -> dict[int, Figure]:
    return {at: figure for at, cell in enumerate(cells) if cell and (figure := read_figure(cell, region))}


def _value(figure: Figure, mark: str) -> Decimal:
    return Decimal(figure.readings.get(mark) or next(iter(figure.readings.values())))


def _are_sums(figures: dict[int, Figure], sums: Sums, before: Sums, rows: int, *, is_named: bool) -> bool:
    """Whether all figures are sums. In a row that is named a total half will do, beside counts and averages."""
    for mark in DECIMAL_MARKS:
        hits = misses = 0
        for at, figure in figures.items():
            value, total = _value(figure, mark), sums.get((at, mark), Decimal(0)) - before.get((at, mark), 0)
            exponent = int(value.as_tuple().exponent)
            # A sheet adds exact values, and may save each of them rounded.
            slack = Decimal(min(rows, 10)).scaleb(exponent) / 2 * (exponent < 0)
            if abs(value - total) <= slack:
                hits += bool(value)
            elif not (is_named and (value == rows or abs(value - total / rows) <= Decimal(1).scaleb(exponent) / 2)):
                misses += 1
        if (
            hits or (is_named and not any(_value(figure, mark) for figure in figures.values()))
        ) and misses <= hits * is_named:
            return True
    return False


def _is_total_of_the_rest(first: Line, sums: _RunningSums, region: Region) -> bool:
    """Whether the first row, which has a word for total, is the sum of the rows below it."""
    sums.add_up_to(None)
    figures = _figures(first[1], region)
    own: Sums = {(at, mark): _value(figure, mark) for at, figure in figures.items() for mark in DECIMAL_MARKS}
    return sums.count > 2 and _are_sums(figures, sums.sums, own, sums.count - 1, is_named=True)
