import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.strategies import any_json
from workflows.blocks.extract import Extract
from workflows.engine.active import BlockFailure
from workflows.llm.structured import BadAnswer

pytestmark = pytest.mark.one_mode
KINDS = ("text", "long_text", "number", "yes_no", "date", "email", "choice")


def read(kind, said, text="", **settings):
    field = {"name": "The value", "kind": kind, "options": ["N/A", "Red"]}
    return (
        Extract(fields=[field], **settings).parse_answer(f'So: ```{{"The Value": {said}}}```', text).output["the_value"]
    )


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
