import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.strategies import any_json
from workflows.blocks.extract import Extract
from workflows.engine.active import BlockFailure
from workflows.llm.structured import BadAnswer
from workflows.models.workspace import Workspace

pytestmark = pytest.mark.one_mode
KINDS = ("text", "long_text", "number", "yes_no", "date", "email", "choice")


def result(kind, said, text=None, *, currency="", saw_pictures=False, **settings):
    """With no text, the answer is all that the text says."""
    field = {"name": "The value", "kind": kind, "options": ["N/A", "Red"], "currency": currency}
    answer = f'So: ```{{"The Value": {said}}}```'
    return Extract(fields=[field], **settings).parse_answer(answer, text or said, saw_pictures=saw_pictures)


def read(*given, **settings):
    return result(*given, **settings).output["the_value"]


@pytest.mark.parametrize(
    ("kind", "said", "expected"),
    [
        ("text", '"00123"', "00123"),
        ("text", "12345678901234567890.10", "12345678901234567890.10"),
        ("text", '"NA"', "NA"),
        ("number", '"1.234,50 €"', 1234.5),
        ("number", "0", 0),
        ("date", '"31.12.2030"', "2030-12-31"),
        ("yes_no", "false", False),
        ("choice", '"n/a"', "N/A"),
    ],
)
def test_values_are_read_as_they_were_written(kind, said, expected):
    assert repr(read(kind, said)) == repr(expected)


@pytest.mark.parametrize(
    ("kind", "said", "text", "setting", "expected"),
    [
        ("number", '"1,250"', "Total 1,250", {"decimal_mark": "."}, 1250),
        ("number", "1250", "Total 1,250.", {"decimal_mark": ","}, 1.25),
        ("date", '"03/04/2030"', "Due 03/04/2030", {"date_order": "dmy"}, "2030-04-03"),
        ("date", '"2030-04-03"', "Due 03/04/2030.", {"date_order": "mdy"}, "2030-03-04"),
    ],
)
def test_only_a_setting_settles_what_reads_two_ways_even_if_the_model_chose(kind, said, text, setting, expected):
    with pytest.raises(BlockFailure, match=r"“The value” is not clear\. .* could be"):
        read(kind, said, text)
    assert read(kind, said, text, **setting) == expected


@pytest.mark.parametrize("answer", ['{"a": "1"} or {"a": "2"}', '{"a": ["1"]}', '{"a": true}', '{"a": "1', "{" * 9999])
def test_an_answer_that_is_not_one_plain_value_is_corrected(answer):
    with pytest.raises(BadAnswer):
        Extract(fields=[{"name": "A"}]).parse_answer(answer, "")


@given(st.integers(-(10**22), 10**22), st.sampled_from([0, 1, 2, 4]))
def test_a_number_is_exact_or_refused(digits, places):
    number = Decimal(digits).scaleb(-places)
    try:
        assert Decimal(str(read("number", f"{number:f}"))) == number
    except BlockFailure:
        assert len(str(abs(digits))) > 15


@given(st.sampled_from(KINDS), any_json)
def test_whatever_is_let_through_is_of_its_kind(kind, said):
    try:
        value = read(kind, json.dumps(said))
    except (BadAnswer, BlockFailure) as refusal:
        assert "value" in str(refusal)
    else:
        assert Extract(fields=[{"name": "A", "kind": kind, "options": ["N/A", "Red"]}]).fields[0].accepts(value)


def test_an_email_address_must_be_in_the_text():
    assert read("email", '"ann@shop.example"', "Write to Ann@shop.example.") == "ann@shop.example"
    with pytest.raises(BadAnswer, match="not in the text"):
        read("email", '"ann@shop.example"', "Ann, at the shop")


@pytest.mark.parametrize("mark", ["unknown", ".", ","])
@pytest.mark.parametrize("said", ['"$2.00"', '"2.00"', "2"])
def test_a_right_answer_is_kept_beside_a_lookalike(said, mark):
    assert read("number", said, "Order of 2,000 envelopes. Shipping: $2.00.", decimal_mark=mark) == 2


@pytest.mark.parametrize(
    ("kind", "said", "text", "settings", "expected"),
    [
        ("number", '"1.250"', "1.250 Stück zu 0,40 €", {"decimal_mark": "."}, 1250),
        ("number", '"1,250"', "1,250 at 99.50 each", {}, 1250),
        ("number", '"1.250"', "1.250 Stück, um 10.30 Uhr, nach Punkt 3.1", {"decimal_mark": ","}, 1250),
        ("number", '"1234.50"', "Total 1 234,50", {}, 1234.5),
        ("number", '"100.00"', "Pans 2 100.00", {}, 100),
        ("number", '"12.50"', "pan,5,12.50", {}, 12.5),
        ("number", '"12 (a dozen)"', "A dozen eggs, please", {}, 12),
        ("date", '"03/04/2030"', "Sent 25/03/2030, due 03/04/2030", {"date_order": "mdy"}, "2030-04-03"),
        ("date", '"2030-04-03"', "Ref. 03/04/2030. Due 3 April 2030.", {"date_order": "mdy"}, "2030-04-03"),
        ("date", '"2030-03-04 (3. April 2030)"', "Fällig am 3. April 2030", {}, "2030-04-03"),
        ("date", '"2030-04-03 (the third of April)"', "On the third of April", {}, "2030-04-03"),
        ("text", '"5551234"', "Call 555-1234", {}, "5551234"),
    ],
)
def test_the_texts_own_evidence_comes_before_the_settings(kind, said, text, settings, expected):
    assert read(kind, said, text, **settings) == expected


