"""Finding a requester, and erasing all that is stored of them. The preview and the erasure find the same data."""

import json
import re
import zlib
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from accounts import audit
from accounts.models import User
from console.privacy.removing import not_named_elsewhere, remove_files, remove_runs
from handoffs.cases.signals import INBOX
from handoffs.models import Handoff
from handoffs.models.note import Note
from monitor.models.history import RecordedRun
from workflows.builder.trials.reruns import stop
from workflows.engine import broadcast
from workflows.lib.values import canonical, gist
from workflows.models import ENDED, Chat, Entry, Preference, Run, SavedCase, Upload, requesters
from workflows.models.lesson import Lesson
from workflows.models.run import GivenFile
from workflows.models.starts import Remark
from workflows.resources.uploads import file_keys_in

SHORTEST_TELLING_ID = 6  # "17" is in the recordings of many other people
RUNS_IN_THE_LOG = 20


@dataclass(frozen=True)
class Whose:
    """A requester or, for a request that came from nobody known, its one run."""

    requester: str = ""
    run: int | None = None

    @classmethod
    def of_run(cls, run: Run) -> "Whose":
        return cls(run.requester) if run.requester else cls(run=run.family_id)

    @property
    def label(self) -> str:
        return requesters.label_of(self.requester) if self.requester else f"Run {self.run}"

    @property
    def rows(self) -> Q:
        return Q(requester=self.requester) if self.requester else Q(pk__in=[])


@dataclass(frozen=True)
class Theirs:
    requests: QuerySet[Run]
    runs: QuerySet[Run]  # with their parts
    chats: QuerySet[Chat]
    memories: QuerySet[Preference]
    lessons: QuerySet[Lesson]
    test_cases: list[int]
    files: list[int]
    recordings: list[int]

    @property
    def unfinished(self) -> QuerySet[Run]:
        return self.requests.exclude(status__in=ENDED)

    def counts(self) -> dict[str, int]:
        return {
            "runs": self.runs.count(),
            "unfinished": self.unfinished.count(),
            "cases": Handoff.objects.filter(run__in=self.runs).count(),
            "notes": Note.objects.filter(handoff__run__in=self.runs).count(),
            "chats": self.chats.count(),
            "files": len(self.files),
            "memories": self.memories.count(),
            "lessons": self.lessons.count(),
            "test_cases": len(self.test_cases),
            "recordings": len(self.recordings),
        }


def all_of(whose: Whose) -> Theirs:
    own = Run.objects.filter(whose.rows | Q(pk=whose.run), parent=None)
    cases = SavedCase.objects.filter(whose.rows | Q(source__in=Run.objects.families(own)))
    requests = Run.objects.filter(Q(pk__in=own) | Q(pk__in=_reruns(own, cases)))
    runs = Run.objects.families(requests)
    case_ids = list(SavedCase.objects.filter(Q(pk__in=cases) | Q(source__in=runs)).values_list("pk", flat=True))
    return Theirs(
        requests=requests,
        runs=runs,
        chats=Chat.objects.filter(whose.rows),
        memories=Preference.objects.filter(whose.rows),
        lessons=Lesson.objects.filter(source__in=runs),
        test_cases=case_ids,
        files=_files(requests, case_ids),
        recordings=_recordings(whose.requester),
    )


def erase(whose: Whose, *, by: User) -> dict[str, int]:
    """All or nothing. Unfinished runs are cancelled first, so no worker goes on with one that is gone."""
    theirs = all_of(whose)  # the slow part, so before any lock
    with transaction.atomic():
        list(theirs.chats.select_for_update().values_list("pk"))  # a message that is on its way waits, or is found
        counts, roots = theirs.counts(), list(theirs.requests.order_by("pk").values_list("pk", flat=True))
        for run_id in theirs.unfinished.order_by("pk").values_list("pk", flat=True):
            stop(run_id, "Its data was erased.")
        SavedCase.objects.filter(pk__in=theirs.test_cases).delete()
        RecordedRun.objects.filter(pk__in=theirs.recordings).only("pk").delete()
        for rows in (theirs.lessons, theirs.memories, theirs.chats):
            rows.delete()
        remove_runs(roots)
        remove_files(theirs.files)
        if any(counts.values()):
            # Numbers only. By those of the runs, an admin can do it again after restoring an older backup.
            told = {name: count for name, count in counts.items() if count}
            audit.record(by, "requester.erased", "a requester", **told, run_numbers=roots[:RUNS_IN_THE_LOG])
            broadcast.after_commit(INBOX)
    return counts


