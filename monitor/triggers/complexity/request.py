"""Reads a request, in English only: whether it is unclear or asks many things."""

import re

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
