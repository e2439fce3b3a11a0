import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.strategies import any_json, any_text
from workflows.lib.documents.items import read_items
from workflows.lib.documents.sheet import ReadOptions
from workflows.lib.values import MAX_JSON_DEPTH, BadJson, gist, in_words, parse_json, shorten

pytestmark = pytest.mark.one_mode


@given(any_json)
def test_whatever_is_parsed_can_be_stored_and_parses_to_itself(value):
    parsed = parse_json(json.dumps(value))
    stored = json.dumps(parsed, ensure_ascii=False).encode()
    assert b"\\u0000" not in stored.replace(b"\\\\", b"")
    assert parse_json(stored) == parsed


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (b"{", "line 1"),
        (b'"\xff"', "UTF-8"),
        (b"NaN", "NaN"),
        (b"1e999", "too large"),
        (b"9" * 5000, "digits"),
        (b"[" * (MAX_JSON_DEPTH + 2) + b"]" * (MAX_JSON_DEPTH + 2), "nested"),
        (b"[" * 100_000, "nested"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_bad_json_is_refused_with_its_cause(source, cause):
    with pytest.raises(BadJson, match=cause):
        parse_json(source)


@given(st.lists(any_text).map(" \n".join), st.integers(2, 30))
def test_shortened_text_is_one_line_and_says_when_it_was_cut(text, length):
    short = shorten(text, length)
    assert len(short) <= length
    assert "\n" not in short
    assert short == " ".join(text.split()) or short.endswith("…")


def test_names_read_as_words():
    assert [in_words(name) for name in ("get_order", "orderNumber", "orderID")] == [
        "get order",
        "order number",
        "orderID",
    ]


def test_the_gist_of_a_spreadsheets_row_gives_each_cell_once_and_apart():
    [row] = read_items("a.csv", b"Supplier,Total\nPaper Ltd,12.50\n", ReadOptions())
    assert gist(row) == "a.csv, row 2 · Supplier: Paper Ltd · Total: 12.50"
