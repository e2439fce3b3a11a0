import pytest
from hypothesis import given
from hypothesis import strategies as st

from workflows.graph.rule_tallies import unspelled


@pytest.mark.parametrize(
    "same", [("A17", "a17 ", "#A-17", "Ａ１７"), (17, 17.0, "017", "#17"), ("B@x.com", " b@X.com")]
)
def test_spellings_of_one_record_are_one(same):
    assert len(set(map(unspelled, same))) == 1


def test_different_records_stay_apart():
    records = ["A17", "A170", "B17", 17, 170, "1-23", "12-3", "123", "a.b@x.com", "ab@x.com", "订单1", "发票1"]
    assert len(set(map(unspelled, records))) == len(records)


@given(st.text("abcXYZ0123456789-# ", max_size=12))
def test_case_and_outer_spaces_never_open_a_fresh_total(text):
    assert unspelled(f" {text.swapcase()}\n") == unspelled(text)
