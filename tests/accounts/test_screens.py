import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, assert_fits

pytestmark = pytest.mark.one_mode
PASSWORD = "tea kettle on the hob"


def test_an_admin_invites_someone_who_joins_on_a_phone_and_signs_in_again(visit):
    admin = visit("admin", "/people/", color_scheme="dark")
    admin.get_by_label("Name").fill("Ada <b>")
    admin.get_by_role("radio", name="Builder").check()
    admin.get_by_role("button", name="Make an invitation link").click()
    link = admin.get_by_role("textbox", name="Link").input_value()
    assert_accessible(admin)

    ada = visit(None, link, width=390)
    assert_accessible(ada)
    ada.get_by_label("New password", exact=True).fill(PASSWORD)
    ada.get_by_label("New password again").fill(PASSWORD)
    ada.keyboard.press("Enter")
    ada.get_by_role("link", name="Ada <b>").click()
    ada.get_by_label("What will use it?").fill("Shop")
    ada.keyboard.press("Enter")
    expect(ada.get_by_role("heading", name="Your new token")).to_be_visible()
    assert_accessible(ada)
    assert_fits(ada)

    ada.get_by_role("button", name="Sign out").click()
    ada.get_by_label("Name").fill("ada <b>")
    assert_accessible(ada)
    ada.get_by_label("Password").fill(PASSWORD)
    ada.keyboard.press("Enter")
    ada.wait_for_url("**/workflows/")

    admin.get_by_role("link", name="People").click()
    admin.get_by_role("link", name="Ada <b>").click()
    admin.get_by_role("button", name="Make a password link").wait_for()
    assert_accessible(admin)
    admin.on("dialog", lambda dialog: dialog.accept())
    admin.get_by_role("button", name="Deactivate").click()
    expect(admin.get_by_role("row", name="Ada <b>")).to_contain_text("Deactivated")
    ada.reload()
    expect(ada.get_by_role("heading", name="Sign in")).to_be_visible()
