"""Search terms in a document's own language: Snowball's stems, or pairs of characters where no stemmer can work."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

import snowballstemmer  # type: ignore[import-untyped]
from stopwordsiso import stopwords

from workflows.lib.terms import search_terms_in

_LATIN_STEMMERS = {
    "ca": "catalan", "cs": "czech", "da": "danish", "de": "german", "es": "spanish", "et": "estonian", "eu": "basque",
    "fi": "finnish", "fr": "french", "ga": "irish", "hr": "serbian", "hu": "hungarian", "id": "indonesian",
    "it": "italian", "lt": "lithuanian", "nl": "dutch", "no": "norwegian", "pl": "polish", "pt": "portuguese",
    "ro": "romanian", "sr": "serbian", "sv": "swedish", "tr": "turkish",
}  # fmt: skip
_STEMMERS = _LATIN_STEMMERS | {
    "ar": "arabic", "el": "greek", "fa": "persian", "hi": "hindi", "hy": "armenian", "ne": "nepali", "ru": "russian",
    "ta": "tamil", "uk": "ukrainian",
}  # fmt: skip
_LATIN = {*_LATIN_STEMMERS, "lv", "sk", "sl", "sq", "sw", "tl", "vi"}  # elsewhere, a word in Latin letters is English
LANGUAGES = sorted({"en", *_STEMMERS, *_LATIN, "bg", "bn", "he", "ja", "ko", "th", "ur", "zh"})
_COMPOUNDING = {"da", "de", "et", "fi", "hu", "nl", "no", "sv"}

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff"
_HANGUL = "\uac00-\ud7a3"
_PAIRED = re.compile(f"[{_UNSPACED}]+|[{_HANGUL}]+")
_WORD = re.compile(rf"{_PAIRED.pattern}|(?:[^\W_{_UNSPACED}{_HANGUL}]|[\u0900-\u0963\u0966-\u0dff])+")
_NOT_LATIN = re.compile(r"[^\W\d_\x00-\u036f\u1e00-\u1eff]")
_CONTRACTION = re.compile(r"\b(?:ca|wo)n['’]t\b|n['’]t\b|['’](?:s|d|m|ll|re|ve)\b", re.IGNORECASE)
_POINTS = re.compile("[\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\u0670]")  # vowels that are seldom written
_ACCENT = re.compile("[\u0300-\u036f]")
_UNDOTTED = str.maketrans("ıłđøأإآى", "ildoاااي")
_WRAPPED_RUN = re.compile(f"(?<=[{_UNSPACED}])\n(?=[{_UNSPACED}])")
_HYPHENATED = re.compile(r"\b(\w{2,40})-\n(\w{2,40})")
_ARABIC_ARTICLE = re.compile("^[وف]?(?:[بك]?ال|لل)(?=...)")  # Snowball leaves it on after "and"
_HEBREW_PREFIXES = "ובהכלמש"
_KOREAN_PARTICLE = re.compile("(?:[은는이가을를의에도만와과로]|으로|에서|에는|까지|부터|이나|이랑)")
_KOREAN_AUXILIARY = re.compile("있|없|[합됩입]니|[되하]나요")  # "be", "have" and "do"
_HIRAGANA = re.compile("[\u3040-\u309f]+")
_MAX_WORD_LENGTH = 40
_MAX_STRAY_LETTERS = 2


@dataclass(frozen=True)
class Term:
    """`is_common` marks a stop word or an ending. A longer or shorter term matches in part if they share a start, or
    with `shares_end` an end, of at least `min_shared` characters (0 for never) and it differs by at most `max_extra`.
    """

    text: str
    is_common: bool = False
    min_shared: int = 0
    shares_end: bool = False
    max_extra: int = _MAX_STRAY_LETTERS


def passage_terms(heading: str, text: str, language: str) -> str:
    """What is stored to find a passage by. A word in the heading says more than one in the text, so it counts twice."""
    rejoined = " ".join(start + end for start, end in _HYPHENATED.findall(text))
    return " ".join(term.text for term in analyse(f"{heading} {heading} {text} {rejoined}", language))


def analyse(text: str, language: str) -> Iterator[Term]:
    text = _WRAPPED_RUN.sub("", _POINTS.sub("", unicodedata.normalize("NFKC", text)))
    if language == "tr":
        text = text.replace("İ", "i").replace("I", "ı")
    elif language not in _LATIN:
        text = _CONTRACTION.sub("", text)
    for word in _WORD.findall(text):
        yield from _pairs(word) if _PAIRED.match(word) else _word_terms(word[:_MAX_WORD_LENGTH].lower(), language)


def stems_of(word: str, language: str) -> set[str]:
    """The forms by which one word is found. An English stop word has none."""
    return {term.text for term in analyse(word, language)}


def _pairs(run: str) -> Iterator[Term]:
    """Overlapping pairs of characters. A Korean word's meaning is in its first pair, and its particles follow."""
    is_korean = "\uac00" <= run[0] <= "\ud7a3"
    is_common = is_korean and (run in _stop_words("ko") or bool(_KOREAN_AUXILIARY.match(run)))
    if len(run) == 1 or (is_korean and _KOREAN_PARTICLE.fullmatch(run[1:])):
        is_particle = bool(_KOREAN_PARTICLE.fullmatch(run) or _HIRAGANA.match(run))
        yield Term(run[0], is_common or is_particle, min_shared=int(not is_korean), shares_end=True)
    for at in range(len(run) - 1):
        pair = run[at : at + 2]
        is_ending = at > 0 if is_korean else bool(_HIRAGANA.fullmatch(pair)) or pair in _stop_words("zh")
        yield Term(pair, is_common or is_ending)


@lru_cache(maxsize=100_000)
def _word_terms(word: str, language: str) -> tuple[Term, ...]:
    if word.isdecimal():
        return (Term("".join(str(unicodedata.decimal(digit)) for digit in word)),)
    if language not in _LATIN and not _NOT_LATIN.search(word):
        return tuple(map(Term, search_terms_in(word)))
    if "\u0590" <= word[0] <= "\u05ff":
        language = "he"
    elif "\u0600" <= word[0] <= "\u06ff" and language not in ("fa", "ur"):
        language = "ar"
    forms = [_ARABIC_ARTICLE.sub("", word) if language == "ar" else word]
    if language in _STEMMERS:  # a new stemmer each time, because it keeps state and threads cannot share it
        forms = [snowballstemmer.stemmer(_STEMMERS[language]).stemWord(forms[0])]
    if language == "tr":  # its stemmer may cut into a root, or leave an ending on
        forms.append(word)
    if language == "he":
        forms += [word[at:] for at in (1, 2) if len(word) - at >= 3 and not word[:at].strip(_HEBREW_PREFIXES)]
    is_common = plain(word) in _stop_words(language)
    min_shared = 0 if is_common or not word.isalpha() else 3 if language in ("ar", "he") else 4
    shares_end = language in _COMPOUNDING or language == "ar"
    max_extra = _MAX_WORD_LENGTH if language in _COMPOUNDING else _MAX_STRAY_LETTERS
    plain_forms = filter(None, dict.fromkeys(map(plain, forms)))
    return tuple(Term(form, is_common, min_shared, shares_end, max_extra) for form in plain_forms)


def plain(word: str) -> str:
    """Without the accents that people leave off when they type."""
    return _ACCENT.sub("", unicodedata.normalize("NFD", word.translate(_UNDOTTED))).casefold()


@cache
def _stop_words(language: str) -> frozenset[str]:
    words = stopwords(language)
    return frozenset(words if language in ("ko", "zh") else map(plain, words))
