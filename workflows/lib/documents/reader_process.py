"""Reading a document in a process of its own, with limits on time and memory.

A small file can ask for any amount of work, and PDFium can be neither interrupted nor shared between threads.
"""

import json
import os
import resource
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from workflows.lib.documents.errors import BadInput, report_as_damaged
from workflows.lib.documents.limits import MAX_READERS, READER_MEMORY, READER_SECONDS

_KEPT_VARIABLES = ("LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPYCACHEPREFIX")  # so that it is handed no secret
_REFUSED = 3  # the exit code of a reader whose output is the text of a BadInput
_places = threading.Semaphore(MAX_READERS)


def run_reader(module: str, name: str, content: bytes, *, seconds: int = READER_SECONDS, **options: object) -> bytes:
    """What a module, whose main program is `serve`, makes of a file. `options` must be JSON. Raises BadInput."""
    too_slow = BadInput(f"“{name}” takes more than {seconds} seconds to read. Split it into smaller files.")
    environment = {key: os.environ[key] for key in _KEPT_VARIABLES if key in os.environ}
    try:
        with _places:
            done = subprocess.run(
                [sys.executable, "-P", "-m", module],
                input=json.dumps([name, seconds, READER_MEMORY, options]).encode() + b"\n" + content,
                capture_output=True,
                env=environment | {"PYTHONPATH": os.pathsep.join(sys.path)},
                timeout=seconds * 10,  # the limit is on the processor's time, so that load refuses nothing
            )
    except subprocess.TimeoutExpired:
        raise too_slow from None
    if done.returncode == _REFUSED:
        raise BadInput(json.loads(done.stdout))
    if done.returncode == -signal.SIGXCPU:
        raise too_slow
    if done.returncode < 0:  # PDFium aborts when it is refused memory
        raise _too_large_error(name)
    if done.returncode:
        raise RuntimeError(f"{module} failed: {done.stderr.decode(errors='replace')[-2000:]}")
    return done.stdout


def serve(read: Callable[..., bytes]) -> None:
    """The other side of `run_reader`: call `read(name, content, **options)` under the limits."""
    name, seconds, memory, options = json.loads(sys.stdin.buffer.readline())
    for kind, limit in ((resource.RLIMIT_CPU, seconds), (resource.RLIMIT_AS, memory), (resource.RLIMIT_CORE, 0)):
        with suppress(ValueError):  # a lower limit was inherited, or macOS has none on memory
            resource.setrlimit(kind, (limit, resource.getrlimit(kind)[1]))
    try:
        with report_as_damaged(name):
            sys.stdout.buffer.write(read(name, sys.stdin.buffer.read(), **options))
    except BadInput as error:
        print(json.dumps(str(_too_large_error(name) if isinstance(error.__cause__, MemoryError) else error)))
        sys.exit(_REFUSED)


def _too_large_error(name: str) -> BadInput:
    return BadInput(f"“{name}” needs too much memory to read, or is damaged. Split it into smaller files.")
