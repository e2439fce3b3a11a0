import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workflows.lib.documents.word import read_word
from workflows.resources.knowledge.passages import split_into_chunks

pytestmark = pytest.mark.one_mode
USUAL = (
    "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
    "http://schemas.openxmlformats.org/officeDocument/2006/relationships",
)
STRICT = ("http://purl.oclc.org/ooxml/wordprocessingml/main", "http://purl.oclc.org/ooxml/officeDocument/relationships")


def pages(body, spaces=USUAL, **parts):
    """Read a file with this body, and parts such as styles, numbering and footnotes. Its link has the id "link"."""
    main, related = spaces
    links = [f'Id="{name}" Type="{related}/{name}" Target="{name}.xml"' for name in parts]
    links.append(f'Id="link" Type="{related}/hyperlink" Target="https://shop.example/a" TargetMode="External"')
    with zipfile.ZipFile(file := io.BytesIO(), "w") as package:
        for name, xml in {"document": f"<w:body>{body}</w:body>", **parts}.items():
            tag = {"footer": "ftr"}.get(name, name)
            package.writestr(f"word/{name}.xml", f'<w:{tag} xmlns:w="{main}" xmlns:r="{related}">{xml}</w:{tag}>')
        listed = "".join(f"<Relationship {link}/>" for link in links)
        space = "http://schemas.openxmlformats.org/package/2006/relationships"
        package.writestr("word/_rels/document.xml.rels", f'<Relationships xmlns="{space}">{listed}</Relationships>')
    return [page for page in read_word("a.docx", file.getvalue()) if page.text]


def run(text, look=""):
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(content, settings=""):
    return f"<w:p><w:pPr>{settings}</w:pPr>{content if content.startswith('<') else run(content)}</w:p>"


def cell(content="", settings=""):
    return f"<w:tc><w:tcPr>{settings}</w:tcPr>{content if content.startswith('<') else paragraph(content)}</w:tc>"


def table(*rows):
    return "<w:tbl>" + "".join(f"<w:tr>{''.join(row)}</w:tr>" for row in rows) + "</w:tbl>"


def wide(text, columns):
    return cell(text, f'<w:gridSpan w:val="{columns}"/>')


def test_a_passage_is_cited_under_the_headings_that_have_a_headings_style():
    styles = (
        '<w:style w:styleId="Kop1"><w:name w:val="heading 1"/></w:style>'
        '<w:style w:styleId="Own"><w:name w:val="Ours"/><w:pPr><w:outlineLvl w:val="1"/></w:pPr></w:style>'
    )
    body = [
        ("Returns", "Kop1"),
        ("can I send shoes back?", "Own"),
        ("Customer Service", ""),
        ("They take shoes back within thirty days, if unworn.", ""),
        ("Delivery", "Kop1"),
        ("It is free.", ""),
    ]
    xml = "".join(paragraph(text, f'<w:pStyle w:val="{style}"/>') for text, style in body)
    chunks = split_into_chunks(pages(xml, styles=styles, footer=paragraph("Shop Ltd.")), is_markdown=False)
    assert [(chunk.heading, chunk.text[:10]) for chunk in chunks] == [
        ("Returns › can I send shoes back?", "Customer S"),
        ("Delivery", "It is free"),
        ("", "Shop Ltd."),
    ]


@pytest.mark.parametrize("spaces", [USUAL, STRICT], ids=["usual", "strict"])
def test_a_note_follows_its_paragraph_and_a_link_keeps_its_address(spaces):
    link = f'<w:hyperlink r:id="link">{run("here")}</w:hyperlink>'
    body = paragraph(run("Pay 20") + '<w:r><w:footnoteReference w:id="7"/></w:r>' + run(" ") + link) + paragraph("End")
    [page] = pages(body, spaces, footnotes=f'<w:footnote w:id="7">{paragraph("Net.")}</w:footnote>')
    assert page.text == "Pay 20[1] here (https://shop.example/a)\n\n[1] Net.\n\nEnd"


@given(st.lists(st.integers(0, 1), max_size=12))
def test_clauses_are_numbered_as_word_counts_them(depths):
    levels = "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="1"/><w:numFmt w:val="{form}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for at, (form, text) in enumerate([("decimal", "%1."), ("lowerLetter", "%1(%2)")])
    )
    numbering = f'<w:abstractNum w:abstractNumId="3">{levels}</w:abstractNum>'
    numbering += '<w:num w:numId="1"><w:abstractNumId w:val="3"/></w:num>'
    body, expected, clause, letter = "", [], 0, 0
    for depth in [0, *depths]:
        body += paragraph("x", f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="1"/></w:numPr>')
        clause, letter = (clause, letter + 1) if depth else (clause + 1, 0)
        expected.append(f"{clause}({chr(96 + letter)}) x" if depth else f"{clause}. x")
    assert pages(body, numbering=numbering)[0].text.split("\n\n") == expected


@pytest.mark.parametrize(
    ("first", "second", "text"),
    [
        ("<w:strike/>", "", "~~90~~ 75"),
        ("<w:dstrike/>", "", "~~90~~ 75"),
        ('<w:rStyle w:val="Old"/>', "", "~~90~~ 75"),
        ('<w:strike w:val="0"/>', "<w:b/>", "9075"),
        ("<w:vanish/>", "", "75"),
        ("", '<w:vertAlign w:val="superscript"/>', "90^75"),
        ("", '<w:vertAlign w:val="subscript"/>', "90_75"),
    ],
)
def test_digits_join_only_if_they_look_like_one_number(first, second, text):
    styles = '<w:style w:styleId="Old"><w:rPr><w:strike/></w:rPr></w:style>'
    assert pages(paragraph(run("90", first) + run("75", second)), styles=styles)[0].text == text


def test_tracked_changes_are_read_as_accepted():
    body = paragraph(f"<w:del><w:r><w:delText>90</w:delText></w:r></w:del><w:ins>{run('75')}</w:ins>")
    assert pages(body)[0].text == "75"


def test_a_grid_keeps_its_empty_and_merged_cells():
    rows = [
        [cell(), cell("Basic"), cell("Plus")],
        [cell("Price", '<w:vMerge w:val="restart"/>'), cell(), cell("25")],
        [cell("", "<w:vMerge/>"), wide("On request", 2)],
    ]
    assert pages(table(*rows))[0].text == "| Basic | Plus\nPrice | | 25\nPrice | On request | On request"


def test_a_form_gives_each_cell_once_and_a_table_within_it_keeps_its_rows():
    inner = table([cell("Pan"), cell("2")], [cell("Pot"), cell("3")])
    form = table([cell("Sum"), wide("50", 2)], [wide("Name", 2), cell("Ann")], [wide(inner, 3)])
    assert pages(form)[0].text == "Sum | 50\nName | Ann\n\nPan | 2\nPot | 3"
