"""Whether a chat message turns down the answer before it. It knows common English wordings only."""

import re

_NO = re.compile(r"\W*(?:no|nope|nah)(?:\s*(?:[,.!;:–—-]|$)|\s+(?:thanks|thank you|not|i|that|it|way)\b)")
_CONTENT = re.compile(r"\bthat(?:'s| is| will be| was) (?:all|it|fine|great|perfect|good)\b|\ball (?:good|set)\b")
_DISLIKE = re.compile(
    r"\b(?:(?:don't|do not|didn't|did not) (?:like|want) (?:it|that|this|those|these|them)"
    r"|(?:don't|do not|didn't|did not) like the|not (?:that|this) one|not what i"
    r"|(?:that|this|it)(?:'s| is) (?:wrong|no good|not right|not it)"
    r"|(?:doesn't|does not|won't|will not) (?:suit|work for)"
    r"|(?:show|find|try|suggest|give|offer)(?: me| us)? (?:something else|another|a different))\b"
    r"|(?:^|[.!,] |(?:'s|\bis|\bare|'re) )(?:far |way |much |a bit |still )?too (?!bad\b|kind\b|good\b)\w+"
    r"|^\W*something else\b"
)
_OPEN_OFFER = re.compile(r"\b(?:anything|something) else\b[^.!?]*\?\s*$")


def says_no(message: str, answer: str) -> bool:
    """A bare "no" to an answer that only asked something is a reply, and rejects nothing."""
    said, before = (text.casefold().replace("’", "'").strip() for text in (message[:500], answer[-2000:]))
    if _DISLIKE.search(said):
        return True
    only_asked = before.endswith("?") and not re.search(r"[.!:]\s|\n", before)
    return bool(_NO.match(said)) and not (only_asked or _OPEN_OFFER.search(before) or _CONTENT.search(said))
