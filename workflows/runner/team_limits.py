"""Keeping a run, and the files that it was given, to one team. `Run.objects.visible_to` reads what this writes."""

from accounts.models import Team, User
from workflows.engine import broadcast
from workflows.models import Entry, Run, Upload
from workflows.models.run import Limit, LimitedFile
from workflows.resources.uploads import file_keys_in


def run_and_ancestors(run: Run) -> list[Run]:
    return [run, *run_and_ancestors(run.parent)] if run.parent else [run]


def set_limit(source: Run, team: Team | None) -> None:
    """Limits a run, and those above it, which get its result, to a team. It replaces this run's earlier limit."""
    Limit.objects.filter(source=source).delete()
    if team is None:
        return
    for run in run_and_ancestors(source):
        if run is source or not run.limits.exists():
            mark_files_limited(run)
        Limit.objects.create(run=run, source=source, team=team)
        broadcast.after_commit(broadcast.run_group(run.pk))


def mark_files_limited(run: Run) -> None:
    """Limits to the run's team every upload that is named in its input or in a decision on it."""
    given = Entry.objects.filter(run=run, type__in=("run_started", "decided")).values_list("data", flat=True)
    keys = {key for data in given for key in file_keys_in(data)}
    uploads = Upload.objects.filter(key__in=keys).values_list("pk", flat=True)
    LimitedFile.objects.bulk_create((LimitedFile(upload_id=pk, run=run) for pk in uploads), ignore_conflicts=True)


def may_open(upload: Upload, user: User) -> bool:
    """Whether the user may open an upload. A limited run's is open to those who see another item that was given it."""
    holders = LimitedFile.objects.filter(upload=upload).values("run")
    if not holders.exists() or Run.objects.followed_by(user).filter(pk__in=holders).exists():
        return True
    others = Run.objects.filter(parent__in=holders, entries__seq=1, entries__data__regex=upload.key.hex)
    return others.visible_to(user).exists()
