"""Everything that holds a person's address, ID or name and does not go with their own runs, and how each is erased."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any

from django.db import models
from django.db.models import F, Min, Model, QuerySet
from django.db.models.functions import Coalesce
from django.urls import reverse

from accounts.models import AuditEntry, AuditValues, User
from console.audit.sentences import describe_entry
from console.privacy.findings import Finding, count_of
from console.privacy.own_data import OwnData, Scope
from console.privacy.retention import ERASED_REASON, remove_files, remove_lessons
from console.privacy.rows import row_finding
from console.privacy.scan import Hit, scan, searched_models
from console.privacy.subjects import Person
from console.privacy.terms import addresses_in, is_address
from handoffs.models import Handoff
from handoffs.models.handoff import Note
from handoffs.models.notice import Delivery
from monitor.learning.history import erase_file_name, erase_recording
from monitor.models import HistoryFile, PolicyReading, ProposedRule, RecordedRun, StoredPolicy, StoredScore
from monitor.risk.features import split_words
from workflows.agent.lessons.personal_details import COMMON_WORDS
from workflows.models import (
    Chat,
    Document,
    Passage,
    Preference,
    Row,
    Run,
    SavedCase,
    Schedule,
    TableImport,
    Upload,
    Version,
    Webhook,
    Workflow,
    requesters,
)
from workflows.models.memories import Lesson, LessonUse
from workflows.resources.knowledge.changes import remove_document
from workflows.starts.schedules import remove_schedule

_FOUND_ELSEWHERE = (Workflow, Version)
_STAYING = {
    AuditEntry: "The audit log’s own entries, which name staff, workflows and tables, and cannot be changed",
    User: "An account’s name. Deactivate it under People",
    StoredPolicy: "The settings of triggers, and their history",
}
_SPOKEN_MARKS = ("said:", "result:", "value:")


def find_mentions(person: Person, going: OwnData, listed: Collection[int], chosen: Collection[str]) -> list[Finding]:
    """Leaves out what is `going` anyway, unless it goes for having been `chosen` here, and the `listed` requests."""
    requests, covered = dict[int, str](), {*going.requests.values_list("pk", flat=True), *listed}
    found, staying, own_keys = dict[str, Finding](), Counter[type[Model]](), _keys_of(going)
    for model in searched_models():
        for hit in () if model in _FOUND_ELSEWHERE else scan(_with_request(model), person.terms):
            request = getattr(hit.row, "top_run", None)
            if request and (request in covered or model is not Note):
                requests.setdefault(request, hit.excerpt)
            elif finding := _finding_for(hit, person):
                is_going = finding.key in own_keys or (model is AuditValues and _subject_key(hit.row) in own_keys)
                if finding.key in chosen or not is_going:
                    found.setdefault(finding.key, finding)
            else:
                staying[model] += 1
    for upload in Upload.objects.filter(pk__in=going.shared_files).defer("content"):
        found.setdefault(f"file-{upload.pk}", _file_finding(upload, "They sent it, but others use it too."))
    scores = list(_score_findings(person))
    if scores:
        del staying[StoredScore]
    return [
        *_request_findings(requests, covered, chosen),
        *found.values(),
        *scores,
        *(_staying_finding(model, count) for model, count in staying.items()),
        *_lesson_uses(going),
    ]


def _with_request(model: type[Model]) -> QuerySet[Any]:
    """A model's rows, each with the `top_run` that it goes with, if it goes with one."""
    rows: QuerySet[Any] = model._base_manager.all()
    if model is Chat:
        rows = rows.annotate(top_run=Min("turns__run"))
    elif (path := _path_to_run(model)) is not None:
        rows = rows.annotate(top_run=Coalesce(f"{path}root", f"{path}id", output_field=models.BigIntegerField()))
    return rows.select_related("table") if model is Row else rows


def _path_to_run(model: type[Model]) -> str | None:
    """The prefix of look-ups that reach the run with which a model's rows are deleted. None if there is no such run."""
    if model is Run:
        return ""
    for link in model._meta.concrete_fields:
        if link.remote_field and link.remote_field.on_delete is models.CASCADE and link.related_model in (Run, Handoff):
            return f"{link.name}__" if link.related_model is Run else f"{link.name}__run__"
    return None


