import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, assert_fits
from tests.support.files import block, chain

pytestmark = pytest.mark.one_mode


def test_an_admin_previews_a_region_and_a_typed_comma_survives_the_browser(site, visit):
    page = visit("admin", "/region/", width=390)
    page.get_by_label("Country and language").select_option(label="Germany (German)")
    expect(page.get_by_text("1.249,90 €")).to_be_visible()
    assert_fits(page)
    assert_accessible(page)

    fields = [{"name": "Weight", "kind": "number"}, {"name": "Price", "kind": "money", "currency": "EUR"}]
    end = block("end", output="{{start.weight}} kg for {{start.price}}")
    page.goto(f"/workflows/{site.publish(chain(block('start', fields=fields), end))}/run/")
    page.get_by_label("Weight").press_sequentially("12,50")
    page.get_by_label("Price").press_sequentially("1.300")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Write 1300 or 1.30.")
    assert_accessible(page)
    page.get_by_label("Price").fill("249,9")
    page.keyboard.press("Enter")
    expect(page.locator(".run-result")).to_contain_text("12.50 kg for €249.90")
