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


def test_a_newer_file_with_other_headings_updates_rows_and_a_cell_is_asked_about(visit):
    page = visit("builder", "/tables/import/")
    choose(page, f"{uuid.uuid4().hex}.csv", "Order,Total,Size\nA1,€5.00,1.5\nA2,€7.00,n/a\nA3,€1.00,2\n".encode())
    page.get_by_role("button", name="Import 3 rows").click()
    page.get_by_role("link", name="Import a file").click()
    choose(page, "newer.csv", b"Nr;Betrag\nA2;1.250,00\nA4;3,50\n")
    expect(page.get_by_role("alert")).to_contain_text("None of the file's headings")
    page.get_by_label("Where Nr goes").select_option("column:Order")
    page.get_by_label("Where Betrag goes").select_option("column:Total")
    page.get_by_role("button", name="Import 2 rows").click()
    expect(page.get_by_text("1 row of the file is in the table already")).to_be_visible()
    page.get_by_role("button", name="Import 2 rows").click()
    expect(page.get_by_text("Nothing was imported")).to_be_visible()
    page.get_by_label("Update those with the same “Order”").check()
    expect(page.get_by_role("row", name="Order “A2” Total €7.00 €1,250.00")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("button", name="Import 2 rows").click()
    expect(page.get_by_text("1 row updated, 1 added, 0 unchanged")).to_be_visible()

    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url))
    page.get_by_label("Total, row 1").fill("1.300")
    page.keyboard.press("Enter")
    expect(page.get_by_text("What does “1.300” mean?")).to_be_visible()
    page.get_by_role("button", name="1300 (the decimal mark is a comma)").click()
    expect(page.get_by_text("Saved as €1,300.00")).to_be_visible()
    assert len(sent) == 2  # one for Enter and one for the answer
    page.get_by_role("link", name="Columns and name").click()
    page.get_by_label("What the column Total holds", exact=True).select_option("money:USD")
    page.get_by_role("button", name="Change what the column Total holds").click()
    expect(page.get_by_text("keep their figures, and will count as USD")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("button", name="Change it").click()
    expect(page.get_by_text("The column now holds money in USD")).to_be_visible()


CZECH = "Name;Town;Paid\nJiří;Plzeň;5\nAlena;Třebíč;7\nCelkem;;12\n".encode("cp1250")


def test_the_preview_names_a_guessed_encoding_and_takes_another(visit):
    page = visit("builder", "/tables/import/")
    choose(page, f"{uuid.uuid4().hex}.csv", CZECH)
    expect(page.get_by_text("its encoding is a guess")).to_be_visible()
    expect(page.get_by_text("Line 4 holds totals, and is left out.")).to_be_visible()
    assert_accessible(page)
    for label, shown in [
        ("Unicode (UTF-8)", "cannot be read, on line 2"),
        ("Central European (Windows-1250)", "Plzeň"),
    ]:
        page.get_by_label("Encoding").select_option(label=label)
        page.get_by_role("button", name="Read it again").click()
        expect(page.get_by_text(shown)).to_be_visible()
    page.get_by_role("button", name="Import 2 rows").click()
    expect(page.get_by_label("Town, row 2")).to_have_value("Třebíč")


def test_the_api_names_a_guessed_encoding_and_takes_another(site):
    guessed = site.api("POST", f"/tables?filename={uuid.uuid4().hex}.csv", CZECH)
    assert guessed["guessed_encoding"] and "Line 4 holds totals, and is left out." in guessed["notes"]
    chosen = site.api("POST", f"/tables?filename={uuid.uuid4().hex}.csv&encoding=cp1250", CZECH)
    assert chosen["guessed_encoding"] is None
    assert [row["Town"] for row in site.api("GET", f"/tables/{chosen['id']}/rows")["items"]] == ["Plzeň", "Třebíč"]
