"""What stands where on a PDF's pages, as PDFium reads it. It runs as a program: see reader_process.py."""

import ctypes
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import raw

from workflows.lib.documents.errors import BadInput, over_limit, password_protected_error
from workflows.lib.documents.layout import Word, is_right_to_left, lay_out
from workflows.lib.documents.limits import MAX_DOCUMENT_LENGTH, MAX_PDF_PAGES
from workflows.lib.documents.page import Page, PicturePlace, dump_pages
from workflows.lib.documents.pdf_marks import with_drawn_marks
from workflows.lib.documents.reader_process import serve

_MIN_PAGE_TEXT = 25  # a scanner adds a page number or its own name to a page, which does not make the page text
_MAX_STAMP_TEXT = 200  # nor does the line that a fax, a mail room or a signing service puts on a scan
_MIN_OUTLINES = 50  # a page with so many shapes and no text has had its letters turned into shapes
_SCAN_SHARE = 0.6  # of a page's area
_LARGE_PICTURE_SHARE = 0.1  # more than a logo or a signature takes
_FIELD_TEXT_SIZE = 10.0
_NO_LETTER = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")
_LIGATURE = re.compile("[\ufb00-\ufdff\ufe70-\ufefc]")  # and Arabic letters in their joined shapes
_IDEOGRAPH = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
_LINE_END_HYPHENS = {0x02: "-", 0xAD: "-", 0xFFFE: "-"}
_WINGDINGS = {  # ticks and boxes, which that font has in the places of other characters
    start + code: sign
    for sign, codes in {"☐": b"\x6f\x71\xa8", "☒": b"\x78\xfd\xfe", "✗": b"\xfb", "✓": b"\xfc"}.items()
    for code in codes
    for start in (0, 0xF000)
    if start or code > 0x7F
}
_WINGDINGS_NAME = re.compile(rb"wingdings(?![ _-]?[23])", re.IGNORECASE)

Box = tuple[float, float, float, float]  # left, bottom, right, top


class Direction(NamedTuple):
    """The way in which text runs on the page, as a unit vector."""

    x: float
    y: float
    is_mirrored: bool = False

    def turn(self, x: float, y: float) -> tuple[float, float]:
        """A point's distances along the text and down from it, as a reader sees them who has turned the page."""
        down = x * self.y - y * self.x
        return x * self.x + y * self.y, -down if self.is_mirrored else down

    def turn_box(self, box: Box) -> Box:
        """The left, top, right and bottom of a box on the turned page."""
        along, down = zip(*(self.turn(x, y) for x in box[::2] for y in box[1::2]), strict=True)
        return min(along), min(down), max(along), max(down)


_UPRIGHT = Direction(1, 0)


def open_pdf(name: str, content: bytes) -> Any:
    """PDFium's document, with its form. Raises BadInput if the file is locked or too long."""
    try:
        document = pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise password_protected_error(name) from None
        raise
    if document.get_formtype() == raw.FORMTYPE_XFA_FULL:  # its only page asks the reader to wait
        raise BadInput(f"“{name}” is a form that only Adobe Reader shows. Print it to a new PDF there, and use that.")
    document.init_forms()
    if len(document) > MAX_PDF_PAGES:
        raise over_limit(name, MAX_PDF_PAGES, "pages")
    return document


def read_pdf(name: str, content: bytes) -> Iterator[Page]:
    """Each page's text, with a notice for a scan. Raises BadInput."""
    document = open_pdf(name, content)
    for number in range(1, len(document) + 1):
        page = document[number - 1]
        characters = page.get_textpage()
        if characters.count_chars() > MAX_DOCUMENT_LENGTH:
            raise over_limit(name, MAX_DOCUMENT_LENGTH, "characters")
        yield _read_page(number, page, characters, document.formenv)
        page.close()


