"""Keeping a run, and the files that it was given, to one team. `Run.objects.visible_to` reads what this writes."""

from accounts.models import Team, User
from workflows.engine import broadcast
from workflows.models import Entry, Run, Upload
from workflows.models.run import Limit, LimitedFile
from workflows.resources.uploads import file_keys_in


def with_those_above(run: Run) -> list[Run]:
    return [run, *with_those_above(run.parent)] if run.parent else [run]


def set_limit(source: Run, team: Team | None) -> None:
    """Replaces the limit that this run's case puts on it and on the runs above it, which get its result."""
    Limit.objects.filter(source=source).delete()
    if team is None:
        return
    for run in with_those_above(source):
        if run is source or not run.limits.exists():
            note_files(run)
        Limit.objects.create(run=run, source=source, team=team)
        broadcast.after_commit(broadcast.run_group(run.pk))


def note_files(run: Run) -> None:
    given = Entry.objects.filter(run=run, type__in=("run_started", "decided")).values_list("data", flat=True)
    keys = {key for data in given for key in file_keys_in(data)}
    uploads = Upload.objects.filter(key__in=keys).values_list("pk", flat=True)
    LimitedFile.objects.bulk_create((LimitedFile(upload_id=pk, run=run) for pk in uploads), ignore_conflicts=True)


def may_open(upload: Upload, user: User) -> bool:
    """A limited run's file stays open to those who can see another item that was given the same file."""
    holders = LimitedFile.objects.filter(upload=upload).values("run")
    if not holders.exists() or Run.objects.followed_by(user).filter(pk__in=holders).exists():
        return True
    others = Run.objects.filter(parent__in=holders, entries__seq=1, entries__data__regex=upload.key.hex)
    return others.visible_to(user).exists()
