import csv
import io
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from workflows.lib.documents.export import as_csv, as_xlsx, unescape_formula

pytestmark = pytest.mark.one_mode
CELLS = st.text("=+-@ \t\r\n;,\"'1A(\x00\x07", max_size=6)


def test_numbers_stay_numbers_and_codes_stay_text():
    row = ["-12.50", 3, "00123", "12345678901234567890", "=1+1", "#N/A", None]
    assert (
        as_csv(list("abcdefg"), [row]).decode("utf-8-sig").split()[1]
        == "-12.50,3,00123,12345678901234567890,'=1+1,#N/A,"
    )
    cells = load_workbook(io.BytesIO(as_xlsx(list("abcdefg"), [row]))).active[2]
    assert [cell.value for cell in cells] == [-12.5, *row[1:]]
    assert (cells[0].number_format, cells[4].data_type, cells[5].data_type) == ("0.00", "s", "s")


@given(CELLS, CELLS)
def test_no_csv_cell_starts_a_formula(heading, value):
    text = as_csv([heading], [[value]]).decode("utf-8-sig")
    for row in csv.reader(io.StringIO(text, newline="")):
        assert all(re.fullmatch(r"-\d+", cell) or not re.match(r"\s*[=+@-]", cell) for cell in row)
    assert not re.search(r";\s*[=@]", text)


@settings(max_examples=10)
@given(st.lists(CELLS, min_size=20, max_size=20))
def test_no_workbook_cell_is_a_formula(values):
    sheet = load_workbook(io.BytesIO(as_xlsx(["=A1", *values], [["=A1", *values]]))).active
    assert {cell.data_type for row in sheet for cell in row} <= {"s", "n"}


@given(st.text("=+-@ \t\r\n;\"'1A", max_size=8))
def test_the_guards_of_a_csv_cell_come_off_again(value):
    _, (cell, _) = csv.reader(io.StringIO(as_csv(["a", "b"], [[value, "x"]]).decode("utf-8-sig"), newline=""))
    assert unescape_formula(cell) == value
