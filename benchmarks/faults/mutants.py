"""Copies of Handrail with a safeguard taken out. They show that the harness can fail."""

import shutil
from pathlib import Path

from scripts.tooling.commands import ROOT, Failed

_PARTS = ("accounts", "config", "console", "handoffs", "monitor", "workflows", "templates", "static")
# The file, the text in it, and what stands in its place.
MUTANTS = {
    # A worker never learns that it has lost a run. Its events go after whatever is there by then, or else the
    # journal's primary key would still refuse them.
    "lease": [
        (
            "workflows/engine/journal.py",
            "last_seq, stored_time = run.last_seq +",
            "stored = Run.objects.get(pk=run.pk)\n"
            "    run.last_seq, run.lease = stored.last_seq, stored.lease\n"
            "    last_seq, stored_time = stored.last_seq +",
        ),
        ("workflows/engine/lease.py", "_signal(held[token].lost)", "pass"),
    ],
    "intent": [("workflows/engine/calls.py", "active.add(WriteStarted(call.plan.call, doubted_key))", "pass")],
    # Each turn knows nothing of those before it.
    "memory": [("workflows/engine/turns.py", "receipt__chat__in=chat, turn__lt=run.turn", "pk=0")],
}


def mutated(name: str, folder: Path) -> Path:
    for part in _PARTS:
        shutil.copytree(ROOT / part, folder / part)
    shutil.copy(ROOT / "manage.py", folder)
    for path, safeguard, instead in MUTANTS[name]:
        source = (folder / path).read_text()
        if source.count(safeguard) != 1:
            raise Failed(f"{path} no longer has “{safeguard}” exactly once. Bring the {name} mutant up to date.")
        (folder / path).write_text(source.replace(safeguard, instead))
    return folder
