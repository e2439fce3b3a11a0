import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.strategies import any_json, any_text, spliced
from workflows.lib.references import MISSING, fill, look_up, only_paths, references_in

pytestmark = pytest.mark.one_mode
names = st.sampled_from("ab0")
nested = st.recursive(st.integers(0, 9), lambda inner: st.dictionaries(names, inner) | st.lists(inner, max_size=2))
paths = st.lists(names, min_size=1, max_size=3).map(".".join)


@given(any_json)
def test_a_lone_reference_keeps_its_type(value):
    assert fill("{{start.value}}", {"start": {"value": value}}).value == value


@given(any_text)
def test_a_value_is_never_expanded_again(text):
    values = {"start": {"message": text + "{{start.secret}}", "secret": "hidden"}}
    assert fill("<{{start.message}}>", values).text == f"<{text}{{{{start.secret}}}}>"


def test_paths_go_through_fields_and_lists():
    assert fill("{{ a.rows.1.größe }}!", {"a": {"rows": [{}, {"größe": 4}]}}).text == "4!"


@pytest.mark.parametrize(
    "path", ["a.none", "b.text", "a.text.0", "a.text.__class__", "a.rows.2", "a.rows." + "9" * 5000]
)
def test_what_is_not_there_is_named_and_nothing_is_evaluated(path):
    filled = fill(f"[{{{{{path}}}}}]", {"a": {"text": "abc", "rows": [1]}})
    assert (filled.text, filled.missing) == ("[]", (path,))


@given(st.dictionaries(st.sampled_from("ab"), nested), st.lists(paths, max_size=4))
def test_values_cut_down_to_some_paths_give_the_same_for_those(values, wanted):
    kept = only_paths(values, wanted)
    assert [look_up(path, kept) for path in wanted] == [look_up(path, values) for path in wanted]


@given(
    spliced(st.just("Dear {{ a.b }}, {{a.b.0.c}}{{b.a}}"), st.sampled_from([*"{}. -²٣", "9" * 5000]) | any_text),
    any_json,
)
def test_any_template_is_filled_and_names_just_what_is_missing(template, value):
    values = {"a": {"b": [value]}}
    absent = tuple(path for path in references_in(template) if look_up(path, values) is MISSING)
    assert fill(template, values).missing == absent
