import random
import subprocess
import threading
from decimal import Decimal

import pytest

from accounts.refusal import Refused
from tests.support.files import block, chain
from workflows.builder import drafts
from workflows.graph.file import SqlAction, read_workflow
from workflows.lib import event_loop
from workflows.resources.tables.changes import create_table, delete_table, rename_column, rename_table
from workflows.resources.tables.kinds import CellKind
from workflows.tools.kinds import build_tool, settings_fault
from workflows.tools.sql import limits, tool

pytestmark = pytest.mark.django_db(transaction=True)
COLUMNS = ["Order no", "City", "Net £", "Items", "Placed"]
ROWS = [
    ["00123", "Paris", "0.10", "2", "2030-01-31"],
    ["00124", " paris ", "0.20", "10", "2030-02-01"],
    ["00125", "Köln", "100.10", "n/a", "2030-02-15"],
    ["00126", "Köln", "", "9", ""],
]
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"


def action(*tables):
    return SqlAction(kind="sql", name="ask", effect="write", tables=tables)


def ask(query, *tables):
    return event_loop.submit(build_tool(action(*tables or ["orders"])).send({"query": query}, "key")).result(90)


def values(query, *tables):
    result = ask(query, *tables)
    assert result.outcome == "ok", result.value
    return [list(row.values()) for row in result.value["rows"]]


def unexpected(refusals):
    results = {query: ask(query) for query in refusals}
    return {query: got for query, got in results.items() if got.outcome != "error" or refusals[query] not in got.value}


@pytest.fixture(autouse=True)
def orders():
    create_table("Salaries", ["Name", "Pay"], by=None, rows=[["Ada", "90000"]])
    return create_table("Orders", COLUMNS, by=None, rows=ROWS)


def test_the_model_is_told_the_schema_of_its_own_tables_and_the_tool_only_reads():
    tool = build_tool(action("orders"))
    assert tool.effect == "read"
    assert tool.description.splitlines()[1:] == [
        '"Orders" ("Order no" TEXT e.g. ["00123", "00124"], "City" TEXT e.g. ["Paris", "paris", "Köln"], '
        '"Net £" REAL, "Items" INTEGER, "Placed" DATE e.g. ["2030-01-31", "2030-02-01"])'
    ]


def test_numbers_dates_and_codes_keep_their_meaning():
    expected = {
        "SELECT * FROM orders WHERE items > 9;": [["00124", "paris", 0.2, 10, "2030-02-01"]],
        """SELECT SUM("Net £"), SUM("Net £") = 0.3 FROM Orders WHERE city = 'PARIS'""": [[0.3, 1]],
        'SELECT MAX("Net £") - 100, ROUND(2.675, 2), AVG(items), COUNT(*) FROM orders': [[0.1, 2.68, 7, 4]],
        "-- February\nSELECT COUNT(*) FROM orders WHERE strftime('%m', placed) = '02'": [[2]],
        "SELECT SUM(items) OVER (ROWS 1 PRECEDING) FROM orders": [[2], [12], [10], [9]],
        "SELECT SUM(items), AVG(items), SUM(DISTINCT 1) FROM orders WHERE 0": [[None, None, None]],
        "SELECT SUM(items) OVER (ROWS BETWEEN 1 PRECEDING AND 1 PRECEDING) FROM orders": [[None], [2], [10], [None]],
        "WITH some AS (SELECT 1 FROM orders LIMIT 3) SELECT COUNT(*) FROM some": [[3]],
        "SELECT COUNT(*) FROM orders a NATURAL JOIN orders b": [[2]],
        "SELECT a.city, b.city FROM orders a JOIN orders b USING (items) WHERE items = 9": [["Köln", "Köln"]],
        "SELECT 'a;\"b', char(0)": [['a;"b', "\ufffd"]],
    }
    assert {query: values(query) for query in expected} == expected


@pytest.mark.one_mode
def test_cells_that_do_not_fit_their_column_are_pointed_out():
    assert "“n/a”, count as NULL" in ask("SELECT AVG(items) FROM orders").value["note"]
    assert "note" not in ask("SELECT city, 2 * 2 FROM orders").value
    create_table("Late", ["Few", "Most"], by=None, rows=[["1", "1"]] * 200 + [["€5", "A7"]] + [["1", "A7"]] * 200)
    note = ask("SELECT MAX(few), MAX(most) FROM late", "Late").value["note"]
    assert all(words in note for words in ('"Few" is compared and sorted as text', "“€5”", '"Most" is', "“A7”"))


@pytest.mark.one_mode
def test_a_long_sum_of_money_is_exact():
    chance = random.Random(6)
    amounts = [Decimal(chance.randrange(-(10**8), 10**8)) / 100 for _ in range(2000)]
    amounts.append(Decimal("0.07") - sum(amounts))
    create_table("Ledger", ["Amount"], by=None, rows=[[str(amount)] for amount in amounts])
    assert values("SELECT SUM(amount), COUNT(*) FROM ledger", "Ledger") == [[0.07, 2001]]