def _keys_of(going: OwnData) -> set[str]:
    numbers = {
        "case": Handoff.objects.filter(run__in=going.runs).values_list("pk", flat=True),
        "lesson": going.lessons.values_list("pk", flat=True),
        "memory": going.memories.values_list("pk", flat=True),
        "test_case": going.test_cases,
        "file": going.files,
    }
    return {f"{kind}-{pk}" for kind, found in numbers.items() for pk in found}


def _subject_key(values: AuditValues) -> str:
    return values.entry.subject.replace(" ", "-")


def _request_findings(excerpts: dict[int, str], covered: Collection[int], chosen: Collection[str]) -> list[Finding]:
    """One finding for each request or conversation, the newest first."""
    wanted = sorted(pk for pk in excerpts if pk not in covered or f"run-{pk}" in chosen)
    described = Run.objects.annotate(chat=F("receipt__chat"), name=F("workflow__name"))
    runs: dict[int, Any] = described.defer("output").in_bulk(wanted)
    found, labels = dict[object, Finding](), dict[str, str]()
    for run in (runs[pk] for pk in wanted if pk in runs):
        if run.requester not in labels:
            labels[run.requester] = f", from {requesters.display_name(run.requester)}" if run.requester else ""
        finding = Finding(
            "run",
            run.pk,
            f"{'Test run' if run.is_test else 'Run'} {run.pk} of {run.name}{labels[run.requester]}",
            excerpts[run.pk],
            reverse("run", args=[run.pk]),
            f"Erases the whole {'conversation' if run.chat else 'request'}, and what was made from it."
            + ("" if run.has_ended else " It is unfinished, and is cancelled."),
            takes=Scope(requests=frozenset([run.pk])),
        )
        found.setdefault(("chat", run.chat) if run.chat else run.pk, finding)
    return list(reversed(found.values()))


def _finding_for(hit: Hit[Any], person: Person) -> Finding | None:
    """Says what a row is and how it is erased. None if it is a setting, or anything else that Privacy cannot change."""
    row, pk, is_identified = hit.row, hit.row.pk, person.is_identified_in(hit.text)
    stored = type(row)._base_manager.filter(pk=pk)

    def found(
        kind: str, title: str, link: str, effect: str, erase: Callable[[User], object], *, is_theirs: bool = False
    ) -> Finding:
        return Finding(kind, pk, title, hit.excerpt, link, effect, is_theirs, erase=erase)

    def delete(_by: User) -> None:
        stored.delete()

    def clear(reason: str) -> Callable[[User], object]:
        return lambda _: stored.update(**{reason: ERASED_REASON})

    match row:
        case Row():
            return row_finding(row, row.table)
        case Note():
            link = reverse("case", args=[row.handoff_id])
            return found("note", f"A note on case {row.handoff_id}", link, "Deletes the note.", delete)
        case Lesson():
            link = reverse("lesson", args=[pk])
            return found("lesson", f"Lesson {pk}", link, "Deletes the lesson.", lambda _: remove_lessons(stored))
        case Preference():
            title = f"A memory of {requesters.display_name(row.requester)}"
            return found("memory", title, reverse("workflow_memories", args=[row.workflow_id]), "Deletes it.", delete)
        case SavedCase():
            link, takes = reverse("test_case", args=[row.workflow_id, pk]), Scope(test_cases=frozenset([pk]))
            effect = "Deletes it, with its test runs."
            return Finding("test_case", pk, f"The test case “{row.name}”", hit.excerpt, link, effect, takes=takes)
        case Upload():
            return _file_finding(row, excerpt=hit.excerpt)
        case RecordedRun():
            title, link = f"The uploaded conversation “{row.name}”", reverse("recorded_run", args=[pk])
            effect, is_theirs = "Deletes it from the history.", _is_their_recording(row, hit.text, person)
            return found("recording", title, link, effect, lambda _: erase_recording(pk), is_theirs=is_theirs)
        case HistoryFile():
            title, link = "The name of a file of uploaded history", reverse("history_file", args=[pk])
            return found("history", title, link, "Erases it.", lambda _: erase_file_name(pk), is_theirs=is_identified)
        case AuditValues():
            told = describe_entry(row.entry)
            title, effect = f"In the audit log: {told.who} {told.did}", "Erases the values. The entry stays."
            return found("audit", title, "", effect, delete, is_theirs=is_identified)
        case Document() | Passage():
            document = row if isinstance(row, Document) else row.document
            title, link = f"The document “{document.name}”", reverse("collection", args=[document.collection_id])
            erase = partial(_erase_document, document)
            return Finding("document", document.pk, title, hit.excerpt, link, "Removes all of it.", erase=erase)
        case PolicyReading() | ProposedRule():
            reading = row if isinstance(row, PolicyReading) else row.reading
            title, link = (
                f"The rules proposed from “{reading.name}”",
                reverse("rule_proposals", args=[reading.workflow_id]),
            )
            readings = PolicyReading.objects.filter(pk=reading.pk)
            return Finding(
                "reading", reading.pk, title, hit.excerpt, link, "Discards them.", erase=lambda _: readings.delete()
            )
        case TableImport():
            return found("import", f"The import of “{row.filename}”", "", "Deletes the file and its preview.", delete)
        case Schedule():
            title, link = f"The schedule of “{row.workflow}”", reverse("workflow_starts", args=[row.workflow_id])
            return found("schedule", title, link, "Removes the schedule.", partial(remove_schedule, row.workflow))
        case Webhook():
            title, link = "Why a webhook last refused a request", reverse("workflow_starts", args=[row.workflow_id])
            return found("refusal", title, link, "Erases it.", clear("refusal"), is_theirs=is_identified)
        case Delivery():
            return found("notice", "Why a notice failed", "", "Erases it.", clear("error"), is_theirs=is_identified)
    return None


