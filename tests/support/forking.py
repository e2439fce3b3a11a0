"""Runs the `handrail` command in a real process, forked from a server that has already imported its libraries."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

COVERAGE_SAVE_SECONDS = 0.5
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["tests.support.preloaded"])


class ForkedCommand:
    """It has the parts of `subprocess.Popen` that tests use. Its output is appended to the files that are named."""

    def __init__(self, arguments, environment, folder, stdout, stderr):
        self.args = ["handrail", *arguments]
        for file in (stdout, stderr):
            file.touch()
        self._process = _context.Process(target=_main, args=(self.args, dict(environment), folder, stdout, stderr))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def wait(self, timeout):
        self._process.join(timeout)
        if self.poll() is None:
            self._process.kill()
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()


def run_command(arguments, environment, folder, timeout=120):
    """Like `subprocess.run`, with the output captured as text."""
    with tempfile.TemporaryDirectory() as outputs:
        stdout, stderr = Path(outputs, "stdout"), Path(outputs, "stderr")
        command = ForkedCommand(arguments, environment, folder, stdout, stderr)
        status = command.wait(timeout)
        return subprocess.CompletedProcess(command.args, status, stdout.read_text(), stderr.read_text())


def _main(argv, environment, folder, stdout, stderr):
    for descriptor, file, flags in ((0, os.devnull, os.O_RDONLY), (1, stdout, os.O_WRONLY), (2, stderr, os.O_WRONLY)):
        opened = os.open(file, flags | os.O_APPEND)
        os.dup2(opened, descriptor)
        os.close(opened)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = argv
    save_coverage = _keep_saving_coverage()
    try:
        from config.cli import main

        main()
    finally:
        save_coverage()


def _keep_saving_coverage():
    """Tests kill their servers, so coverage cannot wait for the exit. Returns a function that saves it at once."""
    measuring = "coverage" in sys.modules and sys.modules["coverage"].Coverage.current()
    if not measuring:
        return lambda: None
    lock = threading.Lock()

    def save():
        with lock:
            measuring.save()

    def repeat():
        while True:
            time.sleep(COVERAGE_SAVE_SECONDS)
            save()

    threading.Thread(target=repeat, daemon=True).start()
    return save
