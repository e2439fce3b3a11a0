"""How often each trigger fired, and what operators made of it. Running totals, so that reading them scans no runs."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from hashlib import blake2s

from django.db import transaction
from django.db.models import F, Sum

from monitor.models import Tally
from workflows.engine import journal
from workflows.engine.events import Alarm, Paused
from workflows.graph.business_rules import KIND as BUSINESS_RULES
from workflows.models import Run


def tallies_of(workflow_id: int | None) -> Mapping[str, Mapping[str, int]]:
    """The totals by trigger, then by what was counted. With None, those of all workflows."""
    rows = Tally.objects.filter(workflow=workflow_id) if workflow_id else Tally.objects.all()
    found: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for kind, what, count in rows.values_list("kind", "what").annotate(Sum("count")):
        found[kind][what] = int(count)
    return found


def rule_key(name: str) -> str:
    """What stands for a business rule's name among the totals' kinds, and in the address of its page."""
    return f"rule-{blake2s(name.encode(), digest_size=8).hexdigest()}"


def rename_rule_tallies(workflow_id: int, old_name: str, new_name: str) -> None:
    """Let a business rule's totals follow it to a new name, in place of those of any rule that had that name."""
    totals = Tally.objects.filter(workflow=workflow_id)
    if new_name != old_name:
        totals.filter(kind=rule_key(new_name)).delete()
        totals.filter(kind=rule_key(old_name)).update(kind=rule_key(new_name))


def count_opinion(workflow_id: int, kind: str, *, was_needed: bool) -> None:
    """After the commit, count an operator's word on whether a trigger's handoff was needed."""
    transaction.on_commit(lambda: _increment(workflow_id, kind, "needed" if was_needed else "needless", 1), robust=True)


def count_alarms(run: Run, seq: int | None = None, **_: object) -> None:
    """Count the alarms since the run's last pause. After the commit, as all runs of a workflow share the totals."""
    until = seq - 1 if seq else run.last_seq

    def add_to_tallies() -> None:
        fired: Counter[tuple[str, str]] = Counter()
        for line in journal.read(run.pk, until=until, only=(Alarm, Paused)):
            if isinstance(line.event, Alarm):
                fired[line.event.kind, line.event.mode] += 1
                if line.event.kind == BUSINESS_RULES and (name := line.event.evidence.get("rule")):
                    fired[rule_key(name), line.event.mode] += 1
            else:
                fired.clear()
        for (kind, mode), times in fired.items():
            _increment(run.workflow_id, kind, mode, times)

    if not run.is_test:
        transaction.on_commit(add_to_tallies, robust=True)


def _increment(workflow_id: int, kind: str, what: str, times: int) -> None:
    total = Tally.objects.filter(workflow=workflow_id, kind=kind, what=what)
    if not total.update(count=F("count") + times):
        Tally.objects.bulk_create([Tally(workflow_id=workflow_id, kind=kind, what=what)], ignore_conflicts=True)
        total.update(count=F("count") + times)
