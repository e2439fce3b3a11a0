"""Removing runs and files, for retention and erasure alike.

What points at a run goes with it, unless its model says otherwise. tests/console/privacy/test_every_model.py names
the fate of each such model.
"""

from collections.abc import Collection

from django.db.models import QuerySet

from handoffs.models import Handoff
from workflows.models import Preference, Run, SavedCase, Schedule, Upload
from workflows.models.lesson import Lesson
from workflows.resources.uploads import file_keys_in

AT_ONCE = 200


def remove_runs(roots: Collection[int]) -> int:
    """Each with all the runs below it. Returns how many that makes. The caller holds a transaction."""
    roots, removed = sorted(roots), 0
    for at in range(0, len(roots), AT_ONCE):
        runs = Run.objects.families(roots[at : at + AT_ONCE])
        # Locked, so that nothing new can come to point at them between here and the commit.
        removed += len(runs.select_for_update().order_by("pk").values_list("pk"))
        list(Handoff.objects.filter(run__in=runs).select_for_update().values_list("pk"))
        # These quote their run and are as hidden as it is. Without it, everyone could read them.
        Preference.objects.filter(source__in=runs).delete()
        Lesson.objects.filter(source__in=runs).exclude(status=Lesson.Status.ACCEPTED).delete()
        runs.only("pk").delete()
    return removed


def not_named_elsewhere(uploads: QuerySet[Upload], but_cases: Collection[int] = ()) -> QuerySet[Upload]:
    """Those that no test case or schedule will give to a later run."""
    holders = (SavedCase.objects.exclude(pk__in=but_cases), Schedule.objects.all())
    inputs = (given for rows in holders for given in rows.values_list("input", flat=True).iterator())
    return uploads.exclude(key__in={key for given in inputs for key in file_keys_in(given)})


def remove_files(uploads: Collection[int]) -> None:
    Upload.objects.filter(pk__in=uploads).only("pk").delete()