def _read_page(number: int, page: Any, characters: Any, form: Any) -> Page:
    groups: dict[Direction, list[Word]] = defaultdict(list)
    for direction, word in _printed_words(characters, page.get_bbox()):
        groups[direction].append(word)
    printed = "".join(word.text for words in groups.values() for word in words)
    directions = sorted(groups, key=lambda way: -sum(len(word.text) for word in groups[way])) or [_UPRIGHT]
    is_vertical = _is_written_downwards(groups[directions[0]])
    if directions[0] == _UPRIGHT:
        groups[_UPRIGHT] = with_drawn_marks(page, groups[_UPRIGHT])
    groups[directions[0]] += list(_filled_in_words(page, form, directions[0], groups[directions[0]]))
    text = characters.get_text_bounded() if is_vertical else "\n\n".join(lay_out(groups[way]) for way in directions)
    text = _NO_LETTER.sub("", text).replace("\r\n", "\n").strip()
    text = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    # A font need not say which letters its shapes are. Such a page can only be read by looking at it.
    is_garbled = len(printed) >= _MIN_PAGE_TEXT and len(_NO_LETTER.findall(printed)) > len(printed) / 3
    is_bare = len(printed) < _MIN_PAGE_TEXT and _is_picture(page, has_text=bool(printed))
    pictures = _unread_pictures(page)
    share = sum((right - left) * (top - low) for left, low, right, top in pictures) / math.prod(page.get_size())
    if is_garbled or is_bare or (len(printed) < _MAX_STAMP_TEXT and share > _SCAN_SHARE):
        note = f"[Page {number} is a scan or a picture, and could not be read.]"
        return Page(number, note if is_garbled else f"{note} {text}", is_scan=True)
    if share < _LARGE_PICTURE_SHARE:
        return Page(number, text)
    return Page(number, text, large_picture=_place_of(pictures, directions[0], groups[directions[0]]))


def _is_picture(page: Any, *, has_text: bool) -> bool:
    kinds = Counter(part.type for part in page.get_objects())
    return bool(kinds[raw.FPDF_PAGEOBJ_IMAGE]) or (not has_text and kinds[raw.FPDF_PAGEOBJ_PATH] >= _MIN_OUTLINES)


def _unread_pictures(page: Any) -> list[Box]:
    """Where the page's pictures are, unless a scanner has laid their text over them, unseen."""
    boxes = [picture.get_bounds() for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])]
    texts = page.get_objects([raw.FPDF_PAGEOBJ_TEXT]) if boxes else ()
    if any(raw.FPDFTextObj_GetTextRenderMode(text) == raw.FPDF_TEXTRENDERMODE_INVISIBLE for text in texts):
        return []
    return boxes


def _place_of(pictures: list[Box], direction: Direction, words: list[Word]) -> PicturePlace:
    """The largest picture is behind the text if most words stand on it."""
    largest = max(pictures, key=lambda box: (box[2] - box[0]) * (box[3] - box[1]))
    left, top, right, bottom = direction.turn_box(largest)
    covered = sum(left <= word.left <= right and top <= word.baseline <= bottom for word in words)
    return "behind" if covered > len(words) / 2 else "beside"


def _is_written_downwards(words: list[Word]) -> bool:
    """Whether a page is Chinese or Japanese in vertical lines, where each character stands below the one before."""
    steps = sum(
        len(word.text) == 1
        and bool(_IDEOGRAPH.match(word.text))
        and abs(word.left - before.left) < word.size / 2
        and 0 < word.baseline - before.baseline < word.size * 1.3
        for before, word in pairwise(words)
    )
    return steps > len(words) / 2


