"""The receipt under a reply: what a request changed and what it did not, from its journal and in the builder's words.

No model writes any of it, so it is true in whatever language the answer is.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from workflows.engine import journal
from workflows.engine.call import Call
from workflows.engine.children import step_key
from workflows.engine.events import Alarm
from workflows.engine.state import RunState, Visit
from workflows.engine.tool_values import values_at
from workflows.engine.turns import CALL_EVENTS, read_journals, with_writes
from workflows.graph.block_kinds import kind_of
from workflows.graph.file import RECEIPT_INPUT, Action, ServiceAction, WorkflowFile
from workflows.lib.money import Money
from workflows.lib.region import Region
from workflows.lib.values import Json, gist, in_words, shorten
from workflows.lib.writing import written
from workflows.models import Run, Version
from workflows.models.workspace import current_region

ChangeStatus = Literal["done", "done_earlier", "partly_done", "not_done", "unknown"]
MAX_LINES = 12
_OTHERS = "Other changes"
_SHOWN_AS: dict[ChangeStatus, tuple[str, str]] = {
    "done": ("Done", "circle-check"),
    "done_earlier": ("Done earlier, and not again", "circle-check"),
    "partly_done": ("Partly done", "circle-alert"),
    "not_done": ("Not done", "circle-x"),
    "unknown": ("Not confirmed", "circle-question-mark"),
}


@dataclass(frozen=True)
class Change:
    """A line of a receipt. `change` is in the words that the builder gave the tool."""

    change: str
    status: ChangeStatus
    count: int

    @property
    def label(self) -> str:
        return _SHOWN_AS[self.status][0]

    @property
    def icon(self) -> str:
        return _SHOWN_AS[self.status][1]


@dataclass(frozen=True)
class _Member:
    """A run of a request's family, with the runs that it started."""

    run: Run
    state: RunState
    children: Sequence["_Member"]


def changes_of(runs: Sequence[Run]) -> dict[int, list[Change]]:
    """The receipt of each of these ended top-level runs, by its id. The number of queries does not grow with them."""
    writers = with_writes(Run.objects.families([run.pk for run in runs]))
    found = list(writers.only("parent", "version", "is_item", "step").order_by("-pk")) if runs else []
    if not found:
        return {run.pk: [] for run in runs}
    journals = dict(read_journals(writers, (*CALL_EVENTS, Alarm)))
    versions = Version.objects.in_bulk({run.version_id for run in found})
    members: dict[int, _Member] = {}
    children: dict[int | None, list[_Member]] = defaultdict(list)
    for run in found:  # children first, since each has a higher id than its parent
        members[run.pk] = _Member(run, journal.fold(journals.get(run.pk, [])), children[run.pk][::-1])
        children[run.parent_id].append(members[run.pk])
    files = {pk: version.file for pk, version in versions.items()}
    region = current_region()
    return {run.pk: _grouped(_lines(members[run.pk], files, region)) if run.pk in members else [] for run in runs}


def _lines(member: _Member, files: Mapping[int, WorkflowFile], region: Region) -> Iterator[tuple[str, ChangeStatus]]:
    """The words and the status of each change of a run and its items that is the requester's business.

    That is an agent's, whose answer may speak of it, and any whose tool the builder gave words for a receipt.
    """
    file = files[member.run.version_id]
    for visit, call, status in _outcomes(member):
        tool = call.with_original()[-1].plan.tool
        action = file.action.get(tool)
        if action and not action.no_receipt and (action.receipt or kind_of(file.block[visit.block]).is_agent):
            yield words_for_change(action, call.plan.arguments, region), status
    for child in member.children:
        if child.run.is_item:
            yield from _lines(child, files, region)


def _outcomes(member: _Member) -> Iterator[tuple[Visit, Call, ChangeStatus]]:
    """How each write of the run ended. One that was not made is left out if another try at it says more."""
    writes = [(visit, call) for visit in member.state.visits for call in visit.calls if call.plan.effect != "read"]
    last_try = {alias.signature: call for _, call in writes for alias in call.with_original()}
    last_use = {call.plan.tool: call for _, call in writes}
    sent = {
        signature
        for _, call in writes
        if call.changed_something or call.is_in_doubt
        for alias in call.with_original()
        for signature in (alias.signature, alias.asked_as)
    }
    for visit, call in writes:
        met_changed_row = call.end and call.end.current is not None
        is_mended = (call.plan.fault or met_changed_row or call.change_wanted) and last_use[call.plan.tool] is not call
        if call.has_child:
            yield visit, call, _status_of_workflow(member, visit, call)
        elif call.is_in_doubt:
            if not last_try[call.signature].changed_something:
                yield visit, call, "unknown"
        elif call.changed_something:
            yield visit, call, "done"
        elif call.signature not in sent and last_try[call.signature] is call and not is_mended:
            yield visit, call, _status_of_unsent(visit, call)


def _status_of_unsent(visit: Visit, call: Call) -> ChangeStatus:
    """Not done, unless it was held because the same change was made before, or may have been."""
    if call.held_as == "unknown_outcome" or call.may_have_been_made_unseen:
        return "unknown"
    return "done_earlier" if call.signature in visit.repeats_told else "not_done"


def _status_of_workflow(member: _Member, visit: Visit, call: Call) -> ChangeStatus:
    """The status of a workflow that was run as a tool, by its own writes: it may well end without making any."""
    started = [child for child in member.children if child.run.step == step_key(visit.block, call)]
    statuses = set(_statuses_below(started))
    if "unknown" in statuses:
        return "unknown"
    if statuses.isdisjoint({"done", "partly_done"}):
        return "done_earlier" if statuses == {"done_earlier"} else "not_done"
    return "done" if call.changed_something and statuses <= {"done", "done_earlier"} else "partly_done"


def _statuses_below(members: Sequence[_Member]) -> Iterator[ChangeStatus]:
    for member in members:
        yield from (status for _, _, status in _outcomes(member))
        yield from _statuses_below([child for child in member.children if child.run.is_item])


def words_for_change(action: Action, arguments: Json, region: Region) -> str:
    """How the requester is told of a call: in the builder's words, or else by the tool's name."""
    return _fill(action, arguments, region) or _capitalized(in_words(action.name))


def _fill(action: Action, arguments: Json, region: Region) -> str:
    """The action's words for a receipt, with money and dates written for the region."""
    kinds = action.input_kinds if isinstance(action, ServiceAction) else {}

    def value_of(found: re.Match[str]) -> str:
        values = [value for value, _ in values_at(arguments, found[1])]
        shown = [written(value, region) if found[1] in kinds or Money.from_json(value) else value for value in values]
        return shorten(gist(shown), 80) or "…"

    return RECEIPT_INPUT.sub(value_of, action.receipt).strip()


def _capitalized(words: str) -> str:
    return words[:1].upper() + words[1:]


def _grouped(lines: Iterator[tuple[str, ChangeStatus]]) -> list[Change]:
    """Like lines as one, with their count. Past the limit, the rest are only counted, by their status."""
    counts = list(Counter(lines).items())
    rest: Counter[ChangeStatus] = Counter()
    for (_, status), count in counts[MAX_LINES:]:
        rest[status] += count
    shown = [Change(words, status, count) for (words, status), count in counts[:MAX_LINES]]
    return shown + [Change(_OTHERS, status, count) for status, count in rest.items()]
