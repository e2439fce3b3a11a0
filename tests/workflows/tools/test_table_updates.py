"""An update overwrites no change that its run has not seen, and adding and taking are atomic."""

import random
import threading
from decimal import Decimal

import pytest
from django.db import connection

from tests.support.files import agent_file, block, chain
from tests.support.mock import at_once, call, say
from workflows.builder.checks import problems_in
from workflows.graph.file import read_workflow
from workflows.lib.formulas.coercion import BadValue
from workflows.models import Run, Table
from workflows.resources.tables.arithmetic import add_to, take_from
from workflows.resources.tables.changes import create_table, set_cell
from workflows.starts.changes import changes_of

LAMP = {"table": "Stock", "match": [{"column": "sku", "value": "lamp"}]}
FIND = block("find", "table", **LAMP)
LESS = block("less", "calculate", rows=[{"name": "left", "formula": "{{find.row.left}} - 1"}])
WAIT = block("wait", "ask", question="Go on?", answer="text")
IN_STOCK = block("some", "condition", rules=[{"value": "{{find.row.left}}", "test": "is_not", "against": "0"}])
TOOLS = [
    {"name": "find", "kind": "table_find", "table": "Stock", "match": ["sku"]},
    {"name": "ask", "kind": "sql", "tables": ["Stock"]},
    {"name": "count", "kind": "table_update", "table": "Stock", "match": ["sku"], "change": ["left"]},
    {"name": "mark", "kind": "table_update", "table": "Stock", "match": ["sku"], "change": ["state"]},
    {
        "name": "sell",
        "kind": "table_update",
        "table": "Stock",
        "match": ["sku"],
        "change": ["left"],
        "how": {"left": "take"},
    },
]


class Stock:
    def __init__(self):
        rows = [["lamp", "100", "open", ""], ["desk", "7", "open", ""]]
        self.table = create_table("Stock", ["sku", "left", "state", "note"], by=None, rows=rows)
        self.keys = {column["name"]: column["key"] for column in self.table.columns}

    def __getitem__(self, column):
        return self.table.rows.earliest("pk").cells[self.keys[column]]

    def __setitem__(self, column, text):
        """As someone does in the grid."""
        table = Table.objects.get(pk=self.table.pk)
        set_cell(table, table.rows.earliest("pk").pk, self.keys[column], text, was=self[column], by=None)


@pytest.fixture
def stock(site):
    return Stock()


def update(column, value, how="set", name="save", **more):
    change = [{"column": column, "how": how, "value": value}]
    return block(name, "table", do="update", change=change, **LAMP | more)


def selling(*blocks, output="Sold."):
    links = [("find", "not_found", "no"), *([("some", "no", "no")] if IN_STOCK in blocks else [])]
    return chain(FIND, *blocks, block("end", output=output), links=links, beside=[block("no", "end", output="None.")])


def changed_meanwhile(site, stock, file, **cells):
    """A run that waits for a person after it has read the row, while these cells are changed."""
    run = site.start(site.publish(file))
    run.case("asked")
    for column, text in cells.items():
        stock[column] = text
    run.decide("finish", output="Yes")
    return run


@pytest.mark.parametrize("steps", [(LESS, update("left", "{{less.left}}")), (update("left", "1", "take"),)])
def test_ten_runs_that_have_all_read_100_and_take_1_leave_90(site, mock, stock, steps):
    all_have_read = threading.Barrier(10)
    mock.tools["price"] = lambda _: {"turn": all_have_read.wait(20)}
    price = block("price", "http", url=f"{mock.url}/tools/price", effect="read")
    workflow = site.publish(selling(price, *steps, output="{{save.row.left}}"))
    runs = [site.start(workflow) for _ in range(10)]
    assert sorted(int(run.output()) for run in runs) == list(range(90, 100))
    assert stock["left"] == "90"


