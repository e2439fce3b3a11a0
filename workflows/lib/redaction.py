"""Takes secrets out of what a service says, because some repeat what they were sent."""

import base64
import html
import json
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from os.path import commonprefix
from urllib.parse import unquote

HIDDEN = "[hidden]"
# Shorter than this, a password may be part of any word, and the start of a secret may be any word.
_MIN_DISTINCT_LENGTH = 8
_SURE_LENGTH = 20
_MAX_ESCAPE_LAYERS = 3
_ELLIPSIS = re.compile(r"\s*\Z|\s?[\[(<]?(…|\.\.\.|\*\*|truncated)")
_ENTITY = re.compile(r"&(?:#[0-9]{1,7}|#x[0-9a-f]{1,6}|[a-z]{2,8});", re.I | re.A)
_ESCAPE = re.compile(
    r"%[0-7][0-9a-f]|%[c-f][0-9a-f](?:%[89ab][0-9a-f]){1,3}"
    r"|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|\\u[0-9a-f]{4}|\\x[0-9a-f]{2}|\\[ -/:-@\[-`{-~nr]"
    rf"|{_ENTITY.pattern}|[\r\n\0]",
    re.I | re.A,
)
_OPEN_ESCAPE = re.compile(r"(\\|%[0-9a-f]?)\Z", re.I)
Hide = Callable[[str], str]
_Span = tuple[int, int]


def make_redactor(*secrets: str) -> Hide:
    """A function that hides the secrets: plain, in Base64 or hex, URL-, JSON- or HTML-escaped, split or cut short."""
    forms = {form for secret in secrets if secret for form in _encodings_of(secret) if form}
    # A secret's last \ or % stays bare in HTML, where it would be read as an escape of whatever follows it.
    escapes = (_ESCAPE, _ENTITY) if any(_OPEN_ESCAPE.search(secret) for secret in secrets) else (_ESCAPE,)

    def hide(text: str) -> str:
        kept, place = [], 0
        spans = (span for kind in escapes for span in _secret_spans(text, forms, _MAX_ESCAPE_LAYERS, kind))
        for start, end in sorted(spans):
            if start >= place:
                kept += [text[place:start], HIDDEN]
            place = max(place, end)
        return "".join([*kept, text[place:]])

    return hide if forms else str


def to_base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def _encodings_of(secret: str) -> Iterator[str]:
    """The forms in which a secret may be repeated: as it is, with + for spaces, unescaped, in hex and in Base64."""
    yield to_base64(secret).rstrip("=")
    for form in (secret, secret.replace(" ", "+")):
        yield form
        # What looks like an escape in the secret itself is undone with the rest of the text.
        for _ in range(_MAX_ESCAPE_LAYERS):
            if len(form := _unescape(form)) >= _MIN_DISTINCT_LENGTH:
                yield form
    if len(secret) >= _MIN_DISTINCT_LENGTH:
        yield from (secret.encode().hex(), secret.encode().hex().upper())
        # Inside a longer text in Base64, it begins at one of three places, and shares its ends with its neighbours.
        for before, shared in ((0, 0), (1, 2), (2, 3)):
            raw = bytes(before) + secret.encode()
            for encode in (base64.b64encode, base64.urlsafe_b64encode):
                yield encode(raw).decode()[shared : len(raw) * 4 // 3]


def _secret_spans(text: str, forms: set[str], layers: int, escapes: re.Pattern[str]) -> Iterator[_Span]:
    for form in forms:
        yield from _find_whole_or_truncated(text, form)
    plain = _unescape(text, escapes) if layers else text
    if plain != text and (found := list(_secret_spans(plain, forms, layers - 1, escapes))):
        starts, ends = _source_offsets(text, escapes)
        yield from ((starts[start], ends[end - 1]) for start, end in found)


def _find_whole_or_truncated(text: str, form: str) -> Iterator[_Span]:
    """The spans of `form`, or of its start before an ellipsis or a quote. A short one counts only as a whole word."""
    head = form[:_MIN_DISTINCT_LENGTH]
    start = text.find(head)
    while start >= 0:
        end, is_found = start + len(form), True
        if len(form) < _MIN_DISTINCT_LENGTH:
            is_found = not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum())
        elif not text.startswith(form, start):
            end = start + len(commonprefix([form, text[start:end]]))  # noqa: RUF071  (not of paths)
            is_found = bool(_ELLIPSIS.match(text, end)) or (end - start >= _SURE_LENGTH and text[end] in "\"'")
        if is_found:
            yield start, end
        start = text.find(head, end if is_found else start + 1)


def _unescape(text: str, escapes: re.Pattern[str] = _ESCAPE) -> str:
    return escapes.sub(lambda escape: _decode_escape(escape[0]), text)


def _source_offsets(text: str, escapes: re.Pattern[str]) -> tuple[list[int], list[int]]:
    """For each character of the unescaped text, where it begins and ends in this one."""
    starts: list[int] = []
    ends: list[int] = []
    place = 0
    for escape in escapes.finditer(text):
        size = len(_decode_escape(escape[0]))
        starts += [*range(place, escape.start()), *[escape.start()] * size]
        ends += [*range(place + 1, escape.start() + 1), *[escape.end()] * size]
        place = escape.end()
    return [*starts, *range(place, len(text))], [*ends, *range(place + 1, len(text) + 1)]


@lru_cache(maxsize=4096)
def _decode_escape(escape: str) -> str:
    """The text that an escape stands for. No secret holds a line break, so one counts as nothing."""
    match escape[0], escape[1:2]:
        case "%", _:
            return unquote(escape)
        case "&", _:
            return html.unescape(escape)
        case "\\", "u" | "U":
            return str(json.loads(f'"{escape.lower()}"'))
        case "\\", "x" | "X":
            return chr(int(escape[2:], 16))
        case "\\", character if not character.isalpha():
            return character
    return ""
