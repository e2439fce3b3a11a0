import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.files import block, chain
from tests.support.mock import call, say
from workflows.graph.file import TableAction
from workflows.lib import event_loop
from workflows.resources.tables.changes import create_table
from workflows.resources.tables.kinds import CellKind
from workflows.resources.tables.search import MIN_ROWS_TO_INDEX, rows_matching
from workflows.tools.table import MAX_FOUND_ROWS, table_tool

pytestmark = pytest.mark.django_db(transaction=True)
ROWS = [["00123", "open"], ["123", "open"], ["A_1", "paid"], ["null", "paid"], ["Ärmel", "paid"]]


@pytest.fixture
def use():
    create_table("Orders", ["order no", "state"], by=None, rows=ROWS)

    def using(kind, match, arguments, change=(), table="orders"):
        tool = table_tool(TableAction(kind=kind, name="orders", table=table, match=match, change=change))
        assert tool.argument_error(arguments) == ""
        return event_loop.submit(tool.send(arguments, "key")).result(20)

    return using


@pytest.mark.parametrize(
    ("wanted", "found"), [("00123", "00123"), (123, "123"), (" a_1 ", "A_1"), ("null", "null"), ("ärmel", "Ärmel")]
)
def test_a_look_up_matches_whole_cells_as_text_in_any_letter_case(use, wanted, found):
    rows = use("table_find", ["order no"], {"order no": wanted}).value["rows"]
    assert [row["order no"] for row in rows] == [found]


@pytest.mark.parametrize("wanted", ["%", "A-1", "' OR 1=1 --", ""])
def test_anything_else_is_not_found(use, wanted):
    assert use("table_find", ["order no"], {"order no": wanted}).value == "not found"


def test_an_update_changes_exactly_one_row_or_none(use):
    several = use("table_update", ["state"], {"state": "open", "new state": "paid"}, ["state"])
    assert (several.outcome, several.value) == ("error", "More than one row matches. Nothing was changed.")
    one = use("table_update", ["order no"], {"order no": "123", "state": "lost"}, ["state"])
    assert one.value == {"updated": {"order no": "123", "state": "lost"}}
    assert use("table_find", ["state"], {"state": "open"}).value == {"rows": [{"order no": "00123", "state": "open"}]}


def test_a_long_result_says_that_it_is_cut(use):
    create_table("Many", ["n"], by=None, rows=[["1"]] * (MAX_FOUND_ROWS + 1))
    found = use("table_find", ["n"], {"n": 1}, table="Many").value
    assert (len(found["rows"]), found["note"]) == (MAX_FOUND_ROWS, "Only the first 20 rows are shown.")


def test_an_empty_value_names_no_row_to_update(use):
    use("table_add", [], {"state": "draft"}, ["state"])
    assert use("table_find", ["order no"], {"order no": ""}).value == {"rows": [{"order no": "", "state": "draft"}]}
    assert use("table_update", ["order no"], {"order no": " ", "state": "paid"}, ["state"]).outcome == "error"


def test_a_large_table_gets_an_index_that_finds_the_same_rows_and_follows_changes(use):
    names = [" Padded\u00a0", "МОСКВА-СЕВЕРНАЯ", "москва-южная", "ΟΔΟΣ", "x" * 200 + "a", "x" * 200 + "b", "é" * 9000]
    table = create_table(
        "Large", ["name"], by=None, rows=[[name] for name in (*names, *map(str, range(MIN_ROWS_TO_INDEX)))]
    )

    def found(wanted):
        result = use("table_find", ["name"], {"name": wanted}, table="Large").value
        return [row["name"] for row in result["rows"]] if isinstance(result, dict) else []

    assert [found(name.swapcase().strip()) for name in names] == [[name] for name in names]
    use("table_update", ["name"], {"name": 7.0, "new name": "Seven"}, ["name"], table="Large")
    assert (found("7"), found("SEVEN")) == ([], ["Seven"])

    with CaptureQueriesContext(connection) as queries:
        rows_matching(table, {table.columns[0]["key"]: "12"}, 1)
    with connection.cursor() as cursor:
        cursor.execute(f"{connection.ops.explain_query_prefix()} {queries[0]['sql']}")
        assert f"row_lookup_{table.pk}_" in str(cursor.fetchall())


@pytest.mark.one_mode
def test_an_agents_amount_is_money_to_the_limit_and_the_operator(site, mock, signed_in):
    table = create_table("Refunds", ["Sum"], by=None, kinds={"Sum": CellKind("money", "EUR")})
    add = {"name": "refund", "kind": "table_add", "table": "Refunds", "change": ["Sum"]}
    add["approve_over"] = {"input": "Sum", "amount": "100"}
    agent = block("agent", task="{{start.message}}", tools=["refund"])
    mock.script(call("refund", Sum=130), say("Done."))
    run = site.start(site.publish(chain(agent, block("end", output="x"), actions=[add])), "Refund me.")
    assert 'value="€130.00"' in signed_in("admin").get(f"/inbox/{run.case()['id']}/").text
    run.decide("approve")
    run.output()
    assert list(table.rows.get().cells.values()) == ["130.00"]
