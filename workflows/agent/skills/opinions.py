"""Plain English for liking, disliking, asking for and offering a thing. Anything subtler is left to the model."""

import re
from collections.abc import Iterator

from workflows.agent.skills.naming import MARK, Marked

_NAME = rf"{MARK}\d+{MARK}"
_LIST = rf"{_NAME}(?:(?:,? (?:and|or|nor)|,) (?:the )?{_NAME}(?! (?:is|was|looks)\b))*"
_VERY = r"(?:(?:really|very|so|just|quite|absolutely|also|still|much|actually|do|did) ){0,3}"
_WHO = rf"\b(?:i|we) {_VERY}"
_NOT = r"(?:d(?:id|o) ?n[o']?t|never)"
_THEM = rf" (?:(?:staying|(?:my|our) stay) (?:at|in) )?(?:the |that )?(?P<names>{_LIST})"
_ARE = rf"(?<! in )(?<! to )(?P<names>{_NAME}(?: and (?:the )?{_NAME})?)(?: hotel)? (?:was|is|were|are) {_VERY}"
_FEELINGS = (
    (False, rf"(?:{_WHO}|^\W*){_NOT} {_VERY}(?:like|enjoy|love|care for){_THEM}"),
    (False, rf"(?:{_WHO}|^\W*)(?:hated?|disliked?|can(?:'|no)?t stand){_THEM}"),
    (False, rf"\b(?:{_NOT} (?:ever )?(?:offer|suggest|recommend|show)(?: me| us)?|not a fan of){_THEM}"),
    (False, rf"{_ARE}(?:awful|terrible|horrible|dreadful|dirty|bad|disappointing|not (?:good|for me))\b"),
    (True, rf"(?:{_WHO}(?:liked?|loved?|enjoyed)|^\W*(?:liked|loved)){_THEM}"),
    (True, rf"{_ARE}(?:great|lovely|wonderful|excellent|perfect|fantastic|(?:my|our) favou?rite)\b"),
)
_CUE = re.compile(
    r"\b(?:(?:dis)?like|love|enjoy|hate|care for|stand|offer|suggest|recommend|show|fan|awful|terrible|horrible|"
    r"dreadful|dirty|bad|disappointing|not good|not for|great|wonderful|excellent|perfect|fantastic|favo)",
    re.I,
)
_CLAUSE = re.compile(r"(?<=[.!?;])\s+|\n|:\s|\b(?<!anything )(?<!everything )(?:but|however)\b")
_UNSURE = re.compile(r"\b(?:if|whether|unless|maybe|heard|says?|said)\b")
_AGAINST = re.compile(
    r"n't\b|\b(?:not|no|never|except|without|but|other than|apart from|instead of|hated?|disliked?)\b"
)
_ASKS = re.compile(r"\?|\b(?:book|reserve|want|show|tell|about|take|try|give|check|cancel|change|like|please)\b")
_OFFERING = r"(?:recommend|suggest|offer|try|book|consider|choose|stay at|go with|how about|what about)"
_OFFERS = re.compile(rf"(?<!n't )(?<!not )(?<!never )(?<!longer )\b{_OFFERING} (?:the )?({_NAME}|it\b)")
_ACKNOWLEDGES = re.compile(
    r"(?:n't|\bnot|\bnever|no longer) (?:be )?(?:like|enjoy|offer|suggest|recommend|show|includ|mention|for you)|"
    r"\b(?:dislike|avoid|exclud|skip|remov|(?:left|leav\w+|ruled?) (?:\S+ ){0,2}(?:out|off)|"
    r"sorry (?:about|to hear|that))"
)
_BESIDES = re.compile(rf"\b(?:instead of|other than|rather than|apart from|besides|unlike|except) (?:the )?{_NAME}")


def may_hold_an_opinion(text: str) -> bool:
    return bool(_CUE.search(text))


def clauses(text: str) -> list[str]:
    return [" ".join(clause.split()) for clause in _CLAUSE.split(text)]


def opinions_in(said: Marked) -> dict[str, bool]:
    """Whether each thing was liked. The last word on it counts."""
    return {name: is_liked for clause in clauses(said.text) for _, name, is_liked in sorted(_opinions(said, clause))}


def _opinions(said: Marked, clause: str) -> Iterator[tuple[int, str, bool]]:
    for is_liked, pattern in _FEELINGS if MARK in clause else ():
        for found in re.finditer(pattern, clause):
            is_question = clause.endswith("?") and "," not in clause[found.end() :]
            if not (is_question or _UNSURE.search(clause, 0, found.start())):
                yield from ((found.start(), name, is_liked) for name in said.names_in(found["names"]))


def asked_for(said: Marked) -> set[str]:
    asked: set[str] = set()
    for clause in clauses(said.text):
        if _ASKS.search(clause) or re.fullmatch(rf"(?:the )?{_NAME}\W*", clause):
            against = _AGAINST.search(clause)
            asked.update(said.names_in(clause[: against.start()] if against else clause))
    return asked - {name for name, is_liked in opinions_in(said).items() if not is_liked}


def offered_in(answer: Marked) -> set[str]:
    """All that it mentions, but for what it only names in order to set aside."""
    offered: set[str] = set()
    last: list[str] = []
    for clause in clauses(_BESIDES.sub("", answer.text)):
        for found in _OFFERS.finditer(clause):
            earlier = answer.names_in(clause[: found.start()]) or last
            offered.update(answer.names_in(found[1]) or earlier[-1:])
        named = answer.names_in(clause)
        offered.update(() if _ACKNOWLEDGES.search(clause) else named)
        last = named or last
    return offered
