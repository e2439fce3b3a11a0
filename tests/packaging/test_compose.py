"""docker-compose.yml's own commands, variables and health checks, run on this machine without containers."""

import json
import re
import secrets
import signal
import subprocess
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
import yaml

from scripts.tooling import programs, services
from scripts.tooling.commands import ROOT, clean_environment, free_port, quietly, server, until, with_path
from scripts.tooling.environment import BIN
from scripts.tooling.serving import Client

COMPOSE = (ROOT / "docker-compose.yml").read_text()
SERVICES = yaml.safe_load(COMPOSE)["services"]
EXAMPLE = dict(re.findall(r"^(\w+)=(.*)$", (ROOT / ".env.example").read_text(), re.MULTILINE))
ECHO = {
    "format": 1,
    "name": "Echo",
    "blocks": [
        {"id": "start", "type": "start"},
        {"id": "end", "type": "end", "settings": {"output": "{{start.message}}"}},
    ],
    "links": [{"from": "start", "to": "end"}],
}


def on_this_machine(database_url):
    """The file's services, with loopback for every host and a free port for every port."""
    database = urlsplit(database_url)
    local = {"@postgres:": "@127.0.0.1:", "//redis:": "//127.0.0.1:", "0.0.0.0": "127.0.0.1"}
    local |= {"5432": database.port, "6379": free_port(), "8000": free_port()}
    given = EXAMPLE | {"POSTGRES_PASSWORD": database.password, "HANDRAIL_SECRET_KEY": secrets.token_hex(32)}

    def replace(match):
        return given[match[1]].replace("8000", str(local["8000"])) if match[1] else str(local[match[0]])

    pattern = "|".join([r"\$\{(\w+):[-?][^}]*\}", *map(re.escape, local)])
    return json.loads(re.sub(pattern, replace, json.dumps(SERVICES)))


@pytest.mark.production_only
def test_the_services_turn_healthy_share_a_run_and_stop_cleanly(tmp_path):
    base = clean_environment() | {"HANDRAIL_DATA": str(tmp_path)}
    for folder in (
        programs.provide(programs.POSTGRESQL).resolve().parent,
        programs.provide(programs.REDIS).parent,
        BIN,
    ):
        base = with_path(folder, base)

    def options(name):
        return {"env": base | described[name].get("environment", {}), "cwd": tmp_path}

    def healthy(name):
        form, *command = described[name]["healthcheck"]["test"]
        assert form == "CMD"
        return subprocess.run(command, capture_output=True, **options(name)).returncode == 0

    def start(name, ready):
        return stack.enter_context(server(described[name]["command"], tmp_path / f"{name}.log", ready, **options(name)))

    with ExitStack() as stack:
        described = on_this_machine(stack.enter_context(services.postgresql()))
        assert healthy("postgres")
        assert not healthy("redis")
        start("redis", lambda: healthy("redis"))
        assert not healthy("web")
        assert not healthy("worker")
        # Compose starts these two together, so the worker may meet a database with no tables.
        worker = start("worker", lambda: True)
        web = start("web", lambda: healthy("web"))
        until(lambda: healthy("worker"), "the worker to be healthy")

        token = quietly(["handrail", "user", "add", "ada", "--role", "admin"], **options("web")).split()[-1]
        api = Client(described["web"]["environment"]["HANDRAIL_URL"], token)
        workflow = api("POST", "/workflows", ECHO)["id"]
        api("POST", f"/workflows/{workflow}/publish")
        run = api("POST", f"/workflows/{workflow}/runs", {"input": {"message": "Hello"}})["id"]
        assert until(lambda: api("GET", f"/runs/{run}")["output"], "the run's output") == "Hello"

    assert {worker.returncode, web.returncode} <= {0, -signal.SIGTERM}
    assert not healthy("postgres")


def test_the_image_serves_as_the_compose_file_does_and_not_as_root():
    last = dict(re.findall(r"^(USER|CMD) (.+)$", (ROOT / "Dockerfile").read_text(), re.MULTILINE))
    assert json.loads(last["CMD"]) == SERVICES["web"]["command"]
    assert int(last["USER"]) > 0


def test_every_variable_is_documented_and_can_be_set_in_the_compose_file():
    source = "".join(path.read_text() for path in (ROOT / "config").rglob("*.py"))
    read = set(re.findall(r'\b(?:get_str|get_list|get_positive_int|choice)\("([A-Z_]+)"', source))
    assert "HANDRAIL_DATA" in read
    assert read <= set(re.findall(r"^\| `(\w+)`", (ROOT / "docs/deployment.md").read_text(), re.MULTILINE))
    assert read - {"HANDRAIL_DATA"} == set(SERVICES["web"]["environment"])
    assert set(re.findall(r"\$\{(\w+)", COMPOSE)) == set(EXAMPLE)
