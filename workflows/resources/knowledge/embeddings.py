"""The embedding model, from the optional extra. Each process loads it once, and downloads it if it must."""

import logging
import os
import threading
import time
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from typing import Any

from django.conf import settings

MODEL = "Xenova/all-MiniLM-L6-v2"
_DIMENSIONS = 384
_RELATED = 0.25  # the cosine below which a passage is taken to be about something else
_REST = 300  # seconds for which searches do without the model after it failed to load
_loading = threading.Lock()
_failed_at: list[float] = []
logger = logging.getLogger(__name__)


class NoModel(Exception):
    """The text is for people."""


def is_installed() -> bool:
    return find_spec("fastembed") is not None


def embed(texts: Sequence[str]) -> list[bytes]:
    """Unit vectors, as little-endian 32-bit floats."""
    if not is_installed():
        raise NoModel("The extra handrail[embeddings] is not installed on every worker.")
    try:
        with _loading:
            model = _model()
    except Exception as error:
        _failed_at[:] = [time.monotonic()]
        logger.warning("The embedding model could not be loaded: %s", error)
        raise NoModel("The model could not be downloaded. Check that this server can reach huggingface.co.") from None
    _failed_at.clear()
    return [vector.astype("<f4").tobytes() for vector in model.embed(list(texts))]


def nearest(question: str, vectors: bytes) -> list[int]:
    """The places of the related ones among these joined vectors, best first. There are none without the model."""
    if any(time.monotonic() - when < _REST for when in _failed_at):
        return []
    try:
        (wanted,) = embed([question])
    except NoModel:
        return []
    import numpy

    likeness = numpy.frombuffer(vectors, "<f4").reshape(-1, _DIMENSIONS) @ numpy.frombuffer(wanted, "<f4")
    return [int(at) for at in numpy.argsort(-likeness, kind="stable") if likeness[at] >= _RELATED]


@cache
def _model() -> Any:
    for name in ("HF_HUB_DISABLE_TELEMETRY", "ORT_DISABLE_TELEMETRY"):
        os.environ.setdefault(name, "1")
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    if all(known["model"] != MODEL for known in TextEmbedding.list_supported_models()):
        TextEmbedding.add_custom_model(MODEL, PoolingType.MEAN, True, ModelSource(hf=MODEL), _DIMENSIONS)
    return TextEmbedding(MODEL, cache_dir=str(settings.HANDRAIL_MODEL_FOLDER), threads=2)