def _file_finding(upload: Upload, why: str = "", excerpt: str = "") -> Finding:
    pk, effect = upload.pk, f"{why} Deletes the file, even if a run still needs it.".strip()
    title, link = f"The file “{upload.name}”", reverse("upload", args=[upload.key.hex])
    return Finding("file", pk, title, excerpt, link, effect, erase=lambda _: remove_files([pk]))


def _is_their_recording(recorded: RecordedRun, text: str, person: Person) -> bool:
    """Whether it has their ID or address, and its requester gave no other address. It has no other tie to anyone."""
    if not (held := [term for term in person.identifiers if term.exact.search(text)]):
        return False
    turns = recorded.recording.messages
    given = addresses_in([turn.text for turn in turns if turn.role == "user"])
    if not all(is_address(term.text) for term in held):
        return not (given and person.addresses and given.isdisjoint(person.addresses))
    return (given or addresses_in([turn.text for turn in turns if turn.role == "tool"])) <= person.addresses


def _erase_document(document: Document, by: User) -> None:
    remove_document(document.collection, document.pk, by=by)
    AuditValues.objects.filter(entry__action__startswith="document.", subject=document.name).delete()


def _score_findings(person: Person) -> Iterator[Finding]:
    """A fitted risk score weighs single words, among which a name may be."""
    known = " ".join([*person.names, *(address.partition("@")[0] for address in person.addresses)])
    words = set(split_words(known)) - COMMON_WORDS
    for pk, content in StoredScore.objects.values_list("pk", "content").iterator(5) if words else ():
        spoken = (mark for mark in content["weights"]["marks"] if mark.startswith(_SPOKEN_MARKS))
        if marks := [mark for mark in spoken if words.intersection(split_words(re.split("[:=]", mark)[-1]))]:
            title = f"A risk score, in which {count_of(len(marks), 'weight')} may be for their name"
            erase = partial(_erase_marks, pk, marks)
            yield Finding("score", pk, title, effect="Takes those weights out.", is_theirs=True, erase=erase)


def _erase_marks(pk: int, marks: list[str], _by: User) -> None:
    for score in StoredScore.objects.select_for_update(no_key=True).filter(pk=pk):
        for mark in marks:
            score.content["weights"]["marks"].pop(mark, None)
        score.save(update_fields=["content"])


def _staying_finding(model: type[Model], count: int) -> Finding:
    name = _STAYING.get(model) or f"Settings of the kind “{model._meta.verbose_name}”. Change them on their own page"
    return Finding("setting", model._meta.model_name, f"{name} ({count_of(count, 'place')}).")


def _lesson_uses(going: OwnData) -> Iterator[Finding]:
    uses = LessonUse.objects.filter(lesson__in=going.lessons).exclude(run__in=going.runs)
    if count := uses.values("run").distinct().count():
        title = f"The wording of lessons from their runs, in {count_of(count, 'other run')} that got them."
        yield Finding("lesson", "uses", title)
