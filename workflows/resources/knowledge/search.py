"""Searching a collection: BM25 over passages held in memory, merged with the ranking by embeddings."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from uuid import UUID

from workflows.lib.terms import search_terms_in
from workflows.models import Collection, Passage
from workflows.resources.knowledge import embeddings
from workflows.resources.knowledge.limits import DEFAULT_HITS, MAX_QUESTION_LENGTH

_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75  # BM25's usual k1 and b
_RRF_CONSTANT = 60  # the usual constant of reciprocal rank fusion


class WordIndex:
    def __init__(self, passages: Iterable[tuple[int, str]]) -> None:
        """Index passages for BM25, from each one's id and its space-separated terms."""
        self._lengths: dict[int, int] = {}
        self._places: dict[str, array[int]] = defaultdict(lambda: array("q"))
        for passage, joined in passages:
            terms = joined.split()
            self._lengths[passage] = len(terms)
            for term in terms:
                self._places[term].append(passage)

    def ranked(self, terms: Iterable[str]) -> list[int]:
        """Return the ids of the passages that hold any of the terms, best first."""
        total = len(self._lengths)
        average_length = sum(self._lengths.values()) / max(total, 1)
        scores: dict[int, float] = defaultdict(float)
        for term in sorted(set(terms)):
            counts = Counter(self._places.get(term, ()))
            rarity = math.log(1 + (total - len(counts) + 0.5) / (len(counts) + 0.5))
            for passage, count in counts.items():
                length = 1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * self._lengths[passage] / average_length
                scores[passage] += rarity * count / (count + _SATURATION * length)
        return _ids_by_descending_score(scores)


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


def search(collection: Collection, question: str, limit: int = DEFAULT_HITS) -> list[Hit]:
    """Return the best passages by words, and by meaning too if that is on. A long question is cut short."""
    question = question[:MAX_QUESTION_LENGTH]
    ranked = _cached_word_index(collection.pk, collection.edition).ranked(search_terms_in(question))
    if collection.by_meaning and question.strip():
        ranked = reciprocal_rank_fusion(ranked, _rank_by_meaning(collection, question))
    found = Passage.objects.select_related("document").in_bulk(ranked[:limit])
    return [Hit(row.document.name, row.heading, row.page, row.text) for pk in ranked[:limit] if (row := found.get(pk))]


def all_passages(collection: Collection) -> Iterator[Hit]:
    """Yield every passage of the collection, in the order in which it was written."""
    passages = Passage.objects.filter(document__collection=collection).order_by("document", "pk")
    return (Hit(*parts) for parts in passages.values_list("document__name", "heading", "page", "text").iterator(50))


@lru_cache(maxsize=8)
def _cached_word_index(collection: int, _edition: UUID) -> WordIndex:
    return WordIndex(Passage.objects.filter(document__collection=collection).values_list("pk", "terms"))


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
