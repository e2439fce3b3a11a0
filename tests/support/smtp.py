"""A real SMTP server on loopback, which keeps what it is sent."""

import asyncio
import email
import email.policy
import socket
from dataclasses import dataclass

from aiosmtpd.smtp import SMTP

from workflows.lib import event_loop


@dataclass
class Mail:
    sender: str
    recipients: list
    message: email.message.EmailMessage

    @property
    def subject(self):
        return str(self.message["Subject"])

    @property
    def text(self):
        return self.message.get_content().replace("\r\n", "\n").removesuffix("\n")


class MailServer:
    """It refuses the addresses in `unknown`. `answer` is its reply to a message; with None it keeps it and hangs up."""

    def __init__(self, tls=None, **options):
        self.reset()
        listening = socket.create_server(("127.0.0.1", 0))
        self.host, self.port = listening.getsockname()
        self.address = f"{self.host}:{self.port}"

        async def serve():
            running = asyncio.get_running_loop()
            return await running.create_server(lambda: SMTP(self, hostname="mail", **options), sock=listening, ssl=tls)

        self.server = event_loop.submit(serve()).result(20)

    def reset(self):
        self.mails, self.unknown, self.answer = [], set(), "250 OK"

    def close(self):
        event_loop.shared_loop().call_soon_threadsafe(self.server.close)

    def details(self, **changes):
        """What a connection to it is given."""
        usual = {"server": self.host, "port": str(self.port), "security": "none", "sender": "Shop <help@shop.example>"}
        return usual | changes

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.unknown:
            return "550 No such person"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.answer is None or self.answer.startswith("250"):
            message = email.message_from_bytes(envelope.content, policy=email.policy.default)
            self.mails.append(Mail(envelope.mail_from, envelope.rcpt_tos, message))
        if self.answer is None:
            server.transport.abort()
        return self.answer or "250 OK"
