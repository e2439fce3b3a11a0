"""Text in the forms in which it is compared, the same on every database: terms to search by, and plain names."""

import re
import unicodedata
from functools import lru_cache

import snowballstemmer  # type: ignore[import-untyped]

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese put no spaces between words
_WORD = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+)")
NAME_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[\u0300-\u036f])+")  # each unspaced character is a word
_ACCENT = re.compile("[\u0300-\u036f]")
_CONTRACTION = re.compile(r"\b(?:ca|wo)n['’]t\b|n['’]t\b|['’](?:s|d|m|ll|re|ve)\b")
_MAX_WORD_LENGTH = 40
_COMMON = """a about am an and any are as at be been but by can could did do does for from had has have he her his how
i if in into is it its me my of on or our please she should so than that the their them then there these they this to
us was we were what when where which who why will with would you your"""
_STOP_WORDS = frozenset(_COMMON.split())


def search_terms_in(text: str) -> list[str]:
    """The text's stemmed words, without capitals, accents or stop words. Unspaced scripts give pairs of characters."""
    normalized = _CONTRACTION.sub("", _ACCENT.sub("", unicodedata.normalize("NFKD", text)).casefold())
    terms: list[str] = []
    for unspaced, word in _WORD.findall(normalized):
        if unspaced:
            terms += (unspaced[at : at + 2] for at in range(max(len(unspaced) - 1, 1)))
        elif word not in _STOP_WORDS:
            terms.append(_stem(word[:_MAX_WORD_LENGTH]))
    return terms


def normalize_name(text: str) -> str:
    """A name without capitals, accents, punctuation or a leading "the", so that every spelling is the same."""
    words = NAME_WORD.findall(_ACCENT.sub("", unicodedata.normalize("NFKD", text)).casefold())
    return " ".join(words).removeprefix("the ")


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    """The English stem. Threads cannot share a stemmer, which keeps state. It makes "cancell" of "cancellation"."""
    stem: str = snowballstemmer.stemmer("english").stemWord(word)
    return stem[:-1] if len(stem) > 5 and stem.endswith("ll") else stem
