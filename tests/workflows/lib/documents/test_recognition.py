import math
import os
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.support.scans import encoded, pdf_of, photographed, printed
from workflows.lib.documents import recognition
from workflows.lib.documents.errors import BadInput
from workflows.lib.documents.page import Page
from workflows.lib.documents.scan_marks import ScanMark, marks_in, ref_of, with_page_texts
from workflows.lib.documents.scans import read_with_recognition
from workflows.lib.documents.text_lines import Piece, as_lines

pytestmark = pytest.mark.one_mode
PAGE = printed("Invoice 6609", ("Shipping", "9.60"), ("Total", "196.90"), width=560)
TEXT = "Invoice 6609\nShipping | 9.60\nTotal | 196.90"


def test_a_photo_is_read_in_lines_with_nothing_fetched_or_reported(monkeypatch):
    def refuse(*_):
        raise AssertionError("It reached for the network.")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    recognition._engine.cache_clear()
    assert read_with_recognition("photo.jpg", photographed(PAGE)) == [Page(1, TEXT)]
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_page_is_read_whichever_way_up_it_was_scanned(degrees):
    assert recognition.recognise(encoded(PAGE.rotate(degrees, expand=True), "JPEG")) == TEXT


def test_a_blank_page_is_passed_over_and_an_illegible_one_is_not():
    blank, smudged = Image.new("RGB", (300, 200), "white"), Image.effect_noise((300, 200), 90)
    pages = read_with_recognition("a.pdf", pdf_of("Terms of sale", blank, smudged))
    assert [(page.number, page.is_scan) for page in pages] == [(1, False), (3, True)]


@pytest.mark.parametrize(
    ("read", "kept"),
    [("Invoice number 4455", "Invoice number 4455"), ("45", "45 [unreadable]"), ("Tιμλóγι πληση 45", "[unreadable]")],
)
def test_letters_that_the_model_does_not_know_are_not_dropped_silently(read, kept):
    """The last two are what it made of a Russian and a Greek heading."""
    assert recognition._with_doubt_marked(Piece(read, [(0, 0), (380, 0), (380, 38), (0, 38)]), 0.99).text == kept


def test_without_the_extra_the_refusal_names_it_and_typed_text_is_kept(monkeypatch):
    monkeypatch.setattr(recognition, "is_installed", lambda: False)
    with pytest.raises(BadInput, match=r"“a.png” is a scan or a picture.*handrail\[ocr\]"):
        read_with_recognition("a.png", encoded(PAGE))
    stamp = "Received by the mail room on 3 May 2030, sheet 1 of 1"
    _, scan, typed = read_with_recognition("a.pdf", pdf_of("Terms of sale", PAGE, stamp=stamp))
    assert scan.is_scan and typed == Page(2, stamp)


@given(st.floats(-8, 8), st.integers(1, 12), st.integers(1, 4), st.randoms())
def test_each_piece_stays_in_its_line_however_the_page_is_tilted(degrees, rows, columns, random):
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))

    def piece(row, column):
        corners = [(column * 400 + x, row * 40 + y) for x, y in ((0, 0), (150, 0), (150, 28), (0, 28))]
        return Piece(f"{row}.{column}", [(x * cos - y * sin, x * sin + y * cos) for x, y in corners])

    lines = [[piece(row, column) for column in range(columns)] for row in range(rows)]
    shuffled = random.sample([one for line in lines for one in line], rows * columns)
    assert as_lines(shuffled) == "\n".join(" | ".join(one.text for one in line) for line in lines)


@given(st.uuids(), st.integers(1, 1000), st.text())
def test_a_mark_is_found_again_in_any_text_and_is_filled_once(key, page, around):
    mark = ScanMark(ref_of(key.hex), page)
    filled = with_page_texts(text := f"{around}{mark}{around}", lambda _: "Total 5")
    assert (marks_in(text), marks_in(filled)) == ([mark], [ScanMark(mark.ref, page, is_recognised=True)])
    assert with_page_texts(filled, lambda _: "Other") == filled
