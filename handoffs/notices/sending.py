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
from handoffs.notices import webhooks, wording
from handoffs.notices.notify import CALLS_TO_ACT
from workflows.lib import event_loop
from workflows.lib.result import Result
from workflows.lib.values import as_text, shorten
from workflows.models import Connection
from workflows.resources.connections.credential import decrypt_credential
from workflows.resources.connections.mail import send_mail

TIMEOUT_SECONDS = 20
CLAIM_TTL = timedelta(seconds=60)  # after which its worker is taken to have died
BATCH_DELAY = timedelta(seconds=5)
QUIET_PERIOD = timedelta(minutes=1)
MAX_TRIES = 30
RETENTION = timedelta(days=30)
PRUNE_BATCH_SIZE = 500
Way = Subscription.Way
logger = logging.getLogger(__name__)


def mail_server() -> Connection | None:
    """The connection through which Handrail sends its own email: notices, and requesters' codes."""
    return Connection.objects.filter(pk__in=Mailer.objects.values("connection")).first()


def send_emails() -> None:
    _send_due_deliveries([Way.EMAIL], at_once=3)  # mail servers allow few connections


def send_webhooks() -> None:
    _send_due_deliveries([Way.SIGNED, Way.SLACK], at_once=25)


def prune_notices() -> None:
    """Delete one batch each of the deliveries and notices that are older than RETENTION, sent or not."""
    for rows in (Delivery.objects.all(), Notice.objects.all()):
        old = rows.filter(created_at__lt=timezone.now() - RETENTION)
        found: list[Any] = list(old.values_list("pk", flat=True)[:PRUNE_BATCH_SIZE])
        if found:
            rows.filter(pk__in=found).delete()


def retry_delay(tries: int) -> timedelta:
    return timedelta(seconds=min(5 * 3 ** (tries - 1), 15 * 60))


async def try_sending(sending: Coroutine[Any, Any, Result]) -> str:
    """Await a send, with a timeout, and return why it failed, or "" if it was accepted."""
    try:
        result = await asyncio.wait_for(sending, TIMEOUT_SECONDS)
    except Refused as refusal:
        return str(refusal)
    except TimeoutError:
        return f"No answer came within {TIMEOUT_SECONDS} seconds."
    except Exception:
        logger.exception("A notice could not be sent")
        return "Something went wrong in Handrail. The server's log says what."
    return "" if result.outcome == "ok" else shorten(as_text(result.value), 300)


def _send_due_deliveries(ways: Sequence[str], at_once: int) -> None:
    """Turn waiting notices into deliveries, then claim and send them `at_once` at a time, until none is due."""
    while True:
        _create_deliveries(ways)
        due = Delivery.objects.filter(due_at__lte=timezone.now(), subscription__way__in=ways)
        # First tries go first, so that a dead receiver's retries hold up nobody else.
        found = list(due.select_related("subscription__person").order_by("tries", "due_at")[:at_once])
        if not found:
            return
        pending: dict[Future[str], Delivery] = {}
        for delivery in found:
            delivery.tries += 1
            # Not through `due`: its join becomes a subquery, which PostgreSQL does not check again after a lock.
            unclaimed = Delivery.objects.filter(pk=delivery.pk, due_at=delivery.due_at)
            if unclaimed.update(due_at=timezone.now() + CLAIM_TTL, tries=delivery.tries):
                pending |= _start_sending(delivery)
        connection.close()  # a slow receiver must not keep one of the pool's connections
        for future in as_completed(pending):
            _delete_sent_or_schedule_retry(pending[future], future.result())
            connection.close()


def _create_deliveries(ways: Sequence[str]) -> None:
    """Put waiting notices in deliveries: one each for a program, and for people one batch at most once a minute."""
    now = timezone.now()
    waiting = Notice.objects.filter(delivery=None, subscription__isnull=False)
    since = dict(waiting.values_list("subscription").annotate(Min("created_at")))
    ready = Subscription.objects.filter(pk__in=since, way__in=ways, quiet_until__lte=now)
    # While one is being retried, the rest collect behind it: an outage ends with two emails, not sixty.
    is_stuck = Q(pk__in=Delivery.objects.filter(due_at__isnull=False).values("subscription"))
    for target in ready.filter(Q(way=Way.SIGNED) | ~is_stuck):
        if target.way == Way.SIGNED:
            with transaction.atomic():
                if ready.filter(pk=target.pk).update(way=target.way):  # to lock it
                    for pk in waiting.filter(subscription=target).order_by("pk").values_list("pk", flat=True)[:200]:
                        delivery = Delivery.objects.create(subscription=target, due_at=timezone.now())
                        waiting.filter(pk=pk).update(delivery=delivery)
        elif since[target.pk] <= now - BATCH_DELAY:
            with transaction.atomic():
                if ready.filter(pk=target.pk).update(quiet_until=now + QUIET_PERIOD):
                    delivery = Delivery.objects.create(subscription=target, due_at=now)
                    waiting.filter(subscription=target).update(delivery=delivery)


def _start_sending(delivery: Delivery) -> dict[Future[str], Delivery]:
    """Return {future: delivery}, or {} after deleting a delivery with nothing to send or recording a refused try."""
    to, key = delivery.subscription, f"msg_{delivery.pk.hex}"
    if not (notices := _sendable_notices(delivery)):
        delivery.delete()
        return {}
    try:
        if to.way == Way.EMAIL:
            if (mailer := Mailer.objects.select_related("connection").first()) is None:
                raise Refused("No mail server is chosen for notices.")
            subject, text = wording.email_subject(notices), wording.email_text(notices)
            sending = send_mail(decrypt_credential(mailer.connection), [to.address], subject, text, key)
        elif to.way == Way.SLACK:
            sending = webhooks.post_text(to, wording.digest_text(notices), key)
        else:
            sending = webhooks.post(to, wording.webhook_event(notices[0]), key)
    except Refused as refusal:
        _delete_sent_or_schedule_retry(delivery, str(refusal))
        return {}
    return {event_loop.submit(try_sending(sending)): delivery}


def _sendable_notices(delivery: Delivery) -> list[Notice]:
    """Return the notices still fit to send. Before any try, a case may have been limited or a person left its team."""
    to, notices = delivery.subscription, delivery.notices.select_related("handoff__team").order_by("pk")
    if to.person:
        if not to.person.operates:
            return []
        cases = Handoff.objects.visible_to(to.person).filter(pk__in=delivery.notices.values("handoff"))
        notices = notices.filter(handoff__in=cases)
    return [
        notice
        for notice in notices
        if notice.kind in to.kinds
        and (to.person or not notice.handoff.is_limited or (to.team_id and to.team_id == notice.handoff.team_id))
        and (to.way == Way.SIGNED or notice.handoff.is_open or notice.kind not in CALLS_TO_ACT)
    ]


def _delete_sent_or_schedule_retry(delivery: Delivery, failure: str) -> None:
    """Delete the delivery if `failure` is empty. Otherwise store the error, and retry later if any try is left."""
    row = Delivery.objects.filter(pk=delivery.pk)
    if not failure:
        row.delete()
    else:
        again = timezone.now() + retry_delay(delivery.tries) if delivery.tries < MAX_TRIES else None
        row.update(error=failure, due_at=again)
