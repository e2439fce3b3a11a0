"""Embedding passages in the background, with the optional extra's model, which each process loads once."""

import logging
import os
import threading
import time
import uuid
from collections.abc import Sequence
from datetime import timedelta
from functools import cache
from importlib.util import find_spec
from typing import Any

from celery import current_app
from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from workflows.models import Collection, Passage

MODEL = "Xenova/all-MiniLM-L6-v2"
_DIMENSIONS = 384
_MIN_SIMILARITY = 0.25  # the cosine below which a passage is taken to be about something else
_RETRY_AFTER = 300  # seconds for which searches do without the model after it failed to load
_loading = threading.Lock()
_failed_at: list[float] = []
logger = logging.getLogger(__name__)


class NoModel(Exception):
    """The embedding model is not installed or cannot be loaded. The message is for people."""


def is_installed() -> bool:
    return find_spec("fastembed") is not None


def embed(texts: Sequence[str]) -> list[bytes]:
    """Return each text's unit vector, as little-endian 32-bit floats. The model is downloaded if it must be."""
    if not is_installed():
        raise NoModel("The extra handrail[embeddings] is not installed on every worker.")
    try:
        with _loading:
            model = _load_model()
    except Exception as error:
        _failed_at[:] = [time.monotonic()]
        logger.warning("The embedding model could not be loaded: %s", error)
        raise NoModel("The model could not be downloaded. Check that this server can reach huggingface.co.") from None
    _failed_at.clear()
    return [vector.astype("<f4").tobytes() for vector in model.embed(list(texts))]


def rank_by_similarity(question: str, vectors: bytes) -> list[int]:
    """Return the indexes of the joined vectors that are near the question, best first; none without the model."""
    if any(time.monotonic() - when < _RETRY_AFTER for when in _failed_at):
        return []
    try:
        (wanted,) = embed([question])
    except NoModel:
        return []
    import numpy

    similarity = numpy.frombuffer(vectors, "<f4").reshape(-1, _DIMENSIONS) @ numpy.frombuffer(wanted, "<f4")
    return [int(index) for index in numpy.argsort(-similarity, kind="stable") if similarity[index] >= _MIN_SIMILARITY]


@cache
def _load_model() -> Any:
    for name in ("HF_HUB_DISABLE_TELEMETRY", "ORT_DISABLE_TELEMETRY"):
        os.environ.setdefault(name, "1")
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    if all(known["model"] != MODEL for known in TextEmbedding.list_supported_models()):
        TextEmbedding.add_custom_model(MODEL, PoolingType.MEAN, True, ModelSource(hf=MODEL), _DIMENSIONS)
    return TextEmbedding(MODEL, cache_dir=str(settings.HANDRAIL_MODEL_FOLDER), threads=2)


EMBED_TASK = "handrail.prepare_collection"
PRESUMED_LOST_AFTER = timedelta(minutes=2)
_BATCH_SIZE = 16


def unembedded_passages(collection: int) -> QuerySet[Passage]:
    return Passage.objects.filter(document__collection=collection, vector=None)


def queue_embedding_if_needed(collection: Collection) -> None:
    """Queue the task that embeds a collection's passages, unless one is queued or at work.

    `meaning_worked_at` is set meanwhile. If it goes stale, the task was lost, and a search or a page starts another.
    """
    if not collection.by_meaning or collection.meaning_fault or not unembedded_passages(collection.pk).exists():
        return
    now = timezone.now()
    is_idle = Q(meaning_worked_at=None) | Q(meaning_worked_at__lt=now - PRESUMED_LOST_AFTER)
    if Collection.objects.filter(is_idle, pk=collection.pk).update(meaning_worked_at=now):
        transaction.on_commit(
            lambda: current_app.send_task(EMBED_TASK, (collection.pk,), retry=False, ignore_result=True), robust=True
        )


def embed_collection(collection: int) -> None:
    """Embed the passages that lack a vector, in batches. Without the model, note the fault on the collection."""
    queryset = Collection.objects.filter(pk=collection)
    while batch := _next_batch(collection):
        try:
            vectors = embed([f"{passage.heading}\n{passage.text}" for passage in batch])
        except NoModel as error:
            queryset.update(meaning_fault=str(error), meaning_worked_at=None)
            return
        for passage, vector in zip(batch, vectors, strict=True):
            passage.vector = vector
        Passage.objects.bulk_update(batch, ["vector"])


@transaction.atomic
def _next_batch(collection: int) -> list[Passage]:
    """Get passages to embed, or else start a new edition. Locked, so a new document is seen here or starts a task."""
    queryset = Collection.objects.filter(pk=collection)
    is_wanted = queryset.filter(by_meaning=True).update(meaning_worked_at=timezone.now())
    batch = list(unembedded_passages(collection).order_by("pk")[:_BATCH_SIZE]) if is_wanted else []
    if not batch:
        queryset.update(meaning_worked_at=None, edition=uuid.uuid4())
    return batch
