"""Which language a document's passages or a message are in, as ISO 639-1 codes."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from workflows.lib.analysers import LANGUAGES

_SAMPLE_PASSAGES = 40
_SURE_OF_DOCUMENT, _SURE_OF_PASSAGE = 0.5, 0.95
_MIN_PASSAGE_LENGTH = 60
_SAMPLE_LENGTH = 4000
_GUESSES = 3


def languages_of(passages: Sequence[str], usual: str) -> list[str]:
    """Each passage's language. One that does not show its own has the document's, or else the `usual` one."""
    sample = " ".join(passages[:: len(passages) // _SAMPLE_PASSAGES + 1])
    main = _detect(sample, _SURE_OF_DOCUMENT) or (usual if usual in LANGUAGES else "en")
    return [(len(text) >= _MIN_PASSAGE_LENGTH and _detect(text, _SURE_OF_PASSAGE)) or main for text in passages]


def likely_languages(message: str) -> list[str]:
    """The language of a message, or the likeliest few if it is too short to tell. None is less likely than English."""
    ranked = _identifier().rank(message[:_SAMPLE_LENGTH])
    least = max(dict(ranked)["en"], ranked[0][1] / _GUESSES)
    return [str(language) for language, probability in ranked[:_GUESSES] if probability >= least]


def _detect(text: str, least: float) -> str:
    language, probability = _identifier().classify(text)
    return str(language) if probability >= least else ""


@cache
def _identifier() -> Any:
    """Loaded at first use, because it takes most of a second and 100 MB."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # type: ignore[import-untyped]

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages(LANGUAGES)
    return identifier
