"""Giving passages their embeddings, in the background.

`meaning_worked_at` is set while a task is queued or at work. If it goes stale, the task was lost, and a search or a
look at the page starts another.
"""

import uuid
from datetime import timedelta

from celery import current_app
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from workflows.models import Collection, Passage
from workflows.resources.knowledge import embeddings

PREPARE = "handrail.prepare_collection"
PRESUMED_LOST_AFTER = timedelta(minutes=2)
_AT_A_TIME = 16


def unprepared(collection: int) -> QuerySet[Passage]:
    return Passage.objects.filter(document__collection=collection, vector=None)


def start_if_due(collection: Collection) -> None:
    if not collection.by_meaning or collection.meaning_fault or not unprepared(collection.pk).exists():
        return
    now = timezone.now()
    is_idle = Q(meaning_worked_at=None) | Q(meaning_worked_at__lt=now - PRESUMED_LOST_AFTER)
    if Collection.objects.filter(is_idle, pk=collection.pk).update(meaning_worked_at=now):
        transaction.on_commit(
            lambda: current_app.send_task(PREPARE, (collection.pk,), retry=False, ignore_result=True), robust=True
        )


def prepare(collection: int) -> None:
    this = Collection.objects.filter(pk=collection)
    while batch := _next_batch(collection):
        try:
            vectors = embeddings.embed([f"{one.heading}\n{one.text}" for one in batch])
        except embeddings.NoModel as error:
            this.update(meaning_fault=str(error), meaning_worked_at=None)
            return
        for passage, vector in zip(batch, vectors, strict=True):
            passage.vector = vector
        Passage.objects.bulk_update(batch, ["vector"])


@transaction.atomic
def _next_batch(collection: int) -> list[Passage]:
    """Under the collection's lock, so that a document added just now is either seen here or starts a new task."""
    this = Collection.objects.filter(pk=collection)
    is_wanted = this.filter(by_meaning=True).update(meaning_worked_at=timezone.now())
    batch = list(unprepared(collection).order_by("pk")[:_AT_A_TIME]) if is_wanted else []
    if not batch:
        this.update(meaning_worked_at=None, edition=uuid.uuid4())
    return batch
