"""How often each level of answer proved right, by the labels that people gave the runs."""

from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from accounts.access import allow, current_user
from accounts.models import Role, User
from monitor.learning.labels import labels_of
from workflows.agent.skills.calibration import ASSESSED, HELD, LEVELS, Calibration, Level
from workflows.blocks import BLOCKS
from workflows.engine.events import SkillUsed
from workflows.lib import intervals
from workflows.models import Entry, Run, Workflow

MAX_RUNS_READ = 2000
MAX_LINKED_RUNS = 8
MIN_JUDGED_ANSWERS = 10


@dataclass(frozen=True)
class LevelRuns:
    """The runs whose answer had this level, newest first."""

    level: Level
    right: list[int]
    wrong: list[int]
    unlabelled: list[int]

    @property
    def judged(self) -> int:
        return len(self.right) + len(self.wrong)

    @property
    def answers(self) -> int:
        return self.judged + len(self.unlabelled)

    @property
    def percent(self) -> int:
        return round(100 * len(self.right) / self.judged)

    @property
    def interval(self) -> tuple[int, int]:
        """The confidence interval of the share that proved right, in percent."""
        right = intervals.share(len(self.right), self.judged)
        return round(100 * right.low), round(100 * right.high)

    @property
    def examples(self) -> list[tuple[str, list[int], int]]:
        """For wrong, right and unmarked runs: a heading, the first few ids, and how many more there are."""
        groups = (("Wrong", self.wrong), ("Right", self.right), ("Not marked yet", self.unlabelled))
        return [(name, runs[:MAX_LINKED_RUNS], len(runs[MAX_LINKED_RUNS:])) for name, runs in groups if runs]


def level_records(workflow: Workflow, reader: User) -> list[LevelRuns]:
    """For each level of answer, the workflow's latest runs that gave it, split by their labels."""
    runs = Run.objects.visible_to(reader).filter(workflow=workflow, is_test=False).order_by("-pk")
    entries = Entry.objects.filter(
        run__in=list(runs.values_list("pk", flat=True)[:MAX_RUNS_READ]),
        type=SkillUsed.type,
        data__contains=f'"skill":"{Calibration.name}"',
    )
    # A label says how the agent did by itself, so it is about the first answer that a person saw.
    levels: dict[int, Level] = {}
    held: set[int] = set()
    for run_id, data in entries.order_by("run_id", "seq").values_list("run_id", "data"):
        if data["skill"] == Calibration.name and data["act"] in (ASSESSED, HELD) and run_id not in held:
            levels[run_id] = data["facts"]["level"]
            held |= {run_id} if data["act"] == HELD else set()
    # That some other handoff was needed, or was not, says nothing of the answer.
    relevant = (label for label in labels_of(workflow) if label.source != "handoff" or label.run_id in held)
    labels = {label.run_id: label.did_well for label in relevant}

    def runs_with(level: Level, label: bool | None) -> list[int]:
        return [run_id for run_id in reversed(levels) if levels[run_id] == level and labels.get(run_id) is label]

    return [
        LevelRuns(level, runs_with(level, True), runs_with(level, False), runs_with(level, None)) for level in LEVELS
    ]


_MEANINGS = {
    "verified": ("badge-check", "The steps that it cites show its figures and IDs."),
    "likely": ("circle-dot", "Its figures and IDs are somewhere in the run, or follow from it."),
    "guess": ("circle-question-mark", "The agent said so, or the run does not back it."),
}


@allow(Role.BUILDER)
@require_safe
def calibration_page(request: HttpRequest, workflow_id: int) -> HttpResponse:
    workflow = get_object_or_404(Workflow, pk=workflow_id)
    records = level_records(workflow, current_user(request))
    blocks = workflow.published.file.blocks if workflow.published else ()
    context = {
        "workflow": workflow,
        "rows": [(record, *_MEANINGS[record.level]) for record in records],
        "answers": sum(record.answers for record in records),
        "judged": sum(record.judged for record in records),
        "is_on": any(BLOCKS[block.type].is_agent and block.settings.get("calibration") for block in blocks),
        "enough": MIN_JUDGED_ANSWERS,
        "latest": f"{MAX_RUNS_READ:,}",
    }
    return render(request, "monitor/learning/calibration.html", context)