@pytest.mark.one_mode
class TestBlocks:
    def test_values_are_worked_out_again_and_later_blocks_get_them(self, site, stock):
        file = selling(IN_STOCK, LESS, WAIT, update("left", "{{less.left}}"), output="{{find.row.left}} {{less.left}}")
        run = changed_meanwhile(site, stock, file, left="50", note="Counted")
        assert run.output() == "50 49"
        with site.client(cookies=site.cookies("operator")) as browser:
            page = browser.get(f"/runs/{run.id}/").text
        assert "the values are worked out again" in page and "Outcome unknown" not in page
        assert (stock["left"], stock["note"]) == ("49", "Counted")

    def test_a_receipt_names_only_the_update_that_was_worked_out_again(self, site, stock):
        inputs = [{"name": "sku", "value": "lamp"}, {"name": "left", "value": "{{less.left}}"}]
        file = selling(LESS, WAIT, block("tool", tools=["count"], inputs=inputs))
        run = changed_meanwhile(site, stock, file | {"actions": [TOOLS[2] | {"receipt": "{left} left"}]}, left="50")
        assert (run.output(), stock["left"]) == ("Sold.", "49")
        (receipt,) = changes_of([Run.objects.get(pk=run.id)]).values()
        assert [change.status for change in receipt] == ["done"]

    def test_a_row_is_the_same_after_an_import_has_replaced_it(self, site, stock):
        run = site.start(site.publish(selling(LESS, WAIT, update("left", "{{less.left}}"))))
        run.case()
        cells = stock.table.rows.earliest("pk").cells | {stock.keys["left"]: "12"}
        stock.table.rows.all().delete()
        stock.table.rows.create(cells=cells)
        run.decide("finish", output="Yes")
        assert (run.output(), stock["left"]) == ("Sold.", "11")

    @pytest.mark.parametrize(
        ("steps", "change"),
        [
            ((WAIT, update("state", "sent")), {"state": "cancelled"}),
            ((IN_STOCK, WAIT, update("left", "1", "take")), {"left": "0"}),
            ((IN_STOCK, WAIT, update("state", "sent")), {"left": "0"}),
            (
                (LESS, block("wait", "ask", question="{{less.left}}?", answer="text"), update("left", "{{less.left}}")),
                {"left": "5"},
            ),
            ((LESS, WAIT, update("left", "{{less.left}}")), {"left": "many"}),
            ((WAIT, update("note", "{{find.row.left}}")), {"left": "5", "note": "Keep"}),
        ],
        ids=["overwrites", "oversells", "other way", "a person saw it", "no number", "follows another cell"],
    )
    def test_an_update_that_cannot_be_worked_out_again_changes_nothing_however_often_it_is_tried(
        self, site, stock, steps, change
    ):
        run = changed_meanwhile(site, stock, selling(*steps), **change)
        row = stock.table.rows.earliest("pk").cells
        for _ in range(2):
            assert "The row has changed since this run read it" in run.case("errors")["trigger"]["reason"]
            assert stock.table.rows.earliest("pk").cells == row
            run.decide("approve")

    def test_a_person_can_overwrite_the_change_that_they_were_shown_and_no_later_one(self, site, stock):
        run = changed_meanwhile(site, stock, selling(WAIT, update("state", "sent")), state="packed")
        assert "“state” was “open” and is now “packed”" in run.case()["summary"]
        stock["state"] = "cancelled"
        run.decide("approve", confirm=["overwrite"])
        assert "is now “cancelled”" in run.case()["trigger"]["reason"]
        site.submit("operator", f"/inbox/{run.case()['id']}/", action="approve", confirm="overwrite")
        assert (run.output(), stock["state"]) == ("Sold.", "sent")

    def test_a_person_can_give_another_value(self, site, stock):
        run = changed_meanwhile(site, stock, selling(WAIT, update("state", "sent")), state="packed")
        run.decide("approve", arguments={"sku": "lamp", "state": "packed and sent"})
        assert (run.output(), stock["state"]) == ("Sold.", "packed and sent")

    def test_an_approval_is_not_stretched_to_a_value_worked_out_later(self, site, stock):
        run = site.start(site.publish(selling(LESS, update("left", "{{less.left}}", high_stakes=True))))
        run.case()
        stock["left"] = "50"
        run.decide("approve")
        assert run.case("complexity")["bundle"]["pending"]["arguments"]["left"] == 49
        stock["left"] = "40"
        run.decide("approve", arguments={"sku": "lamp", "left": 45})
        assert (run.case("errors")["status"], stock["left"]) == ("open", "40")

    @pytest.mark.parametrize(
        ("steps", "change", "left"),
        [
            ((update("left", "5", name="first"), WAIT, update("left", "6")), {"note": "x"}, "6"),
            ((update("left", "5", "take", "first"), WAIT, update("left", "6")), {}, "6"),
            ((update("left", "1", "take", "first"), WAIT, update("left", "1", "take")), {"left": "9"}, "8"),
            (
                (
                    IN_STOCK,
                    block("wait", "ask", question="{{find.row.left}}?", answer="text"),
                    update("left", "1", "take"),
                ),
                {"left": "9"},
                "8",
            ),
            ((WAIT, update("left", "6")), {"left": "6"}, "6"),
        ],
        ids=["own update", "own sum", "two sums", "still in stock", "already so"],
    )
    def test_what_is_no_conflict(self, site, stock, steps, change, left):
        assert (changed_meanwhile(site, stock, selling(*steps), **change).output(), stock["left"]) == ("Sold.", left)

    def test_an_update_of_another_column_is_no_fresh_reading(self, site, stock):
        file = selling(WAIT, update("note", "Seen", name="first"), update("state", "sent"))
        changed_meanwhile(site, stock, file, state="cancelled").case("errors")
        assert (stock["note"], stock["state"]) == ("Seen", "cancelled")

    @pytest.mark.parametrize(("column", "value", "cell"), [("left", "{{less.left}}", "49"), ("state", "sent", "held")])
    def test_an_item_knows_what_the_run_above_it_read(self, site, stock, column, value, cell):
        less = block("less", "calculate", rows=[{"name": "left", "formula": "{{each.item.left}} - 1"}])
        save = update(column, value, match=[{"column": "sku", "value": "{{each.item.sku}}"}])
        file = chain(
            block("find", "table", table="Stock"),
            WAIT,
            block("each", "for_each", items="{{find.rows}}"),
            *(less, save, block("end", output="{{less.left}}")),
            links=[("find", "not_found", "done"), ("each", "done", "done")],
            beside=[block("done", "end", output="Done.")],
        )
        run = changed_meanwhile(site, stock, file, left="50", state="held")
        assert run.child(2).output() == 6
        assert run.child(1).output() == 49 if column == "left" else run.child(1).case("errors")
        assert stock[column] == cell

    def test_a_cell_that_is_no_number_is_left_alone(self, site, stock):
        case = site.start(site.publish(selling(update("state", "1", "add")))).case("errors")
        assert (
            "It cannot add to “state”: the cell holds “open”, which is not a plain number" in case["trigger"]["reason"]
        )
        assert stock["state"] == "open"

    def test_an_amount_that_is_no_number_cannot_be_published(self, stock):
        (problem,) = problems_in(read_workflow(selling(update("left", "one", "take"))))
        assert problem.message.startswith("“left” needs an amount")


