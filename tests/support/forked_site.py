"""A real Handrail that is quick to set up: forked processes, a copied database, and accounts made without a command."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import dj_database_url
from django.db import connections
from django.db.utils import ConnectionHandler

from tests.support import people
from tests.support.forking import ForkedCommand, run_command
from tests.support.site import IS_PRODUCTION, Site, administer


class ForkedSite(Site):
    """`template` is a stopped site whose database this one starts with. With none, the database is empty."""

    def __init__(self, folder, db_blocker, template=None, **options):
        self._db_blocker, self._template = db_blocker, template
        super().__init__(folder, **options)

    @property
    def sqlite_file(self):
        return self.folder / "data" / "handrail.sqlite3"

    def spawn(self, *arguments):
        self.processes.append(ForkedCommand(arguments, self.environment, self.folder, self.log, self.log))
        return self.processes[-1]

    def command(self, *arguments):
        return run_command(arguments, self.environment, self.folder)

    def token(self, role):
        if role not in self._people:
            self._people[role] = self.in_database(people.add_account, role)
        return self._people[role]

    def cookies(self, role):
        if role not in self._cookies:
            self.token(role)
            self._cookies[role] = self.in_database(people.sign_in, role)
        return self._cookies[role]

    def in_database(self, function, *arguments):
        """Calls the function in this process, with the ORM pointed at the site's database."""
        if IS_PRODUCTION:
            database = dj_database_url.parse(self.environment["DATABASE_URL"])
        else:
            options = {"transaction_mode": "IMMEDIATE", "timeout": 20}
            database = {"ENGINE": "django.db.backends.sqlite3", "NAME": self.sqlite_file, "OPTIONS": options}

        def call():
            connections["default"] = ConnectionHandler({"default": database})["default"]  # for this thread only
            try:
                return function(*arguments)
            finally:
                connections["default"].close()

        with self._db_blocker.unblock(), ThreadPoolExecutor(1) as thread:
            return thread.submit(call).result()

    def _create_database(self):
        if self._template is None:
            super()._create_database()
        elif IS_PRODUCTION:
            administer(f"CREATE DATABASE {self.database} TEMPLATE {self._template.database}")
        else:
            self.sqlite_file.parent.mkdir(mode=0o700)
            shutil.copy(self._template.sqlite_file, self.sqlite_file)
