"""Handrail inside the test's own process: requests go straight to Django, and runs straight to the engine."""

import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cached_property, partial

import httpx2
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.core.servers.basehttp import ThreadedWSGIServer
from django.db import connection
from django.test.testcases import QuietWSGIRequestHandler

from config.celery import app
from console.operations.logs import Text
from tests.support import people
from tests.support.site_client import SiteClient
from workflows.engine import lease
from workflows.models import Run
from workflows.runner import dispatcher, recovery

TICK_SECONDS = 0.25
MAX_STOP_SECONDS = 30


class InProcessSite(SiteClient):
    """It stands in for the server, the broker and the worker, on the test's database and settings.

    Each Celery task is called at once, in a thread. Leases are renewed and timers fire. There are no sockets, no limit
    on a request's size and none of a worker's other chores, such as schedules and email.
    """

    def __init__(self, folder, monkeypatch):
        self.log = folder / "log"
        self._application = WSGIHandler()
        self._tokens, self._cookies, self._tasks = {}, {}, []
        self._server, self._stopping, self._lock = None, threading.Event(), threading.Lock()
        self.chores = threading.Lock()  # hold it to keep the sweep off the database, as while migrating
        super().__init__()

        self._log_handler = logging.FileHandler(self.log)
        self._log_handler.setFormatter(Text())
        logging.root.addHandler(self._log_handler)

        app.loader.import_default_modules()
        monkeypatch.setattr(app, "send_task", self._start_task)
        self._threads = ThreadPoolExecutor(2 * settings.HANDRAIL_CONCURRENCY + 1)
        self._dispatcher = dispatcher.Dispatcher(settings.HANDRAIL_CONCURRENCY, self._start)
        monkeypatch.setattr(dispatcher, "of_this_worker", lambda: self._dispatcher)
        self._keeper = self._threads.submit(self._keep_leases_and_timers)

    def client(self, **options):
        return httpx2.Client(base_url="http://127.0.0.1", transport=httpx2.WSGITransport(self._application), **options)

    @cached_property
    def url(self):
        """For a client that needs an address. The port is opened at first use."""
        self._server = ThreadedWSGIServer(("127.0.0.1", 0), QuietWSGIRequestHandler)
        self._server.set_app(self._application)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return f"http://127.0.0.1:{self._server.server_port}"

    def token(self, role):
        if role not in self._tokens:
            self._tokens[role] = people.add_account(role)
        return self._tokens[role]

    def cookies(self, role):
        if role not in self._cookies:
            self.token(role)
            self._cookies[role] = people.sign_in(role)
        return self._cookies[role]

    def wait_for(self, look, what, seconds):
        """Looks as soon as the tasks under way are done, and at each tick for those that take long."""

        def look_when_idle():
            give_up = time.monotonic() + TICK_SECONDS
            while (busy := self._unfinished()) and (left := give_up - time.monotonic()) > 0:
                wait(busy, left)
            return look()

        return super().wait_for(look_when_idle, what, seconds)

    def stop(self):
        """Takes away the lease of each run that is still going. Raises what any task raised."""
        with self._lock:
            self._stopping.set()
        self._keeper.result()
        self._dispatcher.close()
        Run.objects.exclude(due_at=None).update(lease="", due_at=None)
        lease.renew_all()
        unfinished = wait(self._tasks, MAX_STOP_SECONDS).not_done
        self._threads.shutdown(wait=False)
        if self._server:
            self._server.shutdown()
            self._server.server_close()
        logging.root.removeHandler(self._log_handler)
        self._log_handler.close()
        assert not unfinished, f"a task is still at work {MAX_STOP_SECONDS} s after the test"
        for task in self._tasks:
            task.result()

    def _start_task(self, name, args=(), kwargs=None, **_options):
        self._start(partial(app.tasks[name], *args, **(kwargs or {})))

    def _start(self, work):
        with self._lock:
            if not self._stopping.is_set():
                self._tasks.append(self._threads.submit(work))

    def _unfinished(self):
        return [task for task in self._tasks if not task.done()]

    def _keep_leases_and_timers(self):
        try:
            while not self._stopping.wait(TICK_SECONDS):
                with self.chores:
                    lease.renew_all()
                    recovery.sweep()
                    self._dispatcher.dispatch()
        finally:
            connection.close()
