import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, assert_fits
from tests.support.files import block, chain
from tests.support.mock import say

pytestmark = pytest.mark.one_mode


def test_an_operator_sees_the_text_and_fills_in_only_what_is_missing(site, mock, visit):
    mock.script(say('{"number": "00123", "due": "31.12.2030", "total": "1,250"}'))
    fields = [{"name": "Number"}, {"name": "Due", "kind": "date"}, {"name": "Total", "kind": "number"}]
    end = block("end", output="{{extract.number}} {{extract.due}} {{extract.total}}")
    text = "<b>ACME</b>\nInvoice 00123, due 31.12.2030\n" + "1 teapot\n" * 60 + "Total 1,250"
    run = site.start(site.publish(chain(block("extract", text="{{start.message}}", fields=fields), end)), text)
    page = visit("operator", f"/inbox/{run.case()['id']}/", width=390)
    expect(page.get_by_role("region", name="The text that the model read")).to_have_text(text)
    assert_fits(page)
    assert_accessible(page)
    page.get_by_label("Total").fill("1250")
    page.get_by_role("button", name="Send my answer").click()
    page.wait_for_url("**/inbox/")
    assert run.output() == "00123 2030-12-31 1250"
