import os

import pytest

from tests.support.forking import run_command

pytestmark = [pytest.mark.one_mode, pytest.mark.real_processes]
KEY = {"HANDRAIL_SECRET_KEY": "a key that is long enough"}


@pytest.mark.parametrize(
    ("arguments", "environment", "words"),
    [
        (["worker"], {}, "needs DATABASE_URL and REDIS_URL"),
        (["serve"], {"REDIS_URL": "redis://unused.example"}, "set HANDRAIL_SECRET_KEY"),
        (["serve"], {"REDIS_URL": "redis://unused.example", **KEY}, "DATABASE_URL is not"),
        (["serve"], {"DATABASE_URL": "mysql://unused.example/x"}, "must look like postgresql://"),
        (["serve"], {"HANDRAIL_URL": "handrail.example"}, "must look like https://"),
        (["serve"], {"HANDRAIL_CONCURRENCY": "many"}, "whole number"),
        (["doctor"], {"HANDRAIL_LOG_FORMAT": "xml"}, "must be json or text"),
        (["serve"], {"HANDRAIL_METRICS_TOKEN": "short"}, "at least 16"),
        (["serve", "--port", "70000"], {}, "Choose another port"),
        (["user", "add", "kim", "--role", "boss"], {}, "'operator'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_setting_is_explained_without_a_traceback(tmp_path, arguments, environment, words):
    clean = {"PATH": os.environ["PATH"], "HANDRAIL_DATA": str(tmp_path)}
    ended = run_command(arguments, clean | environment, tmp_path)
    assert ended.returncode != 0
    assert words.strip("'") in ended.stderr
    assert "Traceback" not in ended.stderr


def test_a_second_start_on_the_same_port_changes_nothing(site):
    second = site.command("serve", "--port", str(site.port))
    assert "Choose another port" in second.stderr
    assert "/join/" not in second.stdout


def test_the_sample_is_installed_once_however_often_handrail_starts(site):
    added = site.command("user", "add", "once", "--role", "builder")  # it prepares the database, as a start does
    assert added.returncode == 0, added.stderr
    names = [workflow["name"] for workflow in site.api("GET", "/workflows?limit=1000")["items"]]
    assert names.count("Refund desk") == 1


def test_a_forgotten_password_is_replaced_from_the_command_line(site):
    site.token("admin7")
    link = "/join/" + site.command("user", "link", "ADMIN7").stdout.split("/join/")[1].strip()
    assert 'type="password"' in site.http.get(link).text
    assert "nobody called “kim”" in site.command("user", "link", "kim").stderr
