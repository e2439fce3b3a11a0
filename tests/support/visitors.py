"""A stranger on a shared chat or form, who is asked for a code or to confirm a change."""

import html
import re
import uuid

from django.db import transaction

from accounts.models import User
from tests.support.connections import connect
from tests.support.files import action, block
from tests.support.site_client import SiteRun
from workflows.models import Receipt, SharedLink
from workflows.starts.open_tools import agree_to, unagreed_tools

CHAT = "c" * 32
MAIL_SERVER = "/due-times/notices/mail/"
LIST_ORDERS = block("orders", "tool", tools=["list_orders"])


def listing(mock, orders):
    """The tool behind LIST_ORDERS, which gives a For each its items."""
    mock.tools["list_orders"] = lambda _: list(orders)
    return action(mock, "list_orders")


def use_mail_server(site, smtp):
    name = connect(site, "smtp", **smtp.details())
    with site.client(cookies=site.cookies("admin")) as admin:
        chosen = re.search(rf'value="(\d+)">{name}', admin.get("/due-times/notices/").text)[1]
    site.submit("admin", MAIL_SERVER, connection=chosen)


def code_in(mail):
    return re.search(r"\b\d{6}\b", mail.text)[0]


class Visitor:
    """For a site in this process. With a `role`, they are signed in and use the private page."""

    def __init__(self, site, workflow, page="chat", role=None):
        self.site, self.http = site, site.client(cookies=site.cookies(role) if role else {})
        if role:
            self.address = f"/workflows/{workflow}/{page}/"
        else:
            with transaction.atomic():
                link, _ = SharedLink.objects.get_or_create(workflow_id=workflow, page=page)
                agree_to(link, unagreed_tools(link), User.objects.get(name="admin"))
            self.address = f"/{page}/{link.key}/"
        self.http.get(self.address)

    def post(self, address, **fields):
        token = next(cookie.value for cookie in self.http.cookies.jar if cookie.name == "handrail_csrf")
        headers = {"X-CSRFToken": token, "HX-Request": "true"}
        return self.http.post(address, data=fields, headers=headers)

    def say(self, message="Where is my order?"):
        """Sends a message or the form, and returns the reply's text."""
        sent = self.post(self.address, chat=CHAT, once=uuid.uuid4().hex, message=message, **{"input-message": message})
        receipt = Receipt.objects.latest("pk")
        self.receipt, self.run = f"/request/{receipt.key}/", SiteRun(self.site, receipt.run_id)
        return html.unescape(sent.text)

    def page(self):
        return html.unescape(self.http.get(self.receipt).text)

    def question(self):
        """Waits for a question, and returns its key."""
        found = self.site.wait_for(lambda: re.search(r'name="question" value="(.+?)"', self.page()), "a question", 20)
        return found[1]

    def answer(self, answer, question=None, **fields):
        sent = self.post(f"{self.receipt}answer/", answer=answer, question=question or self.question(), **fields)
        assert sent.status_code == 200, sent.text
        return html.unescape(sent.text)

    def verify(self, smtp, address="ann@example.com"):
        self.answer("send", email=address)
        return self.answer("code", code=code_in(smtp.mails[-1]))
