"""Django's `flush` empties the whole database, accounts and all. The audit log's triggers would refuse it."""

from importlib import import_module
from typing import Any

from django.core.management.commands import flush
from django.db import connections, transaction


class Command(flush.Command):
    def handle(self, *_: Any, **options: Any) -> None:
        """Flushes with the audit log's triggers off, in one transaction so that nobody else finds it unguarded."""
        triggers, database = import_module("accounts.migrations.0002_append_only"), connections[options["database"]]
        with transaction.atomic(database.alias), database.cursor() as cursor:
            for statement in triggers.UNGUARD[database.vendor]:
                cursor.execute(statement)
            super().handle(**options)
            for statement in triggers.GUARD[database.vendor]:
                cursor.execute(statement)
