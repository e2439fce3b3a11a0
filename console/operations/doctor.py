"""`handrail doctor`. It changes no data, and contacts only the database and Redis."""

import textwrap
from collections.abc import Callable, Iterable

from django.db import Error, connection

from console.operations import checks
from console.operations.checks import Finding

# Each name, its check, and the check that must have found no problem for this one to be made.
_CHECKS: tuple[tuple[str, Callable[[], Iterable[Finding]], str], ...] = (
    ("Settings", checks.variables, ""),
    ("Disk", checks.disk, ""),
    ("Redis", checks.queue, ""),
    ("Database", checks.database, ""),
    ("Migrations", checks.migrations, "Database"),
    ("Setup", checks.setup, "Migrations"),
    ("Secret key", checks.secret_key, "Migrations"),
    ("Workers", checks.workers_alive, "Migrations"),
    ("Runs", checks.runs, "Migrations"),
)


def doctor() -> int:
    """Prints its findings as they come, and returns the exit status."""
    if connection.vendor == "postgresql":
        # The pool would try for 20 seconds, and then not say what went wrong.
        options = connection.settings_dict["OPTIONS"]
        options.pop("pool", None)
        options.setdefault("connect_timeout", 10)
    passed, problems = {""}, 0
    for name, check, needs in _CHECKS:
        found = (
            _findings(check) if needs in passed else [Finding("skipped", "Not checked, until the database is usable.")]
        )
        for finding in found:
            _print(name, finding)
        problems += sum(finding.level == "PROBLEM" for finding in found)
        if all(finding.level in ("ok", "warning") for finding in found):
            passed.add(name)
    print(f"\n{checks.counted(problems, 'problem') if problems else 'No problem'} found.")
    return 1 if problems else 0


def _findings(check: Callable[[], Iterable[Finding]]) -> list[Finding]:
    try:
        return list(check())
    except (Error, OSError) as error:
        return [Finding("PROBLEM", f"It could not be checked: {error}", "Remove that cause, and run this again.")]


def _print(name: str, finding: Finding) -> None:
    head = f"{finding.level:<9}{name:<12}"
    words = "".join(one if one.isprintable() else " " for one in finding.words)
    lines = [" ".join(words.split()), *([f"Fix: {finding.fix}"] if finding.fix else [])]
    print(head + textwrap.indent("\n".join(lines), " " * len(head)).lstrip(), flush=True)
