import re

import pytest
from django.test import Client
from hypothesis import given
from hypothesis import strategies as st

from accounts import people, secrets
from accounts.models import ApiToken, AuditEntry, User
from accounts.names import clean_name
from accounts.refusal import Refused
from accounts.tokens import issue_token, user_for_token

PASSWORD = "tea kettle on the hob"


def session_of(person):
    client = Client()
    client.force_login(person)
    return client


@pytest.mark.parametrize(
    ("name", "role", "told"),
    [
        ("ada", "builder", "already called"),
        ("Ａｄａ", "builder", "already called"),
        (" \u200b", "builder", "empty"),
        ("x" * 81, "builder", "at most 80"),
        ("a\x00", "builder", "hidden"),
        ("a\ud800", "builder", "hidden"),
        ("Bo", "king", "role must be"),
    ],
    ids=range(7),
)
def test_a_bad_name_or_role_is_refused(db, name, role, told):
    people.add_person("Ada", "operator", by=None)
    with pytest.raises(Refused, match=told):
        people.add_person(name, role, by=None)


@given(st.text(st.characters(), max_size=12))
def test_a_name_that_is_accepted_is_one_storable_line(typed):
    try:
        name = clean_name(typed, "A name", 10)
    except Refused:
        return
    assert name.encode().decode().splitlines() == [name]
    assert "\x00" not in name
    assert clean_name(name, "A name", 10) == name


@pytest.mark.parametrize("change", [{"do": "deactivate"}, {"do": "role", "role": "builder"}])
def test_the_last_admin_who_can_sign_in_cannot_be_lost(db, change):
    people.add_person("Script", "admin", by=None)
    ada = people.add_person("Ada", "admin", by=None, password=PASSWORD)
    assert "only admin" in session_of(ada).post(f"/people/{ada.pk}/", change).text
    assert User.objects.get(name="Ada").is_admin


def test_two_admins_cannot_remove_each_other_at_once(race):
    ada, bo = (people.add_person(name, "admin", by=None, password=PASSWORD) for name in ("Ada", "Bo"))
    race(lambda: people.deactivate(ada, by=bo), lambda: people.change_role(bo, "builder", by=ada))
    assert User.objects.admins_who_can_sign_in().count() == 1


def test_a_new_role_applies_at_once_and_is_audited(signed_in):
    admin, builder = signed_in("admin"), signed_in("builder")
    admin.post(f"/people/{builder.user.pk}/", {"do": "role", "role": "operator"})
    assert builder.get("/tables/").status_code == 403
    assert AuditEntry.objects.get(action="person.role_changed").actor == admin.user.name


def test_reactivating_brings_back_the_password_but_no_session_or_token(signed_in, client):
    admin, ada = signed_in("admin"), people.add_person("Ada", "builder", by=None, password=PASSWORD)
    session, token = session_of(ada), issue_token(ada, "Shop")
    admin.post(f"/people/{ada.pk}/", {"do": "deactivate"})
    assert "do not match" in client.post("/sign-in/", {"name": "Ada", "password": PASSWORD}).text
    admin.post(f"/people/{ada.pk}/", {"do": "reactivate"})
    assert session.get("/account/").status_code == 302
    assert user_for_token(token) is None
    assert client.post("/sign-in/", {"name": "Ada", "password": PASSWORD}).status_code == 302


def test_changing_a_password_needs_the_current_one_and_ends_other_sessions(db):
    ada = people.add_person("Ada", "builder", by=None, password=PASSWORD)
    here, elsewhere = session_of(ada), session_of(ada)
    typed = {"do": "password", "password": "another long password", "again": "another long password"}
    assert "not your current password" in here.post("/account/", typed | {"current": "guess"}).text
    assert elsewhere.get("/account/").status_code == 200
    here.post("/account/", typed | {"current": PASSWORD})
    assert (here.get("/account/").status_code, elsewhere.get("/account/").status_code) == (200, 302)


def test_a_token_is_shown_once_and_a_colleague_cannot_revoke_it(signed_in, django_assert_num_queries):
    owner, other = signed_in("builder"), signed_in("builder")
    token = re.search(r'value="(hr_[\w-]+)"', owner.post("/account/", {"do": "token", "label": "Shop"}).text)[1]
    assert token not in owner.get("/account/").text + str(list(ApiToken.objects.values()))
    revoke = f"/account/tokens/{ApiToken.objects.get().pk}/revoke/"
    assert other.post(revoke).status_code == 404
    with django_assert_num_queries(1):
        assert user_for_token(token) == owner.user
    assert user_for_token("\x00\ud800") is None
    owner.post(revoke)
    assert user_for_token(token) is None


def test_a_secret_is_unreadable_under_another_secret_key(settings):
    stored = secrets.encrypt("sk-ünï")
    assert secrets.decrypt(stored) == "sk-ünï"
    settings.SECRET_KEY = "another secret key altogether"
    with pytest.raises(secrets.UnreadableSecret, match="enter it again"):
        secrets.decrypt(stored)


def test_an_admin_revokes_the_token_of_someone_who_cannot_sign_in(signed_in):
    script, admin = people.add_person("Script", "builder", by=None), signed_in("admin")
    token = issue_token(script, "Nightly export")
    address = f"/account/tokens/{script.tokens.get().pk}/revoke/"
    assert address in admin.get(f"/people/{script.pk}/").text
    assert admin.post(address).url == f"/people/{script.pk}/"
    assert user_for_token(token) is None
    assert "Script" in AuditEntry.objects.get(action="token.revoked").detail
