import pytest

from workflows.agent.skills.shared.search_results import items_in, with_items


@pytest.mark.parametrize(
    "result", [[1, 2], {"rows": [1, 2], "columns": ["a"]}, {"passages": [1, 2]}, {"hotels": [1, 2], "note": 7}]
)
@pytest.mark.parametrize("note", ["", "One is left out."])
def test_a_changed_list_is_found_where_the_old_one_was_and_nothing_else_is_lost(result, note):
    assert items_in(result) == [1, 2]
    changed = with_items(result, [2], note)
    assert (items_in(changed), items_in(result)) == ([2], [1, 2])
    assert note in str(changed)
    if isinstance(result, dict):
        assert all(changed[key] == value for key, value in result.items() if value != [1, 2])


@pytest.mark.parametrize("result", ["not found", None, {"id": 1}, {"hotels": [1], "flights": [2]}])
def test_other_results_have_no_list(result):
    assert items_in(result) is None
