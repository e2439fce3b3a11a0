import io
import os

import pytest
from fpdf import FPDF
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from workflows.lib.documents import reader_process
from workflows.lib.documents.errors import BadInput
from workflows.lib.documents.items import read_items
from workflows.lib.documents.layout import Word, lay_out
from workflows.lib.documents.pdf import read_pdf
from workflows.lib.documents.sheet import ReadOptions
from workflows.resources.knowledge.changes import add_document, create_collection

pytestmark = pytest.mark.one_mode


def drawn(*pieces, more=lambda file: None):
    """The text of a page with (x, y, text) or (x, y, text, size), drawn in this order. y grows downwards."""
    file = FPDF(unit="pt")
    file.add_page()
    for x, y, text, *size in pieces:
        file.set_font("helvetica", size=size[0] if size else 10)
        file.text(x, y, text)
    more(file)
    return text_of(bytes(file.output()))


def text_of(content):
    [page] = read_pdf("a.pdf", content)
    return page.text


def table(columns, *rows, step=14):
    return [
        (x, 100 + step * at, text) for at, row in enumerate(rows) for x, text in zip(columns, row, strict=True) if text
    ]


def handwritten(content, *annotations, font=b""):
    """A one-page PDF with this content stream, and these annotations as its form's fields."""
    fields = b" ".join(b"%d 0 R" % (6 + at) for at in range(len(annotations)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[%s]>>>>" % fields,
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R/Annots[%s]" % fields
        + b"/Resources<</Font<</F 5 0 R>>>>>>",
        b"<</Length %d>>stream\n%s\nendstream" % (len(content), content),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica%s>>" % font,
        *(b"<</Type/Annot/Subtype/Widget%s>>" % annotation for annotation in annotations),
    ]
    file = io.BytesIO()
    file.write(b"%PDF-1.7\n")
    for number, body in enumerate(objects, 1):
        file.write(b"%d 0 obj\n%s\nendobj\n" % (number, body))
    return file.getvalue() + b"trailer<</Root 1 0 R>>\n%%EOF"


@pytest.mark.parametrize("step", [14, 30], ids=["close rows", "rows far apart"])
def test_a_table_keeps_its_empty_cells_in_whatever_order_it_is_drawn(step):
    rows = [("", "Net", "Discount", "Total"), ("Pan", "24.99", "", "24.99"), ("Pot", "10.00", "1.00", "9.00")]
    text = drawn(*reversed(table((50, 200, 280, 360), *rows, step=step)))
    assert list(filter(None, text.splitlines())) == [
        "| Net | Discount | Total",
        "Pan | 24.99 | | 24.99",
        "Pot | 10.00 | 1.00 | 9.00",
    ]


def test_a_centred_heading_is_over_its_values():
    pieces = table((50, 230, 330), ("Town", "Staff", "Reason")) + table(
        (50, 180, 330), ("",) * 3, ("Ulm", "15", "Sale")
    )
    assert drawn(*pieces) == "Town | Staff | Reason\nUlm | 15 | Sale"


def test_headings_that_nearly_touch_are_parted_by_the_values_below():
    pieces = table((50, 200, 243, 330), ("Item", "Discount", "Tax", "Total"), ("Pan", "5.00", "19%", "20.00"))
    assert drawn(*pieces).splitlines()[0] == "Item | Discount | Tax | Total"


def test_two_columns_of_prose_are_read_one_after_the_other():
    left = [
        "Goods may be sent back to us within",
        "thirty days of the day on which they",
        "were handed over to you by our own",
        "courier.",
    ]
    right = [
        "Parcels are sent on each working day",
        "and reach most towns on the next one",
        "unless the roads have been closed by",
        "snow.",
    ]
    text = drawn(*table((50, 300), *zip(left, right, strict=True), step=12))
    assert text.split() == " ".join(left + right).split()


def test_raised_and_struck_digits_stay_out_of_a_number():
    pieces = [(50, 100, "90"), (70, 100, "75"), (81.2, 96, "2", 6), (50, 130, "Paid in full")]

    def lines(file):
        file.line(50, 97, 61, 97)
        file.line(20, 127, 400, 127)  # a rule that happens to cross a line

    assert drawn(*pieces, more=lines) == "~~90~~ | 75^2\n\nPaid in full"


def test_the_boxes_of_a_printed_form_show_which_is_ticked():
    def boxes(file):
        file.set_fill_color(255)
        for x in (100, 160):
            file.rect(x, 92, 9, 9, "F")
            file.rect(x, 92, 9, 9)
        file.line(160, 92, 169, 101)

    assert drawn((50, 100, "Insured:"), (113, 100, "Yes"), (173, 100, "No"), more=boxes) == "Insured: ☐ Yes | ☒ No"


def test_what_was_filled_in_stands_beside_its_label_and_what_is_not_shown_is_left_out():
    labels = b"BT /F 10 Tf 50 700 Td (Amount:) Tj 0 -14 Td (Plan:) Tj 0 -14 Td (Agreed:) Tj 0 -14 Td (PIN:) Tj ET"
    content = handwritten(
        labels,
        b"/FT/Tx/T(a)/V(412.80)/Rect[100 697 200 710]",
        b"/FT/Ch/Ff 131072/T(b)/V(2)/Opt[[(1)(Basic)][(2)(Plus)]]/Rect[100 683 200 696]",
        b"/FT/Btn/T(c)/V/Yes/AS/Yes/AP<</N<</Yes 4 0 R>>>>/Rect[100 669 110 682]",
        b"/FT/Tx/Ff 8192/T(d)/V(1234)/Rect[100 655 200 668]",
        b"/FT/Tx/F 2/T(e)/V(hidden)/Rect[300 697 400 710]",
    )
    assert text_of(content) == "Amount: | 412.80\nPlan: | Plus\nAgreed: ☒\nPIN:"


def test_a_right_to_left_line_is_read_from_the_right_with_its_figures_as_they_are():
    font = b"/FirstChar 97/LastChar 100/Widths[500 500 500 500]"
    font += b"/Encoding<</Differences[97/uni05D0/uni05D1/uni05D2/uni05D3]>>"
    content = handwritten(b"BT /F 10 Tf 50 700 Td (dc) Tj 100 0 Td (cba) Tj ET", font=font)
    assert text_of(content) == "אבג | גד"
    words = [Word("אבג", 100, 115, 0, 10), Word("12.50", 72, 97, 0, 10), Word("גד", 59, 69, 0, 10)]
    assert lay_out(words) == "אבג 12.50 גד"


def test_a_turned_page_is_read_as_an_upright_one():
    content = handwritten(b"BT /F 10 Tf 0 1 -1 0 100 50 Tm (Total) Tj 200 0 Td (9.50) Tj -200 -12 Td (Paid) Tj ET")
    assert text_of(content) == "Total | 9.50\nPaid"


@given(
    st.lists(
        st.tuples(st.integers(0, 25), st.integers(0, 60), st.sampled_from([6, 10, 20]), st.booleans()), max_size=25
    )
)
def test_wherever_figures_stand_none_is_lost_or_joined_to_another(places):
    words = [
        Word(str(1000 + at), x * 21, x * 21 + 18, y * 2, size, is_drawn_apart=is_apart)
        for at, (x, y, size, is_apart) in enumerate(places)
    ]
    assert sorted(lay_out(words).replace("|", " ").replace("^", " ").split()) == [word.text for word in words]


def test_a_reader_is_stopped_at_its_limits(tmp_path, monkeypatch):
    (tmp_path / "greedy.py").write_text(
        "from workflows.lib.documents.reader_process import serve\n"
        "serve(lambda name, content, size: bytes(size) if size else any(iter(int, 1)))"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(BadInput, match="takes more than 1 seconds"):
        reader_process.run_reader("greedy", "a.pdf", b"", seconds=1, size=0)
    with pytest.raises(BadInput, match="needs too much memory"):
        reader_process.run_reader("greedy", "a.pdf", b"", size=reader_process.READER_MEMORY)


def test_a_batch_shares_a_reader_in_which_no_file_affects_the_next(tmp_path, monkeypatch):
    (tmp_path / "counting.py").write_text(
        "import os\n"
        "from workflows.lib.documents.reader_process import serve\n"
        "seen = []\n"
        "def read(name, content):\n"
        "    seen.append(name)\n"
        "    print('noise', flush=True)\n"
        "    return b'%d %d %s' % (os.getppid(), len(seen), content) if content else os.abort()\n"
        "serve(read)"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with reader_process.keep_readers():
        program, count, content = reader_process.run_reader("counting", "a.pdf", b"a" * 200_000).split()
        assert (count, content) == (b"1", b"a" * 200_000)
        with pytest.raises(BadInput, match=r"“b.*damaged"):
            reader_process.run_reader("counting", "b.pdf", b"")
        assert reader_process.run_reader("counting", "c.pdf", b"c").split() == [program, b"1", b"c"]
    with pytest.raises(ProcessLookupError):
        os.kill(int(program), 0)


def test_a_reader_that_cannot_start_is_not_blamed_on_the_file():
    with pytest.raises(RuntimeError, match="No module named"):
        reader_process.run_reader("not_installed", "a.pdf", bytes(200_000))


def test_a_large_picture_on_a_page_of_text_is_reported_and_a_logo_is_not(db):
    file, said = FPDF(), []
    file.set_font("helvetica", size=11)
    for place in ((160, 100, 40, 20), (20, 100, 170, 90), (0, 0, 210, 297)):
        file.add_page()
        file.image(Image.new("L", (40, 60), 200), *place)
        file.multi_cell(0, 6, "The amounts are as follows. " * 12)
    [item] = read_items("a.pdf", bytes(file.output()), ReadOptions(), said.append)
    assert not item["is_scan"] and item["text"].count("amounts") == 36
    assert said == [
        ("“a.pdf”: On page 2, a large picture beside the text is left out. Any words in it were not read.", True),
        ("“a.pdf”: On page 3, a large picture behind the text is left out. Any words in it were not read.", False),
    ]
    warnings = []
    add_document(create_collection("Terms", by=None), "a.pdf", bytes(file.output()), by=None, warn=warnings.append)
    assert warnings == [remark.text for remark in said]
