"""The figures that an answer states and nothing backs."""

import re
from collections.abc import Iterator
from itertools import islice

from monitor.rules.grounds.known import MOST_FIGURES, Known
from workflows.lib.english.claims import sentences_of, statements_in
from workflows.lib.grounds.figures import FIGURE, figures_in, readings
from workflows.lib.grounds.names import plain, tokens_in

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:[a-z]{0,3}ber|r?uary|ch|il|e|y|ust|t)?\b"
_DAYS = re.compile(rf"\b{_MONTH}\.? \d\d?\b(?:(?:,|,? and| to| ?[-–]) ?\d\d?\b){{0,9}}", re.I)
_NO_FIGURE_BEFORE = re.compile(r"\b(?:step|option|ending(?: in| with)?) $", re.I)
_NO_FIGURE_AFTER = re.compile(rf"(?:st|nd|rd|th)\b| ?[ap]\.?m\b| (?:of )?{_MONTH}|\) ", re.I)
_MONEY_BEFORE = re.compile(r"(?:[$€£¥₹]|\b(?:USD|EUR|GBP|NOK|kr)) ?$")
_MONEY_AFTER = re.compile(r" ?(?:[$€£¥₹]|(?:USD|EUR|GBP|NOK|kr|dollars|euros|pounds)\b)")
_PERCENT = re.compile(r" ?(?:%|percent)")
_ROUGHLY = re.compile(r"(?:\b(?:about|around|approximately|roughly|nearly|almost|over|under)|~) ?\W?$", re.I)
_LINK = re.compile(r"https?://\S+")


def unbacked_figures(text: str, known: Known) -> Iterator[str]:
    said = sentences_of(text)
    if known.gives_all(figure for one in said for figure in figures_in(one)):
        return
    beside = known.backed_in(text)
    sentences = (_DAYS.sub("", one) for one in said if _has_new_figure(one, known, beside))
    clauses = (one for sentence in sentences for one in statements_in(sentence))
    figures = (found for clause in clauses for found in FIGURE.finditer(_LINK.sub("", plain(clause))))
    for found in islice(figures, MOST_FIGURES):
        before, after = found.string[max(found.start() - 24, 0) : found.start()], found.string[found.end() :]
        ways = readings(found)
        if not ways or not known.numbers.given.isdisjoint(ways) or not set(ways).isdisjoint(beside):
            continue
        sign, percent = _MONEY_BEFORE.search(before), _PERCENT.match(after)
        is_money = sign or _MONEY_AFTER.match(after)
        if not is_money and not percent and _is_no_figure(found[0], ways[0], before, after, known):
            continue
        if any(known.numbers.backs(one, beside) for one in ways):
            continue
        if (not is_money or _ROUGHLY.search(before)) and any(map(known.numbers.is_rounded, ways)):
            continue
        step = (100, 10, 1)[min(len(found[0].partition(".")[2]), 2)]
        if percent and known.numbers.is_share(ways[0], step, beside):
            continue
        yield f"{sign[0] if sign else ''}{found[0]}{percent[0] if percent else ''}"


def _has_new_figure(sentence: str, known: Known, beside: list[int]) -> bool:
    """Most sentences have none, and need no closer reading."""
    return any(one not in known.numbers.given and one not in beside for one in figures_in(sentence))


def _is_no_figure(written: str, number: int, before: str, after: str, known: Known) -> bool:
    """A small count, a year, a day, an hour, or the end of a known ID."""
    if _NO_FIGURE_AFTER.match(after):
        return True
    if not written.isdecimal():
        return False
    is_year = 1900 <= number // 100 <= 2100 and not re.match(r" [a-z]{3,}s\b", after)
    if number <= 1000 or is_year or _NO_FIGURE_BEFORE.search(before):
        return True
    return len(written) > 3 and not known.names.isdisjoint([*tokens_in(written), f"end:{written}"])
