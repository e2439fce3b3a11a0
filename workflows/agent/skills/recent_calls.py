"""The latest calls of a workflow's tools, read from the journals of its latest runs.

Each process keeps what it has read, and reads only what is new. That is only a copy, so nothing is stored.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache

from django.db.models import Q
from django.utils import timezone

from accounts.secrets import digest
from workflows.agent.skills.diagnosis import diagnose
from workflows.engine.events import CallAbandoned, CallFinished, CallPlanned
from workflows.graph.file import WorkflowFile
from workflows.lib.values import canonical
from workflows.models import Entry, Run, Version

LATEST_RUNS = 50
LATEST_LINES = 100  # of each run, at one reading
LATEST_CALLS = 20
KEPT_FOR = timedelta(days=1)
MOST_WORKFLOWS = 200


@dataclass(frozen=True)
class Use:
    """`call` is its run and its id there. `trouble` is the kind of failure, if the service was at fault."""

    call: tuple[int, str]
    at: datetime
    seconds: float
    trouble: str


@dataclass(frozen=True)
class _Reading:
    """It is replaced whole and never changed, so threads share it without a lock."""

    until: Mapping[int, int] = field(default_factory=dict)  # a run → its last line that was read
    open: Mapping[tuple[int, str], str] = field(default_factory=dict)  # a call → its tool's key
    uses: Mapping[str, tuple[Use, ...]] = field(default_factory=dict)


_readings: dict[int, _Reading] = {}


def keys_of(file: WorkflowFile) -> dict[str, str]:
    """A tool is known by its whole setup, so one that the builder has repaired begins afresh."""
    return {action.name: digest(canonical(action.model_dump(mode="json"))) for action in file.actions}


def trouble_in(error: object) -> str:
    return diagnosis.kind if error is not None and (diagnosis := diagnose(error)).is_outage else ""


def latest(uses: Iterable[Use]) -> tuple[Use, ...]:
    """The latest first, and each call once."""
    since = timezone.now() - KEPT_FOR
    once = {use.call: use for use in sorted(uses, key=lambda use: use.at) if use.at > since}
    return tuple(sorted(once.values(), key=lambda use: use.at, reverse=True)[:LATEST_CALLS])


def recent_calls(workflow_id: int) -> Mapping[str, tuple[Use, ...]]:
    """By the key of their tool. Test runs are left out."""
    before = _readings.get(workflow_id) or _Reading()
    runs = Run.objects.filter(workflow=workflow_id, is_test=False).order_by("-pk")[:LATEST_RUNS]
    heads = list(runs.values_list("pk", "last_seq", "version_id"))
    new = [
        Q(run=run, seq__gt=max(read, last - LATEST_LINES), seq__lte=last)
        for run, last, _ in heads
        if (read := before.until.get(run, 0)) < last
    ]
    if not new:
        return before.uses
    versions, found = {run: version for run, _, version in heads}, defaultdict[str, list[Use]](list)
    still_open = {call: key for call, key in before.open.items() if call[0] in versions}
    kinds = [kind.type for kind in (CallPlanned, CallFinished, CallAbandoned)]
    lines = Entry.objects.filter(Q(*new, _connector=Q.OR), type__in=kinds).order_by("run_id", "seq")
    for run, at, kind, data in lines.values_list("run_id", "at", "type", "data"):
        call = run, data["call"]
        if kind == CallPlanned.type:
            still_open[call] = _keys_in(versions[run]).get(data["tool"], "")
            continue
        key = still_open.get(call) if kind == CallAbandoned.type else still_open.pop(call, "")
        if key and "seconds" in data:  # a call that was never sent has none
            error = None if data.get("outcome") == "ok" else data.get("reason", data.get("result"))
            found[key].append(Use(call, at, data["seconds"], trouble_in(error)))
    uses = {**before.uses, **{key: latest([*before.uses.get(key, ()), *more]) for key, more in found.items()}}
    if len(_readings) >= MOST_WORKFLOWS and workflow_id not in _readings:
        _readings.clear()
    _readings[workflow_id] = _Reading({run: last for run, last, _ in heads}, still_open, uses)
    return uses


@lru_cache(maxsize=MOST_WORKFLOWS)
def _keys_in(version_id: int) -> dict[str, str]:
    return keys_of(Version.objects.get(pk=version_id).file)
