"""How alike two requests, or two replies of a tool, are: by the words that they share, with no model."""

import math
import re
from functools import lru_cache

from workflows.lib.terms import terms_of

Terms = frozenset[str]
LIKE_REQUEST = 0.5  # chosen with benchmarks/likeness.py
LIKE_REPLY = 0.7
READ = 1000  # characters of a text

# Neutral words, addresses and whatever holds a digit tell one customer from another, not one situation.
_PARTICULAR = re.compile(r"\[an? [\w ]{2,14}\]|(?<!\S)\S*[@\d]\S*")
_NAME = re.compile(r"(?<=[\w,] )[A-Z][a-z]+")
STATUS = re.compile(r"\b(?:answered|HTTP|status) ([1-5]\d\d)\b")
# Handrail's own opening of a refusal. It would make all of them look alike.
OPENING = re.compile(r"^The service answered \d{3}[A-Za-z' -]*[:.]?")
_DENIAL = re.compile(r"\b(?:no|not|never|none|nothing|cannot|false)\b|n['’]t\b", re.IGNORECASE)
_FILLER_WORDS = """hi hello hey dear thanks thank regards sincerely kind best morning afternoon like want need help
hope get got just also some all so really possible able name am let know tell make one out up"""
_FILLER = frozenset(terms_of(_FILLER_WORDS))
_DENIED = "-"


@lru_cache(maxsize=2000)
def _words(text: str) -> Terms:
    return frozenset(terms_of(_PARTICULAR.sub(" ", text))) - _FILLER


def request_terms(text: str) -> Terms:
    text = text[:READ]
    is_title = len(_NAME.findall(text)) * 2 > len(text.split())
    return _words(text if is_title else _NAME.sub("", text))


def reply_terms(text: str) -> Terms:
    said = OPENING.sub("", text[:READ])
    marks = STATUS.findall(text[:READ]) + ([_DENIED] if _DENIAL.search(said) else [])
    return _words(said) | frozenset(marks)


def likeness(one: Terms, other: Terms) -> float:
    """The cosine of the two sets, from 0 to 1."""
    return len(one & other) / math.sqrt(len(one) * len(other)) if one and other else 0


def are_like_requests(one: Terms, other: Terms, threshold: float = LIKE_REQUEST) -> bool:
    """One word in common is chance, unless neither has another."""
    return likeness(one, other) >= threshold and (len(one & other) > 1 or one == other)


def are_like_replies(one: Terms, other: Terms) -> bool:
    """Whatever else they share, "found" is unlike "not found", and status 404 unlike 503."""
    if any(term == _DENIED or term.isdigit() for term in one ^ other):
        return False
    return one == other or likeness(one, other) >= LIKE_REPLY
