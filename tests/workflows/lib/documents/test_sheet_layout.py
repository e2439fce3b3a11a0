"""Sheets as people lay them out: formats, merges, headings, totals, and what each column holds."""

from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from tests.support.documents import saved
from tests.support.files import block, chain
from tests.support.past_limits import changed
from tests.workflows.lib.documents.test_sheet import read, sheet_of
from workflows.lib.documents.columns import ColumnKind, read_figure
from workflows.lib.documents.errors import BadInput
from workflows.lib.documents.items import read_items
from workflows.lib.documents.notation import number_readings
from workflows.lib.documents.number_formats import formatted
from workflows.lib.documents.sheet import ReadOptions
from workflows.lib.region import Region
from workflows.lib.values import LEFT_OUT
from workflows.models import Workspace

pytestmark = pytest.mark.one_mode
TEXT, NUMBER, DATE, EUROS = ColumnKind(), ColumnKind("number"), ColumnKind("date"), ColumnKind("money", "EUR")


def workbook(rows, merged=()):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    return book


def rows_of(sheet):
    return [cells for _, cells in sheet.rows()]


def column(values, heading="B", **said):
    sheet = sheet_of(f"A;{heading}\n" + "".join(f"x;{value}\n" for value in values), **said)
    assert not sheet.doubts
    return [row[1] for row in rows_of(sheet)], sheet.kinds[1]


