import json

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, assert_fits
from tests.support.canvas import block_on, new_workflow, saved_file
from tests.support.files import block, chain
from tests.support.mock import Http, say
from tests.support.waiting import eventually

pytestmark = pytest.mark.one_mode
WISH = "Summarise each message and send it to our CRM."


def drafted(text):
    summary = block("ai_step", instructions="Summarise it.", text=text)
    send = block("http", url="https://made-up.example/crm") | {"name": "Tell the CRM"}
    return say(json.dumps(chain(summary, send, block("end", output="Thanks"), name="Summaries")))


def test_a_sentence_becomes_a_draft_that_one_undo_takes_back(site, mock, visit):
    page = visit("builder", "/workflows/")
    new_workflow(page)
    page.get_by_role("button", name="Or describe the job in a sentence").click()
    dialog, wish = page.get_by_role("dialog"), page.get_by_label("What should the workflow do?")
    wish.fill(WISH)

    mock.script(lambda request: mock.hang(request) and say("Late."))
    dialog.get_by_role("button", name="Draft it").click()
    expect(dialog.get_by_role("status")).to_contain_text("is drafting the workflow")
    eventually(lambda: mock.requests, "the request")
    assert_accessible(page)
    dialog.get_by_role("button", name="Stop").click()

    mock.script(say("I would rather not."))
    dialog.get_by_role("button", name="Draft it").click()
    expect(dialog.get_by_role("alert")).to_contain_text("did not give a workflow")
    assert len(mock.requests) == 1 + 3
    mock.released.set()  # had Stop not reached the server, the late answer would now be corrected
    page.set_viewport_size({"width": 390, "height": 800})
    assert_fits(page)
    page.set_viewport_size({"width": 1360, "height": 800})

    page.reload()
    page.get_by_role("button", name="Describe it").click()
    expect(wish).to_have_value(WISH)
    mock.script(drafted("{{nowhere.text}}"), drafted("{{start.message}}"), Http(500))
    wish.press("Control+Enter")
    expect(block_on(page, "Tell the CRM")).to_be_in_viewport()
    assert len(mock.requests) == 4 + 2 and mock.told("there is no block “nowhere”")
    file = saved_file(page, site)
    assert file["name"] == "Summaries" and "made-up" not in json.dumps(file)
    assert "drafted this" in file["notes"][0]["text"] and "• Tell the CRM:" in file["notes"][1]["text"]

    page.keyboard.press("Control+z")
    expect(block_on(page, "Tell the CRM")).to_have_count(0)
    assert saved_file(page, site)["blocks"] == []
