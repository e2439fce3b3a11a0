"""Text recognition, which the extra `handrail[ocr]` adds. Its models come with the package, and run on this machine."""

import io
import os
import re
import threading
from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageChops, ImageFilter

from workflows.lib.documents.pictures import MAX_STRIP_LENGTH
from workflows.lib.documents.text_lines import Piece, as_lines
from workflows.lib.values import clean_text

NOT_INSTALLED = "text recognition is not installed: whoever runs Handrail can add handrail[ocr]"
UNREADABLE = "[unreadable]"
BLANK = "[blank]"
_LEGIBLE = 0.75  # the confidence below which a piece is not trusted
_UPRIGHT = 0.9  # the mean confidence above which a page is not tried the other way up
_MIN_LEGIBLE_SHARE = 0.7
_GREEK = re.compile("[\u0386-\u03ce]")  # the model has some of these letters as symbols, and cannot read the language
_one_at_a_time = threading.Lock()  # a page takes every core, and some hundred megabytes


@dataclass(frozen=True)
class _Attempt:
    """What was recognised with the page one way up. Means are weighted by the pieces' lengths."""

    pieces: list[Piece]
    confidences: list[float]

    @property
    def confidence(self) -> float:
        return self._mean(self.confidences)

    @property
    def legible_share(self) -> float:
        return self._mean([UNREADABLE not in piece.text for piece in self.pieces])

    @property
    def is_sideways(self) -> bool:
        return self._mean([piece.height > 1.5 * piece.width for piece in self.pieces]) > 0.5

    def _mean(self, values: list[float]) -> float:
        lengths = [max(piece.width, piece.height, 1) for piece in self.pieces]
        return float(np.average(values, weights=lengths)) if values else 0.0


def is_installed() -> bool:
    return find_spec("rapidocr") is not None and find_spec("onnxruntime") is not None


def recognise(jpeg: bytes) -> str:
    """The text of a page in lines, whichever way up it is. Empty if it is not blank, yet too little is legible."""
    picture = Image.open(io.BytesIO(jpeg)).convert("RGB")
    best = _read(picture)
    if best.is_sideways:
        # The library turns each upright piece to the left to read it, so its confidence says which way is up.
        picture = picture.rotate(90 if best.confidence >= _UPRIGHT else -90, expand=True)
        best = _read(picture)
    if not best.pieces:
        return BLANK if _is_blank(picture) else ""
    if best.confidence < _UPRIGHT:
        best = max(best, _read(picture.rotate(180)), key=lambda attempt: attempt.confidence)
    return as_lines(best.pieces) if best.legible_share >= _MIN_LEGIBLE_SHARE else ""


def _read(picture: Image.Image) -> _Attempt:
    if min(picture.size) < 32:  # too small for the library, and for text
        return _Attempt([], [])
    with _one_at_a_time:
        found = _engine()(picture)
    if not getattr(found, "txts", None):
        return _Attempt([], [])
    pieces = (Piece(clean_text(text).strip(), box.tolist()) for text, box in zip(found.txts, found.boxes, strict=True))
    return _Attempt(list(map(_with_doubt_marked, pieces, found.scores)), list(found.scores))


def _with_doubt_marked(piece: Piece, confidence: float) -> Piece:
    """The model leaves out the letters of a script that it does not know, and is confident of what remains."""
    if not piece.text or confidence < _LEGIBLE or len(_GREEK.findall(piece.text)) > 2:
        return replace(piece, text=UNREADABLE)
    short, long = sorted((piece.width, piece.height))
    has_gaps = long > 1.1 * short * (len(piece.text) + 1)  # no letter is as wide as its line is high
    return replace(piece, text=f"{piece.text} {UNREADABLE}") if has_gaps else piece


def _is_blank(picture: Image.Image) -> bool:
    """Whether the page is light, with at most specks on it, as the back of a scanned sheet is."""
    grey = picture.convert("L")
    marks = np.asarray(ImageChops.difference(grey, grey.filter(ImageFilter.BoxBlur(20)))) > 40
    return bool(np.percentile(np.asarray(grey), 2) > 180 and marks.mean() < 0.0002)


@cache
def _engine() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or ONNX Runtime reports to its maker
    import rapidocr

    models = Path(rapidocr.__file__).parent / "models"
    return rapidocr.RapidOCR(
        params={
            # Given no path, the library would download a model that it misses.
            "Det.model_path": str(max(models.glob("*_det_*.onnx"))),
            "Rec.model_path": str(max(models.glob("*_rec_*.onnx"))),
            "Det.limit_type": "max",
            "Det.limit_side_len": 1600,
            "Global.max_side_len": MAX_STRIP_LENGTH,
            "Global.use_cls": False,  # it turns single pieces over, and a 6 into a 9
            "Global.text_score": 0.0,  # or it drops a doubtful piece without a word
            "Global.log_level": "error",
        }
    )
