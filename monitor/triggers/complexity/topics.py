"""Finds the admin's topics in a request: whole words in any script, in any form that has the same stem."""

import re
import unicodedata
from functools import lru_cache

from workflows.lib.analysers import plain, stems_of
from workflows.lib.languages import likely_languages

_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff\u0307]")
_GAPS = re.compile(r"[\s_\-‐-—]+")
# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no space between words, and Korean joins particles to them.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_SEPARATOR = re.compile(r"[;；，、،؛]|(?<!\d),|,(?!\d)")
# A word, with the vowel signs that \w leaves out, or one mark of punctuation.
_TOKEN = re.compile(r"[\w\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff]+|\S")
MIN_STEM_LENGTH = 3  # a shorter stem is shared by words that have nothing to do with each other


def fold_text(text: str) -> str:
    """Normalise text, so that differences of letter case, width, spacing or hyphens disappear."""
    if not text.isascii():
        text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text).casefold()).replace("ı", "i").replace("’", "'")
    return _GAPS.sub(" ", text.lower()).strip()


def split_list(line: str) -> list[str]:
    """The entries of a line such as "lawyer, court". The comma of 1,000 parts nothing."""
    return [entry for part in _SEPARATOR.split(line) if (entry := part.strip().strip('"“”'))]


@lru_cache(maxsize=32)
def find_topics(text: str, lines: tuple[str, ...]) -> list[str]:
    """The topics that the text mentions. Cached, since a workflow with no agent asks before every call."""
    tidy, topics = fold_text(text), dict.fromkeys(topic for line in lines for topic in split_list(line))
    words, languages = _Words(tidy), {"en", *likely_languages(text)}  # English words turn up in every language
    return [
        topic
        for topic in topics
        if _contains_whole_phrase(tidy, phrase := fold_text(topic))
        or any(words.contain(phrase, language) for language in languages)
    ]


class _Words:
    """A text's words. Stemming is slow, so a word is stemmed only if it holds the start of a stem that is wanted."""

    def __init__(self, text: str) -> None:
        self._tokens = _TOKEN.findall(text)
        self._plain = {word: plain(word) for word in set(self._tokens)}
        self._all_plain = " ".join(self._plain.values())

    def contain(self, phrase: str, language: str) -> bool:
        """Whether they hold the phrase's words in order, each in any form that has the same stem."""
        forms = [] if _UNSPACED.search(phrase) else [self._forms_of(word, language) for word in _TOKEN.findall(phrase)]
        if not (forms and all(forms)):
            return False
        tokens = self._tokens
        starts = (at for at in range(len(tokens) - len(forms) + 1) if tokens[at] in forms[0])
        return any(all(tokens[at + step] in fitting for step, fitting in enumerate(forms)) for at in starts)

    def _forms_of(self, wanted: str, language: str) -> set[str]:
        found = {wanted} if wanted in self._plain else set()
        for stem in stems_of(wanted, language):
            start = stem[: max(MIN_STEM_LENGTH, len(stem) - 2)]  # a stemmer may respell the last letters
            if len(stem) >= MIN_STEM_LENGTH and start in self._all_plain:
                near = (word for word, bare in self._plain.items() if start in bare)
                found |= {word for word in near if stem in stems_of(word, language)}
        return found


def _contains_whole_phrase(text: str, phrase: str) -> bool:
    at = text.find(phrase) if phrase else -1
    while at >= 0:
        end = at + len(phrase)
        before, after = text[at - 1 : at] if at else "", text[end : end + 1]
        if not _are_in_same_word(before, phrase[0]) and not _are_in_same_word(after, phrase[-1]):
            return True
        at = text.find(phrase, at + 1)
    return False


def _are_in_same_word(beside: str, edge: str) -> bool:
    return all(char and unicodedata.category(char)[0] in "LMN" and not _UNSPACED.match(char) for char in (beside, edge))
