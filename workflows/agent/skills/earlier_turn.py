"""What an agent did for the last message of its chat, which was a run of its own."""

from dataclasses import dataclass

from workflows.agent.skills.requester_question import ASKED_REQUESTER
from workflows.agent.skills.saying_no import says_no
from workflows.engine import journal
from workflows.engine.events import BlockFinished, BlockStarted, SkillUsed
from workflows.lib.values import as_text, shorten
from workflows.models import Receipt, Run, Via

TURNS_BACK = 5


@dataclass(frozen=True)
class EarlierTurn:
    """`complaint` says how the requester has since rejected its answer, if they have."""

    acts: list[SkillUsed]
    answer: str
    complaint: str
    is_the_last: bool


def earlier_turn(run: Run, block: str, skill: str) -> EarlierTurn | None:
    """The latest in which this block used this skill. Other messages may have taken another path."""
    now = Receipt.objects.filter(run=run).exclude(chat=None).first() if run.via == Via.CHAT else None
    if now is None:
        return None
    turns = Receipt.objects.filter(chat=now.chat_id, pk__lt=now.pk).order_by("-pk")[:TURNS_BACK]
    for back, turn in enumerate(turns):
        acts, answer = _done_in(turn.run_id, block, skill)
        if not acts:
            continue
        if answer and not back and says_no(now.message, answer):
            return EarlierTurn(acts, answer, f"They wrote: {shorten(now.message, 300)}", True)
        is_rated_down = answer and turn.was_helpful is False
        return EarlierTurn(acts, answer, "They rated it “Not helpful”." if is_rated_down else "", not back)
    return None


def _done_in(run_id: int, block: str, skill: str) -> tuple[list[SkillUsed], str]:
    acts: list[SkillUsed] = []
    current, question = "", None
    for line in journal.read(run_id, only=(BlockStarted, SkillUsed, BlockFinished)):
        match event := line.event:
            case BlockStarted():
                current = event.block
            case SkillUsed() if current == block:
                acts += [event] if event.skill == skill else []
                question = event.answer if event.act == ASKED_REQUESTER else question
            case BlockFinished() if current == block:
                answer = as_text(event.output.get("answer"))
                return acts, "" if answer == question else answer  # a no to a question rejects no result
    return acts, ""
