import pytest

from accounts.refusal import Refused
from tests.workflows.resources.tables.test_imports import contents
from workflows.lib.documents.errors import AmbiguousValue
from workflows.lib.documents.sheet import ReadOptions
from workflows.models.workspace import Workspace
from workflows.resources.tables import imports
from workflows.resources.tables.changes import create_table
from workflows.resources.tables.kinds import DATE, NUMBER, TEXT, CellKind
from workflows.resources.tables.mapping import ImportChoices
from workflows.resources.tables.merging import RepeatedKeys

ROWS = [["A1", "5.00", "first"], ["A2", "7.00", "second"]]


@pytest.fixture
def builder(signed_in):
    return signed_in("builder")


@pytest.fixture
def orders(db):
    kinds = {"Order": TEXT, "Total": CellKind("money", "EUR"), "Note": TEXT}
    return create_table("Orders", list(kinds), by=None, rows=ROWS, kinds=kinds)


@pytest.fixture
def load(builder):
    def loading(table, text, mode, **choices):
        content = text if isinstance(text, bytes) else text.encode()
        merge = imports.read_for_import("new.csv", content, ReadOptions(), table, ImportChoices(**choices))
        return imports.import_now(merge, mode, by=builder.user), merge

    return loading


def test_a_newer_file_changes_rows_in_place_and_its_key_is_remembered(orders, load):
    ids = [row.pk for row in orders.rows.order_by("pk")]
    text = "Nr;Betrag;Intern\nA3;1,5;x\na1;5;y\nA2;1.250,00;z\n"
    _, merge = load(orders, text, "update", names={"Nr": "order", "Betrag": "Total", "Intern": ""}, key=["Order"])
    assert contents(orders) == [ROWS[0], ["A2", "1250.00", "second"], ["A3", "1.50", ""]]
    assert [row.pk for row in orders.rows.order_by("pk")][:2] == ids
    assert [merge.counts[name] for name in ("added", "updated", "unchanged")] == [1, 1, 1]
    assert "Left out: “Intern”." in merge.file.notes
    with pytest.raises(RepeatedKeys, match="lines 2 and 3 both have Order “B1”"):
        load(orders, "Order,Total\nB1,1\nB1,2\n", "replace")


@pytest.mark.one_mode
@pytest.mark.parametrize(
    ("text", "mode", "said"),
    [
        ("Order,Total\nA9,1\nA2,8\n", "add", "1 row of the file is in the table already, such as Order “A2”"),
        ("Order,Total\nA9,1\nA9,8\n", "add", "lines 2 and 3 both have Order “A9”"),
        ("Order,Total\nA1,1\nA1,8\n", "update", "lines 2 and 3 both have Order “A1”"),
        ("Order,Total\nA1,1\n,8\n", "update", "line 3 has no “Order”"),
        ("Order,Total\nA1,1 EUR\nA2,500 JPY\n", "update", "line 3, column “Total”.*in JPY, and the column is in EUR"),
    ],
)
def test_a_file_that_would_repeat_or_garble_rows_changes_nothing(orders, load, text, mode, said):
    with pytest.raises(Refused, match=said):
        load(orders, text, mode)
    assert contents(orders) == ROWS


@pytest.mark.one_mode
def test_repeats_that_were_allowed_stop_an_update_and_whole_rows_still_count(orders, load):
    load(orders, "Order,Total,Note\nA1,5,first\n", "add", allow_repeats=True)
    with pytest.raises(Refused, match="Several rows of the table have Order “A1”"):
        load(orders, "Order,Total\nA1,6\n", "update", key=["Order"])
    with pytest.raises(RepeatedKeys, match="such as line 3"):
        load(orders, "Order,Total,Note\nA2,8,second\nA2,7,second\n", "add")
    load(orders, "Order,Total,Note\nA2,7,late\n", "update", key=["Order", "Total"])
    assert contents(orders) == [ROWS[0], ["A2", "7.00", "late"], ROWS[0]]


def test_an_update_keeps_what_others_wrote_meanwhile_but_not_a_key_that_they_added(orders, load, monkeypatch):
    order, _, note = (column["key"] for column in orders.columns)
    row = orders.rows.earliest("pk")
    row.cells[note] = "theirs"
    monkeypatch.setattr(imports, "_let_others_write", row.save)
    load(orders, "Order,Total,Note\nA1,6,first\n", "update")
    assert contents(orders)[0] == ["A1", "6.00", "theirs"]
    monkeypatch.setattr(imports, "_let_others_write", lambda: orders.rows.create(cells={order: "A3"}))
    with pytest.raises(Refused, match="during the import"):
        load(orders, "Order,Total\nA3,1\n", "update")
    assert len(contents(orders)) == 3


