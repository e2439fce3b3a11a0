"""Locks on the records that a rule has looked at, so that two runs cannot both pass a rule that only one should.

The invariants: a lock counts only while its run holds the lease under which it was taken, so a pause, a cancel or a
crash frees it with no further write. And nobody waits for a lock while holding one, so there is no deadlock.

The one exception to both is a workflow that is used as a tool. Its caller sleeps, and keeps its locks while that
workflow is at work, for a limited time.
"""

from collections.abc import Collection
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from workflows.engine import child_scheduler
from workflows.models import Run, Status, WaitsFor
from workflows.models.rules import RuleLock

MAX_HELD_FOR_CHILD = timedelta(minutes=10)


class Busy(Exception):
    """Another run has one of the records."""


class RecordLocks:
    """The locks for one call."""

    def __init__(self, run: Run, *, is_for_child: bool) -> None:
        self._run, self._lease, self.is_for_child = run, run.lease, is_for_child
        self.wanted: set[str] = set()  # all that were ever asked for, which the next try takes at once
        self.held: set[str] = set()

    def take(self, records: Collection[str]) -> None:
        """Takes these and all that were wanted before. Raises Busy, and then holds none."""
        self.wanted.update(records)
        if needed := self.wanted - self.held:
            if not self._try_to_take(needed):
                self.release()
                raise Busy
            self.held |= needed

    def release(self) -> None:
        if self.held:
            RuleLock.objects.filter(run=self._run, lease=self._lease, record_digest__in=self.held).delete()
            self.held = set()

    def _try_to_take(self, records: set[str]) -> bool:
        free, lapsed = set(records), []
        for lock in RuleLock.objects.filter(record_digest__in=records).select_related("run").defer("run__output"):
            if lock.run_id == self._run.pk or not _is_in_force(lock):
                lapsed.append(lock.pk)
            elif child_scheduler.descendants([lock.run_id]).filter(pk=self._run.pk).exists():
                free.remove(lock.record_digest)  # it is held on this run's behalf
            else:
                return False
        if lapsed:
            RuleLock.objects.filter(pk__in=lapsed).delete()
        until = timezone.now() + MAX_HELD_FOR_CHILD if self.is_for_child else None
        own = {"run": self._run, "lease": self._lease}
        with transaction.atomic():
            # In one order, since PostgreSQL has an insert wait for another of the same record that is uncommitted.
            locks = (RuleLock(record_digest=record, for_child_until=until, **own) for record in sorted(free))
            RuleLock.objects.bulk_create(locks, ignore_conflicts=True)
            has_all = RuleLock.objects.filter(record_digest__in=free, **own).count() == len(free)
            transaction.set_rollback(not has_all)
        return has_all


def release_after_child(run: Run) -> None:
    RuleLock.objects.filter(run=run).delete()


def _is_in_force(lock: RuleLock) -> bool:
    if lock.run.lease == lock.lease:
        return True
    if lock.for_child_until is None or lock.for_child_until < timezone.now() or lock.run.waits_for != WaitsFor.RUNS:
        return False
    return child_scheduler.descendants([lock.run_id]).filter(status__in=(Status.QUEUED, Status.RUNNING)).exists()
