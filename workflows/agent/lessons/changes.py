"""What people do to a lesson."""

from dataclasses import asdict, dataclass

from django.db import transaction

from accounts import audit
from accounts.models import User
from accounts.refusal import BadDetail, Conflict
from workflows.agent.lessons.likeness import READ, request_terms
from workflows.agent.lessons.situation import has_failed, reply_of, request_of, trouble_in
from workflows.agent.lessons.source import details_of
from workflows.engine.state import RunState
from workflows.models import Run, Workflow
from workflows.models.lesson import Lesson

LONGEST_TEXT = 2000
MOST_IN_USE = 200  # for one agent


@dataclass(frozen=True)
class Wording:
    text: str
    request: str = ""
    tool: str = ""
    is_error: bool = False
    reply: str = ""


@transaction.atomic
def propose(run: Run, paused: RunState, words: str, by: User) -> Lesson:
    """Details are taken out before anything is stored. Saving the same lesson again gives the first."""
    visit, neutral = paused.visits[-1], details_of(run).taken_out_of
    text = _cut(neutral(words), LONGEST_TEXT)
    if call := trouble_in(paused):
        # The model may have made the tool's name up.
        tool = call.plan.tool if call.plan.tool in run.version.file.action else ""
        wording = Wording(text, "", tool, has_failed(call), _cut(neutral(reply_of(call)), READ))
    if not (call and wording.tool):
        wording = Wording(text, _cut(neutral(request_of(run.version.file, visit)), READ))
    fields = {"workflow_id": run.workflow_id, "block": visit.block, **asdict(wording)}
    lesson = Lesson.objects.filter(**fields).exclude(status=Lesson.Status.RETIRED).first()
    lesson = lesson or Lesson.objects.create(source=run, proposed_by=by, **fields)
    audit.record(by, "lesson.proposed", lesson, run=run.pk)
    return lesson


@transaction.atomic
def edit(lesson: Lesson, wording: Wording, by: User) -> None:
    current = Lesson.objects.select_for_update(no_key=True).get(pk=lesson.pk)
    _check(lesson, wording)
    if changed := {name: value for name, value in asdict(wording).items() if getattr(current, name) != value}:
        Lesson.objects.filter(pk=lesson.pk).update(**changed)
        audit.record(by, "lesson.edited", lesson, **changed)


@transaction.atomic
def accept(lesson: Lesson, by: User) -> None:
    """Puts a proposal into use, or a retired lesson back."""
    Workflow.objects.select_for_update(no_key=True).only("pk").get(pk=lesson.workflow_id)  # for the count
    current = Lesson.objects.select_for_update(no_key=True).get(pk=lesson.pk)
    if current.status == Lesson.Status.ACCEPTED:
        return
    _check(current, Wording(current.text, current.request, current.tool, current.is_error, current.reply))
    in_use = Lesson.objects.filter(workflow_id=lesson.workflow_id, block=lesson.block, status=Lesson.Status.ACCEPTED)
    if in_use.count() >= MOST_IN_USE:
        raise Conflict(f"This agent already has {MOST_IN_USE} lessons in use. Retire one first.")
    Lesson.objects.filter(pk=lesson.pk).update(status=Lesson.Status.ACCEPTED)
    action = "lesson.accepted" if current.status == Lesson.Status.PROPOSED else "lesson.restored"
    audit.record(by, action, lesson, text=current.text)


@transaction.atomic
def retire(lesson: Lesson, by: User) -> None:
    if Lesson.objects.filter(pk=lesson.pk).exclude(status=Lesson.Status.RETIRED).update(status=Lesson.Status.RETIRED):
        audit.record(by, "lesson.retired", lesson)


def _check(lesson: Lesson, wording: Wording) -> None:
    if not (wording.request or wording.tool):
        raise BadDetail("request", "Say when the lesson is given: write a request, or choose a tool.")
    if wording.request and not request_terms(wording.request):
        raise BadDetail("request", "This has no words to know a like request by. Say what such a request is about.")
    if lesson.source is None:
        return
    details = details_of(lesson.source)
    for part in ("text", "request", "reply"):
        if found := details.found_in(getattr(wording, part)):
            written, kind = found[0]
            raise BadDetail(
                part,
                f"“{written}” is {kind} from the run that this lesson came from, and would be carried into other "
                f"customers' runs. Take it out, or write [{kind}].",
            )


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else (text[: length - 1].rpartition(" ")[0] or text[: length - 1]) + "…"
