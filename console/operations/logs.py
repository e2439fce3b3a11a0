"""The two forms of the log. Neither shows the key of an address, or lets a line break begin another entry."""

import json
import logging
import re
import threading
from datetime import UTC, datetime
from typing import Any

from workflows.engine.log import current_run
from workflows.lib.redaction import HIDDEN

# Controls, which a terminal obeys; the other line breaks; marks that reverse text; halves of surrogate pairs.
_UNSHOWABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# Whoever has such an address may open it. Django logs the path of a request that fails, and can quote its referrer.
_KEY = re.compile(r"(?:(?:/|%2F)(?:join|form|chat|memories|requests?|hooks|files)(?:/|%2F)|[?&]secret=)([\w-]{20,})")


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(_redacted_entry_fields(self, record), default=str)


class Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        """Writes an entry as text: address keys redacted, unshowable characters escaped, later lines indented."""
        entry = _redacted_entry_fields(self, record)
        text = f"{entry.pop('time')} {entry.pop('level').upper()} {entry.pop('logger')}: {entry.pop('message')}"
        trace = entry.pop("exception", "")
        text += "".join(f" {name}={value}" for name, value in entry.items()) + (trace and f"\n{trace}")
        return _UNSHOWABLE.sub(lambda found: ascii(found[0])[1:-1], text).replace("\n", "\n    ")


def log_warnings_and_thread_errors() -> None:
    """Sends warnings, and errors that end a thread, to the log. They would reach its stream in their own form."""

    def log_thread_error(failure: threading.ExceptHookArgs) -> None:
        logging.getLogger("handrail").error("%s ended", failure.thread, exc_info=failure.exc_value)

    logging.captureWarnings(True)
    threading.excepthook = log_thread_error


def _redacted_entry_fields(formatter: logging.Formatter, record: logging.LogRecord) -> dict[str, Any]:
    trace = record.exc_text or (formatter.formatException(record.exc_info) if record.exc_info else "")
    message, trace = _redact_url_keys(record.getMessage(), trace)
    entry = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname.lower(),
        "logger": record.name,
        "message": message,
        "run": _run_id_of(record),
        **getattr(record, "facts", {}),
        "exception": trace or None,
    }
    return {name: value for name, value in entry.items() if value is not None}


def _redact_url_keys(*texts: str) -> tuple[str, ...]:
    """Hides each address's secret key in all the texts: an exception may quote the key without its path."""
    for key in sorted({key for text in texts for key in _KEY.findall(text)}, key=len, reverse=True):
        texts = tuple(text.replace(key, HIDDEN) for text in texts)
    return texts


def _run_id_of(record: logging.LogRecord) -> int | None:
    route = getattr(getattr(record, "request", None), "resolver_match", None)
    run_id = getattr(record, "run", None) or (route and route.kwargs.get("run_id"))
    return run_id if isinstance(run_id, int) else current_run.get()
