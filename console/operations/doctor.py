"""`handrail doctor`: checks that say what to fix. It changes no data, and contacts only the database and Redis."""

import re
import shutil
import tempfile
import textwrap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from django.conf import settings
from django.db import Error, connection
from django.db.migrations.executor import MigrationExecutor

from accounts.models import Role, User
from accounts.rotation import stored_secrets, unreadable_secrets
from accounts.secrets import secret_keys
from console.operations.health import stuck_runs
from handoffs.models.notice import Delivery
from monitor.operations import workers
from monitor.policies.stakes_check import all_stored_faults
from workflows.llm.servers import default_label
from workflows.starts.open_tools import paused_links

MIN_FREE_BYTES = 100 * 10**6
LOW_FREE_BYTES = 10**9
MAX_NAMES_LISTED = 5
_CANCEL_FIX = "This is a fault in Handrail: please report it. Read what the run has done on its page, then cancel it."
_STAKES_FIX = "Pick it again, or remove it, under Triggers."
_STUCK_FIXES = {
    "overdue": ("not taken up over a minute after the time", "Start a worker. If one is running, read its log."),
    "queued": ("queued for over 5 minutes", "Start a worker. If all are full, raise HANDRAIL_CONCURRENCY."),
    "no_case": ("waiting for a person, with no open case", _CANCEL_FIX),
    "no_parts": ("waiting for parts that have all ended", _CANCEL_FIX),
}


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "warning", "PROBLEM", "skipped"]
    words: str
    fix: str = ""


def check_settings() -> list[Finding]:
    """Checks the environment variables. One with which Handrail cannot start has ended the command before this."""
    found, address = [], urlsplit(settings.HANDRAIL_URL)
    if not settings.HANDRAIL_URL and not settings.HANDRAIL_EMBEDDED:
        words = "Handrail answers only on this computer, and its notices carry no links."
        found.append(Finding("warning", words, "Set HANDRAIL_URL to the address that people type."))
    if address.scheme == "http" and address.hostname not in ("localhost", "127.0.0.1", "::1"):
        words = "HANDRAIL_URL is not https, so passwords cross the network unprotected."
        found.append(Finding("warning", words, "Put a proxy with HTTPS in front, and set HANDRAIL_URL to its address."))
    if settings.OPENAI_BASE_URL and not settings.OPENAI_MODEL:
        found.append(Finding("warning", "OPENAI_BASE_URL is not used without a model's name.", "Set OPENAI_MODEL."))
    if settings.OPENAI_BASE_URL and not re.match(r"https?://[^/\s]", settings.OPENAI_BASE_URL, re.IGNORECASE):
        found.append(Finding("PROBLEM", "OPENAI_BASE_URL is no address.", "Write it as https://models.example/v1."))
    for place, target in enumerate(settings.HANDRAIL_PRIVATE_TARGETS, 1):
        if not re.fullmatch(r"[^/@\s]+:[0-9]{1,5}", target):
            words = f"Entry {place} of HANDRAIL_PRIVATE_TARGETS matches no address."
            found.append(Finding("PROBLEM", words, "Write it as host:port, such as orders.internal:8080."))
    return found or [Finding("ok", f"{'Embedded' if settings.HANDRAIL_EMBEDDED else 'Production'} mode.")]


def check_disk() -> Iterator[Finding]:
    """Checks for room in the data folder, and in the temporary one that large requests and workbooks pass through."""
    data = settings.HANDRAIL_DATA
    for folder in (*([data] if data.exists() else []), Path(tempfile.gettempdir())):
        try:
            with tempfile.TemporaryFile(dir=folder, buffering=0) as trial:
                trial.write(b"trial")
        except OSError as error:
            fix = "Make room there, and let the user who runs Handrail write to it."
            yield Finding("PROBLEM", f"{folder} cannot be written to ({error.strerror}).", fix)
            continue
        free = shutil.disk_usage(folder).free
        words = f"{free // 10**6:,} MB free in {folder}."
        if free < LOW_FREE_BYTES:
            yield Finding("PROBLEM" if free < MIN_FREE_BYTES else "warning", f"Only {words}", "Make room on that disk.")
        else:
            yield Finding("ok", words)