@pytest.mark.one_mode
def test_a_column_of_text_takes_cells_as_written_and_one_of_money_asks(orders, load):
    load(orders, "Order;Note\nB1;03/04/2030\nB2;05/06/2030\n", "add")
    load(orders, "Order;Note\nB3;1.234,50\n", "add")
    assert [row[2] for row in contents(orders)[2:]] == ["03/04/2030", "05/06/2030", "1.234,50"]
    with pytest.raises(AmbiguousValue, match="line 2"):
        load(orders, "Order;Code\nB4;1.300\n", "add", names={"Code": "Total"})


@pytest.mark.one_mode
@pytest.mark.parametrize("region", ["", "de_DE"])
@pytest.mark.parametrize("extension", ["csv", "xlsx"])
def test_a_download_comes_back_unchanged(builder, load, region, extension):
    Workspace.objects.create(region=region)
    kinds = {"Item": TEXT, "Weight": NUMBER, "Price": CellKind("money", "KWD"), "Paid": CellKind("money"), "Due": DATE}
    rows = [
        ["=1+1", "1.300", "1.250", "-12.50 EUR", "2030-04-03"],
        ["a;=b\n@c", "-2.500", "-3.000", "1300 JPY", "2030-04-05 10:30"],
        ["'+49 30", "", "", "", ""],
        ["1.300", "7.125", "9.100", "1.250 KWD", "2030-01-02"],
    ]
    table = create_table("Goods", list(kinds), by=None, rows=rows, kinds=kinds)
    content = builder.get(f"/tables/{table.pk}/rows.{extension}").content
    assert load(table, content, "update", key=["Item"])[1].counts["unchanged"] == 4
    if extension == "csv":
        copy, _ = load(None, content, "new")
        assert (contents(copy), list(map(CellKind.of, copy.columns))) == (rows, list(kinds.values()))


def test_the_api_maps_previews_updates_and_changes_a_kind(site):
    made = site.api("POST", "/tables?filename=p.csv&key=SKU&kind=Price=money:EUR", b"SKU,Price,Size,More\nP1,5,1,\n")
    assert made["kinds"] == {"SKU": "text", "Price": "money:EUR", "Size": "number", "More": None}
    rows, newer = f"/tables/{made['id']}/rows", b"Artikel;Price\nP1;6,5\nP2;1\n"
    address = f"{rows}?filename=n.csv&map=Artikel=SKU"
    status, refusal = site.send("POST", address, newer)
    assert status == 422 and "SKU “P1”" in refusal["detail"] and "allow_repeats=true" in refusal["detail"]
    for preview, prices in (("true", ["5.00"]), ("false", ["6.50", "1.00"])):
        done = site.api("POST", f"{address}&mode=update&preview={preview}", newer)
        assert (done["updated"], done["added"], done["key"]) == (1, 1, ["SKU"])
        assert [row["Price"] for row in site.api("GET", rows)["items"]] == prices
    for wrong in ("map=Artikel", "map=Nope=SKU", "map=Price=SKU", "key=Size", "kind=Price=date"):
        assert site.send("POST", f"{address}&mode=update&{wrong}", newer)[0] == 422
    kinds, change = f"/tables/{made['id']}/kinds", {"column": "Price", "kind": "number"}
    assert site.send("POST", kinds, change)[0] == 409
    assert site.api("POST", kinds, change | {"confirm": True})["kinds"]["Price"] == "number"


@pytest.mark.one_mode
def test_a_column_says_which_dollar_is_meant_and_takes_back_its_own_misfits(load):
    kinds = {"Item": TEXT, "Price": CellKind("money", "CAD"), "Fee (EUR)": NUMBER}
    table = create_table("Goods", list(kinds), by=None, rows=[["Pan", "ca. 50", "2"]], kinds=kinds)
    load(table, "Item,Price,Fee (EUR)\nPan,ca. 50,2\nPot,$12,3.25\nLid,$3,1\n", "update")
    assert contents(table)[:2] == [["Pan", "ca. 50", "2"], ["Pot", "12.00", "3.25"]]
    for text in ("Item,Price\nPot,12 USD\n", "Item,Price\nPot,ca. 60\n"):
        with pytest.raises(Refused, match="line 2, column “Price”"):
            load(table, text, "update")
    with pytest.raises(Refused, match="is in USD"):
        load(table, "Item,Price (USD)\nPot,12\n", "update", names={"Price (USD)": "Price"})
