import hashlib
import zlib
from dataclasses import astuple, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery

from accounts import audit
from accounts.models import AuditValues, User
from accounts.refusal import Refused
from monitor.models import HistoryFile, HistoryLine, RecordedRun
from monitor.replay.recordings import Problem, Recording, parse_line, read_lines, unzipped_chunks
from workflows.lib.values import canonical, shorten
from workflows.models import Workflow
from workflows.resources.uploads import clean_filename, refuse_if_too_large

MAX_UNPACKED_BYTES = 100_000_000
MAX_FILE_RUNS = 10_000
MAX_FILE_LINES = 10 * MAX_FILE_RUNS  # blank ones too
MAX_RECORDING_LENGTH = 2_000_000
MAX_MESSAGES = 2000
MAX_PROBLEMS_SHOWN = 5


def read_history_upload(upload: "UploadedFile[bytes]") -> list[RecordedRun]:
    """Read a whole upload of recorded conversations as unsaved rows, or raise Refused."""
    refuse_if_too_large(upload.name or "", upload.size or 0)
    with TemporaryDirectory() as folder:
        path = Path(folder, "history")
        with path.open("wb") as file:
            file.writelines(upload.chunks())
        _check_size_and_line_count(path)
        runs, problems = list[RecordedRun](), list[str]()
        for line in read_lines(path):
            found = line if isinstance(line, Problem) else _parse_recorded_run(path, *line)
            if not isinstance(found, Problem):
                runs.append(found)
                continue
            problems.append(f"Line {found.line} {found.what}." if found.line else f"T{found.what[1:]}.")
            if len(problems) == MAX_PROBLEMS_SHOWN:
                break
    if problems:
        raise Refused("\n".join(problems))
    return runs


def _check_size_and_line_count(path: Path) -> None:
    """Refuse a ZIP or an oversized file before any line is parsed, which is what takes the time."""
    size = feeds = returns = 0
    for piece in unzipped_chunks(path):
        size, feeds, returns = size + len(piece), feeds + piece.count(b"\n"), returns + piece.count(b"\r")
        if size == len(piece) and piece.startswith(b"PK\x03\x04"):
            raise Refused("This is a ZIP file or a spreadsheet. Choose a .jsonl or .jsonl.gz file.")
        if size > MAX_UNPACKED_BYTES:
            raise Refused(f"Unpacked, the file has more than {MAX_UNPACKED_BYTES // 10**6} MB. Split it into several.")
    lines = max(feeds, returns)
    if lines > MAX_FILE_LINES or (lines >= MAX_FILE_RUNS and sum(1 for _ in read_lines(path)) > MAX_FILE_RUNS):
        raise Refused(
            f"The file has more than {MAX_FILE_RUNS:,} lines. Keep the latest {MAX_FILE_RUNS:,} conversations."
        )


def _parse_recorded_run(path: Path, number: int, line: str) -> RecordedRun | Problem:
    """An unsaved row for one uploaded line, or a Problem if it is unreadable, too long or has too many messages."""
    if len(line) > MAX_RECORDING_LENGTH:
        return Problem(path, number, f"is longer than {MAX_RECORDING_LENGTH:,} characters; leave that conversation out")
    found = parse_line(path, number, line)
    if isinstance(found, Problem):
        return found
    if len(found.messages) + sum(len(message.calls) for message in found.messages) > MAX_MESSAGES:
        return Problem(path, number, f"has more than {MAX_MESSAGES:,} messages and calls; leave that conversation out")
    return RecordedRun(
        digest=_recording_digest(found),
        name=shorten(str(found.id), 80),
        request=shorten(next((turn.text for turn in found.messages if turn.role == "user"), ""), 200),
        did_well=found.success,
        packed_line=zlib.compress(line.encode(), 3),
    )


def _recording_digest(recording: Recording) -> str:
    """Hash the ID and the messages. Many logs number their runs from 1, so the ID alone would not do."""
    messages = [(turn.role, turn.text, [astuple(call) for call in turn.calls]) for turn in recording.messages]
    return hashlib.blake2b(canonical([str(recording.id), messages]).encode(), digest_size=16).hexdigest()


