"""Reading a document in a process of its own, with limits on time and memory.

A small file can ask for any amount of work, and PDFium can be neither interrupted nor shared between threads.
A reader's program loads its libraries once and forks for each file, so that no file can affect the next.
"""

import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from workflows.lib.documents.errors import BadInput, report_as_damaged
from workflows.lib.documents.limits import MAX_READERS, READER_MEMORY, READER_SECONDS

_KEPT_VARIABLES = ("LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPYCACHEPREFIX")  # so that it is handed no secret
_REFUSED = 3  # the exit code of a fork whose output is the text of a BadInput


class _Reader:
    """A running program whose main is `serve`."""

    def __init__(self, module: str) -> None:
        environment = {key: os.environ[key] for key in _KEPT_VARIABLES if key in os.environ}
        self.module, self._errors = module, tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env=environment | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )

    def read(self, job: list[Any], content: bytes) -> tuple[int, bytes]:
        """The exit code and the output of the fork that was given the file."""
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):
            _send(self._process.stdin, job, content)
        if (answer := _receive(self._process.stdout)) is None or (answer[0] > 0 and answer[0] != _REFUSED):
            self._errors.seek(0)
            raise RuntimeError(f"{self.module} failed: {self._errors.read().decode(errors='replace')[-2000:]}")
        return answer

    def close(self) -> None:
        with suppress(BrokenPipeError), self._errors, self._process:
            self._process.kill()


class _Pool:
    """At most MAX_READERS readers work at once. One that is done is kept only while a batch is being read."""

    def __init__(self) -> None:
        self._places, self._lock = threading.Semaphore(MAX_READERS), threading.Lock()
        self._idle: list[_Reader] = []
        self._batches = 0

    @contextmanager
    def batch(self) -> Iterator[None]:
        with self._lock:
            self._batches += 1
        try:
            yield
        finally:
            with self._lock:
                self._batches -= 1
                while self._idle and not self._batches:
                    self._idle.pop().close()

    @contextmanager
    def reader(self, module: str) -> Iterator[_Reader]:
        with self.batch(), self._places:
            with self._lock:
                if reader := next((idle for idle in self._idle if idle.module == module), None):
                    self._idle.remove(reader)
            reader = reader or _Reader(module)
            try:
                yield reader
            except BaseException:
                reader.close()
                raise
            with self._lock:
                self._idle.append(reader)


_pool = _Pool()


@contextmanager
def keep_readers() -> Iterator[None]:
    """Reuse readers until the end of this block, in any thread. Starting one takes far longer than a short PDF."""
    with _pool.batch():
        yield


def run_reader(module: str, name: str, content: bytes, *, seconds: int = READER_SECONDS, **options: object) -> bytes:
    """What a module, whose main program is `serve`, makes of a file. `options` must be JSON. Raises BadInput."""
    with _pool.reader(module) as reader:
        code, output = reader.read([name, seconds, READER_MEMORY, options], content)
    if code == _REFUSED:
        raise BadInput(json.loads(output))
    if code in (-signal.SIGXCPU, -signal.SIGALRM):
        raise BadInput(f"“{name}” takes more than {seconds} seconds to read. Split it into smaller files.")
    if code:  # PDFium aborts when it is refused memory
        raise _too_large_error(name)
    return output


def serve(read: Callable[..., bytes]) -> None:
    """The other side of `run_reader`: for each file, call `read(name, content, **options)` in a fork."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints is no answer
    while request := _receive(sys.stdin.buffer):
        source, sink = os.pipe()
        if not (fork := os.fork()):
            code = 1
            try:
                for inherited in (0, source, answers.fileno()):
                    os.close(inherited)
                with os.fdopen(sink, "wb") as output:
                    outcome, result = _read_within_limits(read, request[1], *request[0])
                    output.write(result)
                code = outcome
            finally:
                os._exit(code)
        os.close(sink)
        with os.fdopen(source, "rb") as pipe:
            result = pipe.read()
        _send(answers, os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1]), result)
        del request, result


def _read_within_limits(
    read: Callable[..., bytes], content: bytes, name: str, seconds: int, memory: int, options: dict[str, Any]
) -> tuple[int, bytes]:
    for kind, limit in ((resource.RLIMIT_CPU, seconds), (resource.RLIMIT_AS, memory), (resource.RLIMIT_CORE, 0)):
        with suppress(ValueError):  # a lower limit was inherited, or macOS has none on memory
            resource.setrlimit(kind, (limit, resource.getrlimit(kind)[1]))
    signal.alarm(seconds * 10)  # the limit is on the processor's time, so that load refuses nothing
    try:
        with report_as_damaged(name):
            return 0, read(name, content, **options)
    except BadInput as error:
        reason = _too_large_error(name) if isinstance(error.__cause__, MemoryError) else error
        return _REFUSED, json.dumps(str(reason)).encode()


def _send(stream: IO[bytes], header: object, body: bytes) -> None:
    stream.writelines([json.dumps([header, len(body)]).encode(), b"\n", body])
    stream.flush()


def _receive(stream: IO[bytes]) -> tuple[Any, bytes] | None:
    """What `_send` wrote, or None if the other side ended first."""
    if not (line := stream.readline()).endswith(b"\n"):
        return None
    header, length = json.loads(line)
    return (header, body) if len(body := stream.read(length)) == length else None


def _too_large_error(name: str) -> BadInput:
    return BadInput(f"“{name}” needs too much memory to read, or is damaged. Split it into smaller files.")
