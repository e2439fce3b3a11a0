"""Reading an uploaded file of recorded conversations: all of it, or a refusal."""

import hashlib
import zlib
from dataclasses import astuple
from pathlib import Path
from tempfile import TemporaryDirectory

from django.core.files.uploadedfile import UploadedFile

from accounts.refusal import Refused
from monitor.models.history import RecordedRun
from monitor.replay.files import Problem, lines_of, read_line, unpacked
from monitor.replay.recordings import Recording
from workflows.lib.values import canonical, shorten
from workflows.resources.uploads import refuse_if_too_large

LARGEST_UNPACKED = 100_000_000
MOST_RUNS = 10_000  # in a file, and in a workflow's whole history
MOST_LINES = 10 * MOST_RUNS  # blank ones too
LONGEST_RUN = 2_000_000
MOST_MESSAGES = 2000
MOST_PROBLEMS = 5


def runs_in(upload: "UploadedFile[bytes]") -> list[RecordedRun]:
    """Not yet saved. Raises Refused."""
    refuse_if_too_large(upload.name or "", upload.size or 0)
    with TemporaryDirectory() as folder:
        path = Path(folder, "history")
        with path.open("wb") as file:
            file.writelines(upload.chunks())
        _refuse_if_too_much(path)
        runs, problems = list[RecordedRun](), list[str]()
        for line in lines_of(path):
            found = line if isinstance(line, Problem) else _run_of(path, *line)
            if not isinstance(found, Problem):
                runs.append(found)
                continue
            problems.append(f"Line {found.line} {found.what}." if found.line else f"T{found.what[1:]}.")
            if len(problems) == MOST_PROBLEMS:
                break
    if problems:
        raise Refused("\n".join(problems))
    return runs


def _refuse_if_too_much(path: Path) -> None:
    """Before any line is parsed, which is what takes the time."""
    size = feeds = returns = 0
    for piece in unpacked(path):
        size, feeds, returns = size + len(piece), feeds + piece.count(b"\n"), returns + piece.count(b"\r")
        if size == len(piece) and piece.startswith(b"PK\x03\x04"):
            raise Refused("This is a ZIP file or a spreadsheet. Choose a .jsonl or .jsonl.gz file.")
        if size > LARGEST_UNPACKED:
            raise Refused(f"Unpacked, the file has more than {LARGEST_UNPACKED // 10**6} MB. Split it into several.")
    lines = max(feeds, returns)
    if lines > MOST_LINES or (lines >= MOST_RUNS and sum(1 for _ in lines_of(path)) > MOST_RUNS):
        raise Refused(f"The file has more than {MOST_RUNS:,} lines. Keep the latest {MOST_RUNS:,} conversations.")


def _run_of(path: Path, number: int, line: str) -> RecordedRun | Problem:
    if len(line) > LONGEST_RUN:
        return Problem(path, number, f"is longer than {LONGEST_RUN:,} characters; leave that conversation out")
    found = read_line(path, number, line)
    if isinstance(found, Problem):
        return found
    if len(found.messages) + sum(len(one.calls) for one in found.messages) > MOST_MESSAGES:
        return Problem(path, number, f"has more than {MOST_MESSAGES:,} messages and calls; leave that conversation out")
    return RecordedRun(
        digest=_digest(found),
        name=shorten(str(found.id), 80),
        request=shorten(next((one.text for one in found.messages if one.role == "user"), ""), 200),
        did_well=found.success,
        packed_line=zlib.compress(line.encode(), 3),
    )


def _digest(recording: Recording) -> str:
    """Of the ID and the messages. Many logs number their runs from 1, so the ID alone would not do."""
    messages = [(one.role, one.text, [astuple(call) for call in one.calls]) for one in recording.messages]
    return hashlib.blake2b(canonical([str(recording.id), messages]).encode(), digest_size=16).hexdigest()
