"""Follows the links of a lived-in install, and checks one page of each kind. A new page is found by itself."""

import os
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from django.urls import resolve

from tests.accounts.test_every_route import PAGES
from tests.support.browser import assert_accessible, assert_fits
from tests.support.waiting import eventually

pytestmark = pytest.mark.one_mode
NO_SCREEN = """
    private_memories shared_memories outage metrics
    healthz sign_out unknown_api_route home case_of_run revoke_token run_cancel run_detail openapi_json
    schedule_times workflow_describe workflow_new workflow_choices workflow_draft workflow_publish workflow_export
    workflow_duplicate workflow_archive workflow_unarchive workflow_test workflow_test_run version_restore
    run_save_case test_results test_case_accept test_case_delete add_row delete_row save_cell test_connection
    remove_connection collection_meaning import_progress table_download run_download receipt_download upload
    import_curl import_openapi import_mcp revoke_invitation test_model default_model remove_model remove_secret
    receipt_rating lesson_retire run_live run_mark case_news case_note case_lookup inbox_news case_triage remove_team
    remove_rule audit_export mark_notices_read unread_notices set_notice_mailer test_notice_webhook
    remove_notice_webhook retry_notices case_lesson case_bundle case_briefing case_talk take_over backtest
    business_rule_draft business_rule_try business_rule_backtest rule_proposals_backtest rule_proposal
    workflow_backtest learning_outcome learning_progress learning_fit history_upload run_save_workflow
    dashboard_export case_document receipt_answer stakes_choices workflow_stakes_choices
"""
# Reached only by sending a form, or as a stranger. Their own tests run axe on them.
CHECKED_ELSEWHERE = """
    sign_in join shared_form shared_chat receipt table_import model connection lesson team case_group model_prices
    history_file recorded_run erasure rule_document
"""


def live_in(page, site):
    for name in ("Refund chat", "Lead qualification", "Invoice checking"):
        page.goto("/workflows/templates/")
        page.get_by_role("form", name=name).get_by_role("button", name="run the sample").click()
        page.wait_for_url("**/runs/*/")
    eventually(lambda: site.api("GET", "/handoffs")["items"] and site.api("GET", "/runs/1")["output"])
    eventually(lambda: "/dashboard/runs/" in page.request.get("/dashboard/").text(), "a run on the dashboard")
    site.token("operator")
    page.goto("/runs/1/")
    page.get_by_role("button", name="Save as a test case").click()


def test_every_screen_is_accessible_and_fits_a_phone(new_site, visit):
    site = new_site()
    page = visit("admin", on=site)
    live_in(page, site)
    no_screen, pictures = set(NO_SCREEN.split()), os.environ.get("SCREENSHOTS")
    found = {}
    waiting = ["/workflows/2/", "/triggers/1/history/", "/runs/1/", "/workflows/", "/workflows/4/access/?for=form"]
    while waiting:
        path = waiting.pop(0)
        name = resolve(urlsplit(path).path).url_name
        if name in no_screen or name in found:
            continue
        found[name] = path
        for width, scheme in ((390, "dark"), (1360, "light")):
            page.set_viewport_size({"width": width, "height": 860})
            page.emulate_media(color_scheme=scheme)
            assert page.goto(path).ok, path
            page.wait_for_selector("h1", state="attached")
            assert_accessible(page)
            assert_fits(page)
            if pictures:
                page.screenshot(path=Path(pictures) / f"{name}-{width}.png", full_page=True)
        waiting += page.eval_on_selector_all("a[href^='/']", "links => links.map(link => link.getAttribute('href'))")
    assert set(PAGES) - no_screen - set(CHECKED_ELSEWHERE.split()) - set(found) == set()
