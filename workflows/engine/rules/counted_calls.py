"""The index behind a rule's `total`, `count` and `today`: the workflow's live calls that were made or are in doubt.

A call is put in it with its intent, and only if a rule counts its tool, so other workflows pay nothing. Calls from
before the rule are read in from the journals once, when the rule first needs them or before their runs are deleted.
It knows tools and inputs by their first names, so the runs of all versions add to one total.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from accounts.secrets import digest
from workflows.engine import journal
from workflows.engine.call import Call
from workflows.engine.events import CallFinished, CallPlanned, WriteStarted
from workflows.engine.state import RunState
from workflows.engine.turns import CALL_EVENTS, earlier_runs, read_journals
from workflows.graph.naming import FIRST, Naming
from workflows.graph.rule_book import RuleBook
from workflows.graph.rule_tallies import Tally
from workflows.lib.numerals import compact_json
from workflows.lib.values import Json, canonical
from workflows.models import Entry, Run, Version
from workflows.models.rules import CountedCall, TallyProgress

BATCH_SIZE = 200
# For so long after a policy is saved, a worker may still act on the one before, and count nothing.
POLICY_LAG = timedelta(seconds=5)
CLOCK_MARGIN = timedelta(minutes=1)
RENEW_PROGRESS_AFTER = timedelta(hours=1)


def subject_digest(workflow_id: int, tally: Tally, subject: str) -> str:
    return digest(canonical([workflow_id, tally.paths, tally.is_daily, subject]))


def lock_name(run: Run, book: RuleBook, tally: Tally, subject: str) -> str:
    stored, subject = book.naming.stored_tally(tally), book.naming.stored_subject(tally, subject)
    return digest(f"{stored.tool} {subject_digest(run.workflow_id, stored, subject)}")


def key_of_call(run: Run, call: Call) -> str:
    return call.key or f"{run.key}-{call.number}"


def arguments_for(tool: str, call: Call) -> Json | None:
    """The call's inputs as a rule on `tool` sees them, or None. A fallback is also a call of the tool it replaces."""
    if call.plan.tool == tool:
        return call.plan.arguments
    original = call.stands_in_for
    return original.plan.arguments | call.plan.arguments if original and original.plan.tool == tool else None


def counts(run: Run, state: RunState, call: Call) -> bool:
    """Whether the call was really made, or may have been. A test run's reads, and what it pretends, are not."""
    if state.started.simulate or (run.is_test and call.plan.effect == "read"):
        return False
    if call.is_in_doubt or call.may_have_been_made_unseen:
        return True
    return call.end is not None and call.end.outcome in ("ok", "supplied") and not call.end.simulated


def amounts_of(run: Run, book: RuleBook, tally: Tally, subject: str, but_key: str) -> list[Json]:
    """The amounts of the calls about this subject, but for the one with that key."""
    tally, subject = book.naming.stored_tally(book.shared(tally)), book.naming.stored_subject(tally, subject)
    _catch_up(run.workflow_id, tally, book.version)
    wanted = subject_digest(run.workflow_id, tally, subject)
    rows = CountedCall.objects.filter(workflow=run.workflow_id, tool=tally.tool, subject_digest=wanted)
    if tally.is_daily:
        rows = rows.filter(at__gte=timezone.now().replace(hour=0, minute=0, second=0, microsecond=0))
    _settle(rows)
    found = rows.exclude(key=but_key).order_by("at").values_list("amounts", flat=True)
    return [FIRST.amounts(tally, amounts, book.naming) for amounts in found]


def record(run: Run, state: RunState, call: Call, tallies: Iterable[Tally]) -> None:
    """Brings the index up to date with a call that is being sent, or has ended."""
    if counts(run, state, call):
        _store(_rows(run, state, call, map(run.version.naming.stored_tally, tallies), timezone.now()))
    elif call.started or call.has_child:
        CountedCall.objects.filter(run=run, key=key_of_call(run, call)).delete()


