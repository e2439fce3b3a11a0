"""What a requester's answer, or the lack of one, does to a request that waits for it.

The invariant: an answer names its question's key and is journalled under the lock of the request's family, so it counts
once, and only for the question that was shown.
"""

from dataclasses import dataclass

from django.db.models import Q, QuerySet

from accounts.refusal import Conflict
from workflows.engine import child_scheduler, identity, journal
from workflows.engine.events import UNANSWERED, RequesterAnswered, RequesterAsked, RequesterVerified, Woke
from workflows.lib.values import clean_text
from workflows.models import Run, Status, WaitsFor
from workflows.models.starts import EmailCode
from workflows.runner.remarks import post_remark
from workflows.runner.runs import cancel_locked_run


class StaleQuestion(Conflict):
    def __init__(self) -> None:
        super().__init__("That question had already been answered or withdrawn, so this answer was not used.")


@dataclass(frozen=True)
class OpenQuestion:
    """`run` is the request itself, or the part of it that asks."""

    run: Run
    asked: RequesterAsked


def open_question(request: Run) -> OpenQuestion | None:
    """What the requester is to answer next. There is nothing while an operator has the whole request."""
    if request.waits_for not in (WaitsFor.REQUESTER, WaitsFor.RUNS):
        return None
    if (run := _asking(request.pk).first()) is None:
        return None
    asked = journal.read(run.pk, only=(RequesterAsked,))[-1].event
    assert isinstance(asked, RequesterAsked)
    return OpenQuestion(run, asked)


def lock_question(request_id: int, key: str, what: str) -> OpenQuestion:
    """Locks the request until the transaction ends, and returns its open question. Raises if that is another one."""
    child_scheduler.lock_family(request_id)
    question = open_question(Run.objects.get(pk=request_id))
    if question is None or (question.asked.key, question.asked.what) != (key, what):
        raise StaleQuestion
    return question


def confirm(request_id: int, key: str) -> None:
    with journal.locked(request_id):
        _answer(lock_question(request_id, key, "confirmation"), RequesterAnswered("confirmed"))


def ask_for_change(request_id: int, key: str, words: str, remark_key: str = "") -> None:
    """Declines the call. Any words become a remark, so that the agent and the monitor take them as the requester's."""
    with journal.locked(request_id):
        question = lock_question(request_id, key, "confirmation")
        words = clean_text(words).replace("\r\n", "\n").strip() if question.asked.can_change else ""
        if words:
            post_remark(request_id, words, by=None, key=remark_key or key)
        _answer(question, RequesterAnswered("changed", words))


def decline_code(request_id: int, key: str) -> None:
    with journal.locked(request_id):
        lock_question(request_id, key, "code")
        settle_code(request_id, RequesterAnswered("declined_code"))


def settle_code(request_id: int, outcome: RequesterVerified | RequesterAnswered) -> None:
    """Journals the outcome in the locked request and in each part that waits for a code. The rest copy it later."""
    EmailCode.objects.filter(run=request_id).delete()
    for run_id in dict.fromkeys([request_id, *_asking(request_id).values_list("pk", flat=True)]):
        with journal.locked(run_id) as opened:
            if run_id == request_id or (opened.state.question and opened.state.question.what == "code"):
                opened.add(outcome)
                opened.commit()


def end_unanswered(waiting: journal.Journal) -> None:
    """Cancels a locked run whose question has lapsed, with those that called it as a tool. Other items go on.

    It is woken instead if the code has come meanwhile, or if the requester could not answer, since a person has it all.
    """
    run, question = waiting.run, waiting.state.question
    has_code_come = question and question.what == "code" and run.parent_id and identity.code_outcome(run)
    if has_code_come or (run.root and run.root.waits_for == WaitsFor.PERSON):
        waiting.add(Woke())
        waiting.commit()
        return
    while run.parent and not run.is_item:
        run = run.parent
    with journal.locked(run.pk) as opened:
        cancel_locked_run(opened, UNANSWERED)


def _answer(question: OpenQuestion, answer: RequesterAnswered) -> None:
    with journal.locked(question.run.pk) as opened:
        opened.add(answer)
        opened.commit()


def _asking(request_id: int) -> QuerySet[Run]:
    family = Run.objects.filter(Q(pk=request_id) | Q(root=request_id))
    return family.filter(status=Status.WAITING, waits_for=WaitsFor.REQUESTER).order_by("pk")
