"""Email through a connection. A message goes to all of its recipients or to none."""

import asyncio
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from email.charset import QP, Charset
from email.header import Header
from email.message import Message
from email.policy import compat32
from email.utils import formataddr, formatdate

import aiosmtplib

from accounts.refusal import Refused
from accounts.secrets import digest
from workflows.lib import outbound
from workflows.lib.redaction import make_redactor, to_base64
from workflows.lib.result import Result
from workflows.lib.values import clean_text, shorten
from workflows.resources.connections.credential import Credential

_NAMED = re.compile(r"([^<>@,;]*)<([^<>]*)>")
_ADDRESS = re.compile(r"[\w!#$&'*+/=^`{|}~-]+(\.[\w!#$&'*+/=^`{|}~-]+)*@[a-z0-9-]+(\.[a-z0-9-]+)*", re.A | re.I)


@dataclass(frozen=True)
class Mailbox:
    name: str
    address: str


def parse_mailbox(text: str) -> Mailbox | None:
    """Parse exactly one address, alone or as `Name <address>`. The standard library would guess at anything."""
    text = text.strip()
    if len(text) > 400 or not text.isprintable() or "=?" in text:
        return None
    name, address = named.groups() if (named := _NAMED.fullmatch(text)) else ("", text)
    person, _, domain = address.strip().rpartition("@")
    try:
        address = f"{person}@{domain.encode('idna').decode()}"
    except UnicodeError:
        return None
    return Mailbox(name.strip(' "'), address) if _ADDRESS.fullmatch(address) else None


MAX_SUBJECT_LENGTH = 250
REPLY_TIMEOUT_SECONDS = 120
_FAILURES = (aiosmtplib.SMTPException, OSError, ValueError)


async def send_mail(credential: Credential, to: Sequence[str], subject: str, text: str, key: str) -> Result:
    """Send a plain-text email. Raises Refused if the message was never offered to the server."""
    sender = parse_mailbox(credential["sender"])
    assert sender
    message = _compose_email(sender, to, subject, text, key)
    async with smtp_session(credential) as server:
        await server.mail(sender.address)
        for address in to:
            try:
                await server.rcpt(address)
            except aiosmtplib.SMTPRecipientRefused as error:
                raise Refused(
                    f"The mail server refused {address} ({_redacted_error(error, credential)}). Nobody got the email."
                ) from None
        try:
            await server.data(message)
        except _FAILURES as error:
            if isinstance(error, aiosmtplib.SMTPDataError) and error.code >= 400:
                return Result("error", f"The mail server refused the email ({_redacted_error(error, credential)}).")
            return Result("unknown", "The mail server broke off before it said whether it had taken the email.")
        with suppress(*_FAILURES):
            await server.quit(timeout=2)
    return Result("ok", f"Sent to {', '.join(to)}.")


@asynccontextmanager
async def smtp_session(credential: Credential) -> AsyncIterator[aiosmtplib.SMTP]:
    """Connect, log in if there is a user name, and close. Mail failures, the caller's too, are raised as Refused."""
    host, security = credential["server"], credential["security"]
    server = None
    try:
        server = aiosmtplib.SMTP(
            hostname=host,
            sock=await outbound.open_socket(host, int(credential["port"])),
            use_tls=security == "tls",
            start_tls=security == "starttls",
            cert_bundle=outbound.ca_file() or None,
            timeout=REPLY_TIMEOUT_SECONDS,
        )
        async with asyncio.timeout(outbound.CONNECT_SECONDS):
            await server.connect()
        if credential["username"]:
            await server.login(credential["username"], credential["secret"])
        yield server
    except outbound.PrivateAddress as error:
        raise Refused(str(error)) from None
    except aiosmtplib.SMTPAuthenticationError:
        raise Refused(f"The mail server refused the user name or password of “{credential.name}”.") from None
    except aiosmtplib.SMTPResponseException as error:
        raise Refused(f"The mail server refused ({_redacted_error(error, credential)}). Nothing was sent.") from None
    except _FAILURES as error:
        raise Refused(
            f"The mail server {credential.host} could not be used ({_redacted_error(error, credential)}). "
            "Check its name, port and encryption. Nothing was sent."
        ) from None
    finally:
        if server:
            server.close()


def _redacted_error(error: Exception, credential: Credential) -> str:
    text = f"{error.code} {error.message}" if isinstance(error, aiosmtplib.SMTPResponseException) else str(error)
    hide = make_redactor(credential["secret"], to_base64(f"\0{credential['username']}\0{credential['secret']}"))
    return shorten(clean_text(hide(text)), 300).rstrip(".") or "it did not answer"


def _compose_email(sender: Mailbox, to: Sequence[str], subject: str, text: str, key: str) -> bytes:
    """Build the email with Python's older policy: the newer decodes `=?…?=` in a subject, line breaks and all."""
    subject = shorten("".join(char if char.isprintable() else " " for char in subject), MAX_SUBJECT_LENGTH)
    message, charset = Message(), Charset("utf-8")
    charset.body_encoding = QP
    message["From"] = formataddr((sender.name, sender.address))
    message["To"] = ", ".join(to)
    is_plain = subject.isascii() and "=?" not in subject
    message["Subject"] = subject if is_plain else Header(subject, "utf-8", header_name="Subject").encode()
    message["Date"] = formatdate(usegmt=True)
    message["Message-ID"] = f"<{digest(key)[:32]}@{sender.address.rpartition('@')[2]}>"
    message["Auto-Submitted"] = "auto-generated"
    message.set_payload(text, charset)
    return message.as_bytes(policy=compat32.clone(linesep="\r\n", max_line_length=900))
