from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workflows.lib.documents.errors import AmbiguousValue, BadInput, UnclearCurrency
from workflows.lib.documents.notation import number_readings, read_date, read_money, read_number
from workflows.lib.money import Money
from workflows.lib.region import NO_REGION, Region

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


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("50,-", {",": "50"}),
        ("€ 1.250,–", {",": "1250"}),
        ("CHF 1'250.--", {".": "1250"}),
        ("-50,- €", {",": "-50"}),
        ("50:-", {".": "50", ",": "50"}),
        ("12,50,-", {}),
    ],
)
def test_a_dash_in_place_of_the_cents_is_no_minus(text, readings):
    assert number_readings(text) == readings


def test_a_region_settles_only_what_reads_two_ways():
    german, american = Region("de_DE"), Region("en_US")
    assert (read_number("1.300", german), read_number("1.300", american)) == (1300, Decimal("1.3"))
    assert read_number("12.50", german) == read_number("12,50", american) == Decimal("12.5")
    assert (read_date("03/04/2030", german).month, read_date("03/04/2030", american).month) == (4, 3)
    with pytest.raises(AmbiguousValue):
        read_date("03/04/2030", Region("ja_JP"))


@pytest.mark.parametrize(
    "text",
    [
        "Freitag, den 1. März 2030", "01-Mrz-30", "1er mars 2030", "1 de marzo de 2030", "1 maart 2030",
        "1 marca 2030 r.", "1. března 2030", "2030. március 1.", "2030年3月1日", "2030. 3. 1.", "1st of March 2030",
    ],
)  # fmt: skip
def test_a_month_is_known_in_the_main_languages(text):
    assert read_date(text) == date(2030, 3, 1)


def test_a_month_that_languages_disagree_on_needs_the_region():
    assert [read_date("5 listopada 2030", Region(name)).month for name in ("pl_PL", "hr_HR")] == [11, 10]
    assert read_date("5 марта 2030 г.", Region("ru_RU")) == date(2030, 3, 5)
    for text in ("5 listopada 2030", "Before 5 May 2030", "5 boxes 2030"):
        with pytest.raises(BadInput):
            read_date(text)


@pytest.mark.parametrize(
    ("text", "region", "expected", "amount", "currency"),
    [
        ("€1.500", "de_DE", "", "1500", "EUR"),
        ("12,50", "", "GBP", "12.50", "GBP"),
        ("£199", "", "USD", "199", "GBP"),
        ("$5", "", "", "5", "USD"),
        ("$5", "en_AU", "", "5", "AUD"),
        ("$5", "en_AU", "CAD", "5", "CAD"),
        ("$5.00 CAD", "en_US", "", "5", "CAD"),
        ("US$5", "en_AU", "", "5", "USD"),
        ("kr. 50,-", "da_DK", "", "50", "DKK"),
        ("50 kr", "de_DE", "NOK", "50", "NOK"),
        ("¥1,500", "", "", "1500", "JPY"),
        ("(12.00 eur)", "", "", "-12", "EUR"),
        ("-$.50", "", "", "-0.5", "USD"),
        ("RON 7", "", "", "7", "RON"),
    ],
)
def test_an_amount_is_read_with_its_currency(text, region, expected, amount, currency):
    assert read_money(text, Region(region), expected) == Money(Decimal(amount), currency)


@pytest.mark.parametrize(
    ("text", "error", "said"),
    [
        ("12.50", UnclearCurrency, "names no currency"),
        ("50 kr", UnclearCurrency, "SEK, NOK, DKK or ISK"),
        ("€1.500", AmbiguousValue, "“€1.500” could be 1500"),
        ("12 kg", BadInput, "not an amount"),
        ("€5 USD", BadInput, "not an amount"),
        ("12€50", BadInput, "not an amount"),
    ],
)
def test_an_unclear_amount_is_not_guessed(text, error, said):
    with pytest.raises(error, match=said):
        read_money(text, NO_REGION)
