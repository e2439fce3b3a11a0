from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from uuid import UUID

from workflows.lib.terms import terms_of
from workflows.models import Collection, Passage
from workflows.resources.knowledge import embeddings, preparing
from workflows.resources.knowledge.limits import LONGEST_QUESTION, USUAL_HITS
from workflows.resources.knowledge.ranking import WordIndex, fused


@dataclass(frozen=True)
class Hit:
    document: str
    heading: str
    page: int | None
    text: str

    @property
    def source(self) -> str:
        """How it is cited: "policy.pdf, Returns, page 3"."""
        return ", ".join(filter(None, [self.document, self.heading, f"page {self.page}" if self.page else ""]))


def collection_named(name: str) -> Collection | None:
    return Collection.objects.filter(name__iexact=name).first()


def search(collection: Collection, question: str, most: int = USUAL_HITS) -> list[Hit]:
    question = question[:LONGEST_QUESTION]
    ranked = _words(collection.pk, collection.edition).ranked(terms_of(question))
    if collection.by_meaning and question.strip():
        ranked = fused(ranked, _by_meaning(collection, question))
    found = Passage.objects.select_related("document").in_bulk(ranked[:most])
    return [Hit(one.document.name, one.heading, one.page, one.text) for pk in ranked[:most] if (one := found.get(pk))]


def whole(collection: Collection) -> Iterator[Hit]:
    """Every passage, in the order in which it was written."""
    passages = Passage.objects.filter(document__collection=collection).order_by("document", "pk")
    return (Hit(*parts) for parts in passages.values_list("document__name", "heading", "page", "text").iterator(50))


@lru_cache(maxsize=8)
def _words(collection: int, _edition: UUID) -> WordIndex:
    return WordIndex(Passage.objects.filter(document__collection=collection).values_list("pk", "terms"))


def _by_meaning(collection: Collection, question: str) -> list[int]:
    """Nothing until every passage is prepared, since those that are would have an unfair lead."""
    if preparing.unprepared(collection.pk).exists():
        preparing.start_if_due(collection)
        return []
    passages, vectors = _vectors(collection.pk, collection.edition)
    return [passages[at] for at in embeddings.nearest(question, vectors)] if passages else []


@lru_cache(maxsize=8)
def _vectors(collection: int, _edition: UUID) -> tuple[list[int], bytes]:
    passages = Passage.objects.filter(document__collection=collection).order_by("pk").values_list("pk", "vector")
    found = {pk: vector for pk, vector in passages if vector}
    return list(found), b"".join(found.values())