@pytest.mark.one_mode
class TestAgents:
    def run(self, site, mock, stock, *turns, **settings):
        """A turn that is a pair of a column and a text is a change by someone else, just before the next turn."""
        waiting = list(turns)

        def model(_request):
            while waiting and isinstance(waiting[0], tuple):
                column, text = waiting.pop(0)
                stock[column] = text
                connection.close()  # the mock's thread outlives the test
            return waiting.pop(0) if waiting else say("That is all.")

        mock.script(model)
        run = site.start(
            site.publish(agent_file(mock, TOOLS, **settings), ungrounded_argument={"mode": "off"}), "Sell a lamp."
        )
        run.output()
        return [event["outcome"] for event in run.events("call_finished")]

    @pytest.mark.parametrize(
        "read",
        [
            call("find", sku="LAMP"),
            call("ask", query="SELECT * FROM Stock"),
            call("ask", query="SELECT \"left\" FROM Stock WHERE sku = 'lamp'"),
        ],
        ids=["find", "all by SQL", "one by SQL"],
    )
    def test_it_is_told_and_can_only_go_on_with_a_new_value(self, site, mock, stock, read):
        stale = [call("count", sku="lamp", left=99) for _ in range(2)]
        outcomes = self.run(site, mock, stock, read, ("left", "99"), *stale, call("count", sku="lamp", left=98))
        assert (outcomes, stock["left"]) == (["ok", "error", "error", "ok"], "98")
        assert mock.told("“left” was “100” and is now “99”")

    def test_it_may_write_the_same_value_after_another_look_but_not_along_with_it(self, site, mock, stock):
        find, mark = (lambda: call("find", sku="lamp")), (lambda: call("mark", sku="lamp", state="sent"))
        outcomes = self.run(site, mock, stock, find(), ("state", "packed"), at_once(find(), mark()), mark())
        assert (outcomes, stock["state"]) == (["ok", "ok", "error", "ok"], "sent")

    def test_its_own_changes_other_columns_and_sums_are_no_conflict(self, site, mock, stock):
        turns = [call("ask", query="SELECT * FROM Stock"), call("count", sku="lamp", left=50), ("note", "x")]
        turns += [
            call("count", sku="lamp", left=40),
            ("left", "10.50"),
            call("sell", sku="lamp", **{"take from left": 0.1}),
        ]
        assert (self.run(site, mock, stock, *turns), stock["left"]) == (["ok"] * 4, "10.40")

    def test_what_it_read_in_an_earlier_turn_counts(self, site, mock, stock):
        mock.script(call("find", sku="lamp"), say("Shall I?"), call("count", sku="lamp", left=99), say("That is all."))
        workflow = site.publish(agent_file(mock, TOOLS), ungrounded_argument={"mode": "off"})
        site.start(workflow, "Is there a lamp?", conversation="c1").output()
        stock["left"] = "5"
        site.start(workflow, "Yes please.", conversation="c1").rest()
        assert stock["left"] == "5" and mock.told("“left” was “100” and is now “5”")

    def test_a_table_that_was_loaded_ahead_has_been_read(self, site, mock, stock):
        loading = {"preloading": True, "load_ahead": [{"what": "table", "table": "Stock"}]}
        assert self.run(site, mock, stock, ("left", "5"), call("count", sku="lamp", left=99), **loading) == ["error"]
        assert stock["left"] == "5"


@pytest.mark.one_mode
def test_sums_are_exact_and_keep_their_decimal_places():
    assert (add_to("19.90", "0.1"), add_to("", "£1,200.50"), take_from(" 1 ", "3")) == ("20.00", "1200.50", "-2")
    dice = random.Random(1)
    for _ in range(200):
        cell, amount = (f"{dice.randrange(10**29)}.{dice.randrange(10**29):029}" for _ in range(2))
        assert Decimal(take_from(add_to(cell, amount), amount)) == Decimal(cell)


@pytest.mark.one_mode
@pytest.mark.parametrize(
    ("cell", "amount"),
    [("", "1"), ("£5", "1"), ("007", "1"), ("NaN", "1"), ("5", ""), ("5", "1,234"), ("5", "-1"), ("5", "1e99")],
)
def test_nothing_is_taken_by_a_guess(cell, amount):
    with pytest.raises(BadValue):
        take_from(cell, amount)
