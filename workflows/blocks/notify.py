import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, Literal

from accounts.refusal import Refused
from workflows.blocks.block import Done, Named
from workflows.blocks.connecting import Connecting
from workflows.engine.tool import Tool
from workflows.graph.file import Block, WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import setting
from workflows.lib.references import REFERENCE
from workflows.lib.result import Result
from workflows.lib.values import Json, as_text, shorten
from workflows.resources.connections.chat import post_message
from workflows.resources.connections.credential import connection_fault, credential_for
from workflows.resources.connections.mail import mailbox, send_mail

MOST_RECIPIENTS = 50
_EMAIL, _CHAT = {"channel": ["email"]}, {"channel": ["chat"]}


class Notify(Connecting):
    type_name = "notify"
    label = "Notify"
    explanation = "Sends an email, or posts a message to a chat such as Slack."
    icon = "send"
    group = "People and systems"
    palette_order = 120

    channel: Literal["email", "chat"] = setting("email", "Send as", labels={"email": "Email", "chat": "Chat message"})
    email_connection: str = setting("", "Mail server", source="email_connection", when=_EMAIL, most=80)
    chat_connection: str = setting("", "Chat webhook", source="chat_connection", when=_CHAT, most=80)
    to: str = setting(
        "",
        "To",
        "Put commas between addresses. An inserted value counts as one address.",
        widget="template-line",
        placeholder="sales@shop.example",
        when=_EMAIL,
        most=5000,
    )
    subject: str = setting("", "Subject", widget="template-line", when=_EMAIL, most=1000)
    message: str = setting("", "Message", widget="template", most=50_000)

    @classmethod
    def changes_made(cls, block: Block) -> Collection[str]:
        return ("send",)

    def service_connection(self) -> str:
        return self.chat_connection if self.channel == "chat" else self.email_connection

    def arguments(self) -> dict[str, str]:
        if self.channel == "chat":
            return {"message": self.message}
        return self._recipients() | {"subject": self.subject, "message": self.message}

    def tool(self, name: str) -> Tool:
        parameters = {"type": "object", "properties": {argument: {} for argument in self.arguments()}}
        return Tool(name, self.explanation, "write", parameters, self._send, self._pretend)

    def finished(self, result: Any) -> Done:
        return Done({"result": result})

    def gives(self) -> Sequence[Named]:
        return (Named("result", "What was sent"),)

    def summary(self) -> str:
        if self.channel == "chat":
            return f"Post to {self.chat_connection}" if self.chat_connection else ""
        return f"Email {self.to}" if self.to else ""

    def faults(self, file: WorkflowFile) -> Iterator[Problem]:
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
            if not 0 < len(recipients) <= MOST_RECIPIENTS:
                yield Problem(f"Say who gets the email: from 1 to {MOST_RECIPIENTS} addresses.", setting="to")
            elif bad := next((one for one in recipients if not REFERENCE.search(one) and not mailbox(one)), None):
                yield Problem(f"{_not_an_address(bad)} Put commas between addresses.", setting="to")
            if not self.subject.strip():
                yield Problem("Give the email a subject.", setting="subject")
        if not self.message.strip():
            yield Problem("Write the message.", setting="message")

    def _recipients(self) -> dict[str, str]:
        """Split before values are filled in, so that a value cannot add a recipient."""
        listed = [one.strip() for one in re.split("[,;]", self.to) if one.strip()]
        return {"to" if number == 1 else f"to_{number}": one for number, one in enumerate(listed, 1)}

    def _addresses(self, arguments: Json) -> list[str]:
        addresses = []
        for name in self._recipients():
            if (found := mailbox(text := as_text(arguments.get(name)))) is None:
                raise Refused(f"{_not_an_address(text)} Nothing was sent.")
            addresses.append(found.address)
        return list(dict.fromkeys(addresses))

    async def _send(self, arguments: Json, key: str) -> Result:
        text = as_text(arguments.get("message"))
        try:
            if self.channel == "chat":
                return await post_message(await credential_for(self.chat_connection, "chat_connection"), text, key)
            to, subject = self._addresses(arguments), as_text(arguments.get("subject"))
            return await send_mail(
                await credential_for(self.email_connection, "email_connection"), to, subject, text, key
            )
        except Refused as refusal:
            return Result("error", str(refusal))

    def _pretend(self, arguments: Json) -> str:
        try:
            where = f"“{self.chat_connection}”" if self.channel == "chat" else ", ".join(self._addresses(arguments))
        except Refused as refusal:
            return f"A real run would fail here: {refusal}"
        return f"A real run would send this to {where}. This is a test run, so nothing was sent."


def _not_an_address(text: str) -> str:
    return f"“{shorten(text, 120)}” is not one email address." if text.strip() else "The email address is empty."
