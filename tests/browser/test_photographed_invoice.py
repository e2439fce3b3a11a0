"""A photo goes through the invoice template. Recognition is real; the model is a simulation that cannot see."""

import io
import json
import re

import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect

from tests.support import canvas
from tests.support.browser import assert_accessible, assert_fits
from tests.support.mock import Http, say
from tests.support.scans import photographed, printed

pytestmark = pytest.mark.one_mode


def blind_model(request):
    """Refuses a picture, and otherwise copies what follows each label in the text."""
    text = request["messages"][1]["content"]
    if not isinstance(text, str):
        return Http(400, {"error": {"message": "This model does not support image input."}})
    found = dict(re.findall(r"^(Invoice|Supplier|Purchase order|Total)[:| ]+(\w.*)$", text, re.M))
    return say(json.dumps({"invoices": [found]}))


def stained_invoice():
    """A drop of coffee hides the total's currency."""
    page = printed(
        ("Invoice:", "INV-2207"),
        ("Supplier:", "Chair supplier"),
        ("Purchase order:", "PO-7002"),
        "",
        ("8 office chairs", "1,400.00"),
        ("Delivery", "80.00"),
        ("Total:", "1,480.00"),
        "",
        "Please pay in the money of the euro area.",
        width=760,
    )
    ImageDraw.Draw(page).ellipse((530, 380, 640, 445), "#7a4b22")
    return photographed(page)


def test_an_operator_corrects_a_value_beside_the_photo(mock, visit):
    mock.model = blind_model
    sender = visit("admin", "/workflows/templates/")
    sender.get_by_role("form", name="Invoice checking").get_by_role("button", name="open the builder").click()
    expect(canvas.block_on(sender, "Start")).to_be_visible()
    sender.goto(f"/workflows/{re.search(r'/workflows/([0-9]+)', sender.url)[1]}/run/")
    photo = {"name": "IMG_2207.jpg", "mimeType": "image/jpeg", "buffer": stained_invoice()}
    sender.get_by_label("Invoices").set_input_files(photo)
    sender.get_by_role("main").get_by_role("button").last.click()
    case = sender.get_by_role("link", name="Open the case").first.get_attribute("href", timeout=60_000)

    page = visit("operator", case)
    picture, total = page.get_by_role("img", name="Page 1 of IMG_2207.jpg"), page.get_by_role("textbox", name="Total")
    _, upright_width = Image.open(io.BytesIO(photo["buffer"])).size  # the phone was on its side
    expect(picture).to_have_js_property("naturalWidth", upright_width)
    expect(page.get_by_role("textbox", name="Purchase order")).to_have_value("PO-7002")
    total.focus()
    expect(picture).to_be_in_viewport(ratio=0.9)
    assert total.bounding_box()["x"] + total.bounding_box()["width"] < picture.bounding_box()["x"]
    assert_accessible(page)

    width = picture.bounding_box()["width"]
    page.get_by_role("region", name="Pages of IMG_2207.jpg").press("+")
    assert picture.bounding_box()["width"] == pytest.approx(1.5 * width, rel=0.05)
    page.get_by_role("button", name="Zoom out").press("Enter")
    page.set_viewport_size({"width": 390, "height": 860})
    assert_fits(page)
    page.get_by_role("button", name="Turn", exact=True).click()
    expect(picture).to_have_js_property("naturalHeight", upright_width)

    total.fill("1,480.00 EUR")
    page.get_by_role("button", name="Send my answer").click()
    page.wait_for_url("**/inbox/")
    result = sender.get_by_role("region", name="Where the run stands")
    expect(result).to_contain_text(re.compile("INV-2207.*Chair supplier.*PO-7002.*€1,480.00.*Matches", re.S))