def _printed_words(characters: Any, visible: Box) -> Iterator[tuple[Direction, Word]]:
    """Join the characters that follow each other, both in the file and on the page, into words."""
    handle, box, x, y = characters.raw, raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    word: Word | None = None
    places: list[float] = []
    direction, was_right_to_left, is_after_space, last_index = _UPRIGHT, False, False, 0
    for index, character in _decoded(characters):
        if character.isspace():
            if raw.FPDFText_IsGenerated(handle, index) != 1:
                is_after_space = True
            elif word and character == " ":
                word.ends_here = True
            continue
        raw.FPDFText_GetLooseCharBox(handle, index, box)
        edges = (box.left, box.bottom, box.right, box.top)
        if edges[2] < visible[0] or edges[0] > visible[2] or edges[3] < visible[1] or edges[1] > visible[3]:
            continue
        raw.FPDFText_GetCharOrigin(handle, index, x, y)
        is_mark = unicodedata.category(character) == "Mn"
        if word and not is_after_space and not word.ends_here:
            left, baseline = direction.turn(x.value, y.value)
            right = box.right if direction == _UPRIGHT else direction.turn_box(edges)[2]
            gap = max(left - word.right, word.left - right)
            # A character that is drawn over the word's earlier ones belongs to another text.
            is_next = was_right_to_left or left >= word.last_left - word.size * 0.1
            is_level = abs(baseline - word.baseline) < word.size * (1 if is_mark else 0.15)
            is_alike = is_mark or (is_next and is_right_to_left(character) == was_right_to_left)
            if is_level and is_alike and gap < word.size * 0.2:
                word.text += character
                places.append(places[-1] if is_mark else right)
                word.left, word.right, word.last_left = min(word.left, left), max(word.right, right), left
                last_index = index
                continue
        if word:
            word.has_space_after = is_after_space
            yield direction, _in_written_order(word, places)
        direction, size = _direction_and_size(handle, index)
        left, baseline = direction.turn(x.value, y.value)
        _, top, right, bottom = direction.turn_box(edges)
        if not size / 3 < bottom - top < size * 3:  # some fonts are drawn at a scale of their own
            size = max(size if bottom == top else bottom - top, 0.1)
        word = Word(character, left, max(left, right), baseline, size, last_left=left)
        word.is_drawn_apart = _text_object(handle, index) != _text_object(handle, last_index)
        last_index, places = index, [right]
        was_right_to_left, is_after_space = is_right_to_left(character), False
    if word:
        yield direction, _in_written_order(word, places)


def _in_written_order(word: Word, places: list[float]) -> Word:
    """Order a right-to-left word by where its letters stand. PDFium turns some round, with their ligatures."""
    if is_right_to_left(word.text[0]):
        letters: list[tuple[float, str]] = []
        for place, character in zip(places, word.text, strict=True):
            if letters and unicodedata.category(character) == "Mn":
                character = letters.pop()[1] + character
            letters.append((round(place, 1), character))
        drawn = letters if places[0] < places[-1] else reversed(letters)
        word.text = "".join(letter for _, letter in sorted(drawn, key=lambda placed: -placed[0]))
    return word


def _text_object(handle: Any, index: int) -> int | None:
    return ctypes.cast(raw.FPDFText_GetTextObject(handle, index), ctypes.c_void_p).value


def _decoded(characters: Any) -> Iterator[tuple[int, str]]:
    """Each character with its index. PDFium gives one beyond U+FFFF in two halves."""
    first_half = 0
    for index in range(characters.count_chars()):
        code = raw.FPDFText_GetUnicode(characters.raw, index)
        if 0xD800 <= code < 0xDC00:
            first_half = code
            continue
        if 0xDC00 <= code < 0xE000:
            code = 0x10000 + ((first_half - 0xD800) << 10) + code - 0xDC00 if first_half else 0xFFFD
        first_half = 0
        if code in _WINGDINGS and _WINGDINGS_NAME.search(_font_name(characters.raw, index)):
            code = ord(_WINGDINGS[code])
        yield index, _LINE_END_HYPHENS.get(code) or chr(code if code < 0x110000 else 0xFFFD)


def _font_name(handle: Any, index: int) -> bytes:
    name = ctypes.create_string_buffer(200)
    raw.FPDFText_GetFontInfo(handle, index, name, len(name), None)
    return name.value


