"""The earlier messages of a chat, each a run of its own: what a skill did there, and how the requester took it."""

import re
from dataclasses import dataclass

from workflows.engine import journal
from workflows.engine.events import BlockFinished, BlockStarted, SkillUsed
from workflows.lib.values import as_text, shorten
from workflows.models import Receipt, Run

MAX_TURNS_BACK = 5
ASKED_REQUESTER = "asked_requester"  # the act of asking a question as the reply; the answer starts the next run
_NO = re.compile(r"\W*(?:no|nope|nah)(?:\s*(?:[,.!;:–—-]|$)|\s+(?:thanks|thank you|not|i|that|it|way)\b)")
_CONTENT = re.compile(r"\bthat(?:'s| is| will be| was) (?:all|it|fine|great|perfect|good)\b|\ball (?:good|set)\b")
_DISLIKE = re.compile(
    r"\b(?:(?:don't|do not|didn't|did not) (?:like|want) (?:it|that|this|those|these|them)"
    r"|(?:don't|do not|didn't|did not) like the|not (?:that|this) one|not what i"
    r"|(?:that|this|it)(?:'s| is) (?:wrong|no good|not right|not it)"
    r"|(?:doesn't|does not|won't|will not) (?:suit|work for)"
    r"|(?:show|find|try|suggest|give|offer)(?: me| us)? (?:something else|another|a different))\b"
    r"|(?:^|[.!,] |(?:'s|\bis|\bare|'re) )(?:far |way |much |a bit |still )?too (?!bad\b|kind\b|good\b)\w+"
    r"|^\W*something else\b"
)
_OPEN_OFFER = re.compile(r"\b(?:anything|something) else\b[^.!?]*\?\s*$")


@dataclass(frozen=True)
class EarlierTurn:
    """A skill's acts in an earlier run. `complaint` says how the requester has since rejected its answer, if so."""

    acts: list[SkillUsed]
    answer: str
    complaint: str
    is_the_last: bool


def earlier_turn(run: Run, block: str, skill: str) -> EarlierTurn | None:
    """The chat's latest run in which this block used this skill. Other messages may have taken another path."""
    now = Receipt.objects.filter(run=run).exclude(chat=None).first() if run.turn > 1 else None
    if now is None:
        return None
    turns = Receipt.objects.filter(chat=now.chat_id, pk__lt=now.pk).order_by("-pk")[:MAX_TURNS_BACK]
    for back, turn in enumerate(turns):
        acts, answer = _acts_and_answer(turn.run_id, block, skill)
        if not acts:
            continue
        if answer and not back and says_no(now.message, answer):
            return EarlierTurn(acts, answer, f"They wrote: {shorten(now.message, 300)}", True)
        is_rated_down = answer and turn.was_helpful is False
        return EarlierTurn(acts, answer, "They rated it “Not helpful”." if is_rated_down else "", not back)
    return None


def _acts_and_answer(run_id: int, block: str, skill: str) -> tuple[list[SkillUsed], str]:
    """The skill's acts in this block of a run, and the block's answer, which is empty if it was a question."""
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


def says_no(message: str, answer: str) -> bool:
    """Whether a chat message, in common English, rejects the answer. A bare "no" to a mere question does not."""
    said, before = (text.casefold().replace("’", "'").strip() for text in (message[:500], answer[-2000:]))
    if _DISLIKE.search(said):
        return True
    only_asked = before.endswith("?") and not re.search(r"[.!:]\s|\n", before)
    return bool(_NO.match(said)) and not (only_asked or _OPEN_OFFER.search(before) or _CONTENT.search(said))
