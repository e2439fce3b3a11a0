"""A model's briefing on a case. It stands beside the summary, and nothing waits for it or acts on it."""

import logging

from celery import current_app, shared_task
from django.db import connection, transaction
from django.db.models import F
from django.utils import timezone

from accounts import audit
from accounts.models import User
from accounts.refusal import Conflict
from accounts.secrets import Unreadable
from handoffs.cases.case import case_of
from handoffs.decisions.options import options_for
from handoffs.models import Handoff
from handoffs.models.briefing import SECONDS, Briefing, BriefingSettings
from handoffs.summary import briefing_prompt
from handoffs.summary.summary import summary_of
from workflows.lib import event_loop
from workflows.lib.values import Json
from workflows.llm import client
from workflows.llm.failures import ModelError
from workflows.llm.servers import server_named

WRITE = "handrail.write_briefing"
logger = logging.getLogger(__name__)


@transaction.atomic
def ask_for_briefing(handoff: Handoff, by: User | None) -> None:
    """While one is on its way, asking again costs nothing more."""
    if not handoff.is_open:
        raise Conflict("This case is closed, so it needs no briefing.")
    briefing, is_new = Briefing.objects.select_for_update().get_or_create(handoff=handoff)
    if not is_new:
        if briefing.is_coming:
            return
        briefing.state, briefing.since, briefing.attempt = Briefing.State.QUEUED, timezone.now(), briefing.attempt + 1
        briefing.text = briefing.suggestion = briefing.reason = briefing.failure = ""
        briefing.save()
    audit.record(by, "briefing.asked", handoff)
    transaction.on_commit(lambda: _send(handoff.pk, briefing.attempt))


@transaction.atomic
def change_settings(*, for_every_case: bool, model: str, by: User) -> None:
    BriefingSettings(pk=1, for_every_case=for_every_case, model=model).save()
    audit.record(by, "briefings.changed", "briefings", for_every_case=for_every_case, model=model)


def write(handoff_id: int, attempt: int) -> None:
    """A doubled message finds it begun, and a late answer finds that a newer attempt has taken its place."""
    mine = Briefing.objects.filter(pk=handoff_id, attempt=attempt)
    if not mine.filter(state=Briefing.State.QUEUED).update(state=Briefing.State.WRITING, since=timezone.now()):
        return
    try:
        written = _ask(Handoff.objects.select_related("run__version").get(pk=handoff_id))
    except (ModelError, Unreadable) as error:
        written = {"failure": str(error)}
    except Exception:
        logger.exception("The briefing for case %s could not be written", handoff_id)
        written = {"failure": "Something went wrong in Handrail."}
    mine.update(state=Briefing.State.ENDED, **written)


def _ask(handoff: Handoff) -> Json:
    if not handoff.is_open:
        return {"failure": "The case was closed first."}
    name = BriefingSettings.current().model
    if (server := server_named(name)) is None:
        missing = f"The model “{name}” no longer exists" if name else "No model is set up"
        raise ModelError(f"{missing}. An admin can choose one under Briefings.")
    case = case_of(handoff)
    options = options_for(case)
    messages = briefing_prompt.messages_for(case, summary_of(handoff, case, None), options)
    if not connection.in_atomic_block:
        connection.close()  # runs need it more than a wait does
    future = event_loop.submit(client.ask_patiently(server, messages, shape=briefing_prompt.shape_for(options)))
    try:
        reply = future.result(SECONDS)
    except TimeoutError:
        future.cancel()
        raise ModelError(f"The model gave no answer within {SECONDS} seconds.") from None
    tokens = min(reply.usage.tokens_in + reply.usage.tokens_out, 10**9)  # as the server claims; it must fit the column
    return {"model": server.label, "tokens": F("tokens") + tokens} | briefing_prompt.read(reply.text, options)


def _send(handoff_id: int, attempt: int) -> None:
    try:
        current_app.send_task(WRITE, (handoff_id, attempt), retry=False, ignore_result=True)
    except Exception as error:
        logger.warning("The briefing for case %s could not be queued: %s", handoff_id, error)
        queued = Briefing.objects.filter(pk=handoff_id, attempt=attempt, state=Briefing.State.QUEUED)
        queued.update(state=Briefing.State.ENDED, failure="It could not be passed to a worker.")


def brief_on_new_case(handoff: Handoff, **_: object) -> None:
    if not handoff.is_test and BriefingSettings.current().for_every_case:
        ask_for_briefing(handoff, by=None)


@shared_task(name=WRITE)
def write_briefing(handoff_id: int, attempt: int) -> None:
    try:
        write(handoff_id, attempt)
    finally:
        connection.close()