def note_uncounted_call(run: Run) -> None:
    """Has the journals read again, since a call came to count without passing its rules: a person gave its result."""
    TallyProgress.objects.filter(workflow=run.workflow_id).update(policy_digest="")


def keep_counts(runs: QuerySet[Run], book: RuleBook) -> None:
    """Leaves in the index what its totals need of these runs of one workflow, which are about to be deleted."""
    for tally in book.tallies:
        if not tally.is_daily:
            _read_in(runs, book.naming.stored_tally(tally))
    CountedCall.objects.filter(run__in=runs, is_daily=True).delete()
    _settle(CountedCall.objects.filter(run__in=runs))


@dataclass(frozen=True)
class MadeCall:
    run_id: int
    at: datetime
    arguments: Json
    requester: Json | None


def calls_in_journals(runs: QuerySet[Run], tool: str, naming: Naming, limit: int) -> Iterator[MadeCall]:
    """The calls that count, from the latest `limit` of these runs that planned one. It leaves the index alone."""
    ids = iter(_that_planned(runs, naming.tool(tool, FIRST)).order_by("-pk").values_list("pk", flat=True)[:limit])
    while batch := list(islice(ids, BATCH_SIZE)):
        for run, state, times in _folded(batch):
            for name, call in state.calls.items():
                if (arguments := _arguments_under(naming, tool, run, call)) is not None and counts(run, state, call):
                    yield MadeCall(run.pk, times[name], arguments, state.requester)


def successes_under_other_names(run: Run, tool: str) -> list[Json] | None:
    """The inputs of the tool's successful calls in the conversation's other runs. None if all use this one's names."""
    if run.turn < 2:
        return None
    earlier, naming = earlier_runs(run).values("pk"), run.version.naming
    of_this_turn = Q(pk=run.family_id) | Q(root=run.family_id, is_item=False)
    runs = Run.objects.filter(Q(pk__in=earlier) | Q(root__in=earlier) | of_this_turn, workflow=run.workflow_id)
    if all(other == naming for other in _namings_of(runs)):
        return None
    folded = _folded(list(runs.exclude(pk=run.pk).values_list("pk", flat=True)))
    ended = ((other, call, call.end.outcome) for other, state, _ in folded for call in state.calls.values() if call.end)
    given = (_arguments_under(naming, tool, other, call) for other, call, how in ended if how in ("ok", "supplied"))
    return [arguments for arguments in given if arguments is not None]


def _arguments_under(naming: Naming, tool: str, run: Run, call: Call) -> Json | None:
    """`arguments_for` a tool of this naming, from the call of a run whose version may have another."""
    own = naming.tool(tool, run.version.naming)
    arguments = arguments_for(own, call)
    return arguments and run.version.naming.arguments(own, arguments, naming)


def _namings_of(runs: QuerySet[Run]) -> list[Naming]:
    versions = Version.objects.filter(pk__in=runs.values("version"))
    return [Naming(**names) for names in versions.values_list("first_names", flat=True).distinct()]


def _that_planned(runs: QuerySet[Run], first_name: str) -> QuerySet[Run]:
    names = {first_name, *(FIRST.tool(first_name, naming) for naming in _namings_of(runs))}
    of_tool = Q(*(Q(data__contains=f'"tool":{compact_json(name)}') for name in names), _connector=Q.OR)
    plans = Entry.objects.filter(of_tool, type=CallPlanned.type)
    return runs.filter(Exists(plans.filter(run=OuterRef("pk"))))


