import ast
import re
import stat

import pytest
from django.core.management import CommandError

from accounts import rotation, secrets
from accounts.models import AuditEntry, User
from console import commands
from handoffs.notices.changes import add_webhook
from tests.support.connections import connect
from tests.support.files import action, agent_file
from tests.support.mock import call, say
from tests.support.site import IS_PRODUCTION
from tests.support.source import modules, names_used
from workflows.llm.server_changes import ServerDetails, add_model
from workflows.resources.connections.changes import add_connection

OLD, NEW = "the key that is being replaced", "the key that is to replace it"


@pytest.fixture
def use_keys(settings):
    def use(key, *old, file=None):
        settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS, settings.HANDRAIL_KEY_FILE = key, list(old), file

    return use


@pytest.fixture
def stored(db, use_keys):
    """One secret of every kind, in the clear."""
    use_keys(OLD)
    admin = User.objects.create(name="ann", role="admin")
    add_model("other", ServerDetails("Main", "https://models.example/v1", "small", "sk-model"), by=admin)
    add_connection("bearer", {"name": "Shop", "address": "shop.example", "secret": "token"}, by=admin)
    add_webhook("Pager", "signed", "https://pager.example/hook", None, ["new"], by=admin)
    return in_the_clear()


def in_the_clear():
    return {
        (model.__name__, name): [secrets.decrypt(one) for one in model.objects.values_list(name, flat=True) if one]
        for model, name in rotation.encrypted_fields()
    }


def test_every_encrypted_field_moves_to_the_new_key(stored, use_keys):
    assert all(stored.values()), "give the fixture a secret of the new kind"
    use_keys(NEW, OLD)
    assert rotation.rotate_key() == rotation.Rotation(sum(map(len, stored.values())), [])
    assert AuditEntry.objects.latest("pk").action == "secret_key.rotated"
    use_keys(NEW)
    assert in_the_clear() == stored
    use_keys(OLD)
    assert rotation.rotate_key().moved == 0


def put_where_rotation_does_not_look(tree):
    fields, placed = {name for _, name in rotation.encrypted_fields()}, set()
    for node in ast.walk(tree):
        if isinstance(node, ast.keyword) and node.arg in fields:
            placed |= set(ast.walk(node))
        elif isinstance(node, ast.Assign):
            targets = getattr(node.targets[0], "elts", node.targets)
            if all(getattr(target, "attr", "") in fields for target in targets):
                placed |= set(ast.walk(node))
    uses = (node for node in ast.walk(tree) if getattr(node, "id", getattr(node, "attr", "")) == "encrypt")
    return [node for node in uses if node not in placed]


@pytest.mark.one_mode
def test_what_is_encrypted_is_kept_where_rotation_finds_it():
    assert put_where_rotation_does_not_look(ast.parse("row.token = encrypt(token)"))
    astray = {path: len(found) for path, tree in modules().items() if (found := put_where_rotation_does_not_look(tree))}
    del astray["accounts/secrets.py"]
    assert astray == {"workflows/starts/views/share.py": 1}  # in a session, across one redirect


@pytest.mark.one_mode
def test_nothing_else_is_derived_from_the_key():
    keyed = re.compile(r"cryptography|django\.core\.signing|auth\.tokens|salted_hmac|signed_cookie|\.SECRET_KEY$")
    users = {path for path, tree in modules().items() if any(map(keyed.search, names_used(tree)))}
    users.discard("monitor/operations/workers.py")  # a mark by which running processes compare their keys
    users.discard("workflows/starts/email_codes.py")  # a code lasts minutes, and its requester can ask for another
    assert users == {"accounts/secrets.py"}


@pytest.mark.parametrize("in_file", [True, False])
@pytest.mark.parametrize("done", range(4))
def test_stopped_anywhere_it_loses_nothing_and_can_be_run_again(stored, use_keys, tmp_path, monkeypatch, in_file, done):
    (file := tmp_path / "secret.key").write_text(OLD)
    use_keys(OLD, file=file) if in_file else use_keys(NEW, OLD)
    turns = iter(range(done))

    def until_it_stops(text):
        if next(turns, None) is None:
            raise KeyboardInterrupt
        return secrets.reencrypt(text)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(rotation, "reencrypt", until_it_stops)
        rotation.rotate_key()
    assert in_the_clear() == stored
    rotation.rotate_key()
    use_keys(file.read_text().split()[0] if in_file else NEW)
    assert in_the_clear() == stored
    assert not in_file or stat.S_IMODE(file.stat().st_mode) == 0o600


def test_while_processes_are_restarted_each_reads_what_any_other_saves(use_keys):
    use_keys(NEW, OLD)
    saved = secrets.encrypt("token")
    for key in (OLD, NEW):
        use_keys(key)
        assert secrets.decrypt(saved) == "token"


def test_with_a_wrong_old_key_the_command_names_what_it_left_alone(stored, use_keys, monkeypatch):
    monkeypatch.setattr(commands, "prepare_database", lambda: None)
    use_keys(NEW)
    with pytest.raises(CommandError, match="HANDRAIL_OLD_SECRET_KEY is not set"):
        commands.rotate_key_command()
    use_keys(NEW, "a mistyped key")
    with pytest.raises(CommandError, match=r"“Shop”.*“Pager”"):
        commands.rotate_key_command()
    use_keys(OLD)
    assert in_the_clear() == stored


@pytest.mark.one_mode
def test_where_there_is_no_install_the_command_does_not_claim_to_have_rotated_one(make_site):
    site = make_site(HANDRAIL_OLD_SECRET_KEY=OLD)
    ended = site.command("rotate-key")
    site.remove()
    assert (ended.returncode, "no Handrail database here" in ended.stderr) == (1, True), ended.stdout


def test_the_command_signs_nobody_out_and_stops_no_run(new_site, with_mock, mock):
    site = new_site(**with_mock)
    connection = connect(site, "bearer", address=mock.url, secret="token-4be19c")
    workflow = site.publish(agent_file(mock, [action(mock, "get_order", connection=connection)]))
    cookie = {"Cookie": f"handrail_session={site.cookies('builder')['handrail_session']}"}

    def works():
        mock.script(call("get_order", number="A17"), say("Done."))
        run = site.start(workflow)
        assert (run.output(), run.events("call_finished")[0]["outcome"]) == ("Done.", "ok")
        assert mock.received[-2].headers["Authorization"] == "Bearer token-4be19c"
        assert site.http.get("/connections/", headers=cookie).status_code == 200

    if IS_PRODUCTION:
        old = site.environment["HANDRAIL_SECRET_KEY"]
        site.environment |= {"HANDRAIL_SECRET_KEY": NEW, "HANDRAIL_OLD_SECRET_KEY": old}
    ended = site.command("rotate-key")
    assert (ended.returncode, "new key alone: 1." in ended.stdout) == (0, True), ended.stderr
    if IS_PRODUCTION:
        del site.environment["HANDRAIL_OLD_SECRET_KEY"]
    else:
        works()  # with no restart
        file = site.folder / "data/secret.key"
        new, _old = file.read_text().split()
        file.write_text(new)
    site.down()
    site.up()
    works()