@pytest.mark.parametrize(
    ("number", "number_format", "shown"),
    [
        ("21341234", r"00000\-0000", "02134-1234"), ("123", "00000", "00123"), ("7", '"INV-"0000', "INV-0007"),
        ("2134", r"[<=99999]00000;00000\-0000", "02134"), ("249.9", "#,##0.00", "249.90"), ("1.2345", "0.00", "1.2345"),
        ("5551234567", r"[<=9999999]###\-####;\(###\)\ ###\-####", "(555) 123-4567"), ("1234567", r"#\ ##0", "1234567"),
        ("0.19", "0%", "19%"), ("0.075", "0%", "7.5%"), ("1", "0.0%", "100.0%"), ("19", '0"%"', "19%"),
        ("-5", r"#,##0.00\ [$€-407];[Red]\-#,##0.00\ [$€-407]", "-5.00 EUR"), ("5", "[$$-1009]#,##0", "5 CAD"),
        ("5", '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "5.00 $"), ("5", "[$kr-414] 0", "5 NOK"),
        ("5", '#,##0.00 "CHF"', "5.00 CHF"), ("5", "[$-409]0", "5"), ("12", '0" kg"', "12 kg"),
        ("12500", '0.0,"k"', "12500"), ("1500", "0.00E+00", "1500"), ("0.5", "# ?/?", "0.5"),
    ],
)  # fmt: skip
def test_a_format_adds_what_it_shows_and_never_rounds(number, number_format, shown):
    assert formatted(number, number_format) == shown


@given(st.decimals(-(10**9), 10**9, places=3), st.text('0#?.,;"[]$€-<=1\\_* kE/', max_size=14))
def test_no_format_fails_or_changes_a_fraction(number, number_format):
    assert formatted(f"{number:f}", number_format).startswith(f"{number:f}")


@pytest.mark.parametrize("ending", ["xlsx", "xls", "ods"])
def test_a_report_that_libreoffice_saved_is_read_as_it_looks(ending):
    sheet = sheet_of(Path(__file__).with_name(f"report.{ending}").read_bytes(), f"report.{ending}")
    assert sheet.columns == ["Customer", "Zip", "Price Net", "Price Gross", "VAT", "Weight (kg)", "Per kg"]
    assert rows_of(sheet) == [
        ["Acme", "02134", "100.00", "119.00", "19%", "2.50", "40"],
        ["Acme", "02134", "1250.50", "1338.035", "7%", "0.00", "#DIV/0!"],
        ["Birch", "10115", "20.00", "23.80", "19%", "4.00", "5"],
    ]
    assert sheet.kinds == [TEXT, TEXT, EUROS, EUROS, TEXT, NUMBER, NUMBER]
    assert [note for note in sheet.notes if "left out" in note] == [
        "The hidden sheet “Rates” is left out.",
        "The headings are in row 3. What is above them (“Orders in May”) is left out.",
        "Row 9 holds totals, and is left out.",
        "Row 11 is a footer (“Prices as agreed”), and is left out.",
    ]
    assert "“Per kg” in row 7 (“#DIV/0!”) has an error, which is kept." in sheet.notes


def test_a_formula_with_no_saved_value_is_neither_empty_nor_zero():
    content = saved(workbook([["Item", "Net", "Gross"], ["Pan", 5, "=B2*2"], ["Total", "=SUM(B2)", "=SUM(C2)"]]))
    sheet = sheet_of(content, "a.xlsx")
    assert rows_of(sheet) == [["Pan", "5", "#NO VALUE"]]
    assert "a formula with no saved value" in sheet.notes[-1]

    def with_results(*results):
        rows = "".join(f"<row><c><v>1</v></c><c><f>A1</f><v>{result}</v></c></row>" for result in results)
        part = f"<worksheet><sheetData><row><c><v>8</v></c><c><v>9</v></c></row>{rows}</sheetData></worksheet>"
        return [row[1] for row in read(changed(content, {"xl/worksheets/sheet1.xml": [part.encode()]}), "a.xlsx")[1:]]

    assert with_results(0, 0) == ["#NO VALUE"] * 2, "XlsxWriter saves 0 for every formula"
    assert with_results(0, 3) == ["0", "3"]


@pytest.mark.parametrize(
    ("unit", "cell", "kind"),
    [("kg", "12", NUMBER), ("ft", "12", NUMBER), ("грн", "12 грн", TEXT), ("kr", "12 kr", TEXT), ("€", "12.00", EUROS)],
)
def test_a_formats_unit_may_go_but_never_its_currency(unit, cell, kind):
    book = workbook([["Item", "Figure"], ["Pan", 12]])
    book.active["B2"].number_format = f'0" {unit}"'
    sheet = sheet_of(saved(book), "a.xlsx")
    assert (rows_of(sheet), sheet.kinds[1]) == ([["Pan", cell]], kind)


def test_a_merged_figure_is_in_each_row_and_once_in_the_total():
    rows = [[None, "Order", "Item", "Postage"], [None, "A", "Pan", 5], [None, None, "Pot"], [None, "B", "Lid", 3], []]
    content = saved(workbook([*rows, [None, "Total", None, 8]], ["B2:B3", "D2:D3", "B4:B5"]))
    assert read(content, "a.xlsx")[1:] == [["A", "Pan", "5"], ["A", "Pot", "5"], ["B", "Lid", "3"]]


GROUPED = ["Item", "Net EUR", "Net USD", "Gross EUR", "Gross USD"]


@pytest.mark.parametrize(
    ("top", "columns"),
    [
        ("Item,Net,,Gross,\n,EUR,USD,EUR,USD", GROUPED),
        ("Prices\n\n,Net,,Gross,\nItem,EUR,USD,EUR,USD", GROUPED),
        ("Item,2029,,2030,\n,H1,H2,H1,H2", ["Item", "2029 H1", "2029 H2", "2030 H1", "2030 H2"]),
        ("Item,A,B,C,D\n,kg,(boxes),EUR,%", ["Item", "A (kg)", "B (boxes)", "C (EUR)", "D (%)"]),
        ("Prices,,,,\nItem,A,B,C,D", ["Item", "A", "B", "C", "D"]),
        (",,Prices,,\nItem,A,B,C,D", ["Item", "A", "B", "C", "D"]),
        ("Prices,,,Page one,\nItem,A,B,C,D", ["Item", "A", "B", "C", "D"]),
    ],
)
def test_headings_over_several_rows_are_joined_and_a_title_is_not(top, columns):
    sheet = sheet_of(f"{top}\nPan,1,2,3,4\nPot,5,6,7,8\n")
    assert (sheet.columns, [row[0] for row in rows_of(sheet)]) == (columns, ["Pan", "Pot"])


def test_a_first_record_is_not_taken_for_headings_or_units():
    assert len(read("Item,Size,Price\nPan,m,n/a\nPot,l,5\nLid,s,6\n")) == 4
    people = workbook([["Name", None, "Town"], ["Ann", "Lee", "Oslo"], ["Bo", "Roe", "Bern"]], ["A1:B1"])
    assert len(read(saved(people), "a.xlsx")) == 3


@pytest.mark.parametrize(
    ("values", "plain", "kind"),
    [
        (["1.234,50", "50,-", "1.250"], ["1234.50", "50", "1250"], NUMBER),
        (["1.234,50", "ca. 50", "1.250", "#NV"], ["1234.50", "ca. 50", "1250", "#NV"], NUMBER),
        (["n/a", "n/a", "n/a", "2,50"], ["n/a", "n/a", "n/a", "2.50"], NUMBER),
        (["31.12.2030", "31.02.2030", "1. Mai 2030"], ["2030-12-31", "31.02.2030", "2030-05-01"], DATE),
        (["12,5 €", "7", "- €", "50,- €"], ["12.50", "7.00", "0.00", "50.00"], EUROS),
        (["€5,00", "£6", "¥1.500", "7,50"], ["5.00 EUR", "6.00 GBP", "1500 JPY", "7.50"], ColumnKind("money")),
        (["\uff11\uff12\uff0e\uff15", "\u0663", "4\x00"], ["12.5", "3", "4"], NUMBER),
        (["$5", "6 CAD"], ["5.00", "6.00"], ColumnKind("money", "CAD")),
        (["101,102,103", "1,234"], ["101102103", "1234"], NUMBER),
        (["1,30", "2,40", "-,50", "-0,50"], ["1.30", "2.40", "-,50", "-0.50"], NUMBER),
        (["1,5", "2,5", "3"], ["1.5", "2.5", "3"], NUMBER),
        (["1,2", "0,8"], ["1.2", "0.8"], NUMBER),
        (["1,2", "7,3"], ["1.2", "7.3"], NUMBER),
        (["9,99", "12,50"], ["9.99", "12.50"], NUMBER),
        (["1,2 €", "3,4"], ["1.20", "3.40"], EUROS),
    ],
)
def test_a_column_has_a_kind_and_one_odd_cell_does_not_change_it(values, plain, kind):
    assert column(values) == (plain, kind)


@pytest.mark.parametrize(
    "values",
    [
        ["101,102,103", "104", "201,305"], ["101,102", "103"], ["1,2,3", "12,14", "15,16", "7"], ["12", "14", "14a"],
        ["5,50 kr", "6 kr"], ["12 ft", "14 ft"], ["TOP 10", "TOP 20"], ["CAD-100", "CAD-101"], ["1,23457E+11", "5,5"],
        ["101,102,103", "12,14"], ["101,205", "305"], ["101 102 103", "305", "306"],
        ["1,2", "3", "3,4"], ["12,14", "7"], ["4,5", "9,10"], ["3,1", "1,2,3", *map(str, range(20))],
    ],
)  # fmt: skip
def test_lists_ids_and_unclear_signs_stay_as_written(values):
    assert column(values) == (values, TEXT)


def test_a_heading_or_the_region_says_which_currency():
    assert column(["5,5"], "Price (EUR)") == (["5.50"], EUROS)
    assert column(["5,5"], "Exchange rate EUR") == column(["5,5"], "Sales in million EUR") == (["5.5"], NUMBER)
    assert column(["5,50 kr"], region=Region("sv_SE")) == (["5.50"], ColumnKind("money", "SEK"))
    assert "“€1.500” could be 1500" in str(sheet_of("Item,Price\nPan,€1.500\n").doubts[0])


@pytest.mark.parametrize(
    ("cells", "said"),
    [
        ("47484", "a date that lost its format"),
        ("1,23457E+11", "last digits"),
        ("101,102,103", "a list or one number"),
        ("1,2", "a list or one number"),
    ],
)
def test_a_value_that_may_not_be_what_it_seems_is_told(cells, said):
    assert said in sheet_of(f"Item;Due date\nPan;{cells}\n").notes[0]


PLAIN, WIDE = "Item;Price\nPan;50\nPot;70\n", "Item;Kind;Count;Price\nPan;a;1;50,10\nPot;b;3;70,20\n"


@pytest.mark.parametrize(
    "text",
    [
        PLAIN + "Total;120", PLAIN + ";120", PLAIN + "Итого:;120", PLAIN + "合計;120", PLAIN + "TOTAL DUE;120",
        PLAIN + "Endbetrag;120", PLAIN + "Nettobetrag;120\nMwSt 19%;22,80\nBruttobetrag;142,80",
        "Item;Price\nPan;50\nÜbertrag;50\nPot;70\nSaldo;120", PLAIN + "Netto;120\nMwSt;22,80\nBrutto;142,80",
        PLAIN + "Total;120\nPrices include VAT\nPrinted;2030-01-02", WIDE + "Heildarupphæð;;4;120,30",
        WIDE + "Total;;2;120,31", WIDE + "Subtotal;;;120,30\nVAT;;;24,06\nTotal;;;144,36", WIDE + "\nMade by Ann",
        PLAIN + "Total;120\nVAT;22,80\nGross;142,80", PLAIN + "(2 rows)", "Item;Price\nPan;0\nPot;0\nTotal;0",
        "Item;Price\nTotal;120\nPan;50\nPot;70", "Item;Price\nPan;50\nA Total;50\nPot;70\nB Total;70\nGrand Total;120",
    ],
)  # fmt: skip
def test_totals_and_footers_are_left_out_and_told(text):
    sheet = sheet_of(text)
    assert [row[0] for row in rows_of(sheet)] == ["Pan", "Pot"]
    assert any("left out" in note for note in sheet.notes)
    assert sheet_of(text, as_written=True).count > 2


@pytest.mark.parametrize(
    "text",
    [
        PLAIN + "Kettle;120", PLAIN + "Total;950", PLAIN + ";90", WIDE + "Kettle;;1;120,30", WIDE + "Lid",
        "Day;Supplier;Sum\n2030-01-02;North;5\n2030-01-03;South;5\n2030-01-04;Total;10",
        "Name;Note\nAnn Lee;new\nBo Roe\nCy Fox;old\nDi Ash;old\n(no name)",
        "Supplier;Sum\nTotal;50\nTotal;50\nNorth;7",
        "Customer;Price\nAcme;10\nBirch;20\n;30\nCedar;5\n;7", "Supplier;Sum\nNorth;5\nTotal Energies;5\nSouth;7",
    ],
)  # fmt: skip
def test_a_row_that_is_only_named_so_or_only_happens_to_be_the_sum_is_kept(text):
    assert sheet_of(text).count == text.count("\n")


def test_a_second_table_is_not_mixed_into_the_first():
    with pytest.raises(BadInput, match="line 5 looks like the headings of a second table"):
        read(WIDE + "\nCustomer;Town;Zip;Phone\nAnn;Oslo;123;456")
    assert len(read(WIDE + "\nLid;c;n/a;unknown")) == 4


@given(st.from_regex(r"[€$]?-?[0-9.,]{1,9}[.,][0-9]{1,2}( ?€)?", fullmatch=True))
def test_the_quick_reading_of_usual_amounts_agrees_with_the_full_one(text):
    if figure := read_figure(text):
        assert figure.readings == number_readings(text)


def test_records_below_a_total_are_kept():
    assert [row[0] for row in read(PLAIN + "Total;120\nLid;5\n")[1:]] == ["Pan", "Pot", "Lid"]


@given(st.lists(st.lists(st.decimals(1, 10**6, places=2), min_size=1, max_size=4), min_size=1, max_size=5))
def test_the_rows_of_a_report_with_subtotals_add_up_to_its_total(groups):
    def line(label, amount):
        return f"{label};{amount:,.2f} €\n".translate(str.maketrans(",.", ".,"))

    body = "".join("".join(line("Pan", one) for one in group) + line("Summe", sum(group)) for group in groups)
    rows = read("Item;Price\n" + body + line("Gesamt", sum(map(sum, groups))))[1:]
    assert [Decimal(row[1]) for row in rows] == [one for group in groups for one in group]


def test_a_row_as_an_item_keeps_its_currency_and_what_is_left_out_is_reported():
    said = []
    [item] = read_items("a.csv", "Item;Price\nPan;5 £\nTotal;5 £\n".encode(), ReadOptions(), said.append)
    assert item["fields"] == {"item": "Pan", "price": {"amount": "5.00", "currency": "GBP"}}
    assert item["text"] == "Item: Pan\nPrice: 5.00 GBP"
    assert said[0] == ("“a.csv”: Line 3 holds totals, and is left out.", True)


def test_a_heading_cannot_make_a_note_an_omission():
    said = []
    list(read_items("left out.csv", "Item;Sum left out\nPan;5 £\n".encode(), ReadOptions(), said.append))
    assert [remark.is_omission for remark in said] == [False]


def test_a_text_files_guessed_encoding_is_reported_and_can_be_changed():
    said, content = [], "Jiří z Plzně".encode("cp1250")
    for options in (ReadOptions(region=Region("cs_CZ")), ReadOptions(encoding="cp1250")):
        assert next(read_items("a.txt", content, options, said.append))["text"] == "Jiří z Plzně"
    assert ["Windows-1250" in note.text for note in said] == [True]


def test_for_each_lists_what_was_left_out_and_does_not_take_it_for_an_item(site, signed_in):
    Workspace.objects.create(region="de_DE")
    figures = {"count": "COUNT({{second.results}})", "sum": 'SUM({{second.results}}, "Price")'}
    given = {"Rows": "second.results", "Items": "first.count", "Failed": "first.failed"}
    given |= {"Count": "calculate.count", "Sum": "calculate.sum"}
    file = chain(
        block("start", fields=[{"name": "Files", "kind": "files"}]),
        block("read_document", files="{{start.files}}", columns=["Price"]),
        block("first", "for_each", items="{{read_document.items}}"),
        beside=[
            block("one", "end", gives="fields", fields=[{"name": "Price", "value": "{{first.item.fields.price}}"}]),
            block("second", "for_each", items="{{first.results}}"),
            block("two", "end", output="{{second.item}}"),
            block("calculate", rows=[{"name": name, "formula": formula} for name, formula in figures.items()]),
            block("end", gives="fields", fields=[{"name": n, "value": "{{" + v + "}}"} for n, v in given.items()]),
        ],
        links=[("first", "each", "one"), ("first", "done", "second"), ("second", "each", "two")],
    )
    file["links"] += [{"from": "second", "port": "done", "to": "calculate"}, {"from": "calculate", "to": "end"}]
    upload = site.api("POST", "/files?filename=a.csv", "Item;Price\nPan;50 €\nPot;70 €\nTotal;120 €".encode())
    run = site.start(site.publish(file), {"files": [upload]})
    found = run.output()
    assert found["Rows"][2:] == [{"Item": "a.csv", LEFT_OUT: "“a.csv”: Line 4 holds totals, and is left out."}]
    assert (found["Items"], found["Failed"], found["Count"], found["Sum"]["amount"]) == (2, 0, 2, "120.00")
    page = signed_in("builder").get(f"/runs/{run.id}/").text
    assert f'<th scope="col">{LEFT_OUT}</th>' in page and "Item: Pan · Price: 50,00" in page


def test_a_shop_named_netto_is_kept():
    assert [row[0] for row in rows_of(sheet_of(PLAIN + "Netto;95"))] == ["Pan", "Pot", "Netto"]
