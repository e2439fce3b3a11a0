from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from accounts.models import AuditEntry
from accounts.refusal import InvalidField
from tests.support.browser import assert_accessible, assert_fits
from tests.support.files import agent_file
from tests.support.mock import Http, Mock, able_model
from workflows.builder.drafts import create_workflow, publish
from workflows.graph.file import read_workflow
from workflows.llm.server_changes import clean_address
from workflows.llm.servers import server_named
from workflows.models import ModelServer

KEY = "sk-typed-by-an-admin"


@pytest.fixture
def admin(signed_in):
    return signed_in("admin")


@pytest.fixture
def typed(mock):
    mock.script(able_model)
    return {"name": "Main", "base_url": f"{mock.url}/v1", "model": "small", "key": KEY}


@pytest.fixture
def main(admin, typed):
    assert admin.post("/models/add/other/", typed).status_code == 302
    return f"/models/{ModelServer.objects.get().pk}/"


def test_with_no_model_the_page_explains_the_practice_model(admin):
    assert "scripted practice model" in admin.get("/models/").text


def test_the_first_model_becomes_the_default_and_saving_calls_nobody(admin, main, typed, mock):
    admin.post("/models/add/other/", typed | {"name": ""})
    assert (server_named("").label, server_named("small").key) == ("Main", KEY)
    assert not mock.received


def test_the_environments_model_is_the_default_unless_an_admin_marks_another(admin, typed, settings, mock):
    settings.OPENAI_MODEL, settings.OPENAI_BASE_URL = "from-outside", f"{mock.url}/v1"
    admin.post("/models/add/other/", typed)
    assert server_named("").label == "from-outside"
    admin.post(f"/models/{ModelServer.objects.get().pk}/default/")
    assert server_named("").label == "Main"
    admin.post("/models/environment/default/")
    assert server_named("").label == "from-outside"
    assert "It works" in admin.post("/models/environment/test/").text


def test_a_key_is_never_stored_plainly_or_sent_to_the_browser(admin, main, typed):
    pages = [admin.get("/models/"), admin.get(main), admin.post(main, typed | {"model": ""})]
    pages.append(admin.post(main, typed | {"test": "1"}))
    stored = [*ModelServer.objects.values(), *AuditEntry.objects.values()]
    assert KEY not in "".join(page.text for page in pages) + str(stored)


def test_an_empty_key_field_keeps_the_key_until_it_is_removed(admin, main, typed, mock):
    admin.post(main, typed | {"key": "", "model": "large"})
    assert "It works" in admin.post(f"{main}test/").text
    assert f"Bearer {KEY}" in mock.received[0].headers.values()
    admin.post(main, typed | {"key": "", "drop_key": "on"})
    assert server_named("Main").key == ""


def test_a_leaked_key_can_be_removed_even_if_its_server_needs_one(admin, typed):
    admin.post("/models/add/openai/", typed)
    admin.post(f"/models/{ModelServer.objects.get().pk}/", typed | {"key": "", "drop_key": "on"})
    assert ModelServer.objects.get().encrypted_key == ""
    for page in ("/models/", f"/models/{ModelServer.objects.get().pk}/"):
        assert "Its key has been removed" in admin.get(page).text
    assert "has been removed" not in admin.get("/models/add/openai/").text


@pytest.mark.parametrize("button", [{}, {"test": "1"}, {"list": "1"}])
def test_a_saved_key_never_follows_the_address_to_another_server(admin, main, typed, button):
    other = Mock()
    try:
        assert (
            "enter the key again" in admin.post(main, typed | button | {"key": "", "base_url": f"{other.url}/v1"}).text
        )
        assert not other.received
        assert server_named("Main").base_url == typed["base_url"]
    finally:
        other.close()


def test_a_key_lost_with_the_secret_key_is_explained_and_can_be_replaced(admin, main, typed, settings):
    settings.SECRET_KEY = "another secret key altogether"
    admin.force_login(admin.user)
    for page in (admin.get("/models/"), admin.post(f"{main}test/"), admin.post(main, typed | {"key": ""})):
        assert "can no longer be read" in page.text
    admin.post(main, typed)
    assert server_named("Main").key == KEY


def test_a_model_that_a_published_workflow_names_keeps_its_name(admin, main, typed, mock):
    publish(create_workflow(read_workflow(agent_file(mock, [], model="Main")), by=None).pk, by=None)
    assert "“Order help”" in admin.post(main, typed | {"name": "Renamed"}).text
    assert (
        "cannot be removed. It is used by the workflow “Order help”" in admin.post(f"{main}remove/", follow=True).text
    )
    assert ModelServer.objects.get().name == "Main"


