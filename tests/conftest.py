import os
import socket
from itertools import count

import pytest
from django.contrib.contenttypes.management import create_contenttypes
from django.db.models.signals import post_migrate
from django.test import Client
from hypothesis import HealthCheck, settings
from playwright.sync_api import expect, sync_playwright

import config.celery  # noqa: F401  (so that a run started in this process is queued as in the product)
from accounts.models import User
from config.worker import tune_garbage_collector
from tests.support.browser import launch, note_errors
from tests.support.driver import InProcessSite
from tests.support.forked_site import ForkedSite
from tests.support.markers import needs_processes
from tests.support.mcp import Shop
from tests.support.mock import Mock
from tests.support.site import METRICS_TOKEN
from tests.support.smtp import MailServer

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
expect.set_options(timeout=20_000)
# Playwright keeps an event loop running in the main thread, which Django would take for an async view.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"


def pytest_configure():
    # Handrail has no use for these rows, and Django would write them all again after each test that commits.
    post_migrate.disconnect(create_contenttypes)
    post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")


def pytest_collection_finish():
    tune_garbage_collector()


@pytest.fixture
def signed_in(db):
    numbers = count(1)

    def sign_in(role):
        client = Client()
        client.user = User.objects.create(name=f"{role}{next(numbers)}", role=role)
        client.force_login(client.user)
        return client

    return sign_in


@pytest.fixture(scope="session")
def shared_mock():
    mock = Mock()
    yield mock
    mock.close()


@pytest.fixture
def mock(shared_mock):
    shared_mock.reset()
    yield shared_mock
    assert not shared_mock.malformed, "a provider would have refused these requests"


@pytest.fixture(scope="session")
def shared_smtp():
    server = MailServer()
    yield server
    server.close()


@pytest.fixture
def smtp(shared_smtp):
    shared_smtp.reset()
    return shared_smtp


@pytest.fixture(scope="session")
def mcp_socket():
    """Only the address, so that sites may call it. The server is slow to import, and few tests need it."""
    with socket.create_server(("127.0.0.1", 0)) as listening:
        yield listening


@pytest.fixture(scope="session")
def shared_mcp(mcp_socket):
    server = Shop(mcp_socket)
    yield server
    server.close()


@pytest.fixture
def mcp(shared_mcp):
    shared_mcp.reset()
    return shared_mcp


@pytest.fixture(scope="session")
def with_mock(shared_mock, shared_smtp, mcp_socket):
    """The environment of a site that uses the mock as its model and may call its tools."""
    mcp_address = f"127.0.0.1:{mcp_socket.getsockname()[1]}"
    targets = f"{shared_mock.address},{shared_smtp.address},{mcp_address}"
    return shared_mock.environment | {"HANDRAIL_PRIVATE_TARGETS": targets}


@pytest.fixture(scope="session")
def make_site(tmp_path_factory, django_db_blocker):
    return lambda **options: ForkedSite(tmp_path_factory.mktemp("site"), django_db_blocker, **options)


@pytest.fixture(scope="session")
def migrated(make_site):
    """A site that is never started. The others copy its database."""
    site = make_site()
    try:
        ended = site.command("migrate", "--skip-checks")
        assert ended.returncode == 0, ended.stderr
        yield site
    finally:
        site.remove()


@pytest.fixture(scope="session")
def shared_site(make_site, migrated, with_mock):
    site = make_site(template=migrated, is_shared=True, HANDRAIL_METRICS_TOKEN=METRICS_TOKEN, **with_mock)
    try:
        yield site.up()
    finally:
        site.remove()


@pytest.fixture
def real_site(shared_site, mock):
    """Runs that a test leaves going are cancelled, so that they cannot use up the next test's script."""
    shared_site.started = []
    yield shared_site
    for run in shared_site.started:
        shared_site.send("POST", f"/runs/{run}/cancel")


@pytest.fixture
def in_process_site(transactional_db, mock, with_mock, settings, monkeypatch, tmp_path_factory):
    for name, value in with_mock.items():
        setattr(settings, name, value.split(",") if name == "HANDRAIL_PRIVATE_TARGETS" else value)
    site = InProcessSite(tmp_path_factory.mktemp("site"), monkeypatch)
    yield site
    site.stop()


@pytest.fixture
def site(request, mock):
    """A Handrail whose model is the mock. It is in this process, unless the test has a browser or asks otherwise."""
    return request.getfixturevalue("real_site" if needs_processes(request.node) else "in_process_site")


@pytest.fixture
def new_site(make_site, migrated):
    """Starts a real site that the test has to itself, and so may stop, break and start again."""
    sites = []

    def start(**environment):
        sites.append(make_site(template=migrated, **{"workers": 1, **environment}))
        return sites[-1].up()

    yield start
    for site in sites:
        site.remove()


@pytest.fixture
def empty_site(make_site, shared_mock):
    """It has never been started, and has no model but the practice one."""
    site = make_site(workers=1, HANDRAIL_PRIVATE_TARGETS=shared_mock.address)
    yield site
    site.remove()


@pytest.fixture(scope="session")
def chromium():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def visit(request, chromium):
    """`role` None is a stranger. Further options go to Playwright's context, such as color_scheme."""
    contexts, errors = [], []

    def open_page(role, path="/", width=1360, on=None, **options):
        site = on or request.getfixturevalue("site")
        context = chromium.new_context(base_url=site.url, viewport={"width": width, "height": 860}, **options)
        contexts.append(context)
        if role:
            context.add_cookies([{"name": n, "value": v, "url": site.url} for n, v in site.cookies(role).items()])
        page = context.new_page()
        note_errors(page, errors)
        page.goto(path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not errors
