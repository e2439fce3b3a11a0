import uuid

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible

pytestmark = pytest.mark.one_mode

GERMAN = "Bestellungen\n\nOrder;Zip;Total;Due\nA1;00123;1.234,50;01/02/2024\nA2;10115;2,00;03/04/2024\n"


def choose(page, name, content):
    page.get_by_label("File").set_input_files({"name": name, "mimeType": "text/csv", "buffer": content})
    page.get_by_role("button", name="Show a preview").click()


def test_a_file_is_previewed_imported_replaced_and_downloaded(visit):
    page, name = visit("builder", "/tables/"), uuid.uuid4().hex
    page.get_by_role("link", name="Import a file").click()
    assert_accessible(page)
    choose(page, f"{name}.csv", GERMAN.encode("cp1252"))
    expect(page.get_by_role("cell", name="1234.50")).to_be_visible()
    assert_accessible(page)
    page.get_by_label("1 February 2024").check()
    page.get_by_role("button", name="Import 2 rows").click()
    expect(page.get_by_label("Due, row 2")).to_have_value("2024-04-03")

    page.get_by_role("link", name="Import a file").click()
    choose(page, "bad.csv", b'order,total\nA1,"5\n')
    expect(page.get_by_role("alert")).to_contain_text("line 2 opens a quotation mark")
    assert_accessible(page)
    page.get_by_role("link", name="Choose another file").click()
    choose(page, "more.csv", b"ORDER,total\n" + b"=B1,5\n" * 20_000)
    page.get_by_label("Replace them").check()
    page.get_by_role("button", name="Import 20,000 rows").click()
    expect(page.get_by_role("progressbar", name="Importing")).to_be_visible()
    expect(page.get_by_text("Imported 20,000 rows")).to_be_visible(timeout=90_000)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as CSV").click()
    lines = download.value.path().read_text("utf-8-sig").splitlines()
    assert lines == ["Order,Zip,Total,Due", *["'=B1,,5,"] * 20_000]


def test_a_file_that_is_too_large_is_refused_before_it_is_sent(visit, tmp_path):
    page = visit("builder", "/tables/import/")
    (tmp_path / "huge.csv").write_bytes(bytes(25_000_001))
    page.get_by_label("File").set_input_files(tmp_path / "huge.csv")
    expect(page.get_by_role("alert")).to_have_text("“huge.csv” is too large. A file may have at most 25 MB.")
