"""Finds the figures that an answer states and nothing in the run backs."""

import re
from collections.abc import Iterator
from itertools import islice

from monitor.rules.grounds.known_facts import MAX_CHECKED_FIGURES, KnownFacts
from workflows.lib.english.claims import split_sentences, statements_in
from workflows.lib.grounding.figures import FIGURE, figures_in, possible_values
from workflows.lib.grounding.names import normalize_unicode, tokens_in

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:[a-z]{0,3}ber|r?uary|ch|il|e|y|ust|t)?\b"
_DAYS = re.compile(rf"\b{_MONTH}\.? \d\d?\b(?:(?:,|,? and| to| ?[-–]) ?\d\d?\b){{0,9}}", re.I)
_NO_FIGURE_BEFORE = re.compile(r"\b(?:step|option|ending(?: in| with)?) $", re.I)
_NO_FIGURE_AFTER = re.compile(rf"(?:st|nd|rd|th)\b| ?[ap]\.?m\b| (?:of )?{_MONTH}|\) ", re.I)
_MONEY_BEFORE = re.compile(r"(?:[$€£¥₹]|\b(?:USD|EUR|GBP|NOK|kr)) ?$")
_MONEY_AFTER = re.compile(r" ?(?:[$€£¥₹]|(?:USD|EUR|GBP|NOK|kr|dollars|euros|pounds)\b)")
_PERCENT = re.compile(r" ?(?:%|percent)")
_ROUGHLY = re.compile(r"(?:\b(?:about|around|approximately|roughly|nearly|almost|over|under)|~) ?\W?$", re.I)
_LINK = re.compile(r"https?://\S+")


def find_unsupported_figures(text: str, known: KnownFacts) -> Iterator[str]:
    said = split_sentences(text)
    if known.has_all_numbers(figure for sentence in said for figure in figures_in(sentence)):
        return
    supported = known.supported_numbers_in(text)
    sentences = (_DAYS.sub("", sentence) for sentence in said if _has_new_figure(sentence, known, supported))
    clauses = (clause for sentence in sentences for clause in statements_in(sentence))
    figures = (found for clause in clauses for found in FIGURE.finditer(_LINK.sub("", normalize_unicode(clause))))
    for found in islice(figures, MAX_CHECKED_FIGURES):
        before, after = found.string[max(found.start() - 24, 0) : found.start()], found.string[found.end() :]
        values = possible_values(found)
        if not values or not known.numbers.given.isdisjoint(values) or not set(values).isdisjoint(supported):
            continue
        sign, percent = _MONEY_BEFORE.search(before), _PERCENT.match(after)
        is_money = sign or _MONEY_AFTER.match(after)
        if not is_money and not percent and _is_exempt_number(found[0], values[0], before, after, known):
            continue
        if any(known.numbers.backs(number, supported) for number in values):
            continue
        if (not is_money or _ROUGHLY.search(before)) and any(map(known.numbers.is_rounded, values)):
            continue
        step = (100, 10, 1)[min(len(found[0].partition(".")[2]), 2)]
        if percent and known.numbers.is_share(values[0], step, supported):
            continue
        yield f"{sign[0] if sign else ''}{found[0]}{percent[0] if percent else ''}"


def _has_new_figure(sentence: str, known: KnownFacts, supported: list[int]) -> bool:
    """Whether a sentence has a figure that is not yet known. Most have none, and need no closer reading."""
    return any(number not in known.numbers.given and number not in supported for number in figures_in(sentence))


def _is_exempt_number(written: str, number: int, before: str, after: str, known: KnownFacts) -> bool:
    """Whether a number needs no source: a small count, a year, a day, an hour, or the end of a known ID."""
    if _NO_FIGURE_AFTER.match(after):
        return True
    if not written.isdecimal():
        return False
    is_year = 1900 <= number // 100 <= 2100 and not re.match(r" [a-z]{3,}s\b", after)
    if number <= 1000 or is_year or _NO_FIGURE_BEFORE.search(before):
        return True
    return len(written) > 3 and not known.names.isdisjoint([*tokens_in(written), f"end:{written}"])
