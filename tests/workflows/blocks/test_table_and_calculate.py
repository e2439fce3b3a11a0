import pytest

from accounts.refusal import Refused
from tests.support.files import block, chain
from workflows.blocks.for_each import MAX_LOOP_ITEMS
from workflows.blocks.table import TableBlock
from workflows.builder import drafts
from workflows.builder.checks import problems_in
from workflows.graph.file import read_workflow
from workflows.lib import event_loop
from workflows.resources.tables.changes import create_table, rename_column
from workflows.resources.tables.kinds import CellKind

BY_ORDER = [{"column": "Order no", "value": "{{start.message}}"}]
NOT_FOUND = {"beside": [block("no", "end", output="No such order")], "links": [("table", "not_found", "no")]}


@pytest.fixture
def orders(db):
    return create_table(
        "Orders", ["Order no", "Total", "Net %", "Net £", "#"], by=None, rows=[["1", "2", "3", "4", "5"]]
    )


def finding(output):
    return read_workflow(
        chain(block("table", table="Orders", match=BY_ORDER), block("end", output=output), **NOT_FOUND)
    )


def test_columns_whose_keys_would_collide_are_told_apart(orders):
    find = TableBlock(table="Orders")
    row = find.result_from_call({"rows": [{"Net %": "3", "Net £": "4", "#": "5"}]}).output["row"]
    named = {
        one.label: row[one.name.removeprefix("row.")] for one in find.success_outputs() if one.name.startswith("row.")
    }
    assert named == {"Order no": "", "Total": "", "Net %": "3", "Net £": "4", "#": "5"}
    assert [field.key for field in find.answer_form()] == list(row)


@pytest.mark.parametrize("supplied", ["I did it", None, 7, [1], {"rows": "x"}, {"added": "x"}, {"total": ""}], ids=str)
def test_whatever_a_person_supplies_later_blocks_get_their_values(orders, supplied):
    assert TableBlock(table="Orders", do="add").result_from_call(supplied).output["row"]["total"] == ""
    done = TableBlock(table="Orders").result_from_call(supplied)
    assert (done.port, done.output) == ("not_found", {"rows": [], "count": 0})


def test_a_test_run_gets_the_row_as_it_would_be_and_changes_nothing(orders):
    update = TableBlock(table="Orders", do="update", match=BY_ORDER, change=[{"column": "Total", "value": "9"}])
    row = update.result_from_call(update.tool("Update").pretend({"Order no": "1", "Total": 9})).output["row"]
    assert list(row.values()) == ["1", "9", "3", "4", "5"]
    assert "9" not in orders.rows.get().cells.values()


@pytest.mark.django_db(transaction=True)
def test_more_rows_than_a_run_can_take_are_refused_not_cut():
    create_table("Many", ["n"], by=None, rows=[["1"]] * (MAX_LOOP_ITEMS + 1))
    result = event_loop.submit(TableBlock(table="Many").tool("Find").send({}, "key")).result(20)
    assert (result.outcome, f"More than {MAX_LOOP_ITEMS:,} rows" in result.value) == ("error", True)


def test_a_column_that_a_later_block_reads_must_exist_and_keeps_its_name(orders, signed_in):
    (problem,) = problems_in(finding("{{table.row.price}}"))
    assert "uses the column “price”" in problem.message
    drafts.publish(drafts.create_workflow(finding("{{table.row.total}}"), by=None).pk, by=None)
    with pytest.raises(Refused, match="is used by"):
        rename_column(orders, orders.columns[1]["key"], "Sum", by=signed_in("builder").user)


def test_a_formula_can_use_only_the_rows_above_it(db):
    rows = [{"name": "Gross", "formula": "Net * 1.2"}, {"name": "Net", "formula": "5"}, {"name": "net", "formula": "1"}]
    told = [
        one.message
        for one in problems_in(read_workflow(chain(block("calculate", rows=rows), block("end", output="x"))))
    ]
    assert ["No row above is called “Net”" in told[0], "Two results" in told[1], len(told)] == [True, True, 2]


