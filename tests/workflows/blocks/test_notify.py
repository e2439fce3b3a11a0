import pytest

from tests.support.connections import connect
from tests.support.files import block, chain
from tests.support.mock import Http
from workflows.blocks.notify import Notify
from workflows.graph.file import WorkflowFile

END = block("end", output="{{notify.result}}")


@pytest.fixture
def email(site, smtp):
    def start(message, **settings):
        usual = {"to": "sales@shop.example", "subject": "New: {{start.message}}", "message": "{{start.message}}"}
        notify = block("notify", email_connection=connect(site, "smtp", **smtp.details()), **usual | settings)
        return site.start(site.publish(chain(notify, END)), message)

    return start


@pytest.mark.one_mode
def test_a_run_sends_an_email_in_which_text_stays_text(email, smtp):
    text = "Zoë\nBcc: spy@else.example\n.\n<b>1 = 1</b>"
    run = email(text, to="sales@shop.example; Bo <bo@shop.example>")
    assert run.output() == "Sent to sales@shop.example, bo@shop.example."
    (mail,) = smtp.mails
    assert (mail.sender, mail.recipients) == ("help@shop.example", ["sales@shop.example", "bo@shop.example"])
    assert (mail.subject, mail.text) == ("New: Zoë Bcc: spy@else.example . <b>1 = 1</b>", text)
    assert (mail.message["Bcc"], mail.message.get_content_type()) == (None, "text/plain")


@pytest.mark.one_mode
def test_a_value_cannot_add_a_recipient_and_a_person_can_correct_it(email, smtp):
    run = email("ann@shop.example, spy@else.example", to="{{start.message}}")
    case = run.case("errors")
    assert "is not one email address" in case["summary"]
    assert smtp.mails == []
    run.decide("approve", arguments=case["bundle"]["pending"]["arguments"] | {"to": "ann@shop.example"})
    assert run.output() == "Sent to ann@shop.example."


def test_an_email_that_may_have_gone_is_sent_again_only_by_a_person_and_under_the_same_id(email, smtp):
    smtp.answer = None
    run = email("Hello", on_failure="retry")
    run.case("unknown_outcome")
    assert len(smtp.mails) == 1
    smtp.answer = "250 OK"
    run.decide("approve")
    run.output()
    first, second = smtp.mails
    assert first.message["Message-ID"].endswith("@shop.example>")
    assert first.message["Message-ID"] == second.message["Message-ID"]


@pytest.mark.one_mode
def test_a_chat_message_cannot_call_the_channel_and_its_address_stays_secret(site, mock):
    name = connect(site, "slack", secret=f"{mock.url}/tools/chat/T01/s3cr3tpath")
    workflow = site.publish(
        chain(block("notify", channel="chat", chat_connection=name, message="{{start.message}}"), END)
    )
    assert site.start(workflow, "<!channel> <https://a.example|A & B>").output() == f"Posted to “{name}”."
    assert [one["text"] for one in mock.calls("chat")] == ["&lt;!channel&gt; &lt;https://a.example|A &amp; B&gt;"]

    mock.tools["chat"] = lambda _: Http(404, f"Cannot POST {mock.received[-1].path}")
    run = site.start(workflow)
    assert "404" in run.case("errors")["summary"]
    assert "s3cr3tpath" not in f"{run.events()}{run.case()}{site.log.read_text()}"


@pytest.mark.one_mode
def test_what_is_left_to_fill_in_is_named(db):
    def problems(**settings):
        return {one.setting: one.message for one in Notify(**settings).problems(WorkflowFile(format=1, name="W"))}

    assert list(problems()) == ["email_connection", "to", "subject", "message"]
    assert list(problems(channel="chat", message="Hi")) == ["chat_connection"]
    assert "does not exist" in problems(email_connection="Gone")["email_connection"]
    assert "is not one email address" in problems(to="a@shop.example b@shop.example")["to"]


def test_a_test_run_says_who_would_get_it():
    pretend = Notify(to="{{start.email}}").tool("Notify").pretend
    assert "would send this to ann@shop.example" in pretend({"to": "ann@shop.example"})
    assert "would fail" in pretend({"to": "Ann"})
