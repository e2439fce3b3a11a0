from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workflows.lib.documents.errors import AmbiguousValue, BadInput
from workflows.lib.documents.notation import read_date, read_number

pytestmark = pytest.mark.one_mode


@pytest.mark.parametrize(
    "text", ["1.234,50", "1,234.50", "1 234,50", "1\u202f234,50 €", "CHF 1'234.50", "$1,234.50", "1.23450E+03"]
)
def test_an_amount_is_read_in_any_local_form(text):
    assert str(read_number(text)) == "1234.50"


@pytest.mark.parametrize("text", ["(12.00)", "($12.00)", "-$12.00", "$-12.00", "12,00-", "−12,00"])
def test_each_way_to_write_a_minus_is_read(text):
    assert read_number(text) == -12


@pytest.mark.parametrize("text", ["", "INV 1001", "1.2.3", "12-14", "1,23,4", "NaN", "1e999", "--1", "1.23457E+11"])
def test_what_is_no_number_is_refused(text):
    with pytest.raises(BadInput, match="not a number"):
        read_number(text)


def test_what_reads_two_ways_needs_an_answer():
    with pytest.raises(AmbiguousValue, match=r"1234 or a decimal number, 1\.234"):
        read_number("1.234")
    with pytest.raises(AmbiguousValue, match="1 February 2024 or 2 January 2024"):
        read_date("01/02/2024")
    assert (read_number("1.234", ","), read_number("1.234", ".")) == (1234, Decimal("1.234"))
    assert read_date("01/02/2024", "mdy") == date(2024, 1, 2)


@given(st.decimals(-(10**12), 10**12, places=2), st.sampled_from([",.", ".,", " ,", "'."]))
def test_any_amount_comes_back_exactly(amount, marks):
    assert read_number(f"{amount:,}".translate(str.maketrans(",.", marks))) == amount


@given(st.dates(date(1970, 1, 1), date(2068, 1, 1)))
def test_any_date_comes_back_from_each_form(day):
    for form in ("%d/%m/%Y", "%d.%m.%y", "%Y/%m/%d", "%d-%b-%y", "%A, %B %d, %Y", "%d/%m/%Y 1:30 PM"):
        assert read_date(day.strftime(form), "dmy") == day
    assert read_date(day.strftime("%m/%d/%Y"), "mdy") == day


@given(st.text("0123456789.,/- ()'€E+:T٣²", max_size=14))
def test_any_text_gives_a_value_or_a_named_error(text):
    for read, kind in ((read_number, Decimal), (read_date, date)):
        try:
            assert isinstance(read(text), kind)
        except BadInput as error:
            assert "Write it like" in str(error) or "Say whether" in str(error)
