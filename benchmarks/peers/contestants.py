"""Who is compared. Each is a server that is already running, with one SQLite file for all its runs."""

import os
import sqlite3
import subprocess
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.peers.environments import python_for
from benchmarks.peers.mock import Mock
from benchmarks.peers.players.agent import INSTRUCTIONS, KEY, TASK, TOOL
from monitor.watcher.policy import BUILT_IN_POLICY
from tests.support.files import block, chain
from tests.support.site import Site

FLOOR, HANDRAIL, UNWATCHED = "The floor", "Handrail", "Handrail, triggers off"
# The environment, the script and its option.
PEERS = {
    FLOOR: ("floor", "floor.py"),
    "DBOS": ("dbos", "on_dbos.py"),
    "DBOS, tuned": ("dbos", "on_dbos.py", "tuned"),
    "LangGraph": ("langgraph", "on_langgraph.py"),
    "LangGraph, tuned": ("langgraph", "on_langgraph.py", "tuned"),
}


@dataclass(frozen=True)
class Contestant:
    """`play` returns once a run has ended. It asks nothing of the player while the mock is timing it."""

    name: str
    play: Callable[[], None]
    database: Path

    def stored(self) -> int:
        """Bytes in the pages that are in use, indexes included."""
        with closing(sqlite3.connect(self.database, timeout=60)) as database:
            query = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, "
            return database.execute(f"{query} pragma_page_size").fetchone()[0]


def peer(name: str, mock: Mock, folder: Path, stack: ExitStack) -> Contestant:
    environment, script, *options = PEERS[name]
    database = folder / f"{name}.sqlite3".replace(" ", "")
    command = [python_for(environment), Path(__file__).with_name("players") / script, database, *options]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    process = stack.enter_context(subprocess.Popen(command, cwd=folder, env={"PATH": os.environ["PATH"]}, **pipes))
    stack.callback(process.kill)

    def play() -> None:
        print(mock.url, file=process.stdin)
        if "done\n" not in iter(process.stdout.readline, ""):
            raise SystemExit(f"{name} failed.")

    return Contestant(name, play, database)


def handrail(mock: Mock, folder: Path, stack: ExitStack) -> list[Contestant]:
    """One `handrail serve`, with the same workflow under two policies."""
    model = {"OPENAI_BASE_URL": f"{mock.url}/v1", "OPENAI_API_KEY": KEY, "OPENAI_MODEL": "mock"}
    site = Site(folder, HANDRAIL_PRIVATE_TARGETS=mock.address, **model)
    stack.callback(site.remove)
    site.up()

    def play(workflow: int) -> None:
        run = site.start(workflow, TASK)
        mock.wait_for_the_answer()
        run.output()

    off = {kind: {"mode": "off"} for kind, settings in BUILT_IN_POLICY.items() if hasattr(settings, "mode")}
    return [
        Contestant(
            name,
            partial(play, site.publish(_workflow(name, mock), budget={"turns": 10_000}, **policy)),
            folder / "data" / "handrail.sqlite3",
        )
        for name, policy in ((HANDRAIL, {}), (UNWATCHED, off))
    ]


def _workflow(name: str, mock: Mock) -> dict:
    # With its usual token budget, Handrail would drop old turns and send less than the others do.
    agent = {"instructions": INSTRUCTIONS, "task": "{{start.message}}", "context_tokens": 2_000_000}
    return chain(
        block("agent", tools=[TOOL["name"]], **agent),
        block("http", url=f"{mock.url}/answer", fields=[{"name": "answer", "value": "{{agent.answer}}"}]),
        block("end", output="{{agent.answer}}"),
        name=name,
        actions=[TOOL | {"effect": "read", "url": f"{mock.url}/tools/{TOOL['name']}"}],
    )