MAX_HISTORY_RUNS = 10_000  # in a workflow's whole history


@dataclass(frozen=True)
class UploadCounts:
    new: int
    unlabelled: int  # of the new ones
    known: int
    relabelled: int  # of the known ones


@transaction.atomic
def add_history(workflow: Workflow, name: str, runs: list[RecordedRun], *, by: User) -> UploadCounts:
    """Store an upload's new runs and labels. A file that brings neither is not kept."""
    _lock_workflow(workflow.pk)
    stored = RecordedRun.objects.filter(workflow=workflow)
    labels = dict(stored.values_list("digest", "did_well"))
    distinct: dict[str, RecordedRun] = {}
    for run in runs:
        if run.digest not in distinct or run.did_well is not None:
            distinct[run.digest], run.workflow = run, workflow
    new = [run for digest, run in distinct.items() if digest not in labels]
    if len(labels) + len(new) > MAX_HISTORY_RUNS:
        raise Refused(
            f"The history would have more than {MAX_HISTORY_RUNS:,} conversations. Remove an older upload first."
        )
    relabelled = sum(run.did_well not in (None, labels.get(digest, run.did_well)) for digest, run in distinct.items())
    if new or relabelled:
        file = HistoryFile.objects.create(workflow=workflow, name=clean_filename(name))
        RecordedRun.objects.bulk_create(new, batch_size=150)
        ids = dict(stored.values_list("digest", "pk"))
        HistoryLine.objects.bulk_create(
            HistoryLine(file=file, run_id=ids[digest], did_well=run.did_well) for digest, run in distinct.items()
        )
        if relabelled:
            _relabel_from_latest_uploads(stored)
        audit.record(by, "history.uploaded", file, workflow=workflow.name, conversations=len(distinct))
    return UploadCounts(len(new), sum(run.did_well is None for run in new), len(runs) - len(new), relabelled)


@transaction.atomic
def remove_history(file: HistoryFile, *, by: User) -> None:
    """Delete an upload and its runs. A run that another file holds too stays, with that file's label."""
    _lock_workflow(file.workflow_id)
    if HistoryFile.objects.filter(pk=file.pk).delete()[0]:
        stored = RecordedRun.objects.filter(workflow=file.workflow_id)
        stored.filter(lines=None).only("pk").delete()
        _relabel_from_latest_uploads(stored)
        audit.record(by, "history.removed", file, workflow=file.workflow.name)


def erase_recording(pk: int) -> None:
    """Delete one conversation for good, and the uploads that held nothing else. The caller holds a transaction."""
    recorded = RecordedRun.objects.filter(pk=pk)
    for workflow_id in recorded.values_list("workflow", flat=True):
        _lock_workflow(workflow_id)
    files = list(HistoryLine.objects.filter(run=pk).values_list("file", flat=True))
    recorded.only("pk").delete()
    for emptied in HistoryFile.objects.filter(pk__in=files, lines=None):
        erase_file_name(emptied.pk)
        emptied.delete()


def erase_file_name(pk: int) -> None:
    """Give an upload a name that names nobody, and erase the old one from beside the audit log."""
    file = HistoryFile.objects.filter(pk=pk)
    AuditValues.objects.filter(entry__action__startswith="history.", subject__in=file.values("name")).delete()
    file.update(name=f"Upload {pk}")


def _lock_workflow(workflow_id: int) -> None:
    """Lock the workflow's row until the transaction ends. Runs can still start meanwhile."""
    Workflow.objects.select_for_update(no_key=True).only("pk").get(pk=workflow_id)


def _relabel_from_latest_uploads(runs: QuerySet[RecordedRun]) -> None:
    given = HistoryLine.objects.filter(run=OuterRef("pk"), did_well__isnull=False).order_by("-file_id")
    runs.update(did_well=Subquery(given.values("did_well")[:1]))
