"""Searching a collection: BM25 over passages held in memory, merged with the ranking by embeddings."""

import math
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from uuid import UUID

from workflows.lib.analysers import Term, analyse
from workflows.models import Collection, Passage
from workflows.resources.knowledge import embeddings
from workflows.resources.knowledge.audiences import is_for
from workflows.resources.knowledge.limits import DEFAULT_HITS, MAX_QUESTION_LENGTH

_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75  # BM25's usual k1 and b
_COMMON_WEIGHT, _PART_WEIGHT = 0.25, 0.5
_RRF_CONSTANT = 60  # the usual constant of reciprocal rank fusion


class WordIndex:
    def __init__(self, passages: Iterable[tuple[int, str, str]]) -> None:
        """Index passages for BM25, from each one's id, language and space-separated terms."""
        self._lengths: dict[int, int] = {}
        self._languages: dict[int, str] = {}
        self._places: dict[str, array[int]] = defaultdict(lambda: array("q"))
        for passage, language, joined in passages:
            terms = joined.split()
            self._lengths[passage], self._languages[passage] = len(terms), language
            for term in terms:
                self._places[term].append(passage)
        self._average_length = sum(self._lengths.values()) / max(len(self._lengths), 1)

    def ranked(self, question: str) -> list[int]:
        """Return the ids of the passages that share a word with the question, in their own language, best first."""
        scores: dict[int, float] = defaultdict(float)
        found: set[int] = set()
        for language in sorted(set(self._languages.values())):
            terms = list(dict.fromkeys(analyse(question, language)))
            # A list of stop words may hold one that matters here, such as "time". So they count, but find nothing.
            has_rare = not all(term.is_common for term in terms)
            for term in terms:
                for passage, score in self._scores(term).items():
                    if self._languages[passage] == language:
                        scores[passage] += score * (_COMMON_WEIGHT if term.is_common else 1)
                        if not (term.is_common and has_rare):
                            found.add(passage)
        return _ids_by_descending_score({passage: scores[passage] for passage in found})

    def _scores(self, term: Term) -> dict[int, float]:
        counts: dict[int, float] = defaultdict(float)
        similar = {other for other in self._partial_matches(term) if abs(len(other) - len(term.text)) <= term.max_extra}
        for other in {term.text, *similar}:
            for passage, count in Counter(self._places.get(other, ())).items():
                counts[passage] += count * (1 if other == term.text else _PART_WEIGHT)
        rarity = math.log(1 + (len(self._lengths) - len(counts) + 0.5) / (len(counts) + 0.5))
        for passage, weight in counts.items():
            length = 1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * self._lengths[passage] / self._average_length
            counts[passage] = rarity * weight / (weight + _SATURATION * length)
        return counts

    def _partial_matches(self, term: Term) -> Iterator[str]:
        """Terms that start with this one or are its start, and the same of its end: compounds, and stray endings."""
        if 0 < term.min_shared <= len(term.text):
            yield from _with_same_start(term.text, term.min_shared, self._sorted)
            if term.shares_end:
                backwards = _with_same_start(term.text[::-1], term.min_shared, self._sorted_backwards)
                yield from (other[::-1] for other in backwards)

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._places)

    @cached_property
    def _sorted_backwards(self) -> list[str]:
        return sorted(term[::-1] for term in self._places)


def _with_same_start(term: str, min_shared: int, vocabulary: list[str]) -> list[str]:
    longer = vocabulary[bisect_left(vocabulary, term) : bisect_left(vocabulary, f"{term}\U0010ffff")]
    return longer + [term[:length] for length in range(min_shared, len(term))]


def reciprocal_rank_fusion(*rankings: Sequence[int]) -> list[int]:
    scores: dict[int, float] = defaultdict(float)
    for ranking in rankings:
        for place, passage in enumerate(ranking, 1):
            scores[passage] += 1 / (_RRF_CONSTANT + place)
    return _ids_by_descending_score(scores)


def _ids_by_descending_score(scores: dict[int, float]) -> list[int]:
    return sorted(scores, key=lambda passage: (-scores[passage], passage))


@dataclass(frozen=True)
class Hit:
    document: str
    heading: str
    page: int | None
    text: str

    @property
    def source(self) -> str:
        """The passage's citation, such as "policy.pdf, Returns, page 3"."""
        return ", ".join(filter(None, [self.document, self.heading, f"page {self.page}" if self.page else ""]))


def collection_named(name: str) -> Collection | None:
    return Collection.objects.filter(name__iexact=name).first()


def search(
    collection: Collection, question: str, limit: int = DEFAULT_HITS, reader: Sequence[str] | None = ()
) -> list[Hit]:
    """Return the best passages by words, and by meaning too if that is on. A long question is cut short.

    A document with an audience is found only for a `reader` with a name in it, or for None, which is a builder.
    """
    question = question[:MAX_QUESTION_LENGTH]
    rankings = [_cached_word_index(collection.pk, collection.edition).ranked(question)]
    if collection.by_meaning and question.strip():
        rankings.append(_rank_by_meaning(collection, question))
    hidden = set[int]() if reader is None else _passages_hidden_from(collection, reader)
    ranked = reciprocal_rank_fusion(*([pk for pk in ranking if pk not in hidden] for ranking in rankings))
    found = Passage.objects.select_related("document").in_bulk(ranked[:limit])
    return [Hit(row.document.name, row.heading, row.page, row.text) for pk in ranked[:limit] if (row := found.get(pk))]


def _passages_hidden_from(collection: Collection, reader: Sequence[str]) -> set[int]:
    limited = collection.documents.exclude(audience="").values_list("pk", "audience")
    documents = [pk for pk, audience in limited if not is_for(audience.split(","), reader)]
    return set(Passage.objects.filter(document__in=documents).values_list("pk", flat=True))


def all_passages(collection: Collection) -> Iterator[Hit]:
    """Yield every passage of the documents that are for everyone, in the order in which it was written."""
    passages = Passage.objects.filter(document__collection=collection, document__audience="").order_by("document", "pk")
    return (Hit(*parts) for parts in passages.values_list("document__name", "heading", "page", "text").iterator(50))


@lru_cache(maxsize=8)
def _cached_word_index(collection: int, _edition: UUID) -> WordIndex:
    return WordIndex(Passage.objects.filter(document__collection=collection).values_list("pk", "language", "terms"))


def _rank_by_meaning(collection: Collection, question: str) -> list[int]:
    """Rank passage ids by embedding. If some lack one, queue that and give none: the rest would have an unfair lead."""
    if embeddings.unembedded_passages(collection.pk).exists():
        embeddings.queue_embedding_if_needed(collection)
        return []
    passages, vectors = _cached_ids_and_vectors(collection.pk, collection.edition)
    return [passages[at] for at in embeddings.rank_by_similarity(question, vectors)] if passages else []


@lru_cache(maxsize=8)
def _cached_ids_and_vectors(collection: int, _edition: UUID) -> tuple[list[int], bytes]:
    passages = Passage.objects.filter(document__collection=collection).order_by("pk").values_list("pk", "vector")
    found = {pk: vector for pk, vector in passages if vector}
    return list(found), b"".join(found.values())
