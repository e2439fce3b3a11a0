"""A real Handrail, in processes of its own, started and set up as its users would. The benchmarks use it too."""

import os
import re
import signal
import socket
import ssl
import subprocess
import sys
import uuid
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import psycopg
import redis

from tests.support.site_client import SiteClient
from tests.support.site_client import SiteRun as SiteRun
from tests.support.waiting import eventually

CHECKOUT = Path(__file__).parents[2]
PASSWORD = "a long password for tests"
METRICS_TOKEN = "a-token-for-metrics"
IS_PRODUCTION = bool(os.environ.get("REDIS_URL"))
_private_redis_databases = cycle(range(2, 16))
# A site speaks plain HTTP. Without this, each new client would load the system's certificates.
_NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Site(SiteClient):
    def __init__(self, folder, *, workers=2, is_shared=False, checkout=CHECKOUT, **environment):
        self._manage = [sys.executable, str(checkout / "manage.py")]
        self.folder, self.log, self.workers = folder, folder / "log", workers if IS_PRODUCTION else 0
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = os.environ | {"HANDRAIL_DATA": str(folder / "data"), **environment}
        self.processes, self._people, self._cookies = [], {}, {}
        super().__init__()
        if IS_PRODUCTION:
            self.database = f"site_{uuid.uuid4().hex}"
            self._repoint("DATABASE_URL", self.database)
            self._repoint("REDIS_URL", 1 if is_shared else next(_private_redis_databases))
            redis.from_url(self.environment["REDIS_URL"]).flushdb()
        self._create_database()

    def client(self, **options):
        limits = httpx2.Limits(max_keepalive_connections=0)
        return httpx2.Client(base_url=self.url, timeout=30, limits=limits, verify=_NO_CERTIFICATES, **options)

    def up(self):
        server = self.spawn("serve", "--port", str(self.port))

        def answers():
            assert server.poll() is None, self.log.read_text()
            with suppress(httpx2.TransportError):
                return self.http.get("/healthz").is_success

        eventually(answers, "the server", 120)
        for _ in range(self.workers):
            self.spawn("worker")
        return self

    def down(self, how=signal.SIGKILL):
        for process in self.processes:
            process.send_signal(how)
        while self.processes:
            self.processes.pop().wait(60)

    def remove(self):
        self.down()
        if IS_PRODUCTION:
            administer(f"DROP DATABASE {self.database} WITH (FORCE)")

    def spawn(self, *arguments):
        with self.log.open("a") as log:
            self.processes.append(
                subprocess.Popen([*self._manage, *arguments], stdout=log, stderr=log, **self._place())
            )
        return self.processes[-1]

    def command(self, *arguments):
        return subprocess.run([*self._manage, *arguments], capture_output=True, text=True, timeout=120, **self._place())

    def token(self, role):
        if role not in self._people:
            added = self.command("user", "add", role, "--role", role.rstrip("0123456789"))
            assert added.returncode == 0, added.stderr
            self._people[role] = added.stdout
        return self._people[role].split()[-1]

    def cookies(self, role):
        """Of a session, made as a person would make it: by choosing a password at the printed link."""
        if role not in self._cookies:
            self.token(role)
            link = re.search(r"/join/\S+", self._people[role])[0]
            with self.client() as browser:
                form = browser.get(link).text
                fields = dict.fromkeys(re.findall(r'<input type="password" name="(\w+)"', form), PASSWORD)
                sent = browser.post(link, data={"csrfmiddlewaretoken": browser.cookies["handrail_csrf"], **fields})
                assert sent.is_redirect, sent.text
                self._cookies[role] = dict(browser.cookies)
        return self._cookies[role]

    def _create_database(self):
        """An empty one. In embedded mode, Handrail makes its own."""
        if IS_PRODUCTION:
            administer(f"CREATE DATABASE {self.database}")

    def _place(self):
        return {"env": self.environment, "cwd": self.folder, "stdin": subprocess.DEVNULL}

    def _repoint(self, variable, name):
        self.environment[variable] = urlsplit(os.environ[variable])._replace(path=f"/{name}").geturl()


def administer(statement):
    with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as database:
        database.execute(statement)
