"""How similar two requests, or two replies of a tool, are: by the words that they share, with no model."""

import math
import re
from functools import lru_cache

from workflows.lib.terms import search_terms_in

Terms = frozenset[str]
REQUEST_THRESHOLD = 0.5  # chosen with benchmarks/likeness.py
REPLY_THRESHOLD = 0.7
MAX_MATCH_LENGTH = 1000  # characters of a text

# Neutral words, addresses and whatever holds a digit tell one customer from another, not one situation.
_PARTICULAR = re.compile(r"\[an? [\w ]{2,14}\]|(?<!\S)\S*[@\d]\S*")
_NAME = re.compile(r"(?<=[\w,] )[A-Z][a-z]+")
HTTP_STATUS = re.compile(r"\b(?:answered|HTTP|status) ([1-5]\d\d)\b")
# Handrail's own opening of a refusal. It would make all of them look alike.
ERROR_PREFIX = re.compile(r"^The service answered \d{3}[A-Za-z' -]*[:.]?")
_DENIAL = re.compile(r"\b(?:no|not|never|none|nothing|cannot|false)\b|n['’]t\b", re.IGNORECASE)
_FILLER_WORDS = """hi hello hey dear thanks thank regards sincerely kind best morning afternoon like want need help
hope get got just also some all so really possible able name am let know tell make one out up"""
_FILLER = frozenset(search_terms_in(_FILLER_WORDS))
_DENIED = "-"


@lru_cache(maxsize=2000)
def _significant_terms(text: str) -> Terms:
    return frozenset(search_terms_in(_PARTICULAR.sub(" ", text))) - _FILLER


def request_terms(text: str) -> Terms:
    """The terms by which a request is compared: without names, numbers and pleasantries."""
    text = text[:MAX_MATCH_LENGTH]
    is_title = len(_NAME.findall(text)) * 2 > len(text.split())
    return _significant_terms(text if is_title else _NAME.sub("", text))


def reply_terms(text: str) -> Terms:
    """The terms by which a tool's reply is compared, with its HTTP status and a mark if it denies something."""
    said = ERROR_PREFIX.sub("", text[:MAX_MATCH_LENGTH])
    marks = HTTP_STATUS.findall(text[:MAX_MATCH_LENGTH]) + ([_DENIED] if _DENIAL.search(said) else [])
    return _significant_terms(said) | frozenset(marks)


def similarity(first: Terms, second: Terms) -> float:
    """The cosine similarity of two sets of terms, from 0 to 1."""
    return len(first & second) / math.sqrt(len(first) * len(second)) if first and second else 0


def are_similar_requests(first: Terms, second: Terms, threshold: float = REQUEST_THRESHOLD) -> bool:
    """Whether two requests share enough terms. One in common is chance, unless neither has another."""
    return similarity(first, second) >= threshold and (len(first & second) > 1 or first == second)


def are_similar_replies(first: Terms, second: Terms) -> bool:
    """Whether two replies share enough terms. "Found" is never like "not found", nor status 404 like 503."""
    if any(term == _DENIED or term.isdigit() for term in first ^ second):
        return False
    return first == second or similarity(first, second) >= REPLY_THRESHOLD
