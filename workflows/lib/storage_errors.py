"""Tells a full disk or an absent database from a fault of Handrail's own, and says which in plain words."""

import errno
import sqlite3

import psycopg

_FULL = "The disk is full, so Handrail cannot save anything. Whoever runs Handrail must free some space."
_UNWRITABLE = "Handrail cannot write to its disk, which may be full. Whoever runs Handrail must check the disk."
_BUSY = "The database is too busy to answer."
_UNREACHABLE = "The database does not answer. If that lasts, whoever runs Handrail must check it."
_SQLITE = {sqlite3.SQLITE_FULL: _FULL, sqlite3.SQLITE_IOERR: _UNWRITABLE, sqlite3.SQLITE_BUSY: _BUSY}
# SQLSTATEs: a broken connection, too many of them, a server that stops or starts, a transaction that was ended as idle.
_UNREACHABLE_SQLSTATES = ("08", "53300", "57P", "25P03")


def explain(error: BaseException | None) -> str:
    """A sentence that says which storage outage caused the error, or "" if it is no outage."""
    while error:
        if isinstance(error, sqlite3.OperationalError):
            return _SQLITE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, "")  # the low byte is the primary code
        if isinstance(error, psycopg.errors.DiskFull):
            return _FULL
        if isinstance(error, psycopg.Error):
            if error.sqlstate:
                return _UNREACHABLE if error.sqlstate.startswith(_UNREACHABLE_SQLSTATES) else ""
            return _UNREACHABLE if isinstance(error, psycopg.OperationalError) else ""
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return _FULL
        error = error.__cause__
    return ""
