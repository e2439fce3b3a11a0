"""Verifying a requester by a one-time code sent to their email.

The invariant: a code exists only in its email. What is stored is a hash, keyed by a secret that no backup holds.
"""

import asyncio
import logging
import re
import secrets
import unicodedata
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac

from accounts import rates
from accounts.refusal import Refused
from accounts.secrets import UnreadableSecret
from workflows.engine.events import RequesterVerified
from workflows.engine.identity import identity_of, mail_server
from workflows.lib import event_loop
from workflows.models import Run, requesters
from workflows.models.starts import EmailCode, new_key
from workflows.resources.connections.credential import decrypt_credential
from workflows.resources.connections.mail import parse_mailbox, send_mail
from workflows.runner.questions import lock_question, settle_code

DIGITS = 6
VALID_MINUTES = 10
MAX_TRIES = 5
MAX_ADDRESS_LENGTH = 254
SEND_TIMEOUT_SECONDS = 20
_RESEND_AFTER = timedelta(seconds=20)  # sooner is a double click, and a second code would spoil the first
_KEPT_FOR = timedelta(hours=1)  # so that a late requester is told that it has expired
logger = logging.getLogger(__name__)


def send_code(request: Run, key: str, typed: str, *, visitor: str) -> None:
    """Emails a new code for the request's question `key`, in place of any other. `visitor` is a network address."""
    mailbox = parse_mailbox(typed)
    if mailbox is None or len(mailbox.address) > MAX_ADDRESS_LENGTH:
        raise Refused("Give one email address, such as name@example.com.")
    address, code = mailbox.address.lower(), f"{secrets.randbelow(10**DIGITS):0{DIGITS}}"
    stored, now, digest = EmailCode.objects.filter(run=request), timezone.now(), _hash(request, address, code)
    with transaction.atomic():
        lock_question(request.pk, key, "code")
        if stored.filter(address=address, sent_at__gt=now - _RESEND_AFTER, tries__lt=MAX_TRIES).exists():
            return
        rates.count_or_refuse(rates.CODES_PER_VISITOR, visitor)
        rates.count_or_refuse(rates.CODES_PER_WORKFLOW, str(request.workflow_id))
        for rate in rates.CODES_PER_ADDRESS:
            rates.count_or_refuse(rate, _inbox_of(address))
        stored.delete()
        EmailCode.objects.create(run=request, address=address, digest=digest, sent_at=now)
    if not _was_emailed(address, code, request.version.content["name"]):
        if stored.filter(digest=digest, tries=0).delete()[0]:  # an untried code gave nobody a guess
            for rate in rates.CODES_PER_ADDRESS:
                rates.refund(rate, _inbox_of(address))
        raise Refused("The code could not be sent. Check the address, or try again in a moment.")


def check_code(request: Run, key: str, typed: str) -> None:
    """Verifies the requester if this is their code, which is then spent. Raises Refused, after counting the try."""
    code = re.sub(r"[\s-]", "", unicodedata.normalize("NFKC", typed[:100]))
    with transaction.atomic():
        lock_question(request.pk, key, "code")
        sent = EmailCode.objects.filter(run=request).first()
        if sent is None or sent.sent_at < timezone.now() - timedelta(minutes=VALID_MINUTES):
            raise Refused("That code has expired. Send a new one.")
        if sent.tries >= MAX_TRIES:
            raise Refused("Too many wrong codes were tried. Send a new one.")
        if not re.fullmatch(f"[0-9]{{{DIGITS}}}", code):
            raise Refused(f"The code has {DIGITS} digits.")
        if constant_time_compare(sent.digest, _hash(request, sent.address, code)):
            settle_code(request.pk, _verification(request, sent.address))
            return
        sent.tries += 1
        sent.save(update_fields=["tries"])
    advice = "Check the newest email, and try again." if sent.tries < MAX_TRIES else "Send a new one."
    raise Refused(f"That is not the code. {advice}")


@transaction.atomic
def withdraw_code(request: Run, key: str) -> None:
    """Forgets the code that was sent, so that the requester can give another address."""
    lock_question(request.pk, key, "code")
    EmailCode.objects.filter(run=request).delete()


def delete_old_codes() -> None:
    old = EmailCode.objects.filter(sent_at__lt=timezone.now() - _KEPT_FOR)
    if old.exists():
        old.delete()


def _verification(request: Run, address: str) -> RequesterVerified:
    """Someone who is signed in stays their account, and gains an email."""
    if account := identity_of(request).requester:
        return RequesterVerified(account | {"email": address}, "account_and_email_code")
    return RequesterVerified({"id": requesters.verified_id("email", address), "email": address}, "email_code")


def _hash(request: Run, address: str, code: str) -> str:
    return salted_hmac("workflows.email_codes", f"{request.key} {address} {code}", algorithm="sha256").hexdigest()


def _inbox_of(address: str) -> str:
    """The address without a +tag or dots before the @, which many providers ignore: one inbox has one limit."""
    person, _, domain = address.rpartition("@")
    return f"{person.partition('+')[0].replace('.', '')}@{domain}"


def _was_emailed(address: str, code: str, workflow_name: str) -> bool:
    """Sends the code. The email has no word of the visitor's, and why it failed is only for the server's log."""
    text = (
        f"Your code is {code}\n\n"
        f"Enter it on the page of “{workflow_name}” where you asked for it. It works once, for {VALID_MINUTES} minutes."
        "\n\nGive it to nobody. If you did not ask for it, you need do nothing."
    )
    try:
        if (server := mail_server()) is None:
            raise Refused("No mail server is chosen.")
        sending = send_mail(decrypt_credential(server), [address], f"Your code for {workflow_name}", text, new_key())
        result = event_loop.submit(asyncio.wait_for(sending, SEND_TIMEOUT_SECONDS)).result()
        if result.outcome == "error":
            raise Refused(result.value)
    except (Refused, UnreadableSecret, TimeoutError) as error:
        why = str(error).replace(address, "the address").replace(code, "the code")
        logger.warning("A requester's code could not be sent: %s", why or "the mail server did not answer.")
        return False
    return True
