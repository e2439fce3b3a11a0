"""A chat is a row of runs: one for each message, each told of the turns before it."""

from collections.abc import Sequence
from contextlib import suppress

from django.db import transaction

from accounts import audit, rates
from accounts.models import User
from accounts.refusal import Conflict, Refused
from accounts.secrets import digest
from workflows.blocks.start import Start
from workflows.engine import daily_cap, journal
from workflows.engine.channels import MAX_CHAT_MESSAGE_LENGTH
from workflows.engine.children import cancellation_notes
from workflows.engine.conversation import with_speaker
from workflows.engine.events import REQUESTER, Paused, Said
from workflows.graph.fields import InputField
from workflows.lib.values import Json, clean_text, shorten
from workflows.models import Chat, Entry, Receipt, Run, Via, Workflow
from workflows.models.starts import PauseRequest
from workflows.runner import remarks
from workflows.runner.runs import ask_to_pause, start_run
from workflows.starts.status import reply_text

MAX_MESSAGE_LENGTH = MAX_CHAT_MESSAGE_LENGTH
MAX_TURNS = 100
REMEMBERED_TURNS = 20
REMEMBERED_CHARACTERS = 40_000
PERSON_REQUEST = "I would like to talk to a person."
_PAUSE_REASON = "The requester asked for a person."


def message_field(start: Start) -> InputField | None:
    """The field that a message fills, or None if Start needs more than a chat can give."""
    needed = [field for field in start.form if field.required]
    texts = [field for field in needed or start.form if field.kind in ("text", "long_text")]
    return texts[0] if texts and len(needed) <= 1 else None


@transaction.atomic
def send_message(
    workflow: Workflow, field: InputField, text: str, *, requester: str, chat_key: str, once: str, by: User | None
) -> Chat:
    """Begin a turn, or add to one that a person has. The same text with the same `once` counts only once."""
    text = clean_text(text).replace("\r\n", "\n").strip()
    if not text:
        raise Refused("Write a message first.")
    if len(text) > MAX_MESSAGE_LENGTH:
        raise Refused(f"This message is too long. It may have at most {MAX_MESSAGE_LENGTH:,} characters.")
    chat, turns = _lock_or_create_chat(workflow, requester, chat_key, text)
    key = digest(f"{once or len(turns)} {text}")
    if _was_sent(chat, turns, key):
        return chat
    if turns and not turns[-1].run.has_ended:
        if not _has_had_a_person(turns[-1].run):
            raise Conflict("Your last message is still being worked on. Send this one when its reply has come.")
        rates.count_or_refuse(rates.PER_CHAT, str(chat.pk))
        # Even if the person has just decided: the run hears it, or else it has ended and this is the next turn.
        if remarks.post_remark(turns[-1].run_id, text, by=None, key=key):
            return chat
        turns = turns_of(chat)
    if len(turns) >= MAX_TURNS:
        raise Refused(f"A chat may have at most {MAX_TURNS} messages. Choose “New chat” to go on.")
    daily_cap.refuse_if_used_up(workflow, requester)
    _begin_turn(chat, turns, field, text, key, by)
    return chat


@transaction.atomic
def ask_for_person(
    workflow: Workflow, field: InputField, *, requester: str, chat_key: str, once: str, by: User | None
) -> None:
    """Pauses the turn that is in work, or begins one that pauses before its first step. An open case is joined."""
    chat, turns = _lock_or_create_chat(workflow, requester, chat_key, PERSON_REQUEST)
    key = digest(f"{once or len(turns)} {PERSON_REQUEST}")
    if once and _was_sent(chat, turns, key):
        return
    if not (turns and _request_pause(turns[-1], key)):
        run = _begin_turn(chat, turns_of(chat), field, PERSON_REQUEST, key, by)
        # Lists show and search this line, and the button's own words would be the same on every row.
        if about := next((turn.message for turn in reversed(turns) if turn.message != PERSON_REQUEST), ""):
            Run.objects.filter(pk=run.pk).update(request=shorten(f"Asked for a person after: {about}", 200))
        ask_to_pause(run.pk, _PAUSE_REASON, REQUESTER)
        audit.record(by, "run.person_asked_for", run)


