"""What a round left behind. The journals are read as plain rows, with none of Handrail's own code."""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from operator import attrgetter

from benchmarks.faults.install import Install
from benchmarks.faults.jobs import Json, Order, Write
from benchmarks.faults.people import People

ENDED = ("succeeded", "failed", "cancelled")


@dataclass(frozen=True)
class Run:
    id: int
    parent: int | None
    status: str
    waits_for: str
    request: str
    conversation: int | None
    events: list[Json] = field(default_factory=list)

    def of_type(self, kind: str) -> list[Json]:
        return [event for event in self.events if event["type"] == kind]


@dataclass(frozen=True)
class Case:
    id: int
    run: int
    seq: int
    status: str
    kind: str


@dataclass(frozen=True)
class Record:
    runs: dict[int, Run]
    cases: dict[int, Case]
    inbox: set[int]
    ledger: list[Write]
    # What the API acknowledged.
    accepted: dict[int, Order]
    cancelled: dict[int, datetime]
    decided: dict[int, str]
    messages: dict[str, int]

    def family(self, root: int) -> list[Run]:
        return [run for run in self.runs.values() if root in (run.id, run.parent)]

    def turns_before(self, run: Run) -> list[Run]:
        return [other for other in self._conversations.get(run.conversation, ()) if other.id < run.id]

    @cached_property
    def _conversations(self) -> dict[int | None, list[Run]]:
        turns: dict[int | None, list[Run]] = {}
        for run in filter(attrgetter("conversation"), self.runs.values()):
            turns.setdefault(run.conversation, []).append(run)
        return turns


def take_record(install: Install, people: People, ledger: list[Write]) -> Record:
    # The database is read last: whatever was written or acknowledged by then must be in it.
    claims = (list(ledger), dict(people.accepted), dict(people.cancelled), dict(people.decided))
    messages, inbox = dict(people.messages), people.inbox()
    heads, entries, cases = install.read(
        "SELECT run.id, parent_id, status, waits_for, request, chat_id FROM workflows_run run "
        "LEFT JOIN workflows_receipt ON run_id = run.id",
        "SELECT run_id, seq, at, type, data FROM workflows_entry ORDER BY run_id, seq",
        "SELECT id, run_id, seq, status, kind FROM handoffs_handoff",
    )
    runs = {head[0]: Run(*head) for head in heads}
    for run, seq, at, kind, data in entries:
        moment = datetime.fromisoformat(at).replace(tzinfo=UTC) if isinstance(at, str) else at
        runs[run].events.append(json.loads(data) | {"seq": seq, "at": moment, "type": kind})
    return Record(runs, {case[0]: Case(*case) for case in cases}, inbox, *claims, messages)