def test_a_row_is_found_worked_on_updated_and_added_to_and_a_person_answers_for_a_bad_cell(site):
    csv = b"Order no,Total,State\n00123,20.00,open\n123,to be agreed,open\n"
    table = site.api("POST", "/tables?filename=Worked orders.csv", csv)["id"]
    results = [
        {"name": "Refund", "formula": "{{table.row.total}} - 0.1", "places": "2"},
        {"name": "Note", "formula": '"Paid " & Refund * 100 & "p"'},
        {"name": "Order", "how": "value", "value": "R-{{table.row.order_no}}"},
    ]
    state = [{"column": "State", "value": "{{calculate.note}}"}]
    new = [{"column": "Order no", "value": "{{calculate.order}}"}, {"column": "Total", "value": "{{calculate.refund}}"}]
    workflow = site.publish(
        chain(
            block("table", table="Worked orders", match=BY_ORDER),
            block("calculate", rows=results),
            block(
                "update", "table", do="update", table="Worked orders", match=BY_ORDER, change=state, high_stakes=True
            ),
            block("add", "table", do="add", table="Worked orders", change=new),
            block("end", output="{{add.row.total}}"),
            **NOT_FOUND,
        )
    )
    assert site.start(workflow, "0123").output() == "No such order"

    run = site.start(workflow, " 00123 ")
    run.decide("approve")
    assert run.output() == "19.90"

    run = site.start(workflow, "123")
    assert "“to be agreed” is not a number" in run.case("errors")["summary"]
    run.decide("finish", output={"refund": 5, "note": "Agreed", "order": "R-1"})
    run.decide("approve")
    assert run.output() == "5.00"
    assert [list(row.values()) for row in site.api("GET", f"/tables/{table}/rows")["items"]] == [
        ["00123", "20.00", "Paid 1990p"],
        ["123", "to be agreed", "Agreed"],
        ["R-00123", "19.90", ""],
        ["R-1", "5.00", ""],
    ]


@pytest.mark.one_mode
def test_money_goes_from_a_row_into_a_sum_with_its_currency(site):
    kinds = {"Fee": CellKind("money"), "Owed": CellKind("money", "EUR"), "Due": CellKind("date")}
    rows = [["1", "1.25 EUR", "10.00", ""], ["2", "500 JPY", "10.00", ""]]
    table = create_table("Fees", ["Order no", *kinds], by=None, rows=rows, kinds=kinds)
    change = [
        {"column": "Owed", "how": "add", "value": "{{table.row.fee}}"},
        {"column": "Due", "value": "3 April 2030"},
    ]
    file = chain(
        block("table", table="Fees", match=BY_ORDER),
        block("charge", "table", table="Fees", do="update", match=BY_ORDER, change=change),
        block("end", output="{{charge.row}}"),
        **NOT_FOUND,
    )
    workflow = site.publish(file)
    row = site.start(workflow, "1").output()
    assert (row["owed"], row["due"]) == ({"amount": "11.25", "currency": "EUR"}, "2030-04-03")
    assert "is in JPY, and the column is in EUR" in str(site.start(workflow, "2").case())
    assert table.rows.latest("pk").cells[table.columns[2]["key"]] == "10.00"


@pytest.mark.one_mode
def test_a_stored_number_is_exact_but_a_requesters_is_not_guessed(site):
    kinds = dict.fromkeys(("Kilos", "Copy"), CellKind("number"))
    table = create_table("Loads", list(kinds), by=None, rows=[["1.300", ""]], kinds=kinds)

    def copying(value):
        add = block("add", "table", table="Loads", do="add", change=[{"column": "Copy", "value": value}])
        return site.publish(chain(block("table", table="Loads"), add, block("end", output="x"), **NOT_FOUND))

    site.start(copying("{{table.row.kilos}}"), "Go").output()
    assert "could be 1300 or a decimal number" in str(site.start(copying("{{start.message}}"), "1.300").case())
    assert [row.cells[table.columns[1]["key"]] for row in table.rows.order_by("pk")] == ["", "1.3"]
