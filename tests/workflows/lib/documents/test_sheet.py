import csv
import io
import json
import zipfile
from datetime import date, datetime

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from openpyxl import Workbook

from tests.support.documents import pdf, saved, xlsx
from workflows.lib.documents.decoding import ENCODINGS, decode
from workflows.lib.documents.errors import BadInput
from workflows.lib.documents.limits import MAX_SHEET_ROWS
from workflows.lib.documents.sheet import ReadOptions, choose_grid, read_grids, read_sheet
from workflows.lib.region import Region

pytestmark = pytest.mark.one_mode
CLEAN = "Zip,Name,Country,Total,Due\n00123,Zoë Müller,NA,1234.50,2030-12-31\n10115,José,DE,-2.00,2030-01-02\n"
ROWS = [line.split(",") for line in CLEAN.splitlines()]
GERMAN = "Zip;Name;Country;Total;Due\n00123;Zoë Müller;NA;1.234,50 €;31.12.2030\n10115;José;DE;-2,00 €;02.01.2030\n"
AMERICAN = CLEAN.replace("1234.50,2030-12-31", '"$1,234.50",12/31/2030').replace("-2.00,2030-01-02", "(2.00),1/2/2030")


def sheet_of(content, name="file.csv", **said):
    content = content.encode() if isinstance(content, str) else content
    options = ReadOptions(**said)
    return read_sheet(name, choose_grid(name, read_grids(name, content, options), options.sheet), options)


def read(content, name="file.csv", **said):
    sheet = sheet_of(content, name, **said)
    if sheet.doubts:
        raise sheet.doubts[0]
    return [sheet.columns, *(cells for _, cells in sheet.rows())]


def ods(rows):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as packed:
        packed.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        packed.writestr("META-INF/manifest.xml", "<manifest/>")
        packed.writestr("content.xml", f'<office:body><table:table table:name="A">{rows}</table:table></office:body>')
    return file.getvalue()


def ods_row(cells, row="", cell=""):
    made = (
        f'<table:table-cell {cell} office:value-type="string"><text:p>{one}</text:p></table:table-cell>'
        for one in cells
    )
    return f"<table:table-row {row}>{''.join(made)}</table:table-row>"


