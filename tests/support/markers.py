"""A pytest plugin that marks and orders the tests by the fixtures that they use."""

import os

import pytest

DATABASE_FIXTURES = {"db", "transactional_db"}
SITE_FIXTURES = {"site", "make_site", "visit"}


def needs_processes(item):
    """Whether the test's `site` is a real one."""
    return _has(item, "browser") or _has(item, "real_processes")


def pytest_itemcollected(item):
    fixtures = set(item.fixturenames)
    if "chromium" in fixtures:
        item.add_marker("browser")
    if "site" in fixtures and not needs_processes(item):
        item.add_marker(pytest.mark.django_db(transaction=True), append=False)
    uses_storage = _has(item, "django_db") or fixtures & (DATABASE_FIXTURES | SITE_FIXTURES)
    if _has(item, "production_only"):
        item.add_marker("production")
        item.add_marker(pytest.mark.skipif(not os.environ.get("REDIS_URL"), reason="needs PostgreSQL and Redis"))
    elif uses_storage and not _has(item, "one_mode"):
        item.add_marker("production")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Browser tests go last: once Playwright has started, its event loop breaks `async_to_sync` in that process."""
    items.sort(key=lambda item: _has(item, "browser"))


def _has(item, marker):
    return item.get_closest_marker(marker) is not None
