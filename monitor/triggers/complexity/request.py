"""Reads a request: the admin's topics in any script; in English only, whether it is unclear or asks many things."""

import re
import unicodedata
from functools import lru_cache

MAX_REQUEST_LENGTH = 4000
_REQUEST_VERBS = (
    "add|apply|assign|book|cancel|change|check|close|compare|create|delete|email|exchange|explain|find|fix|forward|"
    "give|invite|list|look|make|modify|move|notify|order|pay|plot|reassign|refund|remove|rename|replace|reschedule|"
    "reset|return|schedule|send|set|show|summari[sz]e|switch|tell|transfer|update|upgrade|write"
)
_SENTENCE_BREAK = re.compile(r"(?<=[.!?;？。])\s+|(?<=？)|\n")
_LIST_MARKER = re.compile(r"\s{0,8}(?:\d{1,2}[.)]|[-*•])\s")
_ASK = re.compile(
    rf"(?:^|, |\b(?:and|then|also|please|(?:can|could|would) you|(?:want|need|like) (?:you )?to) )"
    rf"(?:{_REQUEST_VERBS})\b(?! ?[#:\d])"
)
_UNSURE = re.compile(
    r"\b(?:(?:not sure|unsure|(?:don't|do not) know|can't decide|no idea) (?:which|what i (?:want|need)|whether to)"
    r"|or maybe|one or the other|you know (?:the one|what i mean|which)"
    r"|(?:that|the) (?:thing|stuff) (?:from|we|i|with)|do (?:something|whatever))\b"
)
_POINTS_AT_NOTHING = re.compile(
    rf"(?:please |just |can you |could you )*(?:{_REQUEST_VERBS}|do|handle|sort|deal with) "
    r"(?:it|that|this|them|those|the (?:thing|usual|other one))(?: (?:out|please|now|again|for me))*[ ,.!?]*"
)


def count_request_parts(request: str) -> int:
    """Count the things that a request asks to be done. A question, in any language, is at least one."""
    count = 0
    for sentence in _SENTENCE_BREAK.split(request[:MAX_REQUEST_LENGTH].lower()):
        item = _LIST_MARKER.match(sentence)
        count += max(len(_ASK.findall(sentence[item.end() if item else 0 :].strip())), sentence.endswith(("?", "？")))
    return count


def find_unclear_words(request: str, *, is_first: bool) -> str:
    """The words that make a request unclear, or "". "Cancel it" is clear enough when something was said before."""
    text = request[:MAX_REQUEST_LENGTH].lower().replace("’", "'").strip()
    found = _UNSURE.search(text) or (_POINTS_AT_NOTHING.fullmatch(text) if is_first and len(text) < 80 else None)
    return found[0] if found else ""


_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff\u0307]")
_GAPS = re.compile(r"[\s_\-‐-—]+")
# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no space between words, and Korean joins particles to them.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")


def fold_text(text: str) -> str:
    """Normalise text, so that differences of letter case, width, spacing or hyphens disappear."""
    if not text.isascii():
        text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text).casefold()).replace("ı", "i").replace("’", "'")
    return _GAPS.sub(" ", text.lower()).strip()


@lru_cache(maxsize=32)
def find_topics(text: str, topics: tuple[str, ...]) -> list[str]:
    """The topics that the text mentions. Cached, since a workflow with no agent asks before every call."""
    tidy = fold_text(text)
    return [topic for topic in topics if _contains_whole_phrase(tidy, fold_text(topic))]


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
