"""The names of things that a search found, where a text mentions them, and what it says of them in English."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from workflows.lib.terms import NAME_WORD, normalize_name
from workflows.lib.values import in_words
from workflows.models.memories import MAX_PREFERENCE_LENGTH

_ENDS_A_NAME = re.compile(r"\s*(?:$|[^\w\s]|(?:is|was|has|had|at|in|for|and|or|but|again|which|because|much)\b)", re.I)
_VERB_FOLLOWS = re.compile(r" (?:is|was|has|had)\b")
_BEFORE_A_KIND = ("a", "an", "another", "any", "some", "other", "which", "what", "that", "this")
_BEFORE_A_PLACE = ("in", "to", "from", "near", "of", "around")
MARK = "\x00"  # no stored text holds it
_NAME = rf"{MARK}\d+{MARK}"
_LIST = rf"{_NAME}(?:(?:,? (?:and|or|nor)|,) (?:the )?{_NAME}(?! (?:is|was|looks)\b))*"
_VERY = r"(?:(?:really|very|so|just|quite|absolutely|also|still|much|actually|do|did) ){0,3}"
_WHO = rf"\b(?:i|we) {_VERY}"
_NOT = r"(?:d(?:id|o) ?n[o']?t|never)"
_THEM = rf" (?:(?!nothing)(?:\w+ing|(?:my|our) \w+) (?:at|in) )?(?:the |that )?(?P<names>{_LIST})"
_ARE = rf"(?<! in )(?<! to )(?P<names>{_NAME}(?: and (?:the )?{_NAME})?) (?:was|is|were|are) {_VERY}"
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
_OFFERING = (
    r"(?:recommend|suggest|offer|try|book|consider|choose|(?:can|could|should|and) \w+ at|go with|how about|what about)"
)
_OFFERS = re.compile(rf"(?<!n't )(?<!not )(?<!never )(?<!longer )\b{_OFFERING} (?:the )?({_NAME}|it\b)")
_ACKNOWLEDGES = re.compile(
    r"(?:n't|\bnot|\bnever|no longer) (?:be )?(?:like|enjoy|offer|suggest|recommend|show|includ|mention|for you)|"
    r"\b(?:dislike|avoid|exclud|skip|remov|(?:left|leav\w+|ruled?) (?:\S+ ){0,2}(?:out|off)|"
    r"sorry (?:about|to hear|that))"
)
_BESIDES = re.compile(rf"\b(?:instead of|other than|rather than|apart from|besides|unlike|except) (?:the )?{_NAME}")


@dataclass(frozen=True)
class MarkedText:
    """A text in lower case, with `MARK` and a number in place of each mention: that of its name in `names`."""

    text: str
    names: list[str]

    def names_in(self, part: str) -> list[str]:
        """The names that are mentioned in this part of the marked text, in order."""
        return [self.names[int(number)] for number in re.findall(rf"{MARK}(\d+)", part)]


def spellings(names: Iterable[str]) -> dict[str, list[str]]:
    """For each name, its normalized form, then the short forms that can stand for no other of these names."""
    listed = list(dict.fromkeys(map(normalize_name, given := list(names))))
    found = {whole: [whole] for whole in listed}
    for form, (number, is_whole) in _forms(listed).items():
        if number is not None and not is_whole:
            found[listed[number]].append(" ".join(form))
    return {name: found[normalize_name(name)] for name in given}


def is_a_name(text: str) -> bool:
    """Whether the text is short enough for a name, and has a word other than "the"."""
    return len(text) <= MAX_PREFERENCE_LENGTH and normalize_name(text) not in ("", "the")


def possible_names(item: Any) -> list[str]:
    """What an item may be called: its name or title, or else every short text in it, the likeliest first."""
    if isinstance(item, dict):
        if "text" in item and "source" in item:
            return []  # a passage of a document
        named = [value for key, value in item.items() if re.search(r"(^| )(name|title)$", in_words(key).lower())]
        item = named or list(item.values())
    texts = (value.strip() for value in (item if isinstance(item, list) else [item]) if isinstance(value, str))
    return [text for text in texts if is_a_name(text) and any(map(str.isalpha, text))]


def mark(text: str, names: Iterable[str], *, loosely: bool = False) -> MarkedText:
    """The text in lower case, with a numbered placeholder for each mention of one of the names. The longest wins.

    A name's first or last word may be left out: "the Orion" is the Orion Desk, and `loosely` so is "Orion" alone.
    """
    listed = list({normalize_name(name): name for name in names}.values())
    forms = _forms(listed)
    sizes = sorted({len(form) for form in forms}, reverse=True)
    text = text.replace(MARK, "").replace("’", "'")
    spans = list(NAME_WORD.finditer(text))
    words = [normalize_name(span[0]) for span in spans]
    pieces, done, at = [], 0, 0
    while at < len(words):
        step = 1
        for size in (size for size in sizes if at + size <= len(words)):
            number, is_whole = forms.get(tuple(words[at : at + size]), (None, False))
            before, written = words[at - 1] if at else "", spans[at : at + size]
            end = written[-1].end()
            if number is not None and (is_whole or _reads_as_a_name(written, before, loosely=loosely)):
                pieces += [text[done : spans[at].start()], f"{MARK}{number}{MARK}"]
                done, step = end, size
                break
        at += step
    return MarkedText("".join([*pieces, text[done:]]).lower(), listed)


def _reads_as_a_name(words: list[re.Match[str]], before: str, *, loosely: bool) -> bool:
    """Whether these words of a text, which are part of a name, stand for it: "the Orion" does, "a desk" does not."""
    text, start, end = words[0].string, words[0].start(), words[-1].end()
    if not _ENDS_A_NAME.match(text, end) or before in (*_BEFORE_A_PLACE, *_BEFORE_A_KIND):
        return False
    if before != "the" and re.search(r"\b[A-Z]\w* $", text[max(start - 40, 0) : start]):
        return False  # it is the end of some other name
    if not loosely:
        return before == "the" and words[0][0].istitle()
    if len(words) > 1 or text.strip(" .!") == words[0][0]:
        return True
    # One word may be just the kind of thing. Only a capital tells, and at a sentence's start the lack of an article.
    opens_a_sentence = text[:start].rstrip(" ")[-1:] in ("", ".", "!", "?", "\n")
    return words[0][0][0].isupper() and (not opens_a_sentence or bool(_VERB_FOLLOWS.match(text, end)))


def _forms(names: list[str]) -> dict[tuple[str, ...], tuple[int | None, bool]]:
    """For each row of words that may stand for a name: that name's number, and whether the row is all of it.

    A short form lacks the first or the last word, or has it at the other end. One that fits two names is nobody's.
    """
    wholes = [tuple(normalize_name(name).split()) for name in names]
    ends = Counter(end for whole in wholes for end in {whole[:1], whole[-1:]})
    forms: dict[tuple[str, ...], tuple[int | None, bool]] = {}
    for number, whole in enumerate(wholes):
        for short in dict.fromkeys((whole[1:], whole[:-1], whole[1:] + whole[:1], whole[-1:] + whole[:-1])):
            if any(word.isalpha() and len(word) > 1 for word in short):
                forms[short] = (None if short in forms or ends[short] > 1 else number, False)
    forms |= {whole: (number, True) for number, whole in enumerate(wholes)}
    forms.pop((), None)
    return forms


def may_hold_an_opinion(text: str) -> bool:
    """A quick test for a word of liking or disliking, which saves looking up what the text may be about."""
    return bool(_CUE.search(text))


def _split_into_clauses(text: str) -> list[str]:
    return [" ".join(clause.split()) for clause in _CLAUSE.split(text)]


def opinions_in(said: MarkedText) -> dict[str, bool]:
    """For each thing that the text gives an opinion on, whether it was liked. The last word on it counts."""
    found = (sorted(_opinions_in_clause(said, clause)) for clause in _split_into_clauses(said.text))
    return {name: is_liked for opinions in found for _, name, is_liked in opinions}


def _opinions_in_clause(said: MarkedText, clause: str) -> Iterator[tuple[int, str, bool]]:
    """The position, the name and the liking of each opinion that is neither a question nor hearsay."""
    for is_liked, pattern in _FEELINGS if MARK in clause else ():
        for found in re.finditer(pattern, clause):
            is_question = clause.endswith("?") and "," not in clause[found.end() :]
            if not (is_question or _UNSURE.search(clause, 0, found.start())):
                yield from ((found.start(), name, is_liked) for name in said.names_in(found["names"]))


def asked_for(said: MarkedText) -> set[str]:
    """The names that the text asks for or about, other than those that it sets aside or dislikes."""
    asked: set[str] = set()
    for clause in _split_into_clauses(said.text):
        if _ASKS.search(clause) or re.fullmatch(rf"(?:the )?{_NAME}\W*", clause):
            against = _AGAINST.search(clause)
            asked.update(said.names_in(clause[: against.start()] if against else clause))
    return asked - {name for name, is_liked in opinions_in(said).items() if not is_liked}


def offered_in(answer: MarkedText) -> set[str]:
    """The names that an answer offers: all that it mentions, except those named only to be set aside."""
    offered: set[str] = set()
    last: list[str] = []
    for clause in _split_into_clauses(_BESIDES.sub("", answer.text)):
        for found in _OFFERS.finditer(clause):
            earlier = answer.names_in(clause[: found.start()]) or last
            offered.update(answer.names_in(found[1]) or earlier[-1:])
        named = answer.names_in(clause)
        offered.update(() if _ACKNOWLEDGES.search(clause) else named)
        last = named or last
    return offered
