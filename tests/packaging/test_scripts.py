import json
import os
import signal
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from scripts.tooling import browser_code, programs, suite
from scripts.tooling.commands import ROOT, Failed, server
from scripts.tooling.stamps import if_changed

WITH_SERVICES = [sys.executable, ROOT / "scripts/with-services", sys.executable, "-c"]
PRINT_ENVIRONMENT = "import json, os; print(json.dumps(dict(os.environ)), flush=True)"
USE_BOTH = """
import os, psycopg, redis
with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as database:
    database.execute("create database another")
assert redis.from_url(os.environ["REDIS_URL"]).dbsize() == 0
"""


def assert_gone(environment):
    assert not os.access(environment["HANDRAIL_DATA"], os.F_OK)
    for name in ("DATABASE_URL", "REDIS_URL"):
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", urlsplit(environment[name]).port))


@pytest.mark.production_only
def test_a_command_gets_its_own_services_and_none_of_the_developers_settings():
    own = dict.fromkeys(["OPENAI_API_KEY", "DATABASE_URL", "REDIS_URL", "HANDRAIL_URL", "HANDRAIL_DATA"], "mine")
    program = f"{USE_BOTH}\n{PRINT_ENVIRONMENT}\nraise SystemExit(7)"
    done = subprocess.run([*WITH_SERVICES, program], env=os.environ | own, capture_output=True, text=True)
    assert done.returncode == 7, done.stderr
    seen = json.loads(done.stdout)
    assert [name for name in own if seen.get(name) == "mine"] == []
    assert_gone(seen)


@pytest.mark.production_only
@pytest.mark.parametrize(("send", "number"), [(os.kill, signal.SIGTERM), (os.killpg, signal.SIGINT)])
def test_the_services_stop_when_the_script_is_stopped(send, number):
    with subprocess.Popen(
        [*WITH_SERVICES, f"{PRINT_ENVIRONMENT}; input()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
        # A test run started in the background ignores Ctrl-C, and its children would inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as script:
        seen = json.loads(script.stdout.readline())
        send(script.pid, number)
        assert script.wait(60) == 128 + number
    assert_gone(seen)


def test_a_server_that_cannot_start_is_reported_with_its_output(tmp_path):
    broken = [sys.executable, "-c", "raise SystemExit('no room on the disk')"]
    with pytest.raises(Failed, match="no room on the disk"), server(broken, tmp_path / "log", lambda: False):
        pass


def test_an_old_python_is_told_what_to_do():
    program = "import sys; sys.version_info = (3, 10, 0); import tooling"
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT / "scripts", capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("Handrail needs Python 3.11 or newer")


def test_a_program_that_cannot_be_installed_is_named_with_the_ways_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(programs, "TOOLS", tmp_path)
    with pytest.raises(Failed, match=r"Redis is needed.*apt-get install redis-server.*micromamba"):
        programs.provide(programs.REDIS)


@pytest.mark.parametrize(
    ("given", "passed"),
    [
        (["-x", "tests/monitor"], ["-m", "production", "-x", "tests/monitor"]),
        (["-k", "loop", "-m", "a or b"], ["-m", "(a or b) and production", "-k", "loop"]),
        (["--maxfail=2", "-n", "4"], ["-m", "production", "--maxfail=2", "-n", "4"]),
    ],
)
def test_the_production_pass_keeps_the_developers_choice_of_tests_in_one_process(given, passed):
    assert suite.for_production(given) == [*passed, "--numprocesses=0"]


@pytest.mark.parametrize(
    "given", [["tests/browser/test_case.py::test_one"], ["-x", "tests/browser"], ["-k", "canvas"], ["-mbrowser"]]
)
def test_chosen_tests_run_as_chosen_even_if_they_need_a_browser(given):
    assert suite.for_embedded(given, with_browser=False) == given


def test_the_whole_suite_uses_every_core_and_a_browser_only_when_asked(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    assert suite.for_embedded(["-x"], with_browser=False) == ["--numprocesses=3", "-m", "not browser", "-x"]
    assert suite.for_embedded(["-x"], with_browser=True) == ["--numprocesses=3", "-x"]


def test_a_step_is_done_again_only_after_a_change_or_a_failure(tmp_path):
    sources, stamp, done = tmp_path / "sources", tmp_path / "stamp", []
    sources.mkdir()

    def times_done():
        if_changed(stamp, [sources], lambda: done.append(1))
        return len(done)

    (sources / "a.ts").write_text("one")
    assert (times_done(), times_done()) == (1, 1)
    (sources / "a.ts").rename(sources / "b.ts")
    assert times_done() == 2
    (sources / "b.ts").write_text("two")
    with pytest.raises(ZeroDivisionError):
        if_changed(stamp, [sources], lambda: 1 / 0)
    (sources / "b.ts").write_text("one")
    assert times_done() == 3


@pytest.mark.parametrize(
    ("installed", "current"),
    [
        ({"react": "19"}, True),
        ({"react": "19", "for-macos": "1"}, True),
        ({"react": "19", "for-macos": "0"}, False),
        ({"react": "18"}, False),
        ({"react": "19", "stray": "1"}, False),
        ({}, False),
    ],
)
def test_node_modules_is_current_only_when_it_matches_the_lock(tmp_path, installed, current):
    locked = {"": {}, "react": {"version": "19"}, "for-macos": {"version": "1", "optional": True}}
    (tmp_path / "package-lock.json").write_text(json.dumps({"packages": locked}))
    assert not browser_code.packages_are_current(tmp_path)
    (tmp_path / "node_modules").mkdir()
    record = {name: {"version": version} for name, version in installed.items()}
    (tmp_path / "node_modules/.package-lock.json").write_text(json.dumps({"packages": record}))
    assert browser_code.packages_are_current(tmp_path) == current


@pytest.mark.parametrize(("node", "usable"), [("echo v20.1.0", True), ("echo v18.19.0", False), ("exit 1", False)])
def test_an_old_or_broken_node_is_not_used(tmp_path, node, usable):
    for name, body in {"node": node, "npm": "echo 10.0.0"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    assert browser_code.has_npm({"PATH": str(tmp_path)}) == usable
