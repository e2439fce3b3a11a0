import io
from datetime import date, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from accounts.refusal import Refused
from workflows.lib.documents.errors import AmbiguousValue
from workflows.lib.money import Money
from workflows.lib.region import Region
from workflows.models.workspace import Workspace
from workflows.resources.tables.changes import create_table
from workflows.resources.tables.conversion import NeedsConsent, change_column_kind
from workflows.resources.tables.kinds import DATE, NUMBER, TEXT, CellKind
from workflows.resources.tables.search import rows_containing, rows_matching

EUROS, ANY_MONEY = CellKind("money", "EUR"), CellKind("money")
REGIONS = [Region(name) for name in ("de_DE", "en_US", "en_IN", "fr_FR", "de_CH", "ja_JP", "sv_SE", "ar_EG", "pt_BR")]


@pytest.fixture
def builder(signed_in):
    return signed_in("builder")


def column_of(kind, *cells):
    return create_table("T", ["Value"], by=None, rows=[[cell] for cell in cells], kinds={"Value": kind})


def stored(table):
    return [row.cells[table.columns[0]["key"]] for row in table.rows.order_by("pk")]


def type_in(builder, table, text, **more):
    address = f"/tables/{table.pk}/rows/{table.rows.earliest('pk').pk}/cells/{table.columns[0]['key']}/"
    return builder.post(address, {"text": text, "was": stored(table)[0], **more}).text


def in_excel(builder, table):
    return [row[0] for row in load_workbook(io.BytesIO(builder.get(f"/tables/{table.pk}/rows.xlsx").content)).active][
        1:
    ]


@settings(max_examples=150, derandomize=True)
@given(
    st.sampled_from(REGIONS),
    st.integers(-(10**9), 10**9),
    st.integers(0, 4),
    st.sampled_from(["EUR", "USD", "JPY", "KWD", "SEK", "CAD", "CNY"]),
    st.dates(date(1900, 1, 1), date(2200, 1, 1)),
)
def test_what_the_grid_shows_can_be_typed_back_in(region, digits, places, currency, day):
    money, own = Money(Decimal(digits).scaleb(-places), currency), CellKind("money", currency)
    cells = {NUMBER: f"{money.amount:f}", own: own.cell_for(money), ANY_MONEY: ANY_MONEY.cell_for(money)}
    for kind, cell in (cells | {DATE: day.isoformat()}).items():
        assert kind.read(kind.shown(cell, region), kind.answer_in(region), region) == cell


@pytest.mark.one_mode
@pytest.mark.parametrize(
    ("region", "kind", "typed", "value", "shown"),
    [
        ("de_DE", EUROS, "1.300", 1300, "1.300,00\u00a0€"),
        ("en_US", NUMBER, "1,300", 1300, "1300"),
        ("de_DE", NUMBER, "1,300", 1.3, "1,300"),
        ("en_GB", DATE, "03/04/2030", datetime(2030, 4, 3), "03/04/2030"),
        ("de_DE", TEXT, "1.300", "1.300", "1.300"),
    ],
)
def test_a_typed_cell_is_read_shown_and_exported_by_the_region(builder, region, kind, typed, value, shown):
    Workspace.objects.create(region=region)
    table = column_of(kind, "")
    type_in(builder, table, typed)
    assert in_excel(builder, table)[0].value == value
    assert f'value="{shown}"' in builder.get(f"/tables/{table.pk}/").text


@pytest.mark.one_mode
@pytest.mark.parametrize(("region", "kind"), [("", NUMBER), ("de_DE", None)], ids=["no region", "no kind"])
def test_a_cell_that_nothing_settles_is_asked_about(builder, region, kind):
    Workspace.objects.create(region=region)
    table = column_of(kind, "1234.50", "7")
    assert "1300 (the decimal mark is a comma)" in type_in(builder, table, "1.300")
    assert stored(table)[0] == "1234.50"
    type_in(builder, table, "1.300", answer=",")
    assert stored(table)[0] == "1300"
    assert "Saved as 12.50" in type_in(builder, table, "12,50")


@pytest.mark.one_mode
@pytest.mark.parametrize("cells", [["12,50"], ["1.234,50", "99,90", "7"], ["offen", "k. A.", "5 €"]])
@pytest.mark.parametrize(("typed", "meant"), [("1.300", "1300"), ("1.300 €", "1300 €")])
def test_a_column_with_no_kind_asks_whichever_way_its_numbers_are_written(builder, cells, typed, meant):
    table = column_of(None, "", *cells)
    assert "1300 (the decimal mark is a comma)" in type_in(builder, table, typed)
    type_in(builder, table, typed, answer=",")
    assert stored(table) == [meant, *cells]


@pytest.mark.one_mode
def test_a_column_with_no_kind_keeps_text_and_excel_does_not_guess_it(builder):
    table = column_of(None, "", "12.50")
    type_in(builder, table, "1.300", answer="as_typed")
    assert [cell.value for cell in in_excel(builder, table)] == ["1.300", 12.5]
    type_in(builder, table, "on request")
    assert stored(table)[0] == "on request"


@pytest.mark.one_mode
def test_a_value_of_another_kind_is_not_saved(builder):
    table = column_of(EUROS, "5.00")
    assert "is in JPY, and the column is in EUR" in type_in(builder, table, "¥500")
    assert "is not an amount of money" in type_in(builder, table, "five")
    assert stored(table) == ["5.00"]
    assert in_excel(builder, table)[0].number_format == '"€"#,##0.00'


def test_cells_are_found_by_their_value(db):
    table = column_of(EUROS, "1300.00", "130.00", "1300.50", "n/a")
    found = {text: len(rows_matching(table, {table.columns[0]["key"]: text}, 9)) for text in ("1300", "13", "N/A")}
    assert found == {"1300": 1, "13": 0, "N/A": 1}
    assert rows_containing(table, "1.300,5 €", REGIONS[0]).get() == table.rows.order_by("pk")[2]


def test_a_change_of_kind_asks_before_it_alters_a_value(builder):
    table = column_of(None, "1.300", "12,5", "007", "")

    def change(kind, **more):
        change_column_kind(table, table.columns[0]["key"], kind, by=builder.user, **more)

    with pytest.raises(Refused, match="None of its cells can be read as dates"):
        change(DATE, is_agreed=True)
    with pytest.raises(AmbiguousValue):
        change(EUROS, is_agreed=True)
    with pytest.raises(NeedsConsent, match=r"2 cells .*“1.300” becomes “€1,300.00”.* 1 cell .* stay text: “007”"):
        change(EUROS, answer=",")
    assert (stored(table), "kind" in table.columns[0]) == (["1.300", "12,5", "007", ""], False)
    change(EUROS, answer=",", is_agreed=True)
    assert stored(table) == ["1300.00", "12.50", "007", ""]
    with pytest.raises(NeedsConsent, match="keep their figures, and will count as JPY"):
        change(CellKind("money", "JPY"))
    change(TEXT, is_agreed=True)
    assert stored(table) == ["1300.00 EUR", "12.50 EUR", "007", ""]
    assert CellKind.of(table.columns[0]) == TEXT


@pytest.mark.one_mode
def test_a_change_that_alters_nothing_is_made_at_once(builder):
    table = column_of(NUMBER, "1.250", "3")
    builder.post(
        f"/tables/{table.pk}/settings/", {"do": "change_kind", "key": table.columns[0]["key"], "kind": "money:EUR"}
    )
    table.refresh_from_db()
    assert (stored(table), CellKind.of(table.columns[0])) == (["1.25", "3.00"], EUROS)
