"""Changes to collections. Each takes the collection's lock, and starts a new edition if searches would differ."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

from django.db import IntegrityError, transaction
from django.utils import timezone

from accounts import audit
from accounts.models import User
from accounts.names import clean_name
from accounts.refusal import Refused
from workflows.lib.analysers import passage_terms
from workflows.lib.documents.decoding import ENCODINGS
from workflows.lib.documents.page import Page
from workflows.lib.documents.scans import read_with_recognition, remarks_on_pictures
from workflows.lib.languages import languages_of
from workflows.models import Collection, Document, Passage
from workflows.models.usage import describe_uses, workflows_using
from workflows.models.workspace import current_region
from workflows.resources.knowledge import embeddings
from workflows.resources.knowledge.audiences import read_audience
from workflows.resources.knowledge.limits import MAX_DOCUMENTS, MAX_NAME_LENGTH, MAX_PASSAGES
from workflows.resources.knowledge.passages import split_into_chunks
from workflows.resources.uploads import clean_filename, refuse_if_too_large


@transaction.atomic
def create_collection(name: str, *, by: User | None) -> Collection:
    collection = Collection()
    _save_with_unique_name(collection, name)
    audit.record(by, "collection.created", collection)
    return collection


def rename_collection(collection: Collection, name: str, *, by: User) -> None:
    with _lock_and_reload(collection):
        before = collection.name
        if _clean_collection_name(name) != before:
            _refuse_if_used(collection, "renamed")
            _save_with_unique_name(collection, name)
            audit.record(by, "collection.renamed", collection, before=before)


def delete_collection(collection: Collection, *, by: User) -> None:
    with _lock_and_reload(collection):
        _refuse_if_used(collection, "deleted")
        audit.record(by, "collection.deleted", collection)
        collection.delete()


def add_document(
    collection: Collection,
    name: str,
    content: bytes,
    *,
    by: User | None,
    replacing: int | None = None,
    encoding: str = "",
    audience: str = "",
    warn: Callable[[str], None] = lambda _: None,
) -> Document:
    """Store a file as passages, in place of the document with the id `replacing`, or else of one of the same name.

    A replaced document keeps its id, and its audience if none is given. It stays as it was if the file is refused.
    """
    refuse_if_too_large(name, len(content))
    name, audience = clean_filename(name), ", ".join(read_audience(audience))
    pages = read_with_recognition(name, content, current_region(), encoding)
    if guess := pages[0].guessed_encoding:
        warn(
            f"“{name}” is not Unicode, so its encoding is a guess: {ENCODINGS[guess]}. "
            "If a search shows wrong letters, add it again with another encoding."
        )
    for remark in remarks_on_pictures(name, pages):
        warn(remark.text)
    passages, scans = _make_passages(name, pages)
    with _lock_and_reload(collection):
        document = _document_to_fill(collection, name, replacing)
        if is_replaced := document.pk is not None:
            document.passages.all().delete()
            if document.name.casefold() != name.casefold():
                audit.record(by, "document.removed", document, collection=collection.name)
        if Passage.objects.filter(document__collection=collection).count() + len(passages) > MAX_PASSAGES:
            raise Refused(f"“{name}” does not fit: a collection holds {MAX_PASSAGES:,} passages. Start another.")
        document.name, document.scanned_pages, document.added_at = name, scans, timezone.now()
        document.audience = audience or document.audience
        document.save()
        for passage in passages:
            passage.document = document
        Passage.objects.bulk_create(passages, batch_size=200)
        _start_edition_and_queue_embedding(collection)
        audit.record(by, "document.replaced" if is_replaced else "document.added", document, collection=collection.name)
        return document


def _document_to_fill(collection: Collection, name: str, replacing: int | None) -> Document:
    """The document that a file replaces, or a new one that is not yet saved."""
    present = collection.documents.in_bulk()
    namesake = next((other for other in present.values() if other.name.casefold() == name.casefold()), None)
    if replacing is None:
        if not namesake and len(present) >= MAX_DOCUMENTS:
            raise Refused(f"“{name}” does not fit: a collection holds {MAX_DOCUMENTS} documents. Start another.")
        return namesake or Document(collection=collection)
    if replacing not in present:
        raise Refused(f"The document that “{name}” was to replace has been removed. Add the file as a new one.")
    if namesake and namesake.pk != replacing:
        raise Refused(f"Another document here is called “{namesake.name}”. Rename the file, or remove that one first.")
    return present[replacing]


def remove_document(collection: Collection, document: int, *, by: User) -> None:
    with _lock_and_reload(collection):
        if found := collection.documents.filter(pk=document).first():
            audit.record(by, "document.removed", found, collection=collection.name)
            found.delete()
            _start_edition_and_queue_embedding(collection)


def set_audience(collection: Collection, document: int, typed: str, *, by: User) -> Document:
    """Say whom a document is for. With no names, it is for everyone. The log counts the names, and holds none."""
    names = read_audience(typed)
    with _lock_and_reload(collection):
        if (found := collection.documents.filter(pk=document).first()) is None:
            raise Refused("This document has been removed.")
        found.audience = ", ".join(names)
        found.save(update_fields=["audience"])
        audit.record(by, "document.audience_set", found, collection=collection.name, names=len(names) or "everyone")
        return found


def set_search_by_meaning(collection: Collection, is_on: bool, *, by: User) -> None:
    """Switch search by embeddings on or off. Switching it on again is also how it is retried after a fault."""
    if is_on and not embeddings.is_installed():
        raise Refused("Search by meaning needs an extra that is not installed. Ask for handrail[embeddings].")
    with _lock_and_reload(collection):
        collection.by_meaning, collection.meaning_fault = is_on, ""
        collection.save(update_fields=["by_meaning", "meaning_fault"])
        audit.record(by, "collection.meaning_on" if is_on else "collection.meaning_off", collection)
        embeddings.queue_embedding_if_needed(collection)


def _make_passages(name: str, pages: list[Page]) -> tuple[list[Passage], int]:
    """Return a file's unsaved passages, and how many of its pages are scans. No lock is held meanwhile."""
    readable = [replace(page, text=page.text.replace("\u00ad", "")) for page in pages if not page.is_scan]
    is_markdown = name.lower().endswith((".md", ".markdown"))
    chunks = list(islice(split_into_chunks(readable, is_markdown=is_markdown), MAX_PASSAGES + 1))
    if len(chunks) > MAX_PASSAGES:
        raise Refused(f"“{name}” has more than the {MAX_PASSAGES:,} passages that a collection holds. Split it up.")
    languages = languages_of([f"{chunk.heading} {chunk.text}" for chunk in chunks], current_region().locale.language)
    passages = []
    for chunk, language in zip(chunks, languages, strict=True):
        terms = passage_terms(chunk.heading, chunk.text, language)
        passages.append(
            Passage(heading=chunk.heading, page=chunk.page, text=chunk.text, language=language, terms=terms)
        )
    return passages, len(pages) - len(readable)


