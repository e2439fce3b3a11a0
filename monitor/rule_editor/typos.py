"""Words typed in a condition that are nearly, but not quite, a value that the tested part is known to take."""

from collections.abc import Iterator
from difflib import get_close_matches

from monitor.rule_editor.draft import TYPED
from monitor.rule_editor.editing import Editing

MIN_LIKENESS = 0.75
MAX_WORD_LENGTH = 60
_WHOLE_VALUE_TESTS = ("is", "is_not", "one_of", "none_of")


def likely_typos(editing: Editing) -> Iterator[tuple[str, str]]:
    """Yield each such text with the known value. Samples are not all the values there are, so this is only a hint."""
    offers = editing.offers()
    for row in (*editing.draft.when, *editing.draft.must):
        if not row.subject or row.comparison not in _WHOLE_VALUE_TESTS or row.other != TYPED:
            continue
        tested = editing.tested_by(row, offers)
        known = {value.strip().casefold(): value for value in (*tested.choices, *tested.samples) if _is_words(value)}
        for typed in filter(_is_words, map(str.strip, row.typed.splitlines())):
            if typed.casefold() not in known:
                close = get_close_matches(typed.casefold(), known, n=1, cutoff=MIN_LIKENESS)
                yield from ((typed, known[value]) for value in close)


def _is_words(value: object) -> bool:
    """Numbers, dates and IDs are meant to differ by a character."""
    return isinstance(value, str) and len(value) <= MAX_WORD_LENGTH and not any(map(str.isdigit, value))
