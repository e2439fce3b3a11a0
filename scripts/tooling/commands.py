"""Running other programs, and stopping cleanly."""

import os
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn, TypeVar

ROOT = Path(__file__).resolve().parents[2]
Command = Sequence[str | Path]
T = TypeVar("T")

# A developer's own model keys, databases and settings must never reach a test.
_OWN_SETTINGS = ("OPENAI_", "HANDRAIL_", "DATABASE_URL", "REDIS_URL", "DJANGO_", "CELERY_", "PG")


class Failed(Exception):
    """Its text says what went wrong and what to do, and is all that the person sees."""


def script(main: Callable[[list[str]], int]) -> NoReturn:
    """Runs a script. Signals become exceptions, so that whatever it started is stopped on the way out."""
    for name in ("SIGTERM", "SIGHUP"):
        if number := getattr(signal, name, None):
            signal.signal(number, lambda received, _: sys.exit(128 + received))
    # Packages are installed without bytecode, so with this set each process would compile all that it imports.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    try:
        sys.exit(main(sys.argv[1:]))
    except Failed as failure:
        sys.exit(str(failure))
    except KeyboardInterrupt:
        sys.exit(130)


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def clean_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith(_OWN_SETTINGS)}


def with_path(folder: Path, environment: Mapping[str, str]) -> dict[str, str]:
    return {**environment, "PATH": os.pathsep.join([str(folder), environment.get("PATH", os.defpath)])}


def quietly(command: Command, **options: Any) -> str:
    """Runs a command to its end and returns what it printed, which is shown only if it fails."""
    with _running(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options
    ) as process:
        printed = process.communicate()[0].decode(errors="replace")
    if process.returncode:
        raise Failed(f"{printed[-6000:]}\nThis command failed, as shown above: {shlex.join(map(str, command))}")
    return printed


def aloud(command: Command, **options: Any) -> int:
    """Runs a command on this terminal and returns its exit status, as a shell would give it."""
    with _running(command, **options) as process:
        return _as_in_a_shell(process.wait())


@contextmanager
def meanwhile(command: Command, **options: Any) -> Iterator[Callable[[], int]]:
    """Runs a command beside the block. What it yields waits for it, shows what it printed, and gives its status."""
    with (
        tempfile.TemporaryFile() as log,
        _running(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **options) as process,
    ):

        def finish() -> int:
            status = process.wait()
            log.seek(0)
            print(log.read().decode(errors="replace"), flush=True)
            return _as_in_a_shell(status)

        yield finish


def _as_in_a_shell(status: int) -> int:
    return status if status >= 0 else 128 - status


@contextmanager
def server(
    command: Command, log: Path, ready: Callable[[], object], stop: int = signal.SIGTERM, **options: Any
) -> Iterator[subprocess.Popen[bytes]]:
    """Keeps a server running for the length of the block, which begins once `ready` says so."""
    with (
        log.open("ab") as file,
        _running(command, stop, stdin=subprocess.DEVNULL, stdout=file, stderr=file, **options) as process,
    ):
        name = Path(command[0]).name
        try:
            until(lambda: process.poll() is not None or ready(), f"{name} to start")
            if process.returncode is not None:
                raise Failed(f"{name} stopped as it started.")
        except Failed as failure:
            raise Failed(f"{log.read_text(errors='replace')[-4000:]}\n{failure}") from None
        yield process


def until(probe: Callable[[], T | None], what: str, seconds: float = 120) -> T:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if found := probe():
            return found
        time.sleep(0.1)
    raise Failed(f"Waited {seconds:g} seconds for {what}.")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return int(spare.getsockname()[1])


@contextmanager
def _running(command: Command, stop: int = signal.SIGTERM, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    try:
        process = subprocess.Popen(command, **options)
    except OSError as error:
        raise Failed(f"{command[0]} cannot be run: {error.strerror}.") from error
    try:
        yield process
    except KeyboardInterrupt:
        # Ctrl-C reached the child too. A second signal now would cut its own cleaning up short.
        _wait(process, 10)
        raise
    finally:
        process.send_signal(stop)
        if not _wait(process, 30):
            process.kill()
            process.wait()


def _wait(process: subprocess.Popen[bytes], seconds: float) -> bool:
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        return False
    return True