def check_redis() -> Iterator[Finding]:
    if fault := workers.queue_error():
        yield Finding("PROBLEM", f"It cannot be used: {fault}", "Start Redis, or correct REDIS_URL.")
    else:
        yield Finding("ok", "Not used in embedded mode." if settings.HANDRAIL_EMBEDDED else "It takes writes.")


def check_database() -> Iterator[Finding]:
    name, is_file = connection.settings_dict["NAME"], connection.vendor == "sqlite"
    if is_file and not Path(name).exists():
        fix = "Set HANDRAIL_DATA, or DATABASE_URL, as the server has it. For a new install, run `handrail serve`."
        yield Finding("PROBLEM", f"There is no database at {name}.", fix)
        return
    try:
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA quick_check(1)" if is_file else "SHOW transaction_read_only")
            (answer,) = cursor.fetchone()
    except Error as error:
        fix = "Check who may write to it. If it is damaged, restore a backup."
        fix = fix if is_file else "Start it, or correct DATABASE_URL."
        yield Finding("PROBLEM", f"It cannot be used: {error}", fix)
        return
    if answer in ("ok", "off"):
        yield Finding("ok", f"{connection.display_name}, {name}.")
    elif is_file:
        yield Finding("PROBLEM", f"{name} is damaged: {answer}", "Stop Handrail, and restore a backup.")
    else:
        yield Finding("PROBLEM", "It is read-only.", "Point DATABASE_URL at the primary server.")


def check_migrations() -> Iterator[Finding]:
    executor = MigrationExecutor(connection)
    if unknown := executor.loader.applied_migrations.keys() - executor.loader.graph.nodes.keys():
        words = f"The database is from a newer Handrail: it has {'.'.join(min(unknown))}."
        yield Finding("PROBLEM", words, "Install that version again, or restore a backup from before the upgrade.")
    elif plan := executor.migration_plan(executor.loader.graph.leaf_nodes()):
        yield Finding("PROBLEM", f"{len(plan)} not applied.", "Start `handrail serve`, which applies them.")
    else:
        yield Finding("ok", "All are applied.")


def check_admin_model_and_notices() -> list[Finding]:
    found = []
    if not User.objects.filter(role=Role.ADMIN, is_active=True).exists():
        found.append(Finding("warning", "There is no admin.", "Run `handrail user add NAME --role admin`."))
    if not default_label():
        found.append(Finding("warning", "There is no default model.", "Add one under Models, or set OPENAI_MODEL."))
    if failing := Delivery.objects.exclude(error="").count():
        found.append(Finding("warning", f"{_plural(failing, 'notice')} could not be sent.", "See why under Due times."))
    return found or [Finding("ok", "There is an admin and a default model.")]


def check_policies() -> list[Finding]:
    found = [
        Finding("PROBLEM", f"High stakes of {f'“{flow.name}”' if flow else 'the default'}: {fault}", _STAKES_FIX)
        for flow, faults in all_stored_faults()
        for fault in faults
    ]
    return found or [Finding("ok", "Every high-stakes tool and rule fits a workflow.")]


def check_key_opens_secrets() -> Iterator[Finding]:
    stored = list(stored_secrets())
    if lost := unreadable_secrets():
        fix = "Put back the earlier HANDRAIL_SECRET_KEY or secret.key. If it is lost, enter those secrets again."
        yield Finding("PROBLEM", f"It does not open what is stored for {_join_truncated(lost)}.", fix)
    else:
        yield Finding("ok", f"It opens {_plural(len(stored), 'stored secret')}." if stored else "No secret is stored.")