@pytest.mark.one_mode
def test_awkward_names_can_be_queried_as_they_are_described():
    create_table('The "A" list; --', ["select", "it's `x`", 'a"b'], by=None, rows=[["1", "2", "3"]])
    create_table("sqlite_master", ["sql"], by=None, rows=[["mine"]])
    tables = ('The "A" list; --', "sqlite_master")
    assert '"_sqlite_master" ("sql" TEXT' in build_tool(action(*tables)).description
    query = 'SELECT "select", "it\'s `x`", "a""b", sql FROM "The ""A"" list; --", _sqlite_master'
    assert ask(query, *tables).value == {"rows": [{"select": 1, "it's `x`": 2, 'a"b': 3, "sql": "mine"}]}


@pytest.mark.one_mode
def test_nothing_can_be_written(orders, tmp_path):
    writes = [
        "DELETE FROM orders",
        "UPDATE orders SET city = 'x'",
        "/* SELECT */ INSERT INTO orders (city) VALUES ('x')",
        "WITH x AS (SELECT 1) DELETE FROM orders",
        "WITH x AS (SELECT 1) UPDATE orders SET city = 'x' RETURNING *",
        "DROP TABLE orders",
        "CREATE TEMP TABLE t AS SELECT 1",
        f"ATTACH '{tmp_path}/new.db' AS other",
        f"VACUUM INTO '{tmp_path}/copy.db'",
        "PRAGMA query_only = OFF",
        "",
    ]
    several = {"SELECT 1; DELETE FROM orders": "one SELECT statement at a time"}
    assert unexpected(dict.fromkeys(writes, "only reads, so nothing was changed") | several) == {}
    assert [list(row.cells.values()).count("x") for row in orders.rows.all()] == [0] * 4
    assert list(tmp_path.iterdir()) == []


@pytest.mark.one_mode
def test_nothing_but_its_own_tables_can_be_read():
    others = ["salaries", "accounts_user", "workflows_row", "pg_catalog.pg_user", "sqlite_master", "temp.sqlite_schema"]
    others += ["pragma_database_list", "pragma_table_info('orders')", "dbstat"]
    queries = [f"SELECT {what} FROM {table}" for table in others for what in ("*", "COUNT(*)")]
    queries += ["SELECT (SELECT pay FROM salaries) FROM orders", 'SELECT "Cty" FROM orders']
    assert unexpected(dict.fromkeys(queries, 'This tool reads only "Orders" ("Order no", "City"')) == {}


@pytest.mark.one_mode
def test_what_is_too_large_is_refused_with_a_way_out():
    refusals = {
        "SELECT zeroblob(1e9)": "zeroblob() cannot be used here",
        "SELECT NOW()": "does not know NOW()",
        "SELECT load_extension('x')": "load_extension",
        "WITH RECURSIVE t(s) AS (SELECT 'x' UNION ALL SELECT s || s FROM t) SELECT MAX(s) FROM t": "more than 1 MB",
        f"{ENDLESS} SELECT i, '{'x' * 9000}' || i FROM n ORDER BY -i": "more than 256 MB of memory",
        "SELECT printf('%30000s', 'x')": "One row has over 20,000 characters",
        "SELECT x'00'": "only text and finite numbers",
        "SELECT 1e999": "only text and finite numbers",
        "SELECT SUM(city) FROM orders": "not a number",
        "SELECT " + "1," * 200 + "1": "at most 200 columns",
        "SELECT " + "(" * 4000 + "1" + ")" * 4000: "Correct it and try again",
        "SELECT 1" + " " * limits.MAX_QUERY_LENGTH: "at most 10,000 characters",
        "SELECT FROM": "syntax error",
    }
    assert unexpected(refusals) == {}


