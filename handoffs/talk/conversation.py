"""The chat that a case belongs to, an operator's words in it, and the view that shows it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from accounts import audit
from accounts.access import allow, current_user
from accounts.models import Role, User
from accounts.refusal import Conflict, Refused
from accounts.secrets import digest
from handoffs.cases import signals
from handoffs.cases.access import visible_case
from handoffs.cases.signals import INBOX
from handoffs.models import Handoff
from handoffs.summary.text import call_text, detailed
from monitor.rules.wording import pluralize
from workflows.engine import broadcast, journal
from workflows.engine.call import Call
from workflows.engine.recall import REMEMBERED_TURNS
from workflows.engine.turns import CALL_EVENTS, read_journals
from workflows.lib.values import Json
from workflows.models import Receipt, Run, Status, Via
from workflows.models.run import Limit
from workflows.models.starts import Remark, new_key
from workflows.runner import remarks
from workflows.runner.remarks import runs_awaiting_person
from workflows.starts.chats import replies_to

MAX_CALLS_SHOWN = 20  # of each turn
_OUTCOME_WORDS = {
    "ok": "",
    "supplied": "a person gave the result: ",
    "error": "failed: ",
    "skipped": "not made",
    "rejected": "refused by a person",
    "unknown": "may have gone through",
}


@dataclass(frozen=True)
class ChatLine:
    side: str  # requester, operator, workflow, calls or nobody
    speaker: str
    text: str
    at: datetime | None
    calls: Sequence[str] = ()


def chat_turn_of(handoff: Handoff) -> Receipt | None:
    """Return the chat turn that started the case's run, or None if it did not come from a chat."""
    return Receipt.objects.filter(run=handoff.run.family_id).exclude(chat=None).first()


def messages_up_to(turn: Receipt, reader: User) -> list[ChatLine]:
    """The turns before this one with their calls, all that has been said in this one, and any that wait behind it."""
    latest = Receipt.objects.filter(chat=turn.chat_id, pk__lte=turn.pk).select_related("run").order_by("-pk")
    turns = list(latest[: REMEMBERED_TURNS + 1])[::-1]
    remarks = list(Remark.objects.filter(run__in=[past.run_id for past in turns]).order_by("pk"))
    replies, messages = replies_to(turns[:-1]), []
    calls = _calls_by_run(Run.objects.filter(pk__in=[past.run_id for past in turns[:-1]]))
    hidden = _runs_hidden_from(reader, [past.run_id for past in turns])
    for past in turns:
        if past.run_id in hidden:
            messages.append(ChatLine("nobody", "", "This part of the chat is limited to another team.", None))
            continue
        messages.append(ChatLine("requester", "Requester", past.message, past.run.created_at))
        messages += [
            ChatLine("operator" if said.by else "requester", said.by or "Requester", said.text, said.created_at)
            for said in remarks
            if said.run_id == past.run_id
        ]
        if made := calls.get(past.run_id):
            messages.append(ChatLine("calls", pluralize(len(made), "call"), "", None, made[-MAX_CALLS_SHOWN:]))
        if past.pk in replies:
            messages.append(ChatLine("workflow", "Reply", replies[past.pk], past.run.ended_at))
    for later in _waiting_behind(turn) if turn.run_id not in hidden else ():
        messages.append(ChatLine("requester", "Requester, not yet worked on", later.message, later.run.created_at))
    return messages


def _waiting_behind(turn: Receipt) -> QuerySet[Receipt]:
    later = Receipt.objects.filter(chat=turn.chat_id, pk__gt=turn.pk, run__status=Status.QUEUED, run__due_at=None)
    return later.select_related("run").order_by("pk")


def _calls_by_run(runs: QuerySet[Run]) -> dict[int, list[str]]:
    """Each run's calls with what came of them, a line each. Skills' bookkeeping is left out."""
    states = {run_id: journal.fold(lines) for run_id, lines in read_journals(runs, CALL_EVENTS)}
    return {
        run_id: [_call_line(call) for call in state.calls.values() if not call.plan.skill]
        for run_id, state in states.items()
    }


