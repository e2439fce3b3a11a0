"""Finding a requester, and erasing all that is stored of them. The preview and the erasure find the same data."""

import json
import re
import zlib
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from accounts import audit
from accounts.models import User
from console.privacy.retention import remove_files, remove_runs, unreferenced_uploads
from handoffs.cases.signals import INBOX
from handoffs.models import Handoff
from handoffs.models.handoff import Note
from monitor.models import RecordedRun
from workflows.builder.trials.reruns import cancel_rerun
from workflows.engine import broadcast
from workflows.lib.values import canonical, gist
from workflows.models import ENDED, Chat, Entry, Preference, Run, SavedCase, Upload, requesters
from workflows.models.memories import Lesson
from workflows.models.run import GivenFile
from workflows.models.starts import Remark
from workflows.resources.uploads import file_keys_in

MIN_SEARCHABLE_ID_LENGTH = 6  # "17" is in the recordings of many other people
MAX_RUNS_IN_AUDIT_ENTRY = 20


@dataclass(frozen=True)
class DataSubject:
    """Whose data to erase: a requester or, for a request that came from nobody known, its one run."""

    requester: str = ""
    run: int | None = None

    @classmethod
    def of_run(cls, run: Run) -> "DataSubject":
        """Returns the run's requester as the subject or, if it has none, the whole request that it belongs to."""
        return cls(run.requester) if run.requester else cls(run=run.family_id)

    @property
    def label(self) -> str:
        return requesters.display_name(self.requester) if self.requester else f"Run {self.run}"

    @property
    def row_filter(self) -> Q:
        """A filter for the requester's rows. It matches nothing if the subject is only a run."""
        return Q(requester=self.requester) if self.requester else Q(pk__in=[])


@dataclass(frozen=True)
class SubjectData:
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


def collect_subject_data(subject: DataSubject) -> SubjectData:
    """Finds all that erasing the subject would remove, including test cases and test reruns made from its runs."""
    own = Run.objects.filter(subject.row_filter | Q(pk=subject.run), parent=None)
    cases = SavedCase.objects.filter(subject.row_filter | Q(source__in=Run.objects.families(own)))
    requests = Run.objects.filter(Q(pk__in=own) | Q(pk__in=_test_rerun_ids(own, cases)))
    runs = Run.objects.families(requests)
    case_ids = list(SavedCase.objects.filter(Q(pk__in=cases) | Q(source__in=runs)).values_list("pk", flat=True))
    return SubjectData(
        requests=requests,
        runs=runs,
        chats=Chat.objects.filter(subject.row_filter),
        memories=Preference.objects.filter(subject.row_filter),
        lessons=Lesson.objects.filter(source__in=runs),
        test_cases=case_ids,
        files=_unshared_file_ids(requests, case_ids),
        recordings=_recording_ids(subject.requester),
    )


def erase_subject(subject: DataSubject, *, by: User) -> dict[str, int]:
    """Erases all or nothing, and returns the counts. Unfinished runs are cancelled first, so no worker goes on."""
    data = collect_subject_data(subject)  # the slow part, so before any lock
    with transaction.atomic():
        list(data.chats.select_for_update().values_list("pk"))  # a message that is on its way waits, or is found
        counts, roots = data.counts(), list(data.requests.order_by("pk").values_list("pk", flat=True))
        for run_id in data.unfinished.order_by("pk").values_list("pk", flat=True):
            cancel_rerun(run_id, "Its data was erased.")
        SavedCase.objects.filter(pk__in=data.test_cases).delete()
        RecordedRun.objects.filter(pk__in=data.recordings).only("pk").delete()
        for rows in (data.lessons, data.memories, data.chats):
            rows.delete()
        remove_runs(roots)
        remove_files(data.files)
        if any(counts.values()):
            # Numbers only. By those of the runs, an admin can do it again after restoring an older backup.
            nonzero = {name: count for name, count in counts.items() if count}
            audit.record(by, "requester.erased", "a requester", **nonzero, run_numbers=roots[:MAX_RUNS_IN_AUDIT_ENTRY])
            broadcast.after_commit(INBOX)
    return counts


