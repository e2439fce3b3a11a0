import os
import re
import secrets
from pathlib import Path

import pytest

from tests.support.forking import run_command

pytestmark = pytest.mark.one_mode
PRODUCTION = {"DATABASE_URL": "postgresql://unused.example/x", "REDIS_URL": "redis://unused.example"}
VISITS = """
from django.test import Client
client = Client(headers={"Host": "127.0.0.1:8000"})
print(client.get("/runs/")["Location"], client.get("/api/v1/blocks").status_code)
reply = client.get("/runs/", headers={"X-Forwarded-Proto": "https"})
print(reply["Location"], reply["Strict-Transport-Security"])
"""


def manage(*arguments, **more):
    given = {"PATH": os.environ["PATH"], "HANDRAIL_SECRET_KEY": secrets.token_hex(32), **PRODUCTION, **more}
    ended = run_command(arguments, given, Path.cwd())
    return ended.stdout + ended.stderr


@pytest.mark.parametrize(("address", "silenced"), [("https://handrail.example", 0), ("", 4)])
def test_it_is_clean_under_https_and_on_this_computer_alone(address, silenced):
    assert f"no issues ({silenced} silenced)" in manage("check", "--deploy", HANDRAIL_URL=address)


def test_plain_http_on_a_network_and_a_short_key_are_reported():
    said = manage("check", "--deploy", HANDRAIL_URL="http://handrail.example", HANDRAIL_SECRET_KEY="a rather short key")
    assert set(re.findall(r"security\.(W\d+)", said)) == {"W004", "W008", "W009", "W012", "W016"}


def test_under_https_pages_are_sent_there_and_browsers_told_to_stay():
    said = manage("shell", "-c", VISITS, HANDRAIL_URL="https://handrail.example")
    assert "https://handrail.example/runs/ 401" in said
    assert "/sign-in/?next=/runs/ max-age=31536000" in said
