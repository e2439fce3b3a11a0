import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible
from tests.support.files import agent_file, block, chain
from tests.support.mock import call, say
from tests.support.sharing import agree_in_browser
from tests.support.site import SiteRun
from tests.support.waiting import eventually

pytestmark = pytest.mark.one_mode


def shared(visit, workflow, page_name):
    page = visit("admin", f"/workflows/{workflow}/starts/")
    page.get_by_role("button", name=f"Share the {page_name} by link").click()
    agreement = page.get_by_label("Any visitor may do all")
    expect(agreement.or_(page.get_by_label(f"Link to the {page_name}"))).to_be_visible()
    if agreement.count():
        agree_in_browser(page)
    return page.get_by_label(f"Link to the {page_name}").input_value()


def waiting_run(site, known):
    def newer():
        return [case for case in site.api("GET", "/handoffs?status=open&limit=1000")["items"] if case not in known]

    return SiteRun(site, eventually(newer)[0]["run"])


def test_a_stranger_chats_over_several_turns_and_sees_only_replies(site, mock, visit):
    file = agent_file(mock, name="Refunds")
    file["blocks"][0]["settings"] = {"examples": ["Where is order A17?", "What is your returns policy?"]}
    mock.tools["get_order"] = lambda _: {"note": "INNER"}
    mock.script(call("get_order", id="A17"), say("It <b>ships</b> today."), call("refund", id="A17"))
    known = site.api("GET", "/handoffs?status=open&limit=1000")["items"]
    page = visit(None, shared(visit, site.publish(file), "chat"), width=390)
    assert_accessible(page)

    page.get_by_role("button", name="Where is order A17?").click()
    expect(page.get_by_text("It <b>ships</b> today.")).to_be_visible()
    box = page.get_by_label("Message")
    box.fill("Refund it, please")
    box.press("Enter")
    expect(page.get_by_text("A person has this")).to_be_visible()
    expect(box).to_have_value("")
    asked, looked_up, found, *talk = mock.requests[-1]["messages"][1:]
    assert looked_up["tool_calls"][0]["function"]["name"] == "get_order" and "INNER" in found["content"]
    assert [message["content"] for message in (asked, *talk)] == [
        "Where is order A17?",
        "It <b>ships</b> today.",
        "Refund it, please",
    ]

    box.fill("Hello?")
    page.reload()
    expect(box).to_have_value("Hello?")
    waiting_run(site, known).decide("cancel", guidance="It has left the warehouse.")
    expect(page.get_by_text("It has left the warehouse.")).to_be_visible()
    assert not any(word in page.content() for word in ("INNER", "get_order", "admin"))
    assert_accessible(page)

    page.get_by_role("link", name="New chat").click()
    expect(page.get_by_text("How can we help?")).to_be_visible()
    page.get_by_text("Other chats").click()
    page.get_by_role("link", name="Where is order A17?").click()
    expect(page.get_by_text("It has left the warehouse.")).to_be_visible()


def test_a_form_keeps_its_files_through_a_mistake_and_leads_to_progress_and_a_download(site, visit):
    fields = [{"name": "Email", "kind": "email"}, {"name": "Invoices", "kind": "files"}]
    file = chain(
        block("start", fields=fields),
        block("each", "for_each", items="{{start.invoices}}"),
        name="Invoice checking",
        beside=[
            block("ask", question="Is it right?"),
            block("row", "end", gives="fields", fields=[{"name": "File", "value": "{{each.item.name}}"}]),
            block("end", output="{{each.results}}"),
        ],
        links=[
            ("each", "each", "ask"),
            ("ask", "approved", "row"),
            ("ask", "rejected", "row"),
            ("each", "done", "end"),
        ],
    )
    known = site.api("GET", "/handoffs?status=open&limit=1000")["items"]
    page = visit(None, shared(visit, site.publish(file), "form"), color_scheme="dark")
    page.get_by_label("Email").fill("ann@nowhere")
    page.get_by_label("Invoices").set_input_files(
        [{"name": name, "mimeType": "text/plain", "buffer": b"Total: 5"} for name in ("a.txt", "b.txt")]
    )
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_text("Enter a valid email address")).to_be_visible()
    assert_accessible(page)
    page.get_by_label("Email").fill("ann@example.com")
    page.get_by_role("button", name="Send").dblclick()

    expect(page.get_by_text("0 of 2 done")).to_be_visible()
    waiting_run(site, known).decide("approve")
    expect(page.get_by_text("1 of 2 done")).to_be_visible()
    expect(page.get_by_text("A person has this")).to_be_visible()
    assert_accessible(page)
    waiting_run(site, known).decide("approve")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert download.value.path().read_text("utf-8-sig").split() == ["File", "a.txt", "b.txt"]
    assert_accessible(page)


def test_a_builder_sets_a_schedule_and_a_webhook_without_typing_code(site, visit):
    workflow = site.publish(chain(block("end", output="Got: {{start.message}}")))
    page = visit("admin", f"/workflows/{workflow}/starts/", timezone_id="Europe/Berlin")
    page.get_by_text("Set a schedule").click()
    expect(page.get_by_label("Time zone")).to_have_value("Europe/Berlin")
    expect(page.get_by_label("Day of the week")).to_be_hidden()
    page.get_by_label("Repeat").select_option("Every week")
    page.get_by_label("Day of the week").select_option("Friday")
    expect(page.get_by_text("Next: Fri")).to_be_visible()
    page.get_by_label("Message").fill("Weekly report")
    assert_accessible(page)
    page.get_by_role("button", name="Save schedule").click()
    expect(page.get_by_text("Every Friday at 09:00")).to_be_visible()

    page.get_by_role("button", name="Share the chat by link").click()
    page.get_by_role("button", name="Make a webhook").click()
    secret = page.get_by_label("Secret", exact=True).input_value()
    address = page.get_by_label("Address", exact=True).input_value()
    assert_accessible(page)
    reply = site.http.post(address, json={"message": "Hi"}, headers={"Authorization": f"Bearer {secret}"}).json()
    assert eventually(lambda: site.http.get(reply["status_url"]).json()["output"]) == "Got: Hi"
    page.reload()
    expect(page.get_by_role("link", name=f"run {reply['id']}")).to_be_visible()
    expect(page.get_by_label("Secret", exact=True)).to_have_count(0)


def test_the_api_reference_is_reached_from_the_account_page(visit):
    page = visit("admin", "/account/")
    page.get_by_role("link", name="API reference").click()
    page.get_by_text("Start a run", exact=True).click()
    expect(page.get_by_text("Idempotency-Key", exact=True).first).to_be_visible()
    assert_accessible(page)