def _catch_up(workflow_id: int, tally: Tally, version: str) -> None:
    """Reads in the runs that may have made calls while no rule had this tally. Usually there are none."""
    now, policy = timezone.now(), digest(version)
    named = {"workflow_id": workflow_id, "tally_digest": digest(canonical(vars(tally)))}
    progress = TallyProgress.objects.filter(**named).first()
    if progress and progress.policy_digest == policy and progress.through >= progress.noticed_at + POLICY_LAG:
        if progress.through < now - RENEW_PROGRESS_AFTER:
            TallyProgress.objects.filter(policy_digest=policy, **named).update(through=now)
        return
    runs = Run.objects.filter(workflow=workflow_id)
    if progress:
        runs = runs.filter(Q(ended_at=None) | Q(ended_at__gte=progress.through - CLOCK_MARGIN))
    _read_in(runs, tally)
    noticed_at = progress.noticed_at if progress and progress.policy_digest == policy else now
    TallyProgress.objects.bulk_create(
        [TallyProgress(policy_digest=policy, noticed_at=noticed_at, through=now, **named)],
        update_conflicts=True,
        unique_fields=["workflow", "tally_digest"],
        update_fields=["policy_digest", "noticed_at", "through"],
    )


def _read_in(runs: QuerySet[Run], tally: Tally) -> None:
    ids = iter(_that_planned(runs, tally.tool).order_by("pk").values_list("pk", flat=True))
    while batch := list(islice(ids, BATCH_SIZE)):
        _store(
            row
            for run, state, times in _folded(batch)
            for name, call in state.calls.items()
            if counts(run, state, call)
            for row in _rows(run, state, call, [tally], times[name])
        )


def _settle(rows: QuerySet[CountedCall]) -> None:
    """Learns from their journals what became of the rows' calls. Those that were not made are taken out."""
    open_keys: dict[int, set[str]] = defaultdict(set)
    for run_id, key in rows.filter(is_settled=False).exclude(run=None).values_list("run", "key"):
        open_keys[run_id].add(key)
    for run, state, _ in _folded(list(open_keys)) if open_keys else ():
        for call in state.calls.values():
            if call.end and (key := key_of_call(run, call)) in open_keys[run.pk]:
                own = CountedCall.objects.filter(run=run, key=key)
                if counts(run, state, call):
                    own.update(is_settled=True)
                else:
                    own.delete()


def _folded(run_ids: Sequence[int]) -> Iterator[tuple[Run, RunState, dict[str, datetime]]]:
    """Each run with its calls, and by call the time of its latest step."""
    runs = Run.objects.filter(pk__in=run_ids)
    by_id = runs.select_related("version").only("key", "is_test", "workflow", "version__first_names").in_bulk()
    for run_id, lines in read_journals(runs, CALL_EVENTS):
        steps = ((line.event, line.at) for line in lines)
        times = {event.call: at for event, at in steps if isinstance(event, CallPlanned | WriteStarted | CallFinished)}
        yield by_id[run_id], journal.fold(lines), times


def _rows(run: Run, state: RunState, call: Call, tallies: Iterable[Tally], at: datetime) -> Iterator[CountedCall]:
    """The call's row in each of these stored tallies."""
    requester, naming = state.requester, run.version.naming
    for tally in tallies:
        own = FIRST.tally(tally, naming)
        if (arguments := arguments_for(own.tool, call)) is not None and (requester or not tally.is_daily):
            yield CountedCall(
                workflow_id=run.workflow_id,
                tool=tally.tool,
                subject_digest=subject_digest(run.workflow_id, tally, own.subject(arguments, requester)),
                key=key_of_call(run, call),
                run=run,
                at=at,
                amounts=naming.amounts(own, own.amounts(arguments), FIRST),
                is_settled=call.end is not None,
                is_daily=tally.is_daily,
            )


def _store(rows: Iterable[CountedCall]) -> None:
    # Each once and in one order, or PostgreSQL would refuse the statement, or two of them could deadlock.
    distinct = {(row.tool, row.subject_digest, row.key): row for row in rows}
    CountedCall.objects.bulk_create(
        [distinct[key] for key in sorted(distinct)],
        update_conflicts=True,
        unique_fields=["workflow", "tool", "subject_digest", "key"],
        update_fields=["run", "at", "amounts", "is_settled"],
    )