def turns_of(chat: Chat) -> list[Receipt]:
    return list(chat.turns.select_related("run").prefetch_related("run__remarks").order_by("pk"))


def replies_to(turns: Sequence[Receipt]) -> dict[int, str]:
    """The replies to ended turns, by turn, as the requester saw them."""
    reasons = cancellation_notes([turn.run_id for turn in turns])
    return {turn.pk: reply_text(turn.run, reasons.get(turn.run_id, "")) for turn in turns}


def _lock_or_create_chat(workflow: Workflow, requester: str, key: str, text: str) -> tuple[Chat, list[Receipt]]:
    """Lock the chat, or create it with `text` as its title. Mark it as updated, and return it with its turns."""
    chat, _ = Chat.objects.select_for_update().get_or_create(
        workflow=workflow, requester=requester, key=key, defaults={"title": shorten(text, 80)}
    )
    chat.save(update_fields=["updated_at"])
    return chat, turns_of(chat)


def _was_sent(chat: Chat, turns: Sequence[Receipt], key: str) -> bool:
    """Whether the message with this idempotency key has already become a turn or a remark."""
    return any(
        turn.run.start_key == _start_key(chat, key) or any(remark.key == key for remark in turn.run.remarks.all())
        for turn in turns
    )


def _start_key(chat: Chat, key: str) -> str:
    return f"chat:{chat.pk}:{key}"


def _begin_turn(chat: Chat, turns: Sequence[Receipt], field: InputField, text: str, key: str, by: User | None) -> Run:
    """Start a run with `text` in `field` and the earlier turns as its history, and store its receipt in the chat."""
    given, history = {field.key: text}, _history(turns) or None
    key = _start_key(chat, key)
    run = start_run(chat.workflow, given, by=by, key=key, history=history, via=Via.CHAT, requester=chat.requester)
    Receipt.objects.create(run=run, chat=chat, message=text)
    return run


def _has_had_a_person(run: Run) -> bool:
    """Whether a person was ever asked for, the run or a child of it has paused for one, or it has remarks."""
    pauses = Entry.objects.filter(type=Paused.type)
    return bool(
        PauseRequest.objects.filter(run=run).exists()
        or pauses.filter(run=run).exists()
        or pauses.filter(run__parent=run).exists()
        or run.remarks.all()
        or remarks.runs_awaiting_person(run.pk)
    )


def _request_pause(turn: Receipt, key: str) -> bool:
    """Post the wish for a person in a turn, and ask it to pause unless it has a case. False if it has ended."""
    with journal.locked(turn.run_id) as opened:
        if opened.state.ended:
            return False
        if PauseRequest.objects.filter(run=turn.run).exists():
            return True
        has_case = bool(remarks.runs_awaiting_person(turn.run_id))
        if not (has_case and turn.run.remarks.filter(by="", text=PERSON_REQUEST).exists()):
            with suppress(Refused):  # one who may write no more still gets a person
                remarks.post_remark(turn.run_id, PERSON_REQUEST, by=None, key=key)
            audit.record(turn.run.started_by, "run.person_asked_for", turn.run)
        return has_case or ask_to_pause(turn.run_id, _PAUSE_REASON, REQUESTER)


def _history(turns: Sequence[Receipt]) -> list[Json]:
    """The latest whole turns that fit, as messages for the model and as the requester saw them."""
    messages: list[Json] = []
    room, replies = REMEMBERED_CHARACTERS, replies_to(turns[-REMEMBERED_TURNS:])
    for turn in reversed(turns[-REMEMBERED_TURNS:]):
        reply = replies[turn.pk][:MAX_MESSAGE_LENGTH]
        asked = _message_with_remarks(turn, REMEMBERED_CHARACTERS - len(reply))
        room -= len(asked) + len(reply)
        if room < 0:
            break
        messages[:0] = [{"role": "user", "content": asked}, {"role": "assistant", "content": reply}]
    return messages


def _message_with_remarks(turn: Receipt, room: int) -> str:
    """The turn's message, then as much of the end of what was said with a person as fits."""
    said = [with_speaker(Said(remark.text, remark.by)) for remark in turn.run.remarks.all()]
    while len(whole := "\n\n".join([turn.message, *said])) > room:
        del said[0]
    return whole
