"""A question for the requester is the run's reply in the chat. Their answer starts the next run."""

from workflows.engine import journal
from workflows.engine.active import ActiveRun
from workflows.engine.events import SkillUsed
from workflows.lib.references import fill
from workflows.lib.values import as_text
from workflows.models import Run, Via

ASKED_REQUESTER = "asked_requester"
_STAND_IN = "\0"


def can_reach_requester(active: ActiveRun) -> bool:
    """Only if the agent's words go straight to a chat. Any block between would take the question for an answer."""
    run, block = active.run, active.visit.block
    after = [active.file.block[one] for one in active.file.targets(block, "next", first="next")]
    if run.via != Via.CHAT or run.parent_id or len(after) != 1 or not after[0].is_end:
        return False
    end = after[0].settings
    shown = fill(as_text(end.get("output")), {block: {"answer": _STAND_IN}}).text
    return end.get("gives", "text") == "text" and _STAND_IN in shown


def best_guess_in(run: Run) -> str:
    """The reply that one click sends, if the run ended on a question."""
    for line in reversed(journal.read(run.pk, max(run.last_seq - 20, 0), only=(SkillUsed,))):
        if isinstance(act := line.event, SkillUsed) and act.act == ASKED_REQUESTER and act.facts and act.answer:
            return as_text(act.facts["best_guess"]) if act.answer in as_text(run.output) else ""
    return ""
