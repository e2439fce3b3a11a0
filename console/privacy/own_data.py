"""What belongs to some requesters and requests by the database's own links, with no search of any text."""

from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q, QuerySet

from console.privacy.retention import unreferenced_uploads
from handoffs.models import Handoff
from handoffs.models.handoff import Note
from workflows.lib.values import canonical
from workflows.models import ENDED, Chat, Entry, Preference, Receipt, Run, SavedCase, Upload
from workflows.models.memories import Lesson
from workflows.models.run import GivenFile
from workflows.resources.uploads import file_keys_in


@dataclass(frozen=True)
class Scope:
    """Requesters with all of their requests, and single requests and test cases."""

    requesters: frozenset[str] = frozenset()
    requests: frozenset[int] = frozenset()
    test_cases: frozenset[int] = frozenset()

    def joined(self, *others: "Scope") -> "Scope":
        return Scope(
            self.requesters.union(*(other.requesters for other in others)),
            self.requests.union(*(other.requests for other in others)),
            self.test_cases.union(*(other.test_cases for other in others)),
        )

    def chats(self) -> QuerySet[Chat]:
        holding = list(Receipt.objects.filter(run__in=self.requests).exclude(chat=None).values_list("chat", flat=True))
        return Chat.objects.filter(Q(requester__in=self.requesters) | Q(pk__in=holding))

    def own_requests(self) -> QuerySet[Run]:
        """Its top-level runs. Later turns read the journals of earlier ones, so one turn brings its conversation."""
        turns = Receipt.objects.filter(chat__in=self.chats()).values("run")
        return Run.objects.filter(
            Q(requester__in=self.requesters) | Q(pk__in=self.requests) | Q(pk__in=turns), parent=None
        )


@dataclass(frozen=True)
class OwnData:
    requests: QuerySet[Run]
    runs: QuerySet[Run]  # with their parts
    chats: QuerySet[Chat]
    memories: QuerySet[Preference]
    lessons: QuerySet[Lesson]
    test_cases: list[int]
    files: list[int]
    shared_files: list[int]  # which someone else's run, a test case or a schedule was given too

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
        }


def collect_own_data(scope: Scope) -> OwnData:
    """Finds all that goes with the scope, including test cases and test reruns made from its runs."""
    own, is_theirs = scope.own_requests(), Q(requester__in=scope.requesters)
    cases = SavedCase.objects.filter(is_theirs | Q(pk__in=scope.test_cases) | Q(source__in=Run.objects.families(own)))
    requests = Run.objects.filter(Q(pk__in=own) | Q(pk__in=_test_rerun_ids(own, cases)))
    runs = Run.objects.families(requests)
    made = Q(pk__in=cases) | Q(source__in=runs)
    case_ids = list(SavedCase.objects.filter(made).values_list("pk", flat=True))
    inputs = SavedCase.objects.filter(pk__in=case_ids).values_list("input", flat=True)
    given = GivenFile.objects.filter(run__in=requests).values("upload")
    uploads = Upload.objects.filter(Q(pk__in=given) | Q(key__in=file_keys_in(list(inputs))))
    shared = GivenFile.objects.filter(upload=OuterRef("pk")).exclude(run__in=requests)
    files = list(unreferenced_uploads(uploads.filter(~Exists(shared)), case_ids).values_list("pk", flat=True))
    return OwnData(
        requests=requests,
        runs=runs,
        chats=scope.chats(),
        memories=Preference.objects.filter(is_theirs | Q(source__in=runs)),
        lessons=Lesson.objects.filter(source__in=runs),
        test_cases=case_ids,
        files=files,
        shared_files=list(uploads.exclude(pk__in=files).values_list("pk", flat=True)),
    )


def _test_rerun_ids(own: QuerySet[Run], cases: QuerySet[SavedCase]) -> list[int]:
    """Finds test cases' earlier reruns by their input, since nothing links them and the case may be deleted."""
    others = SavedCase.objects.exclude(pk__in=cases).filter(rerun=OuterRef("pk"))
    tries = Run.objects.filter(~Exists(others), is_test=True, started_by=None, parent=None)
    saved = list(cases.values_list("input", flat=True))
    originals = Run.objects.families(own).filter(is_item=False)
    similar = tries.filter(Q(request__in=originals.values("request")) | Q(workflow__in=cases.values("workflow")))
    found = _first_inputs_by_run(similar)
    given = {*map(canonical, saved), *_first_inputs_by_run(originals).values()} if found else set()
    return [run for run, first_input in found.items() if first_input in given]


def _first_inputs_by_run(runs: QuerySet[Run]) -> dict[int, str]:
    firsts = Entry.objects.filter(run__in=runs, seq=1).values_list("run", "data").iterator(100)
    return {run: canonical(data["input"]) for run, data in firsts}