def _direction_and_size(handle: Any, index: int) -> tuple[Direction, float]:
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(handle, index, matrix)
    size = raw.FPDFText_GetFontSize(handle, index)
    degrees = math.degrees(math.atan2(matrix.b, matrix.a)) + (180 if size < 0 else 0)
    angle = math.radians(round(degrees / 15) * 15 % 360)  # the recognised text of a scan is never quite straight
    is_mirrored = matrix.a * matrix.d < matrix.b * matrix.c
    direction = Direction(round(math.cos(angle), 6), round(math.sin(angle), 6), is_mirrored)
    return direction, abs(size) * math.hypot(matrix.c, matrix.d)


def _filled_in_words(page: Any, form: Any, direction: Direction, printed: list[Word]) -> Iterator[Word]:
    """What was entered in the page's fields or typed onto it, each on the printed line that runs through its box."""
    baselines = {word.baseline for word in printed}
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation, box = raw.FPDFPage_GetAnnot(page, index), raw.FS_RECTF()
        is_shown = not raw.FPDFAnnot_GetFlags(annotation) & (raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW)
        lines = _entered_text(form, annotation).strip().splitlines() if is_shown else []
        raw.FPDFAnnot_GetRect(annotation, box)
        raw.FPDFPage_CloseAnnot(annotation)
        if not lines:
            continue
        left, top, right, bottom = direction.turn_box((box.left, box.bottom, box.right, box.top))
        size = min(_FIELD_TEXT_SIZE, max((bottom - top) / len(lines), 1))
        is_one_line = len(lines) == 1 and bottom - top < 3 * size
        first = (top + bottom) / 2 + size * 0.3 if is_one_line else top + size
        nearest = min(baselines, key=lambda baseline: abs(baseline - first), default=first)
        if abs(nearest - first) < size * 0.7:
            first = nearest
        for number, line in enumerate(lines):
            if text := " ".join(line.split()):
                yield Word(text, left, right, first + number * size, size, is_entered=True)


def _entered_text(form: Any, annotation: Any) -> str:
    subtype = raw.FPDFAnnot_GetSubtype(annotation)
    if subtype == raw.FPDF_ANNOT_FREETEXT:
        return _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
    if subtype != raw.FPDF_ANNOT_WIDGET:
        return ""
    match raw.FPDFAnnot_GetFormFieldType(form, annotation) if form else -1:
        case raw.FPDF_FORMFIELD_CHECKBOX | raw.FPDF_FORMFIELD_RADIOBUTTON:
            return "☒" if raw.FPDFAnnot_IsChecked(form, annotation) else "☐"
        case raw.FPDF_FORMFIELD_COMBOBOX | raw.FPDF_FORMFIELD_LISTBOX:
            # The field's value is a code, such as "2", and the page shows its label.
            labels = [
                _string(raw.FPDFAnnot_GetOptionLabel, form, annotation, option)
                for option in range(raw.FPDFAnnot_GetOptionCount(form, annotation))
                if raw.FPDFAnnot_IsOptionSelected(form, annotation, option)
            ]
            return ", ".join(labels) or _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)
        case raw.FPDF_FORMFIELD_TEXTFIELD:
            is_secret = raw.FPDFAnnot_GetFormFieldFlags(form, annotation) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
            return "" if is_secret else _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)
        case -1:  # joining PDFs often loses the list of fields, and keeps the fields
            if state := _string(raw.FPDFAnnot_GetStringValue, annotation, b"AS"):
                return "☐" if state == "Off" else "☒"
            return _string(raw.FPDFAnnot_GetStringValue, annotation, b"V")
    return ""


def _string(get: Callable[..., int], *arguments: Any) -> str:
    """Call one of PDFium's functions that say how long a text is, and then fill a buffer with it."""
    buffer = ctypes.create_string_buffer(max(get(*arguments, None, 0), 2))
    get(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), len(buffer))
    return buffer.raw[:-2].decode("utf-16-le", "replace")


if __name__ == "__main__":
    serve(lambda name, content: dump_pages(name, read_pdf(name, content)))