def _call_line(call: Call) -> str:
    outcome = call.end.outcome if call.end else "unknown"
    result = detailed(call.end.result) if call.end and outcome in ("ok", "supplied", "error") else ""
    return f"{call_text(call)} → {_OUTCOME_WORDS[outcome]}{result}"


def write_to_requester(handoff: Handoff, text: str, by: User, once: str) -> None:
    """Post an operator's message in the open case's chat. A repeat with the same `once` key and text is ignored."""
    if (turn := chat_turn_of(handoff)) is None or not takes_messages(turn):
        raise Refused("This request did not come from a chat, so there is nobody to write to.")
    with journal.locked(turn.run_id):
        key = digest(f"{by.pk} {once} {text}")
        if turn.run.remarks.filter(key=key).exists():
            return
        if not Handoff.objects.get(pk=handoff.pk).is_open:
            raise Conflict("This was not sent, because the case was closed first.")
        if not may_read_turn(turn, by):
            raise Refused("This was not sent, because the chat is limited to another team.")
        remarks.post_remark(turn.run_id, text, by=by, key=key)
        audit.record(by, "handoff.wrote_to_requester", handoff, run=handoff.run_id)


def takes_messages(turn: Receipt) -> bool:
    """Whether the requester would see an operator's message. A program that called the API gets only the result."""
    return turn.run.via == Via.CHAT


def may_read_turn(turn: Receipt, reader: User) -> bool:
    """Whether the reader may see a chat turn. Its cases share one conversation, so a limit on any of them applies."""
    return not _runs_hidden_from(reader, [turn.run_id])


def _runs_hidden_from(reader: User, run_ids: list[int]) -> set[int]:
    limits = Limit.objects.filter(run__in=run_ids).exclude(team__in=reader.teams.all())
    return set() if reader.is_admin else set(limits.values_list("run", flat=True))


def announce_requester_message(run: Run, remark: Remark, **_: object) -> None:
    """Signal that the requester wrote. A run may have hundreds of cases, so each assignee or team gets their oldest."""
    if remark.by:
        return
    cases = Handoff.objects.filter(run__in=runs_awaiting_person(run.pk), status=Handoff.Status.OPEN).order_by("-pk")
    for handoff in {(case.assignee_id, case.team_id): case for case in cases}.values():
        signals.requester_wrote.send(Handoff, handoff=handoff)
        broadcast.after_commit(INBOX)


@allow(Role.OPERATOR)
@require_http_methods(["GET", "POST"])
@never_cache
def case_talk(request: HttpRequest, handoff_id: int) -> HttpResponse:
    """The conversation, or 204 while it is as it was `seen`. A POST adds the operator's message to it first."""
    handoff, user, refusal = visible_case(request, handoff_id), current_user(request), None
    if (turn := chat_turn_of(handoff)) is None:
        raise Http404
    if request.method == "GET":
        if request.GET.get("seen") == _chat_fingerprint(handoff, turn):
            return HttpResponse(status=204)
        return render(request, "handoffs/talk/log.html", talk_context(handoff, turn, user))
    text, once = (request.POST.get(name, "") for name in ("words", "once"))
    try:
        write_to_requester(handoff, text, user, once or new_key())
    except Refused as refused:
        refusal = refused
    response = render(request, "handoffs/talk/sent.html", talk_context(handoff, turn, user) | {"refusal": refusal})
    if refusal is None:
        response.headers["HX-Trigger"] = "talk:sent"
    return response


def talk_context(handoff: Handoff, turn: Receipt, reader: User) -> Json:
    """The chat's template context. Its mark is read before its messages, so one that comes between is not missed."""
    mark = _chat_fingerprint(handoff, turn)
    return {"handoff": handoff, "mark": mark, "said": messages_up_to(turn, reader), "once": new_key()}


def _chat_fingerprint(handoff: Handoff, turn: Receipt) -> str:
    return f"{handoff.status}-{turn.run.remarks.count()}-{_waiting_behind(turn).count()}"
