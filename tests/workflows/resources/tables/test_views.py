import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, assert_fits
from workflows.lib.documents.limits import MAX_CELL_LENGTH, MAX_COLUMNS
from workflows.models import Table
from workflows.resources.tables.changes import create_table


@pytest.fixture
def builder(signed_in):
    return signed_in("builder")


def test_a_search_is_paged_and_odd_addresses_still_show_a_page(builder):
    table = create_table("Stock", ["Item"], by=None, rows=[[f"item {number:03}"] for number in range(120)])
    page = builder.get(f"/tables/{table.pk}/?q=item+0&page=2").text
    assert ["item 049" in page, "item 050" in page, "item 100" in page] == [False, True, False]
    assert "?q=item+0&amp;page=1" in page
    for query in ("page=x", "page=-1", f"page={10**30}", "q=%00%ED%A0%80"):
        assert builder.get(f"/tables/{table.pk}/?{query}").status_code == 200


def test_the_widest_table_can_be_searched(builder):
    names = [f"n{number}" for number in range(MAX_COLUMNS)]
    table = create_table("Wide", names, by=None, rows=[names])
    assert "1 row with" in builder.get(f"/tables/{table.pk}/?q=n99").text


def test_a_refused_name_is_explained_and_stays_typed(builder):
    table = create_table("Stock", ["Item"], by=None)
    page = builder.post("/tables/new/", {"name": "stock", "columns": "Long thought"}).text
    assert "already a table" in page
    assert "Long thought" in page
    page = builder.post(f"/tables/{table.pk}/settings/", {"do": "add_column", "name": "ITEM"}).text
    assert "both be called" in page
    assert 'value="ITEM"' in page


def test_a_table_is_renamed_and_deleted_from_its_settings(builder):
    settings = f"/tables/{create_table('Stock', ['Item'], by=None).pk}/settings/"
    builder.post(settings, {"do": "rename", "name": "Goods"})
    assert Table.objects.get().name == "Goods"
    assert "No tables yet" in builder.post(settings, {"do": "delete"}, follow=True).text


def test_a_cell_that_cannot_be_saved_says_why(builder):
    table = create_table("Stock", ["Item"], by=None, rows=[["a"]])
    row, key = table.rows.get().pk, table.columns[0]["key"]

    def save(row, key, text="b"):
        return builder.post(f"/tables/{table.pk}/rows/{row}/cells/{key}/", {"text": text, "was": "a"}).text

    assert "at most 10,000" in save(row, key, "x" * (MAX_CELL_LENGTH + 1))
    assert "row has been deleted" in save(10**30, key)
    assert "column has been deleted" in save(row, "gone")
    assert table.rows.get().cells == {key: "a"}


@pytest.mark.one_mode
def test_a_builder_fills_a_table_by_keyboard_and_overwrites_nobody_unasked(visit):
    page = visit("builder", "/tables/")
    page.get_by_role("link", name="New table").click()
    page.get_by_label("Name").fill("Parcels")
    page.get_by_label("Columns").fill("Code\n\nStatus")
    page.get_by_role("button", name="Make the table").click()
    expect(page.get_by_text("No rows yet")).to_be_visible()
    page.get_by_role("button", name="Add row").click()
    expect(page.get_by_label("Code, row 1")).to_be_focused()
    expect(page.locator("#row-count")).to_have_text("1 row")
    page.keyboard.type("00123")
    page.keyboard.press("Tab")
    page.keyboard.type("<b>sent")
    page.keyboard.press("Enter")
    expect(page.locator(".saved")).to_have_count(2)

    other = visit("admin", page.url, width=390, color_scheme="dark")
    expect(other.get_by_label("Code, row 1")).to_have_value("00123")
    page.get_by_label("Status, row 1").fill("lost")
    with page.expect_response(lambda reply: "text=lost" in (reply.request.post_data or "")):
        page.keyboard.press("Tab")
    other.get_by_label("Status, row 1").fill("found")
    other.keyboard.press("Enter")
    expect(other.get_by_text("It now says “lost”")).to_be_visible()
    assert_accessible(other)
    assert_fits(other)
    other.get_by_role("button", name="Save mine instead").click()
    expect(other.locator(".saved")).to_have_count(1)

    page.reload()
    expect(page.get_by_label("Status, row 1")).to_have_value("found")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete row 1").click()
    expect(page.locator("#row-count")).to_have_text("0 rows")
    page.get_by_role("link", name="Columns and name").click()
    page.get_by_role("button", name="Delete the column Status").click()
    expect(page.get_by_text("The column is deleted")).to_be_visible()
    assert_accessible(page)


def test_columns_typed_on_one_line_are_separate_columns(signed_in):
    signed_in("builder").post("/tables/new/", {"name": "Customers", "columns": "Name, Tier; Email"})
    assert [column["name"] for column in Table.objects.get(name="Customers").columns] == ["Name", "Tier", "Email"]