SAVED_AS = {
    "German Excel": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "American Excel": AMERICAN.encode("utf-8-sig"),
    "Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-le"),
    "an old Mac": CLEAN.replace("\n", "\r").encode("mac_roman"),
    "a sep line": "sep=|\n" + CLEAN.replace(",", "|"),
    "a title": "Orders, December 2030\n\n" + GERMAN,
    "a padded title": "Orders;;;;\nPrinted:;1.1.2031;;;\n" + GERMAN,
    "blank rows and columns": ",,,\n" + "".join(f",{line},,\n,,\n" for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", " , ").replace("ë ", "e\u0308\u00a0"),
    "protected zeros": CLEAN.replace("00123", '="00123"'),
    "a row of totals": CLEAN + "Total,,,1232.50,\n",
    "repeated headings": CLEAN.replace("10115", ",".join(ROWS[0]) + "\n10115"),
    "a code fence": f"```csv\n{CLEAN}```\n",
    "a workbook": xlsx(Cover=[["Read me"]], Orders=[[], [None, "Orders"], *([None, *row] for row in ROWS)]),
    "OpenDocument": ods("".join(map(ods_row, ROWS))),
    "JSON": json.dumps({"count": 2, "orders": [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]}),
    "JSON Lines": "\n".join(json.dumps(dict(zip(ROWS[0], row, strict=True))) for row in ROWS[1:]),
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_a_file_as_people_save_it_gives_the_rows_of_a_clean_one(how):
    assert read(SAVED_AS[how]) == ROWS


@pytest.mark.parametrize(
    ("encoding", "region", "names"),
    [
        ("cp1251", "", "Иван Петров из Москвы"), ("cp1252", "", "Søren Ångström"), ("cp1252", "", "£5 for a café"),
        ("cp1253", "", "Γιώργος Παπαδόπουλος"), ("cp932", "", "山田太郎 東京都"),
        ("cp1250", "pl_PL", "Michał Wałęsa"), ("cp1250", "cs_CZ", "Jiří Dvořák"), ("cp1254", "tr_TR", "Ayşe Yıldız"),
        ("cp949", "de_DE", "김철수 서울특별시"), ("cp874", "th_TH", "สมชาย กรุงเทพมหานคร"),
    ],
)  # fmt: skip
def test_windows_encodings_are_told_apart_and_the_guess_is_named(encoding, region, names):
    sheet = sheet_of(f"Id;Name\n1;{names}\n2;{names}\n".encode(encoding), region=Region(region))
    assert next(sheet.rows())[1] == ["1", names]
    assert sheet.guessed_encoding == encoding
    assert ENCODINGS[encoding] in sheet.notes[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_unicode_is_no_guess_however_late_its_first_accent(encoding):
    decoded = decode("a.txt", ("plain\n" * 40_000 + "Zoë").encode(encoding))
    assert (decoded.text[-3:], decoded.guessed_encoding, decoded.notes) == ("Zoë", "", [])


def test_a_guessed_encoding_can_be_changed():
    content = "Name;Town\nJiří;Plzeň\n".encode("cp1250")
    assert read(content, encoding="cp1250")[1] == ["Jiří", "Plzeň"]
    assert sheet_of(content, encoding="cp1250").notes == []
    with pytest.raises(BadInput, match=r"on line 2.*another encoding"):
        read(content, encoding="utf-8")
    with pytest.raises(BadInput, match="“rot13” is not an encoding"):
        read(content, encoding="rot13")


@pytest.mark.parametrize(
    "values",
    [
        ["00123", "1,50"], ["+49 171 234 567", "+49 172 345 678"], ["612 345 678", "699 123 456"],
        ["1.2.10", "1.10.12"], ["1.10", "2.0"], ["192.168.100.200", "192.168.100.201"],
        ["2030-12-31T10:00:00Z", "2030-01-02"], ["NA", "null"], ["12345678901234567890", "1e5"], ["5%", "7,5%"],
    ],
)  # fmt: skip
def test_ids_phone_numbers_versions_and_clean_values_are_left_alone(values):
    assert [row[1] for row in read("A;B\n" + "".join(f"x;{value}\n" for value in values))[1:]] == values


def test_an_ambiguous_column_names_its_line_and_value_until_it_is_answered():
    text = "Item;Weight;Due\nA;5;\nB;1.234;01/02/2024\n"
    numbers, dates = sheet_of(text).doubts
    assert "line 3, column “Weight”: “1.234”" in str(numbers)
    assert "line 3, column “Due”: “01/02/2024”" in str(dates)
    assert read(text, decimal_mark=",", date_order="dmy")[2] == ["B", "1234", "2024-02-01"]
    assert read(text, as_written=True)[2] == ["B", "1.234", "01/02/2024"]


def test_other_columns_settle_an_ambiguous_one_and_the_notes_say_so():
    sheet = sheet_of("Count;Price\n1.234;2,50\nn/a;3\n")
    assert [cells for _, cells in sheet.rows()] == [["1234", "2.50"], ["n/a", "3"]]
    assert "“Count” holds numbers: 1.234 becomes 1234." in sheet.notes
    assert read("Item,Weight\nA,1.234\n")[1] == ["A", "1.234"]


def test_a_single_column_is_not_split_at_its_commas():
    assert read("Price\n1,50\n2,75\n") == [["Price"], ["1.50"], ["2.75"]]
    assert read("Name\nLee, Ann\nRoe, Bo\n") == [["Name"], ["Lee, Ann"], ["Roe, Bo"]]


def test_headings_are_made_distinct_and_short_rows_are_filled():
    assert read("a,A,,a 2\n1,2,3,4\n5\n") == [["a", "A 3", "Column 3", "a 2"], ["1", "2", "3", "4"], ["5", "", "", ""]]


def test_a_workbook_gives_what_excel_shows():
    book = Workbook()
    book.active.append(["Sum", "Whole", "Exact", "Day", "Time", "Zip"])
    book.active.append([0.1 + 0.2, 12.0, 1.234, date(2030, 1, 2), datetime(2030, 1, 2, 9, 30), 123])
    shown = ["0.3", "12", "1.234", "2030-01-02", "2030-01-02 09:30:00"]
    assert read(saved(book), "a.xlsx")[1] == [*shown, "123"]
    book.active["F2"].number_format = "00000"
    assert read(saved(book), "a.xlsx")[1] == [*shown, "00123"]


def test_a_value_in_the_far_corner_of_a_sheet_costs_no_memory():
    book = Workbook()
    book.active.append(["A", "B"])
    book.active.append(["x", "y"])
    book.active["XFD200000"] = "stray"
    assert read(saved(book), "a.xlsx")[1:] == [["x", "y", ""], ["", "", "stray"]]


def test_nested_json_becomes_columns_and_lines_of_words():
    text = """{"A1": {"to": {"city": "Oslo"}, "items": [{"name": "Pan", "price": 9.50}, {"name": "Lid"}],
                      "tags": [1, true]},
               "A2": {"to": null}}"""
    assert read(text, "orders.json") == [
        ["id", "to city", "items", "tags"],
        ["A1", "Oslo", "name: Pan, price: 9.50\nname: Lid", "1, true"],
        ["A2", "", "", ""],
    ]


FAULTS = {
    "line 2 opens a quotation mark": 'a,b\n1,"x\n2,y\n3,"z"\n',
    "line 3 opens a quotation mark": 'a,b\n1,x\n2,"y',
    "line 3 has more cells": "a,b\n1,2\n3,4,5\n6,7\n",
    "line 2 has a cell of 10,001": "a,b\n1," + "x" * 10_001,
    "101 columns": ",".join(f"c{number}" for number in range(101)),
    "more than 200,000 rows": "a,b\n" + "1,2\n" * (MAX_SHEET_ROWS + 200),
    "on line 2. Save it again": "a,éééé\n1,é".encode()[:-1],
    "not valid JSON at line 1": '[{"a": 1},',
    "nested more than": '[{"a":' + "[" * 100 + "]" * 100 + "}]",
    "not a spreadsheet": pdf("Hello"),
    "4,000,000 cells": ods(ods_row("x", 'table:number-rows-repeated="9000"', 'table:number-columns-repeated="1000"')),
    "is empty": " \n",
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_named(cause):
    with pytest.raises(BadInput, match=cause):
        read(FAULTS[cause])


WORDS = st.text("abcé\"',;\t\n| ", max_size=6).map(lambda text: f"a{text}z")


@given(st.lists(st.lists(WORDS, min_size=3, max_size=3), max_size=6), st.sampled_from(",;\t"))
@example([["az", 'a;"z', "a\n;z"]], ",")
def test_what_a_csv_writer_writes_comes_back(rows, separator):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows([["One", "Two", "Three"], *rows])
    assert read(file.getvalue()) == [["One", "Two", "Three"], *rows]


@st.composite
def damaged(draw):
    whole = draw(st.sampled_from(list(SAVED_AS.values())))
    whole = whole.encode() if isinstance(whole, str) else whole
    at = draw(st.integers(0, len(whole)))
    return whole[:at] + draw(st.binary(max_size=4)) + whole[at + draw(st.integers(0, 40)) :]


JSON = st.recursive(st.none() | st.text(max_size=2), lambda one: st.lists(one) | st.dictionaries(st.text("aA"), one))


@given(st.binary() | damaged() | st.text('a1,;."\n\t{}[]:').map(str.encode) | JSON.map(json.dumps))
def test_any_bytes_give_even_rows_or_a_named_error(content):
    for name in ("file.csv", "file.json"):
        try:
            columns, *rows = read(content, name)
        except BadInput as error:
            assert name in str(error)
        else:
            assert len({one.casefold() for one in columns}) == len(columns) > 0
            assert all(len(row) == len(columns) and "\x00" not in "".join(row) for row in rows)