def _reruns(own: QuerySet[Run], cases: QuerySet[SavedCase]) -> list[int]:
    """A test case's earlier tries are linked to nothing, and it may be deleted, so they are known by their input."""
    others = SavedCase.objects.exclude(pk__in=cases).filter(rerun=OuterRef("pk"))
    tries = Run.objects.filter(~Exists(others), is_test=True, started_by=None, parent=None)
    saved = list(cases.values_list("input", "history"))
    lines = Run.objects.families(own).filter(is_item=False)
    alike = tries.filter(Q(request__in=lines.values("request")) | Q(request__in=[gist(given) for given, _ in saved]))
    found = _beginnings(alike)
    given = {canonical(list(one)) for one in saved} | {*_beginnings(lines).values()} if found else set()
    return [run for run, beginning in found.items() if beginning in given]


def _beginnings(runs: QuerySet[Run]) -> dict[int, str]:
    firsts = Entry.objects.filter(run__in=runs, seq=1).values_list("run", "data").iterator(100)
    return {run: canonical([data["input"], data.get("history")]) for run, data in firsts}


def _files(requests: QuerySet[Run], cases: list[int]) -> list[int]:
    """One that someone else's run was given too is not theirs alone, and stays."""
    inputs = SavedCase.objects.filter(pk__in=cases).values_list("input", flat=True)
    given = GivenFile.objects.filter(run__in=requests).values("upload")
    theirs = Upload.objects.filter(Q(pk__in=given) | Q(key__in=file_keys_in(list(inputs))))
    shared = GivenFile.objects.filter(upload=OuterRef("pk")).exclude(run__in=requests)
    return list(not_named_elsewhere(theirs.filter(~Exists(shared)), cases).values_list("pk", flat=True))


def _recordings(requester: str) -> list[int]:
    """Uploaded history comes from other systems, so all that ties it to a requester is their ID, as a whole word."""
    way, _, value = requester.partition(" ")
    if way != "id" or len(value) < SHORTEST_TELLING_ID:
        return []
    # In JSON, a line break before the ID is written with a letter.
    is_named = re.compile(rf"(?:(?<![\w.@+-])|(?<=\\[nrt])){re.escape(value)}(?![\w@+-]|\.\w)", re.IGNORECASE).search
    packed = RecordedRun.objects.values_list("pk", "packed_line").iterator(20)
    return [pk for pk, line in packed if is_named(_unescaped(zlib.decompress(line).decode()))]


def _unescaped(line: str) -> str:
    return json.dumps(json.loads(line), ensure_ascii=False) if "\\u" in line else line


MOST_FOUND = 20
RUNS_READ = 500


@dataclass(frozen=True)
class Found:
    whose: Whose
    run: Run | None  # the latest that matches


def find(wanted: str) -> list[Found]:
    """By ID, account name, visitor's label or run number, and then by words in a request."""
    is_named = requesters.known_as(wanted)
    found: dict[Whose, Run | None] = {}
    for matching in (_numbered(wanted), is_named, _worded(wanted)):
        latest = Run.objects.filter(matching).select_related("workflow").defer("output", "workflow__draft")
        for run in latest.order_by("-pk")[:RUNS_READ]:
            found.setdefault(Whose.of_run(run), run)
    for model in (Chat, Preference, SavedCase):  # these may have outlived their runs
        for requester in model.objects.filter(is_named).values_list("requester", flat=True).distinct()[:MOST_FOUND]:
            found.setdefault(Whose(requester), None)
    return [Found(whose, run) for whose, run in found.items()][:MOST_FOUND]


def _numbered(wanted: str) -> Q:
    number = re.fullmatch("(?:run )?([0-9]{1,18})", wanted.lower())
    return Q(pk__in=[int(number[1])] if number else [])


def _worded(wanted: str) -> Q:
    asked = Entry.objects.filter(seq=1, data__icontains=wanted).values("run")
    said = Remark.objects.filter(by="", text__icontains=wanted).values("run")
    return (Q(pk__in=asked) | Q(pk__in=said)) & Q(parent=None) if len(wanted) > 2 else Q(pk__in=[])
