"""Each template runs on its own data with no key and no set-up."""

import pytest
from playwright.sync_api import expect

from tests.support import canvas
from tests.support.browser import assert_accessible, assert_fits

pytestmark = pytest.mark.one_mode


def use(page, name):
    page.goto("/workflows/")
    page.get_by_role("link", name="Templates").click()
    page.get_by_role("form", name=name).get_by_role("button", name="Use it and run the sample").click()
    return page.get_by_role("region", name="Where the run stands")


def test_the_templates_run_as_they_come(new_site, visit):
    site = new_site()
    page = visit("admin", "/workflows/templates/", width=390, on=site)
    assert_accessible(page)
    assert_fits(page)

    for _twice_with_data_of_its_own in range(2):
        expect(use(page, "Refund chat")).to_contain_text("I have refunded 22.50 for order A-1004. (Source: Shop policy")
    chat = site.api("GET", "/workflows")["items"][-1]["id"]
    assert site.api("GET", f"/workflows/{chat}/export")["actions"][1]["table"] == "Shop orders 2"
    assert "within 30 days" in site.start(chat, "How long do I have to return an item?").output()
    ann = {"id": "C-1", "email": "ann@example.com"}
    site.start(chat, "The espresso machine from order A-1003 is faulty. Please refund it.", requester=ann).case(
        "complexity"
    )
    teapot = "My teapot from order A-1004 arrived broken. Please refund it."
    assert "An order is refunded only once" in site.start(chat, teapot, requester=ann).output()
    assert "until I know who you are" in site.start(chat, teapot).output()

    expect(use(page, "Lead qualification")).to_contain_text("Thank you.")
    expect(page.get_by_text("Simulated, not made")).to_have_count(2)
    expect(page.get_by_text("“Lead qualification” is added to Workflows")).to_be_visible()

    for _twice_with_data_of_its_own in range(2):
        expect(use(page, "Travel planner")).to_contain_text("Sample Air 230 at 150, the trip comes to 850 euros.")

    use(page, "Invoice checking")
    expect(page.get_by_role("heading", name="4 of 5 parts done")).to_be_visible()
    run_page = page.url
    page.get_by_role("link", name="Open the case").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Differs by €36.00")
    expect(page.get_by_role("region", name="Where the values stand")).to_contain_text("“Total: 395.00”")
    page.get_by_role("radio", name="Reject").check()
    page.get_by_role("button", name="Reject").click()
    page.goto(run_page)
    result = page.get_by_role("region", name="Where the run stands")
    expect(result.get_by_role("cell", name="Matches")).to_have_count(4)
    expect(result).to_contain_text("Differs by €36.00. Payment rejected.")
    assert_fits(page)

    page.get_by_role("link", name="Run again").click()
    expect(page.get_by_text("It plays only the sample data")).to_be_visible()
    page.get_by_role("link", name="Templates").click()
    expect(page.get_by_role("link", name="invoices.csv")).to_be_visible()

    newcomer = visit("builder", "/workflows/", on=site)
    expect(newcomer.get_by_role("link", name="Try the sample")).to_be_visible()
    expect(newcomer.get_by_text("When it stops, an operator decides.")).to_be_visible()


@pytest.mark.parametrize(("width", "least"), [(1360, 140), (1280, 120)])
def test_each_template_opens_whole_and_readable_and_its_form_speaks_to_the_requester(new_site, visit, width, least):
    page = visit("builder", width=width, on=new_site())
    for name in ("Travel planner", "Refund chat", "Invoice checking", "Lead qualification"):
        page.goto("/workflows/templates/")
        card = page.get_by_role("form", name=name)
        for_builders = card.locator("p").first.inner_text()
        card.get_by_role("button", name="Use it and open the builder").click()
        expect(canvas.block_on(page, "Start")).to_be_visible()
        for one in page.locator(".react-flow__node").all():
            expect(one).to_be_in_viewport(ratio=0.99)
        assert canvas.block_on(page, "Start").bounding_box()["width"] >= least
        assert page.evaluate(canvas.BLOCKS_UNDER_LINKS) == []
        assert page.evaluate(canvas.OVERLAPPING_PLUSES) == 0
        assert page.locator(".sticky p").evaluate("note => note.scrollHeight <= note.clientHeight")
        assert for_builders not in canvas.setting(page, "Description").input_value()

    expect(page.get_by_role("button", name="2 warnings")).to_be_visible()
    page.get_by_role("link", name="Share and start").click()
    page.goto(page.get_by_role("link", name="Open the form").get_attribute("href"))
    page.get_by_role("button", name="Just browsing").click()
    expect(page.get_by_label("Message")).to_have_value("Just browsing. Do you have a catalogue?")

    page.set_viewport_size({"width": 390, "height": 860})
    page.goto("/workflows/")
    name = page.get_by_role("link", name="Lead qualification", exact=True)
    assert name.evaluate("link => link.getClientRects().length") <= 2, "a word is broken in two"


def test_only_a_templates_sample_files_can_be_downloaded(signed_in):
    client, page = signed_in("builder"), "/workflows/templates/"
    assert "?template=invoice_checking&amp;file=INV-00105.pdf" in client.get(page).text
    reply = client.get(page, {"template": "invoice_checking", "file": "INV-00105.pdf"})
    assert reply.getvalue().startswith(b"%PDF")
    for template, file in (("invoice_checking", "template.json"), ("refund_desk", "invoices.csv"), ("", "a.csv")):
        assert client.get(page, {"template": template, "file": file}).status_code == 404
