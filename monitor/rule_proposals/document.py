"""A policy document as a list of sentences, from which nothing is left out."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby

from accounts.refusal import Refused
from workflows.lib.documents.scans import read_with_recognition
from workflows.models import Document
from workflows.models.workspace import current_region
from workflows.resources.uploads import refuse_if_too_large

MAX_LENGTH = 60_000
MAX_SENTENCES = 1000
MAX_SENTENCE_LENGTH = 1000
WRAPPED_LINE_LENGTH = 60  # a shorter line was ended by its author
_STARTS_ITEM = re.compile(r"[-*•–#|>]|\(?(\d{1,3}(\.\d+)*|[a-z])[.)] ")
_ENDING = re.compile(r"[.!?؟।][\"”’)]* |[。！？]")
# A number that only counts an item, an initial, or an abbreviation such as "e.g." or "No.".
_NOT_AN_END = re.compile(r"^[\W\d]*\. $|(^|[ .(])([^\W\d]|No|Nr|Mr|Mrs|Ms|Dr|max|min|approx|incl|vs)\. $")


def text_of_file(name: str, content: bytes) -> str:
    """Raises Refused or BadInput."""
    refuse_if_too_large(name, len(content))
    return "\n".join(page.text for page in read_with_recognition(name, content, current_region(), ""))


def text_of_document(document: Document) -> str:
    """A document under Knowledge, put together again from its passages."""
    passages = document.passages.order_by("pk").values_list("heading", "text")
    sections = groupby(passages, key=lambda passage: passage[0])
    return "\n\n".join(part for heading, own in sections for part in (heading, *(text for _, text in own)))


def sentences_of(text: str) -> list[str]:
    """Every sentence, heading and item of a list, in order. Raises Refused if there are none or too many."""
    if len(text) > MAX_LENGTH:
        raise Refused(f"This has {len(text):,} characters, and at most {MAX_LENGTH:,} are read. Paste a part of it.")
    found = [
        piece
        for line in _unwrapped_lines(text)
        for sentence in _split(line)
        for piece in textwrap.wrap(sentence, MAX_SENTENCE_LENGTH, break_on_hyphens=False)
        if any(map(str.isalnum, piece))
    ]
    if not found:
        raise Refused("There is no text to read.")
    if len(found) > MAX_SENTENCES:
        raise Refused(f"This has {len(found):,} sentences, and at most {MAX_SENTENCES:,} are read. Paste a part of it.")
    return found


def _unwrapped_lines(text: str) -> list[str]:
    lines, before = list[str](), ""
    for line in (" ".join(line.split()) for line in text.splitlines()):
        goes_on = line[:1].islower() or len(before) >= WRAPPED_LINE_LENGTH
        if before and line and goes_on and not _STARTS_ITEM.match(line) and not before.startswith(("#", "|")):
            lines[-1] += f" {line}"
        elif line:
            lines.append(line)
        before = line
    return lines


def _split(line: str) -> Iterator[str]:
    start = 0
    for ending in _ENDING.finditer(line):
        end = ending.end()
        last_words = line[start:end] if end - start <= 20 else f"x{line[end - 20 : end]}"
        if not line[end : end + 1].islower() and not _NOT_AN_END.search(last_words):
            yield line[start:end].strip()
            start = end
    yield line[start:].strip()


def places_of_quote(quote: str, sentences: Sequence[str]) -> list[int]:
    """The places of the sentences that the quote is, is part of, or runs through. Empty unless that is certain."""
    wanted, known = _comparable(quote), [_comparable(sentence) for sentence in sentences]
    if not wanted.strip():
        return []
    if wanted in known:
        return [place for place, sentence in enumerate(known) if sentence == wanted]
    whole = "".join(sentence[:-1] for sentence in known) + " "
    if (start := whole.find(wanted)) < 0 or whole.find(wanted, start + 1) >= 0 or len(wanted) < 15:
        return []
    places, position = [], 0
    for place, sentence in enumerate(known):
        end = position + len(sentence) - 1
        places += [place] * (position < start + len(wanted) - 1 and end > start)
        position = end
    return places


def _comparable(text: str) -> str:
    """Its words, figures and signs of value between spaces, since a model changes quotation marks and bullets."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return " {} ".format(" ".join(re.findall(r"\d+(?:[.,]\d+)*|[^\W\d_]+|[<>=≤≥%$€£¥]", folded)))
