import random
import sqlite3
from decimal import Decimal

import pytest

from workflows.tools.sql.query import BINARY_SUMS, BadQuery, Query

pytestmark = pytest.mark.one_mode
COLUMNS = ["qty", "price", "total", "end", "offset", "name"]
LINES = [(3, "0.1", "0.3", 5, 2, "12abc"), (3, "19.99", "59.97", 7, 0, None), (1, "39.73", "39.73", -9, 4, "x")]


def database_of(lines=LINES):
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE t (qty INTEGER, price REAL, total REAL, end INTEGER, offset INTEGER, name TEXT)")
    database.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?, ?)", lines)
    return database


def run(query, lines=LINES):
    return Query(query, {"t": COLUMNS}, 30).run(database_of(lines))


def values(query, lines=LINES):
    return [list(row.values()) for row in run(query, lines)[0]]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT 0.1 + 0.2 = 0.3, 1.1*1.1 > 1.21, 100000000.1 - 100000000 = .1, (1 / 3.0) * 3 = 1", [[1, 0, 1, 1]]),
        ("SELECT COUNT(*) FROM t WHERE qty * price <> total", [[0]]),
        ("SELECT CAST(price * 100 AS INTEGER) FROM t", [[10], [1999], [3973]]),
        ("SELECT SUM(qty*t.price) FROM t GROUP BY 'all' HAVING SUM(qty * price) = 100", [[100]]),
        ("SELECT TOTAL(0.1) = 0.3, TOTAL(qty) / 2, TOTAL(qty) FILTER (WHERE 0) FROM t", [[1, 3.5, 0]]),
        ("SELECT SUM(0.1) OVER (ORDER BY price) = 0.3, AVG(0.1) OVER () = 0.1 FROM t", [[0, 1], [0, 1], [1, 1]]),
        ("SELECT SUM(price) OVER (ROWS 1 PRECEDING) IN (0.1, 20.09, 59.72) FROM t", [[1]] * 3),
        ("SELECT TOTAL(qty) OVER (), SUM(qty) OVER () FROM t WHERE 0", []),
        ("SELECT CASE WHEN end - 1 > 4 THEN 0.1 ELSE end END * 3 = 0.3 FROM t", [[0], [1], [0]]),
        ("WITH total(n) AS (SELECT 0.1 * 3) SELECT n = 0.3, total.* FROM total", [[1, 0.3]]),
    ],
)
def test_decimals_compare_as_they_are_written(query, expected):
    assert values(query) == expected


def test_no_price_times_a_quantity_misses_its_total():
    chance = random.Random(4)
    prices = [(chance.randrange(1, 999), Decimal(chance.randrange(10**8)) / 100) for _ in range(2000)]
    lines = [(qty, str(price), str(qty * price), 0, 0, "") for qty, price in prices]
    wrong = "qty * price <> total OR total / qty <> price OR total - (qty - 1) * price <> price"
    assert values(f"SELECT COUNT(*) FROM t WHERE {wrong}", lines) == [[0]]


def test_columns_keep_the_names_that_were_written():
    rows, _ = run("SELECT qty*price, TOTAL(qty) /* all */ + 1, '1+1' FROM t WHERE end = 5")
    assert rows == [{"qty*price": 0.3, "TOTAL(qty) /* all */ + 1": 4, "'1+1'": "1+1"}]


def test_what_cannot_be_exact_is_said():
    assert run("SELECT SUM(price) FILTER (WHERE qty = 1) OVER (ORDER BY price) FROM t")[1] == BINARY_SUMS
    for query in ("SELECT offset * 2 + 1 FROM t", "SELECT 1 + 2 * offset FROM t", "SELECT qty IN (1) + 1 FROM t"):
        with pytest.raises(BadQuery, match="in double quotes"):
            run(query)
    assert values('SELECT "offset" * 2 + 1 FROM t') == [[5], [1], [9]]


def test_where_binary_is_exact_too_the_result_is_sqlites_own():
    chance = random.Random(9)
    leaves = ["qty", "t.end", '"offset"', "name", "NULL", "0", "7", "2.5", "'4'", "0x10", "1e+1", "x'33'"]
    forms = ["{} + {}", "{}-({})", "{} * {}", "{} % {}", "({}) / 4 - {}", "- {} + ~{}", "{} + qty || end * {}"]
    forms += ["{} < {}", "abs({}) * {}", "{} & {}", "CASE {} WHEN 7 THEN {} ELSE end END", "(SELECT {}) - {}"]
    forms += ["{} / 0 IS {}", "{} COLLATE NOCASE * {}", "{} AND-({})", "{} BETWEEN-1 AND {}", "{} -- a + b\n + {}"]

    def expression(depth):
        return chance.choice(forms).format(*map(expression, [depth - 1] * 2)) if depth else chance.choice(leaves)

    for _ in range(400):
        query = f"SELECT v, typeof(v) FROM (SELECT 0 + {expression(chance.randint(1, 3))} AS v FROM t)"
        assert values(query) == [pytest.approx(list(row)) for row in database_of().execute(query)], query
