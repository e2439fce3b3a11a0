import re

import pytest
from django.template import Context, Template
from django.utils.html import strip_tags
from hypothesis import given
from hypothesis import strategies as st

from workflows.lib.values import duration
from workflows.models import Status, WaitsFor

TEXT = st.text(st.characters(), max_size=8) | st.sampled_from(["<b>", '"><img src=x>', "\x00", "\ud800"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXT,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(TEXT, inner, max_size=4),
)
OWN_TAGS = {"div", "span", "p", "dl", "dt", "dd", "ul", "li", "details", "summary", "pre"}
OWN_TAGS |= {"table", "thead", "tbody", "tr", "th", "td"}


def render(source, **context):
    return Template("{% load values %}" + source).render(Context(context))


def words(data):
    return strip_tags(render("{% value data raw=False %}", data=data).replace("<", " <")).split()


def test_fields_are_labelled_in_words():
    assert " ".join(words({"order_id": "A1", "isPaid": False, "total": 0})) == "Order id A1 Is paid No Total 0"


def test_like_objects_become_a_table_and_unlike_ones_a_list():
    assert render("{% value data %}", data=[{"a": 1, "b": 2}, {"b": 4, "a": 3}]).count("<tr>") == 3
    assert words([{"a": 1, "b": 2}, {"b": 4, "a": 3}]) == ["A", "B", "1", "2", "3", "4"]
    assert "<table>" not in render("{% value data %}", data=[{"a": 1}, {"b": 2}])


def test_the_raw_form_is_offered_for_structures_unless_switched_off():
    assert "Raw form" in render("{% value data %}", data={"a": 1})
    assert "Raw form" not in render("{% value data raw=False %}", data={"a": 1})
    assert "Raw form" not in render("{% value data %}", data="Plain words")


@given(JSON)
def test_any_value_stays_text_that_can_be_sent(data):
    html = render("{% value data %}", data=data)
    assert set(re.findall(r"</?(\w+)", html)) <= OWN_TAGS
    assert b"\x00" not in html.encode()


@pytest.mark.parametrize(
    "huge",
    [
        lambda: "word " * 400_000,
        lambda: [{"id": n, "note": "x" * 500} for n in range(5000)],
        lambda: [[list(range(50))] * 50] * 50,
        lambda: {f"key{n}": "x" * 1000 for n in range(2000)},
    ],
)
def test_a_huge_value_is_cut_and_says_so(huge):
    html = render("{% value data raw=False %}", data=huge())
    assert len(html) < 60_000
    assert "not shown" in html
    assert len(render("{% value data %}", data=huge())) < 200_000


def test_a_huge_field_does_not_hide_the_ones_after_it():
    assert words({"note": "x" * 100_000, "rows": [[1] * 50] * 50, "amount": 990})[-2:] == ["Amount", "990"]


@pytest.mark.parametrize("state", [*(status for status in Status if status != Status.WAITING), *WaitsFor])
def test_each_status_is_an_icon_and_a_word(state):
    status, waits_for = ("waiting", state.value) if isinstance(state, WaitsFor) else (state.value, "")
    html = render("{% load statuses %}{% status_badge status waits_for %}", status=status, waits_for=waits_for)
    assert "<svg" in html
    assert strip_tags(html).strip() == state.label


def test_durations_round_into_the_next_unit():
    said = [duration(seconds) for seconds in (0.01, 1.26, 9.97, 59.7, 3700, 90_000)]
    assert said == ["under 0.1 s", "1.3 s", "10 s", "1 min 0 s", "1 h 1 min", "1 d 1 h"]


def test_an_uploaded_file_is_a_link_to_it():
    html = render(
        "{% load values %}{% value data raw=False %}", data=[{"file": "a" * 32, "name": "<b>.pdf", "size": 3}]
    )
    assert f'{"a" * 32}/">&lt;b&gt;.pdf</a>' in html
