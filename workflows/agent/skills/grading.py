"""Grading what a search of documents found, and searching again in other words if none of it is relevant."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from workflows.agent.skills.verdicts import LONGEST_REQUEST, Ask, answer_to, verdicts_on, yes_or_no
from workflows.lib.terms import terms_of
from workflows.lib.values import Json, shorten

LONGEST_QUERY = 200
_GRADE = (
    "A search found these numbered passages. For each, decide whether it helps to answer the question. "
    "Reply with one JSON object that gives each passage's number true if it helps, or false if it does not."
)
_REWRITE = (
    "A search of a company's documents by key words found nothing that answers the question. Write a better search: "
    'a few key words and synonyms that such a document would use. Reply with one JSON object: {"query": "..."}.'
)


@dataclass(frozen=True)
class Graded:
    """One search. A passage that got no clear grade is kept, and counted in `ungraded`."""

    query: str
    kept: list[Json]
    dropped: list[Json]
    ungraded: int = 0


def corrected(
    question: str, found: list[Json], search: Callable[[str], list[Json] | None], ask: Ask, request: str = ""
) -> Iterator[Graded]:
    """The first search, and the second if there is one. The last one's `kept` is the outcome.

    `search` gives None if it failed. `request` is what the question was asked for.
    """
    about = {"asked_for": shorten(request, LONGEST_REQUEST)} if request and request != question else {}
    about["question"] = shorten(question, LONGEST_REQUEST)
    yield (first := _graded(question, found, about, ask))
    if first.kept:
        return
    query = answer_to(ask, "to rewrite the search", _REWRITE, about, {"query": {"type": "string"}}).get("query")
    query = shorten(query, LONGEST_QUERY) if isinstance(query, str) else ""
    if (terms := set(terms_of(query))) and terms != set(terms_of(question)) and (again := search(query)) is not None:
        yield _graded(query, [one for one in again if one not in first.dropped], about, ask)


def _graded(query: str, passages: list[Json], about: Json, ask: Ask) -> Graded:
    texts = [f"{one.get('heading', '')}: {one['text']}".removeprefix(": ") for one in passages]
    verdicts = verdicts_on(texts, ask, "to grade the passages", _GRADE, about, "boolean") if passages else []
    grades = list(map(yes_or_no, verdicts))
    return Graded(
        query,
        kept=[one for one, grade in zip(passages, grades, strict=True) if grade is not False],
        dropped=[one for one, grade in zip(passages, grades, strict=True) if grade is False],
        ungraded=grades.count(None),
    )
