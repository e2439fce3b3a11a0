import pytest

from tests.support.files import agent_file
from tests.support.mock import Http, call, say
from tests.support.searches import acts_of, last_result, on_the_side

pytestmark = pytest.mark.one_mode
HOTELS = [{"name": name} for name in ("Alba", "Birch", "Cove", "Dune")]


def search(site, mock, scores, tool="search", result=None, **settings):
    mock.tools[tool] = lambda _: result or {"hotels": HOTELS}
    mock.script(call(tool, city="Rome"), say("Here."))
    asked = on_the_side(mock, lambda *_: scores)
    run = site.start(site.publish(agent_file(mock, **{"reranking": True, "keep_best": 2} | settings)), "A quiet hotel")
    assert run.output() == "Here."
    return run, asked


def test_the_agent_gets_only_the_best_in_order_with_their_scores(site, mock):
    run, (asked,) = search(site, mock, {"1": 2, "2": 7, "3": 1, "4": 9}, rank_by="Near the centre")
    assert last_result(mock)["hotels"] == [{"name": "Dune", "relevance": 9}, {"name": "Birch", "relevance": 7}]
    assert "2 more" in last_result(mock)["note"]
    assert asked["request"] == "A quiet hotel"
    assert "Near the centre" in mock.requests[1]["messages"][0]["content"]
    (act,) = acts_of(run, "reranking")
    assert act["facts"]["Left out"] == [{"Result": "Alba", "Score": 2}, {"Result": "Cove", "Score": 1}]


def test_missing_doubled_and_invented_scores_neither_lose_nor_add_a_result(site, mock):
    search(site, mock, '```json\n{"1": "nan", "3": 4, "3": 4, "4": 99, "5": 10, "Ritz": 10}\n```')
    assert last_result(mock)["hotels"] == [{"name": "Cove", "relevance": 4}, HOTELS[0], HOTELS[1], HOTELS[3]]


@pytest.mark.parametrize("reply", ["They all look nice.", Http(401)])
def test_without_scores_the_results_stay_as_they_were(site, mock, reply):
    run, _ = search(site, mock, reply)
    assert last_result(mock) == {"hotels": HOTELS}
    assert [one["act"] for one in acts_of(run, "reranking")] == ["not_ranked"]


@pytest.mark.parametrize(
    "how", [{"reranking": False}, {"tool": "get_order"}, {"result": {"id": "A17", "hotels": HOTELS}}], ids=str
)
def test_nothing_is_ranked_when_it_is_off_or_the_list_is_part_of_one_record(site, mock, how):
    _, asked = search(site, mock, {"1": 1, "2": 2, "3": 3, "4": 4}, **how)
    assert (last_result(mock)["hotels"], asked) == (HOTELS, [])
