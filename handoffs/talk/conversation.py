"""The chat that a case belongs to, and an operator's words in it."""

from dataclasses import dataclass
from datetime import datetime

from accounts import audit
from accounts.models import User
from accounts.refusal import Conflict, Refused
from accounts.secrets import digest
from handoffs.cases import signals
from handoffs.cases.signals import INBOX
from handoffs.models import Handoff
from workflows.engine import broadcast, journal
from workflows.models import Receipt, Run
from workflows.models.run import Limit
from workflows.models.starts import Remark
from workflows.runner import talk
from workflows.runner.talk import with_a_person
from workflows.starts.chats import REMEMBERED_TURNS, replies_to


@dataclass(frozen=True)
class Message:
    side: str  # requester, operator, workflow or nobody
    speaker: str
    text: str
    at: datetime | None


def turn_of(handoff: Handoff) -> Receipt | None:
    """None unless the case is one of a chat."""
    return Receipt.objects.filter(run=handoff.run.family_id).exclude(chat=None).first()


def messages_up_to(turn: Receipt, reader: User) -> list[Message]:
    """The turns before this one, as the requester saw them, and all that has been said in this one."""
    latest = Receipt.objects.filter(chat=turn.chat_id, pk__lte=turn.pk).select_related("run").order_by("-pk")
    turns = list(latest[: REMEMBERED_TURNS + 1])[::-1]
    remarks = list(Remark.objects.filter(run__in=[one.run_id for one in turns]).order_by("pk"))
    replies, messages = replies_to(turns[:-1]), []
    kept = _kept_from(reader, [one.run_id for one in turns])
    for one in turns:
        if one.run_id in kept:
            messages.append(Message("nobody", "", "This part of the chat is limited to another team.", None))
            continue
        messages.append(Message("requester", "Requester", one.message, one.run.created_at))
        messages += [
            Message("operator" if said.by else "requester", said.by or "Requester", said.text, said.created_at)
            for said in remarks
            if said.run_id == one.run_id
        ]
        if one.pk in replies:
            messages.append(Message("workflow", "Reply", replies[one.pk], one.run.ended_at))
    return messages


def write_to_requester(handoff: Handoff, text: str, by: User, once: str) -> None:
    if (turn := turn_of(handoff)) is None:
        raise Refused("This request did not come from a chat, so there is nobody to write to.")
    with journal.locked(turn.run_id):
        key = digest(f"{by.pk} {once} {text}")
        if turn.run.remarks.filter(key=key).exists():
            return
        if not Handoff.objects.get(pk=handoff.pk).is_open:
            raise Conflict("This was not sent, because the case was closed first.")
        if not is_open_to(turn, by):
            raise Refused("This was not sent, because the chat is limited to another team.")
        talk.say(turn.run_id, text, by=by, key=key)
        audit.record(by, "handoff.wrote_to_requester", handoff, run=handoff.run_id)


def is_open_to(turn: Receipt, reader: User) -> bool:
    """A turn has one conversation for all of its cases, so a limit on any of them keeps it to that team."""
    return not _kept_from(reader, [turn.run_id])


def _kept_from(reader: User, run_ids: list[int]) -> set[int]:
    limits = Limit.objects.filter(run__in=run_ids).exclude(team__in=reader.teams.all())
    return set() if reader.is_admin else set(limits.values_list("run", flat=True))


def tell_whoever_has_it(run: Run, remark: Remark, **_: object) -> None:
    """Hundreds of a run's parts may have cases, so each assignee or team hears of only their oldest."""
    if remark.by:
        return
    cases = Handoff.objects.filter(run__in=with_a_person(run.pk), status=Handoff.Status.OPEN).order_by("-pk")
    for handoff in {(one.assignee_id, one.team_id): one for one in cases}.values():
        signals.requester_wrote.send(Handoff, handoff=handoff)
        broadcast.after_commit(INBOX)