def test_the_default_is_removed_only_when_it_is_the_last(admin, main, typed):
    admin.post("/models/add/other/", typed | {"name": "Spare"})
    assert "Make another the default" in admin.post(f"{main}remove/", follow=True).text
    admin.post(f"/models/{ModelServer.objects.get(name='Spare').pk}/remove/")
    admin.post(f"{main}remove/")
    assert not ModelServer.objects.exists()


@pytest.mark.parametrize(
    ("mistake", "told"),
    [
        ({"name": "MAIN"}, "already a model called"),
        ({"name": "x" * 81}, "at most 80"),
        ({"model": "x" * 201}, "at most 200"),
        ({"effort": "utmost"}, "Choose a reasoning effort"),
        ({"key": ""}, "needs a key"),
        ({"key": "sk-é x"}, "not a key"),
        ({"base_url": "models.example/v1"}, "must look like"),
        ({"base_url": "http://models.example:99999"}, "must look like"),
        ({"base_url": "https://me:secret@models.example"}, "cannot hold a password"),
        ({"base_url": "https://RESOURCE.openai.azure.com/openai/v1/"}, "Replace RESOURCE"),
    ],
)
def test_a_mistake_is_explained_and_nothing_is_saved(admin, main, typed, mistake, told):
    page = admin.post("/models/add/openai/", typed | {"name": "New"} | mistake)
    assert told in page.text
    assert ModelServer.objects.count() == 1


def test_an_address_with_no_path_gets_the_usual_one_of_its_provider(admin, typed):
    admin.post("/models/add/azure/", typed | {"base_url": "https://shop.openai.azure.com/", "effort": "low"})
    server = server_named("Main")
    assert (server.base_url, server.effort) == ("https://shop.openai.azure.com/openai/v1", "low")


@pytest.mark.parametrize(
    ("preset", "address", "spoken_as"),
    [
        ("other", "https://openrouter.ai/api/v1", "openrouter"),
        ("other", "https://openrouter.ai.example/api/v1", "other"),
        ("ollama", "https://openrouter.ai/api/v1", "ollama"),
    ],
)
def test_a_known_provider_is_recognised_by_its_address(admin, typed, preset, address, spoken_as):
    admin.post(f"/models/add/{preset}/", typed | {"base_url": address})
    assert server_named("Main").preset == spoken_as


def test_a_server_with_no_list_says_so_and_nothing_typed_is_lost(admin, typed):
    page = admin.post("/models/add/other/", typed | {"list": "1"}).text
    assert "gave no list of models" in page and 'value="small"' in page


def test_the_address_of_the_whole_request_is_cut_back_to_its_base():
    assert clean_address(" https://models.example/v1/chat/completions/ ") == "https://models.example/v1"


@given(st.lists(st.sampled_from([*"/:.@[]?#% \x00éa1", "http://", "::1", "/chat/completions"]), max_size=8))
def test_an_accepted_address_has_a_host_and_is_accepted_again(parts):
    try:
        address = clean_address("http://" + "".join(parts))
    except InvalidField:
        return
    assert urlsplit(address).hostname
    assert clean_address(address) == address


@pytest.mark.one_mode
def test_an_admin_tests_before_saving_and_never_retypes_the_key(visit, mock):
    def refuse_when_released(request):
        mock.released.wait(60)
        return Http(401, {"error": {"message": "no"}})

    mock.script(refuse_when_released, able_model)
    mock.models = ["another", "tried-first"]
    page = visit("admin", "/models/", width=390)
    page.get_by_role("link", name="Other").click()
    page.get_by_label("Address").fill(f"{mock.url}/v1")
    page.get_by_label("Key").fill(KEY)
    page.get_by_role("button", name="Test", exact=True).click()
    expect(page.locator("#id_model_error")).to_be_visible()
    page.get_by_role("button", name="List the server's models").click()
    page.get_by_role("combobox", name="Model", exact=True).select_option("tried-first")
    page.get_by_role("button", name="Test").click()
    expect(page.get_by_text("Having the model use a tool")).to_be_visible()
    mock.released.set()
    expect(page.get_by_text("did not accept the key")).to_be_visible()
    assert_accessible(page)

    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Test tried-first").click()
    expect(page.get_by_text("It works")).to_be_visible()
    assert f"Bearer {KEY}" in mock.received[-1].headers.values()
    assert_accessible(page)
    assert_fits(page)

    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("link", name="Edit tried-first").click()
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_text("“tried-first” is removed")).to_be_visible()
