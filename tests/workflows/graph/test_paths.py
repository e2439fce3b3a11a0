import pytest
from hypothesis import given
from hypothesis import strategies as st

from workflows.graph.paths import trace_paths

pytestmark = pytest.mark.one_mode
pairs = st.lists(st.tuples(st.sampled_from("abcdef"), st.sampled_from("abcdef")), max_size=12)


def leads_to(links):
    return {source: [to for other, to in links if other == source] for source, _ in links}


def every_route(graph, route):
    yield route
    for target in graph.get(route[-1], ()):
        if target not in route:
            yield from every_route(graph, [*route, target])


@given(pairs)
def test_a_block_is_always_before_another_when_it_is_on_every_route_there(links):
    graph = leads_to([link for link in links if link[0] < link[1]])
    routes = list(every_route(graph, ["a"]))
    expected = {
        end: set.intersection(*(set(route[:-1]) for route in routes if route[-1] == end))
        for end in {route[-1] for route in routes}
    }
    assert trace_paths("a", graph).always_before == expected


@given(pairs)
def test_a_link_back_is_found_exactly_when_a_run_could_go_round(links):
    graph = leads_to(links)
    goes_round = any(target in route for route in every_route(graph, ["a"]) for target in graph.get(route[-1], ()))
    assert bool(trace_paths("a", graph).links_back) == goes_round
