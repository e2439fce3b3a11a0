import pytest
from django.urls import URLPattern, get_resolver, resolve, reverse
from django.urls.converters import IntConverter

pytestmark = pytest.mark.one_mode


def routes(patterns):
    for one in patterns:
        if isinstance(one, URLPattern):
            yield one
        elif not one.namespace:
            yield from routes(one.url_patterns)


def test_no_page_is_hidden_by_another_at_the_same_address():
    reached = {}
    for route in routes(get_resolver().url_patterns):
        parts = route.pattern.converters
        if route.name and all(isinstance(one, IntConverter) for one in parts.values()):
            reached[route.name] = resolve(reverse(route.name, kwargs=dict.fromkeys(parts, 1))).url_name
    assert "workflow_policy_history" in reached
    assert {name: other for name, other in reached.items() if name != other} == {}
