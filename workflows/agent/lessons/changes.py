from dataclasses import asdict, dataclass

from django.db import transaction

from accounts import audit
from accounts.models import User
from accounts.refusal import Conflict, InvalidField
from workflows.agent.lessons.personal_details import details_of
from workflows.agent.lessons.similarity import MAX_MATCH_LENGTH, request_terms
from workflows.agent.lessons.situation import call_behind_pause, has_failed, reply_text, request_text
from workflows.engine.state import RunState
from workflows.models import Run, Workflow
from workflows.models.memories import Lesson

MAX_TEXT_LENGTH = 2000
MAX_ACCEPTED_LESSONS = 200  # for one agent


@dataclass(frozen=True)
class Wording:
    """A lesson's text, and the request or the tool's reply on which it is given."""

    text: str
    request: str = ""
    tool: str = ""
    is_error: bool = False
    reply: str = ""


@transaction.atomic
def propose(run: Run, paused: RunState, words: str, by: User) -> Lesson:
    """Save guidance as a proposed lesson for the reply or request behind the pause, redacted. A repeat is reused."""
    visit, redact = paused.visits[-1], details_of(run).redact
    text = _truncate_at_word(redact(words), MAX_TEXT_LENGTH)
    if call := call_behind_pause(paused):
        # The model may have made the tool's name up.
        tool = call.plan.tool if call.plan.tool in run.version.file.action else ""
        reply = _truncate_at_word(redact(reply_text(call)), MAX_MATCH_LENGTH)
        wording = Wording(text, "", tool, has_failed(call), reply)
    if not (call and wording.tool):
        wording = Wording(text, _truncate_at_word(redact(request_text(run.version.file, visit)), MAX_MATCH_LENGTH))
    fields = {"workflow_id": run.workflow_id, "block": visit.block, **asdict(wording)}
    lesson = Lesson.objects.filter(**fields).exclude(status=Lesson.Status.RETIRED).first()
    lesson = lesson or Lesson.objects.create(source=run, proposed_by=by, **fields)
    audit.record(by, "lesson.proposed", lesson, run=run.pk)
    return lesson


@transaction.atomic
def edit(lesson: Lesson, wording: Wording, by: User) -> None:
    """Check and save a lesson's new wording, and audit what changed."""
    current = Lesson.objects.select_for_update(no_key=True).get(pk=lesson.pk)
    _check_wording(lesson, wording)
    if changed := {name: value for name, value in asdict(wording).items() if getattr(current, name) != value}:
        Lesson.objects.filter(pk=lesson.pk).update(**changed)
        audit.record(by, "lesson.edited", lesson, **changed)


@transaction.atomic
def accept(lesson: Lesson, by: User) -> None:
    """Put a proposed or retired lesson into use, and audit it. Refuses bad wording, or one lesson too many."""
    Workflow.objects.select_for_update(no_key=True).only("pk").get(pk=lesson.workflow_id)  # for the count
    current = Lesson.objects.select_for_update(no_key=True).get(pk=lesson.pk)
    if current.status == Lesson.Status.ACCEPTED:
        return
    _check_wording(current, Wording(current.text, current.request, current.tool, current.is_error, current.reply))
    in_use = Lesson.objects.filter(workflow_id=lesson.workflow_id, block=lesson.block, status=Lesson.Status.ACCEPTED)
    if in_use.count() >= MAX_ACCEPTED_LESSONS:
        raise Conflict(f"This agent already has {MAX_ACCEPTED_LESSONS} lessons in use. Retire one first.")
    Lesson.objects.filter(pk=lesson.pk).update(status=Lesson.Status.ACCEPTED)
    action = "lesson.accepted" if current.status == Lesson.Status.PROPOSED else "lesson.restored"
    audit.record(by, action, lesson, text=current.text)


@transaction.atomic
def retire(lesson: Lesson, by: User) -> None:
    """Take a lesson out of use, and audit it. It can be accepted again."""
    if Lesson.objects.filter(pk=lesson.pk).exclude(status=Lesson.Status.RETIRED).update(status=Lesson.Status.RETIRED):
        audit.record(by, "lesson.retired", lesson)


def _check_wording(lesson: Lesson, wording: Wording) -> None:
    """Raise InvalidField if the lesson would never be given, or holds a personal detail from its source run."""
    if not (wording.request or wording.tool):
        raise InvalidField("request", "Say when the lesson is given: write a request, or choose a tool.")
    if wording.request and not request_terms(wording.request):
        raise InvalidField("request", "This has no words to know a like request by. Say what such a request is about.")
    if lesson.source is None:
        return
    details = details_of(lesson.source)
    for part in ("text", "request", "reply"):
        if found := details.found_in(getattr(wording, part)):
            written, kind = found[0]
            raise InvalidField(
                part,
                f"“{written}” is {kind} from the run that this lesson came from, and would be carried into other "
                f"customers' runs. Take it out, or write [{kind}].",
            )


def _truncate_at_word(text: str, length: int) -> str:
    return text if len(text) <= length else (text[: length - 1].rpartition(" ")[0] or text[: length - 1]) + "…"
