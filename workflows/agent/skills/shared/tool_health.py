"""How a workflow's tools have done lately, read from the journals of its latest runs.

Each process caches what it has read, and reads only what is new. Nothing is stored.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import takewhile
from statistics import median

from django.db.models import Q
from django.utils import timezone

from accounts.secrets import digest
from workflows.agent.skills.base import RunningAgent, S, Skill
from workflows.agent.skills.shared.diagnosis import OUTAGES, diagnose, error_of
from workflows.engine.call import Call
from workflows.engine.events import CallAbandoned, CallFinished, CallPlanned
from workflows.graph.file import WorkflowFile
from workflows.lib.values import canonical
from workflows.models import Entry, Run, Version

MAX_RUNS = 50
MAX_LINES = 100  # of each run, at one reading
MAX_USES = 20
MAX_USE_AGE = timedelta(days=1)
MAX_CACHED_WORKFLOWS = 200


@dataclass(frozen=True)
class ToolUse:
    """One call of a tool. `call` is its run and its id there. `outage` is the kind, if the service was at fault."""

    call: tuple[int, str]
    at: datetime
    seconds: float
    outage: str


@dataclass(frozen=True)
class _Cache:
    """What was read of one workflow. It is replaced whole and never changed, so threads share it without a lock."""

    until: Mapping[int, int] = field(default_factory=dict)  # a run → its last line that was read
    open: Mapping[tuple[int, str], str] = field(default_factory=dict)  # a call → its tool's key
    uses: Mapping[str, tuple[ToolUse, ...]] = field(default_factory=dict)


_caches: dict[int, _Cache] = {}


def _tool_keys(file: WorkflowFile) -> dict[str, str]:
    """A digest of each tool's whole setup, by its name, so that a tool that the builder has repaired begins afresh."""
    return {action.name: digest(canonical(action.model_dump(mode="json"))) for action in file.actions}


def _outage_kind(error: object) -> str:
    """The kind of outage that an error shows. Empty for no error, or one that is not the service's fault."""
    return diagnosis.kind if error is not None and (diagnosis := diagnose(error)).is_outage else ""


def latest_uses(uses: Iterable[ToolUse]) -> tuple[ToolUse, ...]:
    """The uses that still count, the latest first, and each call once."""
    since = timezone.now() - MAX_USE_AGE
    once = {use.call: use for use in sorted(uses, key=lambda use: use.at) if use.at > since}
    return tuple(sorted(once.values(), key=lambda use: use.at, reverse=True)[:MAX_USES])


def _recent_uses(workflow_id: int) -> Mapping[str, tuple[ToolUse, ...]]:
    """The latest uses of a workflow's tools, by their key. Test runs are left out."""
    before = _caches.get(workflow_id) or _Cache()
    runs = Run.objects.filter(workflow=workflow_id, is_test=False).order_by("-pk")[:MAX_RUNS]
    heads = list(runs.values_list("pk", "last_seq", "version_id"))
    new = [
        Q(run=run, seq__gt=max(read, last - MAX_LINES), seq__lte=last)
        for run, last, _ in heads
        if (read := before.until.get(run, 0)) < last
    ]
    if not new:
        return before.uses
    versions, found = {run: version for run, _, version in heads}, defaultdict[str, list[ToolUse]](list)
    still_open = {call: key for call, key in before.open.items() if call[0] in versions}
    kinds = [kind.type for kind in (CallPlanned, CallFinished, CallAbandoned)]
    lines = Entry.objects.filter(Q(*new, _connector=Q.OR), type__in=kinds).order_by("run_id", "seq")
    for run, at, kind, data in lines.values_list("run_id", "at", "type", "data"):
        call = run, data["call"]
        if kind == CallPlanned.type:
            still_open[call] = _tool_keys_of_version(versions[run]).get(data["tool"], "")
            continue
        key = still_open.get(call) if kind == CallAbandoned.type else still_open.pop(call, "")
        if key and "seconds" in data:  # a call that was never sent has none
            error = None if data.get("outcome") == "ok" else data.get("reason", data.get("result"))
            found[key].append(ToolUse(call, at, data["seconds"], _outage_kind(error)))
    uses = {**before.uses, **{key: latest_uses([*before.uses.get(key, ()), *more]) for key, more in found.items()}}
    if len(_caches) >= MAX_CACHED_WORKFLOWS and workflow_id not in _caches:
        _caches.clear()
    _caches[workflow_id] = _Cache({run: last for run, last, _ in heads}, still_open, uses)
    return uses


@lru_cache(maxsize=MAX_CACHED_WORKFLOWS)
def _tool_keys_of_version(version_id: int) -> dict[str, str]:
    return _tool_keys(Version.objects.get(pk=version_id).file)


@dataclass(frozen=True)
class ToolHealth:
    """A tool's latest uses. Only an outage is a failure here: a tool that answers "not found" works."""

    uses: tuple[ToolUse, ...] = ()  # the latest first

    @property
    def failures(self) -> int:
        return sum(bool(use.outage) for use in self.uses)

    @property
    def failures_in_a_row(self) -> int:
        return len(list(takewhile(lambda use: use.outage, self.uses)))

    @property
    def seconds(self) -> float:
        """The median time of the calls that worked."""
        return median([use.seconds for use in self.uses if not use.outage] or [0])

    def in_words(self) -> str:
        """How many recent calls worked, then the latest one's outage or else the median time."""
        if not self.uses:
            return "not used lately"
        worked = f"{len(self.uses) - self.failures} of {len(self.uses)} recent calls worked"
        if outage := self.uses[0].outage:
            return f"{worked}; the latest {OUTAGES[outage].words}"
        return f"{worked}, in about {self.seconds:.1f} s"


class ToolHealthSkill(Skill[S]):
    """A skill that goes by how the builder's tools have done lately, in this run and in others."""

    def __init__(self, settings: S, agent: RunningAgent) -> None:
        super().__init__(settings, agent)
        keys = _tool_keys(self.active.file)
        self.tool_keys = {name: keys[name] for name, tool in agent.tools.items() if name in keys and not tool.skill}
        self._own: dict[str, tuple[ToolUse, ...]] = {}  # perhaps not yet committed, or made in a test run

    def tool_health(self) -> dict[str, ToolHealth]:
        """The present health of each of the builder's tools, by its name."""
        uses = _recent_uses(self.active.run.workflow_id)
        return {
            name: ToolHealth(latest_uses([*uses.get(key, ()), *self._own.get(name, ())]))
            for name, key in self.tool_keys.items()
        }

    def after_call(self, call: Call) -> None:
        """Count the call toward its tool's health at once, before it can be read from the journal."""
        name, end = call.plan.tool, call.end
        if name in self.tool_keys and not (call.plan.fault or call.has_child or (end and end.simulated)):
            seconds, outage = end.seconds if end else 0, _outage_kind(error_of(call))
            use = ToolUse((self.active.run.pk, call.plan.call), timezone.now(), seconds, outage)
            self._own[name] = latest_uses([*self._own.get(name, ()), use])
