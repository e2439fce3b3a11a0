from dataclasses import replace
from datetime import timedelta

import pytest
from django.db.models import F
from django.test import Client

from accounts import invites, rates
from accounts.models import WrongPasswords
from accounts.people import add_person
from accounts.refusal import Refused

PASSWORD = "tea kettle on the hob"


@pytest.fixture
def ada(db):
    return add_person("Ada", "operator", by=None, password=PASSWORD)


def attempt(client, name="Ada", password=PASSWORD, **query):
    return client.post("/sign-in/", {"name": name, "password": password}, query_params=query)


def test_a_name_signs_in_whatever_its_case_and_only_a_post_signs_out(client, ada):
    assert attempt(client, " aDA ").url == "/"
    assert client.get("/sign-out/").status_code == 405
    assert client.get("/account/").status_code == 200
    client.post("/sign-out/")
    assert client.get("/account/").url == "/sign-in/?next=/account/"


@pytest.mark.parametrize(
    ("role", "start"), [("operator", "/inbox/"), ("builder", "/workflows/"), ("admin", "/workflows/")]
)
def test_each_role_starts_where_its_work_is(signed_in, role, start):
    assert signed_in(role).get("/").url == start


def test_it_goes_on_to_the_page_that_was_wanted(client, ada):
    assert attempt(client, next="/runs/?status=waiting").url == "/runs/?status=waiting"


@pytest.mark.parametrize(
    "wanted", ["https://other.example/", "//other.example", "/\\other.example", "join", "/\r\nX: 1"]
)
def test_it_never_goes_on_to_another_site(client, ada, wanted):
    assert attempt(client, next=wanted).url == "/"


def test_the_first_link_is_explained_until_an_admin_can_sign_in(client, db):
    add_person("Script", "admin", by=None)
    assert "printed a link" in client.get("/sign-in/").text
    add_person("Grace", "admin", by=None, password=PASSWORD)
    assert "printed a link" not in client.get("/sign-in/").text


@pytest.mark.parametrize("name", ["Ada", "Nobody"])
def test_wrong_passwords_are_slowed_alike_for_real_and_unknown_names(client, ada, name):
    for _ in range(rates.FREE_ATTEMPTS):
        assert "do not match" in attempt(client, name, "wrong").text
    assert "Too many wrong passwords" in attempt(client, name.upper()).text


def test_one_address_cannot_try_many_names_and_right_passwords_do_not_count(client, ada, monkeypatch):
    monkeypatch.setattr(rates, "FAILED_SIGN_INS", replace(rates.FAILED_SIGN_INS, limit=2))
    assert [attempt(Client()).status_code for _ in range(3)] == [302] * 3
    assert [attempt(Client(), name).status_code for name in ("Bo", "Cy", "Di", "Ada")] == [200, 200, 429, 429]
    assert "from one network address. Wait" in attempt(client).text
    assert attempt(Client(REMOTE_ADDR="192.0.2.1")).status_code == 302


def test_the_wait_grows_but_always_ends(client, ada):
    attempt(client, password="wrong")
    WrongPasswords.objects.update(count=50, last_at=F("last_at") - timedelta(seconds=rates.FIRST_WAIT_SECONDS))
    assert "Wait 5 minutes" in attempt(client).text
    WrongPasswords.objects.update(last_at=F("last_at") - timedelta(seconds=rates.MAX_WAIT_SECONDS))
    assert attempt(client).status_code == 302
    assert not WrongPasswords.objects.exists()


def test_a_new_password_ends_the_wait(client, ada):
    for _ in range(rates.FREE_ATTEMPTS):
        attempt(client, password="wrong")
    invites.join(invites.password_link(ada, None).split("/")[2], "", "another long password")
    assert attempt(client, password="another long password").status_code == 302


def test_guesses_sent_at_once_all_count(race):
    results = race(*[lambda: rates.count_password_attempt("Ada")] * 8)
    assert sum(not isinstance(result, Refused) for result in results) == rates.FREE_ATTEMPTS


@pytest.mark.parametrize("odd", ["", "a\x00b", "x" * 5000, "\u200b"], ids=["empty", "nul", "long", "invisible"])
def test_odd_input_gets_an_explanation(client, ada, odd):
    assert "field-error" in attempt(client, odd, odd).text
