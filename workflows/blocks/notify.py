import re
from collections.abc import Collection, Iterator, Sequence
from typing import Literal

from accounts.refusal import Refused
from workflows.blocks.block import Outlet
from workflows.blocks.calling import Connecting
from workflows.engine.active import ActiveRun
from workflows.engine.tool import Tool
from workflows.graph.file import Block, WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import setting
from workflows.lib.references import REFERENCE, Filled
from workflows.lib.result import Result
from workflows.lib.values import Json, as_text, shorten
from workflows.resources.connections.chat import post_message
from workflows.resources.connections.credential import connection_fault, load_credential
from workflows.resources.connections.mail import parse_mailbox, send_mail

MAX_RECIPIENTS = 50
_EMAIL, _CHAT = {"channel": ["email"]}, {"channel": ["chat"]}


class Notify(Connecting):
    type_name = "notify"
    label = "Notify"
    explanation = "Sends an email, or posts a message to a chat such as Slack."
    icon = "send"
    group = "People and systems"
    palette_order = 120

    channel: Literal["email", "chat"] = setting("email", "Send as", labels={"email": "Email", "chat": "Chat message"})
    email_connection: str = setting("", "Mail server", source="email_connection", when=_EMAIL, max_length=80)
    chat_connection: str = setting("", "Chat webhook", source="chat_connection", when=_CHAT, max_length=80)
    to: str = setting(
        "",
        "To",
        "Put commas between addresses. An inserted value counts as one address.",
        widget="template-line",
        placeholder="sales@shop.example",
        when=_EMAIL,
        max_length=5000,
    )
    subject: str = setting("", "Subject", widget="template-line", when=_EMAIL, max_length=1000)
    message: str = setting("", "Message", widget="template", max_length=50_000)

    @classmethod
    def changes_made(cls, block: Block) -> Collection[str]:
        return ("send",)

    def service_connection(self) -> str:
        return self.chat_connection if self.channel == "chat" else self.email_connection

    def arguments(self) -> dict[str, str]:
        if self.channel == "chat":
            return {"message": self.message}
        return self._recipients() | {"subject": self.subject, "message": self.message}

    def fill_argument(self, template: str, active: ActiveRun) -> Filled:
        return active.values.write(template)

    def tool(self, name: str) -> Tool:
        parameters = {"type": "object", "properties": {argument: {} for argument in self.arguments()}}
        return Tool(name, self.explanation, "write", parameters, self._send, self._describe_test_send)

    def success_outputs(self) -> Sequence[Outlet]:
        return (Outlet("result", "What was sent"),)

    def summary(self) -> str:
        if self.channel == "chat":
            return f"Post to {self.chat_connection}" if self.chat_connection else ""
        return f"Email {self.to}" if self.to else ""

    def setup_problems(self, file: WorkflowFile) -> Iterator[Problem]:
        purpose: Literal["email_connection", "chat_connection"]
        purpose, what = (
            ("email_connection", "mail server") if self.channel == "email" else ("chat_connection", "chat webhook")
        )
        if not getattr(self, purpose):
            yield Problem(f"Choose a {what}. If there is none yet, add one under Connections.", setting=purpose)
        elif fault := connection_fault(getattr(self, purpose), purpose):
            yield Problem(f"This block {fault}.", setting=purpose)
        if self.channel == "email":
            recipients = self._recipients().values()
            if not 0 < len(recipients) <= MAX_RECIPIENTS:
                yield Problem(f"Say who gets the email: from 1 to {MAX_RECIPIENTS} addresses.", setting="to")
            elif bad := next((to for to in recipients if not REFERENCE.search(to) and not parse_mailbox(to)), None):
                yield Problem(f"{_bad_address_message(bad)} Put commas between addresses.", setting="to")
            if not self.subject.strip():
                yield Problem("Give the email a subject.", setting="subject")
        if not self.message.strip():
            yield Problem("Write the message.", setting="message")

    def _recipients(self) -> dict[str, str]:
        """A template for each recipient. They are split before values are filled in, so a value cannot add one."""
        listed = [address.strip() for address in re.split("[,;]", self.to) if address.strip()]
        return {"to" if number == 1 else f"to_{number}": address for number, address in enumerate(listed, 1)}

    def _addresses_or_refuse(self, arguments: Json) -> list[str]:
        addresses = []
        for name in self._recipients():
            if (found := parse_mailbox(text := as_text(arguments.get(name)))) is None:
                raise Refused(f"{_bad_address_message(text)} Nothing was sent.")
            addresses.append(found.address)
        return list(dict.fromkeys(addresses))

    async def _send(self, arguments: Json, key: str) -> Result:
        """Sends the email or posts the chat message. A refusal, such as for a bad address, is returned as an error."""
        text = as_text(arguments.get("message"))
        try:
            if self.channel == "chat":
                return await post_message(await load_credential(self.chat_connection, "chat_connection"), text, key)
            to, subject = self._addresses_or_refuse(arguments), as_text(arguments.get("subject"))
            return await send_mail(
                await load_credential(self.email_connection, "email_connection"), to, subject, text, key
            )
        except Refused as refusal:
            return Result("error", str(refusal))

    def _describe_test_send(self, arguments: Json) -> str:
        try:
            is_chat = self.channel == "chat"
            where = f"“{self.chat_connection}”" if is_chat else ", ".join(self._addresses_or_refuse(arguments))
        except Refused as refusal:
            return f"A real run would fail here: {refusal}"
        return f"A real run would send this to {where}. This is a test run, so nothing was sent."


def _bad_address_message(text: str) -> str:
    return f"“{shorten(text, 120)}” is not one email address." if text.strip() else "The email address is empty."
