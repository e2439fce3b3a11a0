"""Finds the admin's topics in what the requester says, in any script."""

import re
import unicodedata
from functools import lru_cache

_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff\u0307]")
_GAPS = re.compile(r"[\s_\-‐-—]+")
# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no space between words, and Korean joins particles to them.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")


def folded(text: str) -> str:
    """The same for texts that differ only in letter case, width, spacing or hyphens."""
    if not text.isascii():
        text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text).casefold()).replace("ı", "i").replace("’", "'")
    return _GAPS.sub(" ", text.lower()).strip()


@lru_cache(maxsize=32)
def topics_in(text: str, topics: tuple[str, ...]) -> list[str]:
    """Remembered, since a workflow with no agent asks about its request before every call."""
    tidy = folded(text)
    return [topic for topic in topics if _has(tidy, folded(topic))]


def _has(text: str, phrase: str) -> bool:
    at = text.find(phrase) if phrase else -1
    while at >= 0:
        end = at + len(phrase)
        if not _joined(text[at - 1 : at] if at else "", phrase[0]) and not _joined(text[end : end + 1], phrase[-1]):
            return True
        at = text.find(phrase, at + 1)
    return False


def _joined(beside: str, edge: str) -> bool:
    return all(one and unicodedata.category(one)[0] in "LMN" and not _UNSPACED.match(one) for one in (beside, edge))
