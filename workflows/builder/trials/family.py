"""A run with all the runs that it started, each with its journal."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

from workflows.blocks import label_of
from workflows.engine import journal
from workflows.engine.events import TYPES
from workflows.engine.journal import JournalLine
from workflows.engine.state import RunState
from workflows.graph.file import WorkflowFile
from workflows.models import Entry, Run, Version


@dataclass
class FamilyRun:
    """A run with its journal. `address` finds its match in another run of the workflow; `where` says it in words."""

    run: Run
    file: WorkflowFile
    lines: list[JournalLine]
    address: str = ""
    where: str = ""

    @cached_property
    def state(self) -> RunState:
        return journal.fold(self.lines)

    def block_label(self, block: str) -> str:
        return label_of(self.file.block[block])


def load_family(root: Run) -> list[FamilyRun]:
    """Load a run and all below it, parents first. It takes three queries a generation, however many items there are."""
    files = {root.version_id: root.version.file}
    generation = [FamilyRun(root, files[root.version_id], journal.read(root.pk))]
    family: list[FamilyRun] = []
    while generation:
        family += generation
        parents = {member.run.pk: member for member in generation}
        runs = list(Run.objects.filter(parent__in=parents).defer("output").order_by("pk"))
        unread = Version.objects.filter(pk__in={run.version_id for run in runs} - files.keys())
        files |= {version.pk: version.file for version in unread}
        lines: dict[int, list[JournalLine]] = defaultdict(list)
        entries = Entry.objects.filter(run__parent__in=parents).order_by("run_id", "seq")
        for run_id, seq, at, kind, data in entries.values_list("run_id", "seq", "at", "type", "data"):
            lines[run_id].append(JournalLine(seq, at, TYPES[kind](**data)))
        started: Counter[tuple[int, str]] = Counter()
        generation = []
        for run in runs:
            parent, block = parents[run.parent_id or 0], block_that_started(run)
            started[parent.run.pk, block] += 1
            number = started[parent.run.pk, block]
            what = f"item {number}" if run.step == block else f"workflow tool call {number}"
            where = ", ".join(filter(None, [parent.where, f"{what} of “{parent.block_label(block)}”"]))
            address = f"{parent.address}/{block}:{number}"
            generation.append(FamilyRun(run, files[run.version_id], lines[run.pk], address, where))
    return family


def block_that_started(run: Run) -> str:
    return run.step.partition(" ")[0]