def _test_rerun_ids(own: QuerySet[Run], cases: QuerySet[SavedCase]) -> list[int]:
    """Finds test cases' earlier reruns by their input, since nothing links them and the case may be deleted."""
    others = SavedCase.objects.exclude(pk__in=cases).filter(rerun=OuterRef("pk"))
    tries = Run.objects.filter(~Exists(others), is_test=True, started_by=None, parent=None)
    saved = list(cases.values_list("input", "history"))
    originals = Run.objects.families(own).filter(is_item=False)
    gists = [gist(given) for given, _ in saved]
    similar = tries.filter(Q(request__in=originals.values("request")) | Q(request__in=gists))
    found = _first_inputs_by_run(similar)
    given = {canonical(list(pair)) for pair in saved} | {*_first_inputs_by_run(originals).values()} if found else set()
    return [run for run, first_input in found.items() if first_input in given]


def _first_inputs_by_run(runs: QuerySet[Run]) -> dict[int, str]:
    firsts = Entry.objects.filter(run__in=runs, seq=1).values_list("run", "data").iterator(100)
    return {run: canonical([data["input"], data.get("history")]) for run, data in firsts}


def _unshared_file_ids(requests: QuerySet[Run], cases: list[int]) -> list[int]:
    """Returns the files given to these requests and test cases, but for any that someone else's run was given too."""
    inputs = SavedCase.objects.filter(pk__in=cases).values_list("input", flat=True)
    given = GivenFile.objects.filter(run__in=requests).values("upload")
    uploads = Upload.objects.filter(Q(pk__in=given) | Q(key__in=file_keys_in(list(inputs))))
    shared = GivenFile.objects.filter(upload=OuterRef("pk")).exclude(run__in=requests)
    return list(unreferenced_uploads(uploads.filter(~Exists(shared)), cases).values_list("pk", flat=True))


def _recording_ids(requester: str) -> list[int]:
    """Finds uploaded history with the requester's ID as a whole word. It is from other systems, so has no other tie."""
    kind, _, value = requester.partition(" ")
    if kind != "id" or len(value) < MIN_SEARCHABLE_ID_LENGTH:
        return []
    # In JSON, a line break before the ID is written with a letter.
    is_named = re.compile(rf"(?:(?<![\w.@+-])|(?<=\\[nrt])){re.escape(value)}(?![\w@+-]|\.\w)", re.IGNORECASE).search
    packed = RecordedRun.objects.values_list("pk", "packed_line").iterator(20)
    return [pk for pk, line in packed if is_named(_unescape_json_unicode(zlib.decompress(line).decode()))]


def _unescape_json_unicode(line: str) -> str:
    return json.dumps(json.loads(line), ensure_ascii=False) if "\\u" in line else line


MAX_MATCHES = 20
MAX_RUNS_SEARCHED = 500


@dataclass(frozen=True)
class SubjectMatch:
    whose: DataSubject
    run: Run | None  # the latest that matches


def search_subjects(query: str) -> list[SubjectMatch]:
    """Searches for requesters by ID, account name, visitor's label or run number, and then by words in a request."""
    is_named = requesters.search_filter(query)
    found: dict[DataSubject, Run | None] = {}
    for matching in (_run_number_filter(query), is_named, _request_text_filter(query)):
        latest = Run.objects.filter(matching).select_related("workflow").defer("output", "workflow__draft")
        for run in latest.order_by("-pk")[:MAX_RUNS_SEARCHED]:
            found.setdefault(DataSubject.of_run(run), run)
    for model in (Chat, Preference, SavedCase):  # these may have outlived their runs
        for requester in model.objects.filter(is_named).values_list("requester", flat=True).distinct()[:MAX_MATCHES]:
            found.setdefault(DataSubject(requester), None)
    return [SubjectMatch(subject, run) for subject, run in found.items()][:MAX_MATCHES]


def _run_number_filter(query: str) -> Q:
    number = re.fullmatch("(?:run )?([0-9]{1,18})", query.lower())
    return Q(pk__in=[int(number[1])] if number else [])


def _request_text_filter(query: str) -> Q:
    asked = Entry.objects.filter(seq=1, data__icontains=query).values("run")
    said = Remark.objects.filter(by="", text__icontains=query).values("run")
    return (Q(pk__in=asked) | Q(pk__in=said)) & Q(parent=None) if len(query) > 2 else Q(pk__in=[])
