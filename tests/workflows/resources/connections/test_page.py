import pytest

from accounts.models import AuditEntry
from accounts.refusal import InvalidField
from tests.support.files import action, agent_file, block, chain
from tests.support.mock import Http
from workflows.builder import drafts
from workflows.builder.checks import problems_in
from workflows.graph.file import read_workflow
from workflows.models import Connection
from workflows.resources.connections.changes import add_connection, change_connection
from workflows.resources.connections.credential import decrypt_credential

SECRET = "key-9f27c1aa"


@pytest.fixture(autouse=True)
def listed(db, mock, smtp, settings):
    settings.HANDRAIL_PRIVATE_TARGETS = [mock.address, smtp.address]


@pytest.fixture
def shop(mock):
    return add_connection("bearer", {"name": "Shop", "address": mock.url, "secret": SECRET}, by=None)


def test_a_secret_is_stored_encrypted_and_never_shown(signed_in, mock):
    builder, form = signed_in("builder"), {"name": "Shop", "address": mock.url, "secret": SECRET}
    mistaken = builder.post("/connections/add/bearer/", form | {"address": "ftp://shop.example"})
    assert "begins with https://" in mistaken.text
    assert builder.post("/connections/add/bearer/", form).status_code == 302
    assert "already a connection called" in builder.post("/connections/add/bearer/", form | {"name": "SHOP"}).text
    row = Connection.objects.get()
    pages = [mistaken.text, builder.get("/connections/").text, builder.get(f"/connections/{row.pk}/").text]
    assert SECRET not in f"{pages}{list(Connection.objects.values())}{list(AuditEntry.objects.values())}"
    assert (decrypt_credential(row)["secret"], AuditEntry.objects.filter(action="connection.added").count()) == (
        SECRET,
        1,
    )


@pytest.mark.parametrize(
    ("kind", "moved"),
    [
        ("bearer", {"address": "https://other.example"}),
        ("bearer", {"address": "http://shop.example"}),
        ("bearer", {"address": "https://shop.example:8443"}),
        ("api_key", {"key_name": "comment"}),
        ("api_key", {"place": "query"}),
        ("oauth", {"token_url": "https://other.example/token"}),
        ("oauth", {"address": "https://other.example"}),
        ("smtp", {"server": "other.example"}),
        ("smtp", {"security": "none"}),
    ],
)
def test_a_saved_secret_is_kept_only_while_it_goes_to_the_same_place(kind, moved):
    form = {"name": "Shop", "address": "shop.example", "token_url": "https://shop.example/token", "client_id": "app"}
    form |= {"server": "mail.shop.example", "sender": "help@shop.example", "username": "ann"}
    row = add_connection(kind, form | {"secret": SECRET}, by=None)
    same_place = form | {"name": "Store", "address": "https://SHOP.example:443/v2"}
    assert decrypt_credential(change_connection(row.pk, same_place, by=None))["secret"] == SECRET
    with pytest.raises(InvalidField, match="enter it again"):
        change_connection(row.pk, form | moved, by=None)
    assert decrypt_credential(change_connection(row.pk, form | moved | {"secret": "new"}, by=None))["secret"] == "new"


@pytest.mark.parametrize(
    ("kind", "which", "typed"),
    [
        ("bearer", "secret", "two\nlines"),
        ("bearer", "secret", "“curly”"),
        ("bearer", "secret", "x" * 4001),
        ("bearer", "address", "https://shop.example/?token=abc"),
        ("api_key", "key_name", "Host"),
        ("smtp", "port", "99999"),
        ("smtp", "sender", "help"),
        ("slack", "secret", "not an address"),
    ],
)
def test_a_mistake_is_named_at_its_field(smtp, kind, which, typed):
    form = smtp.details(name="Shop", address="shop.example", username="ann", secret=SECRET)
    with pytest.raises(InvalidField) as refusal:
        add_connection(kind, form | {which: typed}, by=None)
    assert refusal.value.field == which


def test_one_that_a_published_workflow_uses_cannot_be_renamed_or_removed(signed_in, shop, mock):
    builder = signed_in("builder")
    file = read_workflow(agent_file(mock, [action(mock, "get_order", connection="Shop")]))
    drafts.publish(drafts.create_workflow(file, by=None).pk, by=None)
    assert "cannot be renamed" in builder.post(f"/connections/{shop.pk}/", {"name": "Store", "address": mock.url}).text
    assert "used by the workflow “Order help”" in builder.post(f"/connections/{shop.pk}/remove/", follow=True).text
    assert Connection.objects.get().name == "Shop"


def test_the_secret_of_one_that_is_in_use_can_be_removed_and_must_then_be_entered_anew(signed_in, shop, mock):
    builder, page, form = signed_in("builder"), f"/connections/{shop.pk}/", {"name": "Shop", "address": mock.url}
    file = read_workflow(agent_file(mock, [action(mock, "get_order", connection="Shop")]))
    drafts.publish(drafts.create_workflow(file, by=None).pk, by=None)
    assert "Enter a new one" in builder.post(f"{page}remove-secret/", follow=True).text
    assert "Its secret has been removed" in builder.get(page).text
    assert Connection.objects.get().encrypted_secret == ""
    assert AuditEntry.objects.latest("pk").action == "connection.secret_removed"
    assert "has been removed" in builder.post(f"{page}test/").text and not mock.received
    assert builder.post(page, form).context["form"].errors.keys() == {"secret"}
    builder.post(page, form | {"secret": "new"})
    assert decrypt_credential(Connection.objects.get())["secret"] == "new"
    assert "has been removed" not in builder.get(page).text


@pytest.mark.parametrize(
    ("typed", "said", "blocking"),
    [
        ({"connection": "Gone"}, "does not exist", True),
        ({"connection": "Shop"}, "calls https://shop.example, but the connection “Shop” is only for", True),
        ({"url": "https://shop.example/a?api_key=abc123"}, "Keep it under Connections", False),
        ({"headers": [{"name": "Authorization", "value": "abc123"}]}, "keep it under Connections", True),
    ],
)
def test_blocks_and_tools_have_the_same_problems_and_exports_have_no_keys(shop, mock, typed, said, blocking):
    given = {"url": "https://shop.example/a"} | typed
    for data in (
        chain(block("http", **given), block("end", output="Done")),
        agent_file(mock, [action(mock, "get_order", **given)]),
    ):
        file = read_workflow(data)
        (problem,) = [one for one in problems_in(file) if one.setting != "model"]
        assert (said in problem.message, problem.blocking) == (True, blocking)
        assert "abc123" not in str(drafts.export_draft(drafts.create_workflow(file, by=None)))
    assert problem.message.startswith("The tool “Get order”")


@pytest.mark.parametrize(
    ("status", "said"), [(200, "did not refuse"), (401, "refused the secret"), (404, "says nothing of the secret")]
)
def test_the_test_button_claims_only_what_it_saw(signed_in, mock, status, said):
    mock.tools["me"] = lambda _: Http(status)
    form = {"name": "Shop", "address": f"{mock.url}/tools/me", "secret": SECRET, "test": "1"}
    assert said in signed_in("builder").post("/connections/add/bearer/", form).text
    assert not Connection.objects.exists()
