import pytest

from workflows.resources.connections.changes import add_connection


@pytest.fixture
def add(transactional_db, mock, smtp, settings):
    """Committed, because a call reads its connection on another thread."""
    settings.HANDRAIL_PRIVATE_TARGETS = [mock.address, smtp.address]
    return lambda kind, **details: add_connection(kind, {"name": "Shop", "address": mock.url} | details, by=None)
