"""The names of months and weekdays, from CLDR: English, the region's language and the main European ones."""

import unicodedata
from functools import cache

from babel import Locale

from workflows.lib.region import Region

_EUROPEAN = ("de", "de_AT", "fr", "es", "it", "pt", "nl", "sv", "da", "nb", "fi", "pl", "cs", "hr", "hu", "ro", "tr")


def month_named(word: str, region: Region) -> int:
    """The month's number, or 0. Also 0 if languages disagree and none is the region's, as on "listopad"."""
    word = _bare(word)
    # The other languages are loaded only for a word that these two lack.
    for languages in (("en", region.name or "en"), _EUROPEAN):
        if months := {_months(language)[word] for language in languages if word in _months(language)}:
            return months.pop() if len(months) == 1 else 0
    return 0


def is_weekday(word: str, region: Region) -> bool:
    return any(_bare(word) in _weekdays(language) for language in ("en", region.name or "en", *_EUROPEAN))


@cache
def _months(language: str) -> dict[str, int]:
    forms = Locale.parse(language).months
    names = [pair for use in forms.values() for width in ("wide", "abbreviated") for pair in use[width].items()]
    if language == "en":
        names += [(number, name[:4]) for number, name in names]
    if language == "de":
        names += [(3, "Mrz"), (3, "Maerz")]  # Excel's, and a keyboard's without umlauts
    return {_bare(name): number for number, name in names}


@cache
def _weekdays(language: str) -> frozenset[str]:
    forms = Locale.parse(language).days["format"]
    names = [name for width in ("wide", "abbreviated") for name in forms[width].values()]
    return frozenset(map(_bare, names + (["Tues", "Weds", "Thur", "Thurs"] if language == "en" else [])))


def _bare(word: str) -> str:
    """Without capitals, accents or a last point, which people leave out."""
    letters = unicodedata.normalize("NFD", word.casefold().rstrip("."))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
