"""Guesses at whether a request is unclear or asks for many things. English only, but for lists and question marks."""

import re

LONGEST = 4000
_ASKS = (
    "add|apply|assign|book|cancel|change|check|close|compare|create|delete|email|exchange|explain|find|fix|forward|"
    "give|invite|list|look|make|modify|move|notify|order|pay|plot|reassign|refund|remove|rename|replace|reschedule|"
    "reset|return|schedule|send|set|show|summari[sz]e|switch|tell|transfer|update|upgrade|write"
)
_PIECES = re.compile(r"(?<=[.!?;？。])\s+|(?<=？)|\n")
_ITEM = re.compile(r"\s{0,8}(?:\d{1,2}[.)]|[-*•])\s")
_ASK = re.compile(
    rf"(?:^|, |\b(?:and|then|also|please|(?:can|could|would) you|(?:want|need|like) (?:you )?to) )"
    rf"(?:{_ASKS})\b(?! ?[#:\d])"
)
_UNSURE = re.compile(
    r"\b(?:(?:not sure|unsure|(?:don't|do not) know|can't decide|no idea) (?:which|what i (?:want|need)|whether to)"
    r"|or maybe|one or the other|you know (?:the one|what i mean|which)"
    r"|(?:that|the) (?:thing|stuff) (?:from|we|i|with)|do (?:something|whatever))\b"
)
_POINTS_AT_NOTHING = re.compile(
    rf"(?:please |just |can you |could you )*(?:{_ASKS}|do|handle|sort|deal with) "
    r"(?:it|that|this|them|those|the (?:thing|usual|other one))(?: (?:out|please|now|again|for me))*[ ,.!?]*"
)


def parts_of(request: str) -> int:
    """A sentence has a part for each thing that it asks to be done; a question is at least one."""
    count = 0
    for piece in _PIECES.split(request[:LONGEST].lower()):
        item = _ITEM.match(piece)
        count += max(len(_ASK.findall(piece[item.end() if item else 0 :].strip())), piece.endswith(("?", "？")))
    return count


def unclear_words(request: str, *, is_first: bool) -> str:
    """ "Cancel it" is clear enough when something was said before."""
    text = request[:LONGEST].lower().replace("’", "'").strip()
    found = _UNSURE.search(text) or (_POINTS_AT_NOTHING.fullmatch(text) if is_first and len(text) < 80 else None)
    return found[0] if found else ""
