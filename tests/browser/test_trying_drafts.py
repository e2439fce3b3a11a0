import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, assert_fits
from tests.support.canvas import block_on, fill_setting, link_on, open_builder, publish, select
from tests.support.files import agent_file, block, chain
from tests.support.mock import call, say

pytestmark = pytest.mark.one_mode


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def test_a_draft_is_tested_saved_as_a_case_and_checked_before_publishing(visit, site, mock):
    page = open_builder(visit, site, agent_file(mock, name="Kettle desk"))
    mock.script(call("refund", order="A17", amount=20), say("Refunded."))
    button(page, "Test").click()
    test = page.get_by_role("region", name="Test", exact=True)
    test.get_by_label("Message", exact=True).fill("My kettle broke")
    button(test, "Run test").click()
    expect(block_on(page, "Agent")).to_contain_text("With a person")
    expect(button(test, "Approve and make it")).to_be_visible()
    assert_accessible(page)
    button(test, "Approve and make it").click()
    expect(block_on(page, "End")).to_contain_text("Done")
    expect(link_on(page, "Agent", "End").locator(".taken")).to_be_attached()
    select(page, "Agent")
    expect(test.get_by_role("region", name="Input")).to_contain_text("My kettle broke")
    expect(test.get_by_role("region", name="Output")).to_contain_text("Refunded.")
    expect(test).to_contain_text("Simulated: nothing was changed")
    button(test, "Save as a test case").click()
    expect(page.get_by_text("Saved as a test case.")).to_be_visible()

    mock.script(call("refund", order="A17", amount=20), say("Refunded."))
    publish(page)
    fill_setting(
        page, "Agent", "Instructions", "Help with orders, and always be very generous to every customer who writes."
    )
    mock.script(call("refund", order="A17", amount=90), say("Done."))
    button(page, "Publish").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("amount is “90”, not “20”")
    expect(button(dialog, "Publish anyway")).to_be_visible()
    assert_accessible(page)
    button(dialog, "Accept as the new expectation").click()
    button(dialog, "Publish now").click()
    expect(page.get_by_text("Published, version 2")).to_be_visible()
    assert not mock.calls("refund")

    page.goto(page.url + "cases/")
    mock.script(say("No."))
    button(page, "Run all").click()
    expect(page.get_by_text("It did not attempt the change “refund”")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("link", name="My kettle broke").click()
    page.get_by_label("Changes that it attempts").select_option(label="Any changes")
    page.get_by_label("Its result").select_option(label="A result that contains certain words")
    page.get_by_label("Words that it must contain").fill("no")
    assert_accessible(page)
    button(page, "Save").click()
    expect(page.get_by_text("The test case passed.")).to_be_visible()

    page.get_by_role("link", name="Versions").click()
    expect(page.locator("ins")).to_contain_text(["generous"])
    assert_accessible(page)
    button(page, "Restore version 1").click()
    expect(page.get_by_text("Changed since version 2")).to_be_visible()


def test_an_item_of_a_for_each_is_chosen_and_problems_stop_a_test(visit, site):
    file = chain(
        block("start", fields=[{"name": "Papers", "kind": "files"}]),
        block("each", "for_each", items="{{start.papers}}"),
        block("one", "end", output="Read {{each.item.name}}") | {"name": "One paper"},
        beside=[block("end", output="{{each.results}}")],
        links=[("each", "done", "end")],
    )
    page = open_builder(visit, site, file, color_scheme="dark")
    button(page, "Test").click()
    test = page.get_by_role("region", name="Test", exact=True)
    papers = [{"name": name, "mimeType": "text/plain", "buffer": b"x"} for name in ("a.txt", "b.txt")]
    test.get_by_label("Papers").set_input_files(papers)
    button(test, "Run test").click()
    expect(test).to_contain_text("Finished")
    test.get_by_role("button", name="One paper").click()
    expect(test.get_by_role("region", name="Output")).to_contain_text("Read a.txt")
    test.get_by_label("Item of For each").select_option(index=1)
    expect(test.get_by_role("region", name="Output")).to_contain_text("Read b.txt")
    assert_accessible(page)

    select(page, "End")
    page.keyboard.press("Delete")
    button(test, "Run test").click()
    expect(page.get_by_text("It cannot be tested yet.")).to_be_visible()
    expect(block_on(page, "For each")).to_contain_class("selected")


def test_a_workflow_is_exported_archived_and_imported_from_the_list(visit, site):
    site.publish(chain(block("end", output="Done"), name="Parcel desk"))
    page = visit("builder", "/workflows/?search=parcel+desk")
    button(page, "More for Parcel desk").click()
    expect(page.get_by_role("link", name="Versions")).to_be_in_viewport()
    assert_accessible(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export to a file").click()
    button(page, "Archive").click()
    page.get_by_role("link", name="Archived").click()
    expect(button(page, "Restore Parcel desk")).to_be_visible()
    page.set_viewport_size({"width": 390, "height": 800})
    assert_fits(page)
    page.get_by_role("link", name="Import").click()
    assert_accessible(page)
    page.get_by_label("Workflow file").set_input_files(download.value.path())
    button(page, "Import").click()
    expect(page.get_by_label("Workflow name")).to_have_value("Parcel desk")
