import ssl

import pytest
from aiosmtpd.smtp import AuthResult
from hypothesis import example, given
from hypothesis import strategies as st

from accounts.refusal import Refused
from tests.support.certificates import self_signed
from tests.support.smtp import MailServer
from workflows.lib import event_loop
from workflows.resources.connections.credential import Credential
from workflows.resources.connections.mail import parse_mailbox, send_mail

pytestmark = pytest.mark.one_mode
HEADERS = [
    "From",
    "To",
    "Subject",
    "Date",
    "Message-ID",
    "Auto-Submitted",
    "MIME-Version",
    "Content-Type",
    "Content-Transfer-Encoding",
]


@pytest.fixture
def send(smtp, settings):
    settings.HANDRAIL_PRIVATE_TARGETS = [smtp.address]

    def sending(server=smtp, to=("ann@shop.example",), subject="Hi", text="Hello", **details):
        credential = Credential("Mail", "smtp", server.address, server.details(**details))
        return event_loop.submit(send_mail(credential, to, subject, text, "key-1")).result(30)

    return sending


@pytest.mark.filterwarnings("ignore:Session.login_data")
@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_it_signs_in_over_tls_and_only_at_a_server_that_proves_its_name(send, tmp_path, settings, security):
    certificate = self_signed(tmp_path, "mail")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate)
    options = {"tls": context, "auth_require_tls": False} if security == "tls" else {"tls_context": context}
    server = MailServer(
        authenticator=lambda *given: AuthResult(success=given[-1].password == b"right", handled=False), **options
    )
    settings.HANDRAIL_PRIVATE_TARGETS = [server.address]
    with pytest.raises(Refused, match="certificate"):
        send(server, security=security, username="ann", secret="right")
    settings.HANDRAIL_CA_FILE = str(certificate)
    with pytest.raises(Refused, match="refused the user name or password"):
        send(server, security=security, username="ann", secret="wrong")
    assert send(server, security=security, username="ann", secret="right").outcome == "ok"
    assert len(server.mails) == 1
    server.close()


def test_it_never_falls_back_to_no_encryption(send, smtp):
    with pytest.raises(Refused, match="STARTTLS"):
        send(security="starttls")
    assert smtp.mails == []


def test_if_one_recipient_is_refused_nobody_gets_it(send, smtp):
    smtp.unknown = {"bo@shop.example"}
    with pytest.raises(Refused, match=r"refused bo@shop.example \(550 No such person\). Nobody got"):
        send(to=["ann@shop.example", "bo@shop.example"])
    assert smtp.mails == []


@pytest.mark.parametrize(
    ("answer", "outcome"), [("554 Looks like spam", "error"), ("451 Later", "error"), (None, "unknown")]
)
def test_a_refusal_is_an_error_and_a_break_is_unknown(send, smtp, answer, outcome):
    smtp.answer = answer
    assert send().outcome == outcome


def test_a_private_server_is_refused_unless_it_is_listed(send, smtp, settings):
    settings.HANDRAIL_PRIVATE_TARGETS = []
    with pytest.raises(Refused, match="is a private address"):
        send()
    assert smtp.mails == []


def test_no_subject_or_text_can_add_a_header(send, smtp):
    @given(st.text(max_size=300), st.text(st.characters(codec="utf-8", exclude_characters="\r\0")))
    @example("=?utf-8?q?a=0D=0ABcc:_spy@else.example?=", "é" * 2000)
    @example("a\r\nBcc: spy@else.example\u2028", "a\n.\nQUIT")
    def check(subject, text):
        assert send(subject=subject, text=text).outcome == "ok"
        mail = smtp.mails.pop()
        assert mail.message.keys() == HEADERS
        assert mail.text.rstrip("\n") == text.rstrip("\n")
        if subject.isprintable() and len(subject) <= 250:
            assert mail.subject.split() == subject.split()

    check()


@pytest.mark.parametrize(
    "text",
    [
        "",
        "ann",
        "a@b.example c@d.example",
        "a@b.example\nBcc: c@d.example",
        "a@b.example <c@d.example>",
        "a%c.example@b.example",
        "team: a@b.example;",
    ],
)
def test_anything_but_one_address_is_no_address(text):
    assert parse_mailbox(text) is None


def test_an_address_may_have_a_name_and_a_foreign_domain():
    assert parse_mailbox(" Zoë O'Neil <o'neil+x@bücher.example> ").address == "o'neil+x@xn--bcher-kva.example"
