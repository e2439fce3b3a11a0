"""A chat is a row of runs: one for each message. It comes from the hosted page, or from a program by the API."""

from collections.abc import Sequence
from contextlib import suppress

from django.db import transaction

from accounts import audit, rates
from accounts.models import User
from accounts.refusal import Conflict, Refused
from accounts.secrets import digest
from workflows.blocks.start import Start, start_of
from workflows.engine import daily_cap, journal
from workflows.engine.channels import MAX_CHAT_MESSAGE_LENGTH
from workflows.engine.children import cancellation_notes
from workflows.engine.events import REQUESTER, Paused
from workflows.engine.identity import Identity, identity_of
from workflows.engine.recall import request_text
from workflows.engine.turns import queue_next_turn_after_commit
from workflows.graph.fields import InputField
from workflows.lib.values import Json, clean_text, shorten
from workflows.models import Chat, Entry, Receipt, Run, Via, WaitsFor, Workflow
from workflows.models.starts import PauseRequest, new_key
from workflows.models.workspace import current_region
from workflows.runner import questions, remarks
from workflows.runner.runs import ask_to_pause, check_idempotency_key, named_requester, start_run, startable_version
from workflows.starts.status import reply_text

MAX_MESSAGE_LENGTH = MAX_CHAT_MESSAGE_LENGTH
MAX_TURNS = 100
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
        if question := questions.open_question(turns[-1].run):
            # A message here may well be the code, which must reach no journal.
            if not question.asked.can_change:
                raise Conflict("This message was not sent. Answer the question above first, in its own box.")
            if not remarks.runs_awaiting_person(turns[-1].run_id):
                questions.ask_for_change(turns[-1].run_id, question.asked.key, text, key)
                return chat
        if turns[-1].run.waits_for == WaitsFor.TIME or not _has_had_a_person(turns[-1].run):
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


@transaction.atomic
def continue_conversation(
    workflow: Workflow, given: Json, *, conversation: str, verified: Json | None, key: str, by: User
) -> Run:
    """The run that takes a program's message: a new turn, which waits for any before it, or the one that a person has.

    One `conversation` of two requesters is two conversations. A repeated Idempotency-Key, `key`, counts only once.
    """
    version, text = startable_version(workflow), request_text(given)
    check_idempotency_key(key)
    requester = named_requester(version, given, verified)
    chat, turns = _lock_or_create_chat(workflow, requester, digest(conversation)[:32], text)
    others = [turn.run_id for turn in turns if turn.run.started_by_id != by.pk]
    if others and Run.objects.visible_to(by).filter(pk__in=others).count() < len(others):
        raise Conflict("This conversation is limited to a team that you are not in. Use another key.")
    remark_key = digest(f"{key or new_key()} {text}")
    if heard := next((turn for turn in turns if remark_key in (said.key for said in turn.run.remarks.all())), None):
        return heard.run
    is_repeat = bool(key) and Run.objects.filter(workflow=workflow, start_key=clean_text(key)).exists()
    if not is_repeat:
        last = turns[-1].run if turns else None
        if last and _can_join(last, given) and remarks.post_remark(last.pk, text, by=None, key=remark_key):
            return last
        if last and (question := questions.open_question(last)):
            # They wrote again and did not confirm. Their turn would otherwise wait behind that question.
            is_change = question.asked.can_change and _is_message(last, given)
            questions.ask_for_change(last.pk, question.asked.key, text if is_change else "", remark_key)
            if is_change:
                last.refresh_from_db()
                return last
        if len(turns) >= MAX_TURNS:
            raise Refused(f"A conversation may have at most {MAX_TURNS} turns. Go on under another key.")
    run = start_run(workflow, given, by=by, key=key, via=Via.API, verified=verified, turn=_next_number(turns))
    if run.pk in (turn.run_id for turn in turns):
        return run
    if is_repeat or run.turn != _next_number(turns) or Receipt.objects.filter(run=run).exists():
        raise Conflict(f"This Idempotency-Key already started {run} elsewhere. Give each request its own key.")
    Receipt.objects.create(run=run, chat=chat, message=text)
    if not all(turn.run.has_ended for turn in turns):
        Run.objects.filter(pk=run.pk).update(due_at=None)
        queue_next_turn_after_commit(run)  # the turn before may be ending at this moment
    return run


def _can_join(run: Run, given: Json) -> bool:
    """Whether this input is only a message, and a person has the run or a part of it, so they should read it."""
    return _is_message(run, given) and bool(remarks.runs_awaiting_person(run.pk))


def _is_message(run: Run, given: Json) -> bool:
    field = message_field(start_of(run.version.file))
    is_message = field is not None and given.keys() == {field.key} and isinstance(given[field.key], str)
    fits = 0 < len(request_text(given).strip()) <= remarks.MAX_REMARK_LENGTH
    return is_message and fits


def turns_of(chat: Chat) -> list[Receipt]:
    return list(chat.turns.select_related("run").prefetch_related("run__remarks").order_by("pk"))


def replies_to(turns: Sequence[Receipt]) -> dict[int, str]:
    """The replies to ended turns, by turn, as the requester saw them."""
    reasons = cancellation_notes([turn.run_id for turn in turns])
    region = current_region()
    return {turn.pk: reply_text(turn.run, reasons.get(turn.run_id, ""), region) for turn in turns}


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
    """Start a run with `text` in `field` as the chat's next turn, and store its receipt in the chat."""
    given, key, turn = {field.key: text}, _start_key(chat, key), _next_number(turns)
    known = identity_of(turns[-1].run) if turns else Identity()
    run = start_run(
        chat.workflow,
        given,
        by=by,
        key=key,
        via=Via.CHAT,
        requester=chat.requester,
        verified=known.requester,
        verified_by=known.verified_by,
        turn=turn,
    )
    Receipt.objects.create(run=run, chat=chat, message=text)
    return run


def _next_number(turns: Sequence[Receipt]) -> int:
    return turns[-1].run.turn + 1 if turns else 1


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