def check_workers() -> list[Finding]:
    found, alive = [], list(workers.live_workers().order_by("name"))
    if not alive:
        fix = "Start `handrail serve`." if settings.HANDRAIL_EMBEDDED else "Start `handrail worker`, and read its log."
        found.append(Finding("PROBLEM", "None is running, so runs, timers and notices wait.", fix))
    if cut_off := [worker.name for worker in alive if not worker.has_queue]:
        words = f"Redis cannot be used by {_join_truncated(cut_off)}."
        found.append(Finding("PROBLEM", words, "Start Redis, or correct REDIS_URL there."))
    # A server follows a new key in the file at once, but says so only in its next report.
    ours = {
        workers.key_fingerprint(key) for key in (secret_keys() if settings.HANDRAIL_KEY_FILE else secret_keys()[:1])
    }
    if others := [worker.name for worker in alive if worker.key_mark not in ours]:
        words = f"The secret key here differs from that of {_join_truncated(others)}."
        found.append(Finding("PROBLEM", words, "Give every process the same key, and restart those that had another."))
    return found or [
        Finding("ok", f"{len(alive)} running, for {sum(worker.places for worker in alive):,} runs at once.")
    ]


def check_stuck_runs() -> list[Finding]:
    found = []
    for reason, stuck in stuck_runs().items():
        if numbers := sorted(stuck.values_list("pk", flat=True)):
            words, fix = _STUCK_FIXES[reason]
            named = _join_truncated([f"run {number}" for number in numbers])
            found.append(Finding("PROBLEM", f"{_plural(len(numbers), 'run')} {words}: {named}.", fix))
    return found or [Finding("ok", "None is stuck.")]


def check_shared_links() -> list[Finding]:
    if not (paused := paused_links()):
        return [Finding("ok", "None is paused.")]
    named = _join_truncated([f"the {link.page} of “{link.workflow.name}”" for link in paused])
    words = f"Paused, because any visitor could reach anyone's records: {named}."
    return [Finding("PROBLEM", words, "A builder reviews each under Workflows.")]


def _plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _join_truncated(names: list[str]) -> str:
    more = len(names) - MAX_NAMES_LISTED
    return ", ".join(names[:MAX_NAMES_LISTED]) + (f" and {more:,} more" if more > 0 else "")


_SKIPPED = Finding("skipped", "Not checked, until the database is usable.")
# Each name, its check, and the check that must have found no problem for this one to be made.
_CHECKS: tuple[tuple[str, Callable[[], Iterable[Finding]], str], ...] = (
    ("Settings", check_settings, ""),
    ("Disk", check_disk, ""),
    ("Redis", check_redis, ""),
    ("Database", check_database, ""),
    ("Migrations", check_migrations, "Database"),
    ("Setup", check_admin_model_and_notices, "Migrations"),
    ("Triggers", check_policies, "Migrations"),
    ("Secret key", check_key_opens_secrets, "Migrations"),
    ("Workers", check_workers, "Migrations"),
    ("Runs", check_stuck_runs, "Migrations"),
    ("Shared links", check_shared_links, "Migrations"),
)


def doctor() -> int:
    """Runs every check, prints the findings as they come, and returns the exit status."""
    if connection.vendor == "postgresql":
        # The pool would try for 20 seconds, and then not say what went wrong.
        options = connection.settings_dict["OPTIONS"]
        options.pop("pool", None)
        options.setdefault("connect_timeout", 10)
    passed, problems = {""}, 0
    for name, check, needs in _CHECKS:
        found = _run_check(check) if needs in passed else [_SKIPPED]
        for finding in found:
            _print_finding(name, finding)
        problems += sum(finding.level == "PROBLEM" for finding in found)
        if all(finding.level in ("ok", "warning") for finding in found):
            passed.add(name)
    print(f"\n{_plural(problems, 'problem') if problems else 'No problem'} found.")
    return 1 if problems else 0


def _run_check(check: Callable[[], Iterable[Finding]]) -> list[Finding]:
    """Returns a check's findings. A database or OS error becomes one PROBLEM finding."""
    try:
        return list(check())
    except (Error, OSError) as error:
        return [Finding("PROBLEM", f"It could not be checked: {error}", "Remove that cause, and run this again.")]


def _print_finding(name: str, finding: Finding) -> None:
    head = f"{finding.level:<9}{name:<12}"
    words = "".join(character if character.isprintable() else " " for character in finding.words)
    lines = [" ".join(words.split()), *([f"Fix: {finding.fix}"] if finding.fix else [])]
    print(head + textwrap.indent("\n".join(lines), " " * len(head)).lstrip(), flush=True)
