import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, assert_fits
from tests.support.files import block, chain
from tests.support.recordings import as_lines, labelled_runs


@pytest.mark.one_mode
def test_an_admin_uploads_history_fits_a_score_and_lets_it_act(site, visit):
    workflow = site.api("POST", "/workflows", chain(block("agent"), block("end"), name="Learner"))["id"]
    page = visit("admin", f"/triggers/{workflow}/risk/", width=390)

    def upload(text):
        file = {"name": "runs.jsonl", "mimeType": "text/plain", "buffer": text.encode()}
        page.get_by_label("File of recorded conversations").set_input_files(file)
        page.get_by_role("button", name="Upload").click()

    upload(as_lines(labelled_runs()) + "oops")
    expect(page.get_by_text("Line 73 is not valid JSON")).to_be_visible()
    upload(as_lines(run | {"note": "x" * 40_000} for run in labelled_runs()))  # above the usual limit on a request
    page.get_by_role("button", name="Fit the score", disabled=False).click()
    expect(page.get_by_text("It has beaten chance")).to_be_visible(timeout=90_000)
    page.get_by_role("slider").press("End")
    expect(page.locator("#outcome")).to_contain_text("at 50%")
    assert_accessible(page)
    assert_fits(page)
    page.get_by_role("button", name="Let it hand runs to a person").click()
    expect(page.get_by_text("Hands runs to a person", exact=True)).to_be_visible()
    risk = site.api("GET", f"/workflows/{workflow}/policy")["risk"]
    assert (risk["mode"], risk["false_alarms"]) == ("handoff", 0.5)

    for link in ("runs.jsonl", "My kettle is broken."):
        page.get_by_role("link", name=link).first.click()
        page.wait_for_load_state()
        assert_accessible(page)
        assert_fits(page)
    expect(page.locator("#step-0")).to_contain_text("My kettle is broken.")
