import io
import zipfile

import pytest

from tests.support.documents import docx, pdf, xlsx
from workflows.lib.documents.errors import BadInput
from workflows.lib.documents.text import Page, read_text

pytestmark = pytest.mark.one_mode


def packed(name, content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(name, content)
    return file.getvalue()


def test_each_kind_of_file_gives_its_text():
    assert read_text("a.pdf", pdf("One", "", "Three", password="")) == [Page(1, "One"), Page(3, "Three")]
    assert (
        read_text("a.docx", docx("Invoice", [["Pan", "9.50"]], "Thanks"))[0].text == "Invoice\n\nPan | 9.50\n\nThanks"
    )
    assert [page.text for page in read_text("a.xlsx", xlsx(A=[["x", 1]], B=[["y"]]))] == ["A\nx | 1", "B\ny"]
    assert read_text("a.md", "# Our café\r\nIt is open.".encode("cp1252")) == [
        Page(None, "# Our café\nIt is open.", guessed_encoding="cp1252")
    ]


def test_a_scanned_page_among_others_leaves_a_note():
    first, second = read_text("a.pdf", pdf("Invoice 7", None))
    assert (first.is_scan, second.is_scan) == (False, True)
    assert "Page 2 is a scan" in second.text


@pytest.mark.parametrize(
    ("cause", "make"),
    [
        ("has no text", lambda: pdf("")),
        ("password", lambda: pdf("Secret", password="open")),
        ("damaged", lambda: pdf("Cut off")[:300]),
        ("damaged", lambda: docx("Cut off")[:3000]),
        ("is a picture", lambda: b"\x89PNG\r\n\x1a\n" + bytes(50)),
        ("is an archive", lambda: packed("a.csv", "a,b")),
        ("unpacks to more than", lambda: packed("word/document.xml", bytes(61_000_000))),
        ("not a kind of file", lambda: bytes(range(128)) * 4),
    ],
)
def test_a_file_that_cannot_be_read_says_why(cause, make):
    with pytest.raises(BadInput, match=f"“it”.*{cause}"):
        read_text("it", make())