def _start_edition_and_queue_embedding(collection: Collection) -> None:
    collection.edition = uuid.uuid4()
    collection.save(update_fields=["edition"])
    embeddings.queue_embedding_if_needed(collection)


@contextmanager
def _lock_and_reload(collection: Collection) -> Iterator[None]:
    with transaction.atomic():
        try:
            collection.refresh_from_db(from_queryset=Collection.objects.select_for_update(no_key=True))
        except Collection.DoesNotExist:
            raise Refused("This collection has been deleted.") from None
        yield


def _clean_collection_name(typed: str) -> str:
    return clean_name(typed, "A collection's name", MAX_NAME_LENGTH)


def _save_with_unique_name(collection: Collection, typed: str) -> None:
    name = _clean_collection_name(typed)
    taken = Refused(f"There is already a collection called “{name}”. Choose another name.")
    # SQLite's own comparison knows the case of English letters only.
    others = Collection.objects.exclude(pk=collection.pk).values_list("name", flat=True)
    if name.casefold() in map(str.casefold, others):
        raise taken
    collection.name = name
    try:
        collection.save()
    except IntegrityError:
        raise taken from None


def _refuse_if_used(collection: Collection, verb: str) -> None:
    if users := workflows_using("collection", collection.name):
        raise Refused(f"The collection “{collection.name}” cannot be {verb}. {describe_uses(users)}")