@pytest.mark.one_mode
def test_a_query_without_end_is_stopped(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CPU_SECONDS", 0.2)
    endless = [f"{ENDLESS} SELECT COUNT(*) FROM n", "SELECT COUNT(*) FROM " + ", ".join(["orders"] * 30)]
    assert unexpected(dict.fromkeys(endless, "stopped after 0.2 seconds. Give each join a condition")) == {}


@pytest.mark.one_mode
def test_rows_that_are_left_out_are_owned_up_to():
    many, long = ask(f"{ENDLESS} SELECT i FROM n").value, ask(f"{ENDLESS} SELECT printf('%9000s', i) FROM n").value
    assert (len(many["rows"]), len(long["rows"])) == (50, 2)
    assert (many["note"][:23], long["note"][:22]) == ("Only the first 50 rows ", "Only the first 2 rows ")
    assert "note" not in ask(f"{ENDLESS} SELECT i FROM n LIMIT 50").value


@pytest.mark.one_mode
def test_a_query_that_is_abandoned_loses_its_process(monkeypatch):
    processes, started, start = [], threading.Event(), subprocess.Popen

    def watched(*arguments, **options):
        processes.append(start(*arguments, **options))
        started.set()
        return processes[-1]

    monkeypatch.setattr(tool.subprocess, "Popen", watched)
    monkeypatch.setattr(limits, "MAX_CPU_SECONDS", 600)
    call = event_loop.submit(build_tool(action("Orders")).send({"query": f"{ENDLESS} SELECT COUNT(*) FROM n"}, "key"))
    assert started.wait(30)
    call.cancel()
    assert processes[0].wait(30) < 0


def test_a_table_that_is_missing_is_named():
    assert settings_fault(action()) == "has no tables yet. Tick at least one"
    assert "“Gone”, which does not exist" in ask("SELECT 1", "Orders", "Gone").value


def test_a_published_tool_keeps_its_tables_and_follows_their_columns(orders):
    agent = block("agent", task="Count", tools=["ask"])
    file = chain(agent, block("end", output="Done"), actions=[action("orders").model_dump()])
    workflow = drafts.create_workflow(read_workflow(file | {"practice": [{"request": "", "answer": "4"}]}), by=None)
    drafts.publish(workflow.pk, by=None)
    assert drafts.export_draft(workflow)["actions"][0]["tables"] == ["orders"]
    for change in (lambda: delete_table(orders, by=None), lambda: rename_table(orders, "Sales", by=None)):
        with pytest.raises(Refused, match="It is used by the workflow"):
            change()
    rename_column(orders, orders.columns[1]["key"], "Town", by=None)
    assert values("SELECT town FROM orders LIMIT 1") == [["Paris"]]


@pytest.mark.one_mode
def test_euros_and_yen_are_added_up_apart():
    rows = [["12.50 EUR"], ["1300 JPY"], ["0.25 EUR"]]
    create_table("Fees", ["Paid"], by=None, rows=rows, kinds={"Paid": CellKind("money")})
    assert '"Paid EUR" REAL, "Paid JPY" REAL' in build_tool(action("fees")).description
    assert values('SELECT SUM("Paid EUR"), SUM("Paid JPY") FROM Fees', "fees") == [[12.75, 1300]]
    assert "different currencies" in ask("SELECT SUM(CAST(Paid AS REAL)) FROM Fees", "fees").value


@pytest.mark.one_mode
def test_figures_beside_a_column_of_currencies_are_added_up_only_by_it():
    create_table("Fees", ["Paid", "In"], by=None, rows=[["12.50", "EUR"], ["1300", "JPY"], ["0.25", "EUR"]])
    assert 'filter them by "In"' in ask("SELECT SUM(Paid) FROM Fees", "fees").value
    assert values('SELECT SUM(Paid) FROM Fees GROUP BY "In" ORDER BY 1', "fees") == [[12.75], [1300]]


@pytest.mark.one_mode
def test_a_sum_that_meets_two_currencies_fails_however_the_query_names_them():
    rows = [["12.50", "EUR"], ["1300", "JPY"], ["0.25", "eur"]]
    create_table("Fees", ["Paid", "Code"], by=None, rows=rows)
    mixed = [
        "SELECT Code, SUM(Paid) FROM Fees",
        "SELECT ROUND(AVG(DISTINCT f.Paid * 2), 2) FROM Fees f WHERE Code IN ('EUR', 'JPY')",
        "SELECT SUM(part) FROM (SELECT TOTAL(Paid) AS part FROM Fees GROUP BY Code)",
        "WITH total(part, Code) AS (SELECT SUM(Paid), Code FROM Fees GROUP BY Code) SELECT SUM(part) FROM total",
        "SELECT SUM(Paid) OVER (ORDER BY Code) FROM Fees",
        "SELECT SUM(Paid) OVER (ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING), Code FROM Fees",
        "SELECT SUM(b.Paid) FROM Fees, Fees b WHERE Fees.Code = 'JPY'",
    ]
    for query in mixed:
        result = ask(query, "fees")
        assert result.outcome == "error" and "different currencies" in result.value, query
    apart = {
        "SELECT SUM(Paid) FROM Fees WHERE Code = 'EUR'": [[12.75]],
        "SELECT SUM(Paid) FROM Fees WHERE Paid < 100": [[12.75]],
        "SELECT SUM(IIF(Code = 'JPY', Paid, 0)), SUM(Paid > 1) FROM Fees": [[1300, 2]],
        "SELECT SUM(Paid) OVER (PARTITION BY Code) FROM Fees ORDER BY 1": [[12.75], [12.75], [1300]],
        "SELECT SUM(a.Paid) FROM Fees a JOIN Fees b ON a.Paid = b.Paid GROUP BY b.Code": [[12.75], [1300]],
    }
    assert {query: values(query, "fees") for query in apart} == apart
