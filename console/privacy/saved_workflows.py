"""Someone's values in workflows: in a draft that was saved from their run, its copies and versions, or typed in."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from django.db.models import QuerySet
from django.urls import reverse

from accounts.models import AuditEntry, AuditKind, User
from accounts.refusal import Refused
from console.privacy.findings import Finding
from console.privacy.own_data import Scope
from console.privacy.scan import scan
from console.privacy.subjects import Person
from console.privacy.terms import Term, find_excerpt
from workflows.builder import drafts
from workflows.builder.from_run.wiring import leaf_values
from workflows.engine import journal
from workflows.graph.file import BadWorkflow, read_workflow
from workflows.lib.references import REFERENCE
from workflows.lib.values import Json, as_text, shorten
from workflows.models import Run, Version, Workflow

ERASED = "[erased]"
# No block gives this value. So the draft cannot be published as it is, and a run asks a person before the call.
ERASED_INPUT = "{{erased.value}}"
MAX_HARMLESS_DIGITS = 4
_IDENTIFIER = re.compile(r"[a-z_][a-z0-9_]*")


@dataclass
class _Cleaner:
    """Takes out the terms, and the `values` of a run's calls from the blocks that were made from those calls."""

    terms: list[Term]
    values: set[str] = field(default_factory=set)
    original_blocks: set[str] = field(default_factory=set)
    taken: list[str] = field(default_factory=list)

    def clean(self, file: Json) -> Json:
        blocks = [self._clean_block(block) for block in file["blocks"]]
        rest = {name: self._clean(part) for name, part in file.items() if name not in ("blocks", "links")}
        return file | rest | {"blocks": blocks}

    def _clean_block(self, block: Json) -> Json:
        settings = block.get("settings", {})
        if isinstance(inputs := settings.get("inputs"), list):
            is_made = block["id"] not in self.original_blocks
            block = block | {"settings": settings | {"inputs": [self._clean_input(one, is_made) for one in inputs]}}
        return {name: part if name == "id" else self._clean(part) for name, part in block.items()}

    def _clean_input(self, given: Any, is_made: bool) -> Any:
        if not (isinstance(given, dict) and isinstance(text := given.get("value"), str)):
            return given
        pieces = [piece.replace("{ {", "{{").strip() for piece in REFERENCE.split(text)[::2] if re.search(r"\w", piece)]
        kind = given.get("kind")
        is_harmless = kind == "yes_no" or (kind == "number" and len(text) <= MAX_HARMLESS_DIGITS)
        is_from_run = is_made and not is_harmless and any(piece in value for piece in pieces for value in self.values)
        if not (is_from_run or find_excerpt(self.terms, "\n".join(pieces))):
            return given
        self.taken.append(" … ".join(pieces))
        return given | {"value": ERASED_INPUT}

    def _clean(self, value: Any) -> Any:
        """Replaces the terms in texts. Names by which the file's parts refer to each other are left alone."""
        if isinstance(value, dict):
            return {name: self._clean(part) for name, part in value.items()}
        if isinstance(value, list):
            return [self._clean(part) for part in value]
        if not isinstance(value, str) or _IDENTIFIER.fullmatch(value) or not find_excerpt(self.terms, value):
            return value
        self.taken.append(find_excerpt(self.terms, value))
        for term in self.terms:
            kept = re.compile(f"(?P<reference>{REFERENCE.pattern})|{term.loose.pattern}", re.IGNORECASE)
            value = kept.sub(lambda found: found["reference"] or ERASED, value)
        return value


def find_workflows(runs: QuerySet[Run], person: Person) -> Iterator[Finding]:
    """Yields the workflows that hold their values. A draft from their run is theirs unless it has been published."""
    sources = _source_runs(runs)
    excerpts = {hit.row.workflow_id: hit.excerpt for hit in scan(Version.objects.all(), person.terms)}
    excerpts |= {hit.row.pk: hit.excerpt for hit in scan(Workflow.objects.all(), person.terms)}
    for workflow in Workflow.objects.filter(pk__in=sources.keys() | excerpts.keys()).order_by("pk").iterator(20):
        cleaner, source = _Cleaner(person.terms), sources.get(workflow.pk)
        if source:
            calls = journal.fold(journal.read(source.pk)).calls.values()
            cleaner.values = {as_text(value) for call in calls for _, value in leaf_values(call.plan.arguments, "")}
            cleaner.original_blocks = set(source.version.file.block)
        is_changed = cleaner.clean(workflow.draft) != workflow.draft
        versions = workflow.versions.values_list("pk", "content").iterator(20)
        changed = [pk for pk, content in versions if cleaner.clean(content) != content]
        link, title = reverse("builder", args=[workflow.pk]), f"The workflow “{workflow.name}”"
        if not (is_changed or changed):
            if workflow.pk in excerpts:
                yield Finding("workflow", workflow.pk, title, excerpts[workflow.pk], link)
            continue
        effect = "Takes the values out of its draft and versions, and erases its test runs that had them."
        if workflow.published_id in changed:
            effect += " It is published with them, so a builder must then mend it."
        tests = Run.objects.filter(version__in=changed, is_test=True, parent=None).values_list("pk", flat=True)
        yield Finding(
            "workflow",
            workflow.pk,
            title,
            shorten(" · ".join(dict.fromkeys(cleaner.taken)), 300),
            link,
            f"It was saved from their run. {effect}" if source else effect,
            is_theirs=bool(source) and workflow.published_id not in changed,
            takes=Scope(requests=frozenset(tests)),
            erase=partial(_erase_values, workflow.pk, cleaner),
        )


def _source_runs(runs: QuerySet[Run]) -> dict[int, Run]:
    """The run that each workflow was saved from, of these runs, through any copies. Only the audit log knows it."""
    copied = AuditEntry.objects.filter(kind=AuditKind.WORKFLOWS, action="workflow.duplicated").order_by("at", "pk")
    copies = [(at, json.loads(detail)) for at, detail in copied.values_list("at", "detail")]
    theirs = runs.filter(pk__in=[detail["run"] for _, detail in copies if "run" in detail]).in_bulk()
    sources: defaultdict[int, Run | None] = defaultdict(lambda: None)
    for at, detail in copies:
        run = theirs.get(detail.get("run")) or sources[detail["original"]]
        if run and run.created_at <= at:  # after a restore, a number may have been given again
            sources[detail["id"]] = run
    return {workflow: run for workflow, run in sources.items() if run}


def _erase_values(workflow_id: int, cleaner: _Cleaner, _by: User) -> None:
    workflow = drafts.lock_workflow(workflow_id)
    try:
        drafts.save_draft(workflow.pk, read_workflow(cleaner.clean(workflow.draft)))
        for pk, content in list(workflow.versions.values_list("pk", "content")):
            if (cleaned := cleaner.clean(content)) != content:
                Version.objects.filter(pk=pk).update(content=read_workflow(cleaned).as_json())
    except BadWorkflow as error:
        raise Refused(f"Nothing was erased: “{workflow.name}” would not open without those values. {error}") from None