@pytest.mark.parametrize(
    ("kind", "said", "text"),
    [
        ("number", '"129.90"', "2 at 64.95"),
        ("number", '"12"', "Total 120"),
        ("number", '"2"', "2,000 envelopes at $0.05"),
        ("number", '"130 (64.95)"', "2 at 64.95"),
        ("money", '"€129.90"', "2 at €64.95"),
        ("date", '"2030-05-01"', "Sent 1 April 2030, due in 30 days"),
        ("text", '"INV-123"', "Invoice INV-00123"),
    ],
)
def test_a_figure_that_is_not_in_the_text_is_taken_only_from_a_picture(db, kind, said, text):
    with pytest.raises(BadAnswer, match="not in the text"):
        read(kind, said, text)
    assert result(kind, said, text, saw_pictures=True).sources == {"the_value": "Read from the picture"}


@pytest.mark.parametrize(
    ("said", "text", "currency", "expected"),
    [
        ("1.234,50", "Summe 1.234,50 €", "USD", "1234.50 EUR"),
        ("120.50 EUR", "Total £120.50", "EUR", "120.50 GBP"),
        ("120.50", "Total: 120.50\nCurrency: USD", "EUR", "120.50 USD"),
        ("120.50", "Total: 120.50", "EUR", "120.50 EUR"),
        ("$120.50", "Total $120.50. Prices are in CAD.", "USD", "120.50 CAD"),
        ("$120.50", "Total $120.50", "AUD", "120.50 AUD"),
        ("$120.50", "Total $120.50", "EUR", "120.50 USD"),
        ("120.50 AED", "Total: 120.50\nCurrency: AED", "EUR", "120.50 AED"),
        ("108.00 USD", "100.00 EUR 108.00 USD", "", "108.00 USD"),
        ("¥1,250", "Total ¥1,250", "", "1250 JPY"),
        ("-€20.00", "Credit -€20.00", "", "-20.00 EUR"),
        ("€20.00", "Fee - €20.00", "", "20.00 EUR"),
        ("50,-", "Summe: 50,- €", "", "50.00 EUR"),
    ],
)
def test_money_has_the_currency_that_the_text_gives(db, said, text, currency, expected):
    assert " ".join(read("money", json.dumps(said), text, currency=currency).values()) == expected


@pytest.mark.parametrize(
    ("said", "text", "currency", "fault"),
    [
        ("120.50", "Total 120.50", "", BlockFailure),
        ("CHF 120.50", "Total 120.50 in Swiss francs", "EUR", BlockFailure),
        ("120,50 kr", "Summa 120,50 kr", "EUR", BlockFailure),
        ("€1.250", "Total €1.250", "", BlockFailure),
        ("120.50", "Total: 120.50\nCurrency: AED", "EUR", BadAnswer),
        ("120.50", "Total: 120.50\nPay in USD or GBP", "EUR", BadAnswer),
        ("€120.50", "Credit note. Total -€120.50", "EUR", BadAnswer),
    ],
)
def test_money_is_never_guessed(db, said, text, currency, fault):
    with pytest.raises(fault):
        read("money", json.dumps(said), text, currency=currency)


def test_a_strangers_dollar_is_not_taken_for_the_workspaces(db):
    Workspace.objects.create(region="en_CA")
    with pytest.raises(BlockFailure, match="could be in CAD or USD"):
        read("money", '"$5.00"', "Total $5.00")


@given(st.integers(1, 10**11), st.sampled_from([",.", ".,", " ,", "'."]), st.integers(1, 999), st.booleans())
def test_an_amount_keeps_its_value_however_the_text_or_the_model_writes_it(cents, marks, thousands, is_tidied):
    number = Decimal(cents).scaleb(-2)
    figure = f"{number:,f}".translate(str.maketrans(",.", marks))
    text = f"Envelopes: {thousands}{marks[0]}000\nTotal: €{figure}"
    assert Decimal(str(read("number", json.dumps(f"{number:f}" if is_tidied else figure), text))) == number


def lines(text, *items):
    parts = [{"name": "What"}, {"name": "Price", "kind": "number"}]
    block = Extract(finds_list=True, list_name="Lines", item_fields=parts)
    return block.parse_answer(json.dumps({"lines": [{"What": what, "price": price} for what, price in items]}), text)


def test_each_item_of_a_list_is_quoted_from_its_own_line_and_page():
    found = lines("Order\nPan    9.50\n\f\nPot    9.50\nPan    9.50", ("Pan", "9.50"), ("Pot", "9.50"), ("Pan", "9.50"))
    assert found.output == {"items": [{"what": what, "price": 9.5} for what in ("Pan", "Pot", "Pan")]}
    assert [item["price"] for item in found.sources["items"]] == [
        "Page 1, line 2: “Pan 9.50”",
        "Page 2, line 1: “Pot 9.50”",
        "Page 2, line 2: “Pan 9.50”",
    ]


def test_a_list_is_never_passed_on_with_an_item_wrong_or_missing():
    with pytest.raises(BadAnswer, match=r"Item 2: “7”, given for “price”, is not in the text"):
        lines("Pan 5, Pot 6", ("Pan", "5"), ("Pot", "7"))
    with pytest.raises(BlockFailure, match="did not find “Price” of item 2 in"):
        lines("Pan 5, Pot", ("Pan", "5"), ("Pot", None))
    with pytest.raises(BlockFailure, match="did not find “Lines”"):
        lines("Nothing")
    with pytest.raises(BlockFailure, match="201 items"):
        lines("Pan 5", *[("Pan", "5")] * 201)
    with pytest.raises(BadAnswer):
        Extract(finds_list=True, list_name="L", item_fields=[{"name": "A"}]).parse_answer('{"l": [{"a": "x"}, {"a', "x")
