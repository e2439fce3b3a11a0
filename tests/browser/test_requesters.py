import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, assert_fits
from tests.support.files import action, agent_file
from tests.support.mock import call, say
from tests.support.visitors import MAIL_SERVER, code_in, use_mail_server

TEXT = {"type": "string"}
INPUTS = {"type": "object", "properties": {"order": TEXT, "amount": {"type": "number"}, "customer": TEXT}}


@pytest.fixture
def mail_server(site, smtp):
    use_mail_server(site, smtp)
    yield
    site.submit("admin", MAIL_SERVER, connection="")


def test_on_a_phone_a_stranger_gives_a_code_changes_a_refund_and_confirms_it(site, mock, smtp, mail_server, visit):
    refund = action(mock, "refund", "high_stakes", parameters=INPUTS, fixed={"customer": "{{requester.email}}"})
    refund |= {"input_kinds": {"amount": {"currency": "EUR"}}, "receipt": "Refund of {amount}", "confirm": True}
    mock.script(*(call("refund", order=order, amount=22.5) for order in ("A17", "B2041")), say("Thank you."))
    workflow = site.publish(agent_file(mock, [refund]))
    sharing = visit("builder", f"/workflows/{workflow}/starts/")
    sharing.get_by_role("button", name="Share the chat by link").click()
    page = visit(None, sharing.get_by_label("Link to the chat").input_value(), width=360)

    def check():
        assert_fits(page)
        assert_accessible(page)

    page.get_by_label("Message").fill("Refund 22.50 for A17")
    page.keyboard.press("Enter")
    page.get_by_label("Your email address").fill("ann@example.com")
    check()
    page.get_by_label("Your email address").press("Enter")
    page.get_by_label("Code", exact=True).fill("12")
    page.get_by_role("button", name="Verify").click()
    expect(page.get_by_role("alert")).to_have_text("The code has 6 digits.")
    check()
    (mail,) = (mail for mail in smtp.mails if mail.recipients == ["ann@example.com"])
    page.get_by_label("Code", exact=True).fill(code_in(mail))
    page.keyboard.press("Enter")

    question = page.get_by_role("group", name="Refund of €22.50")
    expect(question.locator("dd")).to_have_text(["A17", "€22.50", "ann@example.com"])
    check()
    question.get_by_text("Change", exact=True).click()
    page.get_by_label("What should be different?").fill("It is order B2041")
    check()
    page.get_by_role("button", name="Send my change").click()
    expect(question).to_contain_text("B2041")
    page.get_by_role("button", name="Confirm").dblclick()
    expect(page.get_by_text("A person has this")).to_be_visible()
    check()

    case = site.api("GET", "/handoffs?status=open&limit=1000")["items"][-1]
    operator = visit("operator", f"/inbox/{case['id']}/", width=360)
    expect(operator.locator(".requester")).to_contain_text(["ann@example.com Verified by a code", "confirmed it"])
    assert_fits(operator)
    site.api("POST", f"/handoffs/{case['id']}/decision", {"action": "approve"})
    expect(page.get_by_label("What was changed")).to_have_text("Done: Refund of €22.50")
    assert mock.calls("refund") == [{"order": "B2041", "amount": 22.5, "customer": "ann@example.com"}]
