"""Sending notices from the database. Any number of workers may do it: each message is claimed by one."""

import asyncio
import logging
from collections.abc import Coroutine, Sequence
from concurrent.futures import Future, as_completed
from datetime import timedelta
from typing import Any

from django.db import connection, transaction
from django.db.models import Min, Q
from django.utils import timezone

from accounts.refusal import Refused
from handoffs.models import Handoff
from handoffs.models.notice import Delivery, Mailer, Notice, Subscription
from handoffs.notices import posting, wording
from handoffs.notices.telling import CALLS_TO_ACT
from workflows.lib import event_loop
from workflows.lib.result import Result
from workflows.lib.values import as_text, shorten
from workflows.resources.connections.credential import opened
from workflows.resources.connections.mail import send_mail

SECONDS = 20
CLAIM = timedelta(seconds=60)  # after which its worker is taken to have died
GATHER = timedelta(seconds=5)
QUIET = timedelta(minutes=1)
MOST_TRIES = 30
KEPT = timedelta(days=30)
PRUNED_AT_ONCE = 500
Way = Subscription.Way
logger = logging.getLogger(__name__)


def send_emails() -> None:
    _send_due([Way.EMAIL], at_once=3)  # mail servers allow few connections


def send_webhooks() -> None:
    _send_due([Way.SIGNED, Way.SLACK], at_once=25)


def prune_notices() -> None:
    for rows in (Delivery.objects.all(), Notice.objects.all()):
        old = rows.filter(created_at__lt=timezone.now() - KEPT)
        found: list[Any] = list(old.values_list("pk", flat=True)[:PRUNED_AT_ONCE])
        if found:
            rows.filter(pk__in=found).delete()


def wait_after(tries: int) -> timedelta:
    return timedelta(seconds=min(5 * 3 ** (tries - 1), 15 * 60))


async def failure_of(sending: Coroutine[Any, Any, Result]) -> str:
    """Empty if it was taken."""
    try:
        result = await asyncio.wait_for(sending, SECONDS)
    except Refused as refusal:
        return str(refusal)
    except TimeoutError:
        return f"No answer came within {SECONDS} seconds."
    except Exception:
        logger.exception("A notice could not be sent")
        return "Something went wrong in Handrail. The server's log says what."
    return "" if result.outcome == "ok" else shorten(as_text(result.value), 300)


def _send_due(ways: Sequence[str], at_once: int) -> None:
    while True:
        _gather(ways)
        due = Delivery.objects.filter(due_at__lte=timezone.now(), subscription__way__in=ways)
        # First tries go first, so that a dead receiver's retries hold up nobody else.
        found = list(due.select_related("subscription__person").order_by("tries", "due_at")[:at_once])
        if not found:
            return
        flying: dict[Future[str], Delivery] = {}
        for delivery in found:
            delivery.tries += 1
            # Not through `due`: its join becomes a subquery, which PostgreSQL does not check again after a lock.
            unclaimed = Delivery.objects.filter(pk=delivery.pk, due_at=delivery.due_at)
            if unclaimed.update(due_at=timezone.now() + CLAIM, tries=delivery.tries):
                flying |= _launch(delivery)
        connection.close()  # a slow receiver must not keep one of the pool's connections
        for landed in as_completed(flying):
            _note(flying[landed], landed.result())
            connection.close()


def _gather(ways: Sequence[str]) -> None:
    """A program gets each notice by itself. What people read is collected, and sent at most once a minute."""
    now = timezone.now()
    waiting = Notice.objects.filter(delivery=None, subscription__isnull=False)
    since = dict(waiting.values_list("subscription").annotate(Min("created_at")))
    ready = Subscription.objects.filter(pk__in=since, way__in=ways, quiet_until__lte=now)
    # While one is being retried, the rest collect behind it: an outage ends with two emails, not sixty.
    is_stuck = Q(pk__in=Delivery.objects.filter(due_at__isnull=False).values("subscription"))
    for one in ready.filter(Q(way=Way.SIGNED) | ~is_stuck):
        if one.way == Way.SIGNED:
            with transaction.atomic():
                if ready.filter(pk=one.pk).update(way=one.way):  # to lock it
                    for pk in waiting.filter(subscription=one).order_by("pk").values_list("pk", flat=True)[:200]:
                        delivery = Delivery.objects.create(subscription=one, due_at=timezone.now())
                        waiting.filter(pk=pk).update(delivery=delivery)
        elif since[one.pk] <= now - GATHER:
            with transaction.atomic():
                if ready.filter(pk=one.pk).update(quiet_until=now + QUIET):
                    waiting.filter(subscription=one).update(
                        delivery=Delivery.objects.create(subscription=one, due_at=now)
                    )


def _launch(delivery: Delivery) -> dict[Future[str], Delivery]:
    to, key = delivery.subscription, f"msg_{delivery.pk.hex}"
    if not (notices := _still_to_tell(delivery)):
        delivery.delete()
        return {}
    try:
        if to.way == Way.EMAIL:
            if (mailer := Mailer.objects.select_related("connection").first()) is None:
                raise Refused("No mail server is chosen for notices.")
            subject, text = wording.subject(notices), wording.email_text(notices)
            sending = send_mail(opened(mailer.connection), [to.address], subject, text, key)
        elif to.way == Way.SLACK:
            sending = posting.post(to, posting.slack_message(wording.text(notices)), key)
        else:
            sending = posting.post(to, wording.event(notices[0]), key)
    except Refused as refusal:
        _note(delivery, str(refusal))
        return {}
    return {event_loop.submit(failure_of(sending)): delivery}


def _still_to_tell(delivery: Delivery) -> list[Notice]:
    """Asked before every try, because a case can be limited, or a person leave its team, while a notice waits."""
    to, notices = delivery.subscription, delivery.notices.select_related("handoff__team").order_by("pk")
    if to.person:
        if not to.person.operates:
            return []
        cases = Handoff.objects.visible_to(to.person).filter(pk__in=delivery.notices.values("handoff"))
        notices = notices.filter(handoff__in=cases)
    return [
        one
        for one in notices
        if one.kind in to.kinds
        and (to.person or not one.handoff.is_limited or (to.team_id and to.team_id == one.handoff.team_id))
        and (to.way == Way.SIGNED or one.handoff.is_open or one.kind not in CALLS_TO_ACT)
    ]


def _note(delivery: Delivery, failure: str) -> None:
    row = Delivery.objects.filter(pk=delivery.pk)
    if not failure:
        row.delete()
    else:
        again = timezone.now() + wait_after(delivery.tries) if delivery.tries < MOST_TRIES else None
        row.update(error=failure, due_at=again)
