from datetime import UTC, datetime
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.files import action, block, chain
from workflows.lib.formulas.amounts import result_as_json
from workflows.lib.formulas.evaluate import Scope, check, evaluate
from workflows.lib.formulas.exact import FormulaError
from workflows.lib.formulas.parse import parse, paths_in

pytestmark = pytest.mark.one_mode
NOW = datetime(2030, 3, 31, 23, 30, 5, 99, UTC)
VALUES = {
    "lines": [{"sku": "A1", "price": 0.1, "tags": ["sale"]}, {"sku": "B2", "price": 0.2, "tags": []}],
    "fees": [{"amount": "1.50", "currency": "EUR"}, {"amount": "2.00", "currency": "EUR"}],
    "skus": ["B2", "a1"],
    "none": [],
    "null": None,
    "cards": {"card 7": {"left": 30}},
    "card": "card 7",
    "many": list(range(1000)),
}


def tree(formula):
    return parse(formula.replace("<<", "{{v.").replace(">>", "}}"))


def result(formula, values=VALUES, **outputs):
    check(tree(formula), [])
    return result_as_json(evaluate(tree(formula), Scope({"v": values, **outputs}, now=lambda: NOW)))


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ('ONE_OF(" paid", "sent", "Paid")', True),
        ('ONE_OF("paid", "unpaid", <<none>>)', False),
        ('ONE_OF("A1", <<skus>>)', True),
        ('ONE_OF("A1", <<lines>>)', False),
        ("ALL(<<lines>>, ONE_OF({{item.sku}}, <<skus>>))", True),
        ("ALL(<<lines>>, {{item.price}} > 0.1)", False),
        ("AND(ALL(<<none>>, FALSE), NOT(ANY(<<none>>, TRUE)))", True),
        ("ALL(<<skus>>, ANY(<<lines>>, {{item.sku}} = {{outer.value}}))", True),
        ('COUNT_IF(<<lines>>, ANY({{item.tags}}, {{item.value}} = "sale"))', 1),
        ("SUM_IF(<<lines>>, TRUE, {{item.price}} * 3)", 0.9),
        ("SUM_IF(<<fees>>, {{item.value}} > 1.5, {{item.value}})", {"amount": "2.00", "currency": "EUR"}),
        ("SUM(EACH(<<fees>>, {{item.value}} * 2))", {"amount": "7.00", "currency": "EUR"}),
        ('LAST(FILTER(<<lines>>, {{item.price}} < 0.2), "sku") & LAST(<<skus>>) & LAST(<<none>>)', "A1a1"),
        ('EACH(PAIRS(<<skus>>, <<lines>>), "{{item.first}}/{{item.second.sku}}")', ["B2/A1", "a1/B2"]),
        ('PART(<<cards>>, <<card>>, "left") + PART(<<lines>>, 2, "price")', 30.2),
        ('OR(HAS(<<nothing>>), HAS(<<null>>), HAS(<<none>>), HAS(PART(<<cards>>, "card 8")))', False),
        ("IF_MISSING(<<nothing>>, 1) + IF_MISSING(<<null>>, 2) + IF_MISSING(0, 4)", 3),
        ('AND(STARTS_WITH(<<card>>, "CARD"), ENDS_WITH(<<card>>, 7), NOT(ENDS_WITH(<<card>>, " ")))', True),
        ("NOW()", "2030-03-31T23:30:05+00:00"),
        ('TODAY() & " " & TODAY("Berlin")', "2030-03-31 2030-04-01"),
        ('HOURS_BETWEEN("2030-03-30T23:30:05Z", NOW())', 24),
        ('HOURS_BETWEEN("2030-03-31", "31 March 2030, 2:30 pm")', 14.5),
        ('HOURS_BETWEEN("2030-03-31T10:00+02:00", "2030-03-31 10:00")', 2),
        ('HOURS_BETWEEN(TIME("2030-03-31 01:00", "Berlin"), TIME("2030-03-31 04:00", "Berlin"))', 2),
        ("TIME(1900000000)", "2030-03-17T17:46:40+00:00"),
        ('ADD_HOURS("2030-12-31 23:00", 1.5)', "2031-01-01T00:30:00+00:00"),
        ('"2030-03-31 23:30" < NOW()', True),
        ('"2030-03-31" < NOW()', False),
    ],
)
def test_results(formula, expected):
    assert result(formula) == expected


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("ALL(<<card>>, TRUE)", "“card 7” is not a list"),
        ("ALL(<<null>>, TRUE)", "An empty value is not a list"),
        ("ALL(<<lines>>, {{item.size}} > 1)", "An item of the list has no “size”"),
        ("ALL(<<lines>>, {{item.sku}} > 1)", "It comes from “item.sku”"),
        ("ALL(<<lines>>, {{item.price}} + 1)", "where a test is needed"),
        ('PART(<<cards>>, "card 8")', "no part called “card 8”"),
        ("PAIRS(<<skus>>, <<none>>)", "2 and 0 items"),
        ("IF_MISSING(<<card>> + 1, 0)", "is not a number"),
        ("EACH(<<many>>, <<many>>)", "one value for each item"),
        ("ALL(<<many>>, ALL(<<many>>, TRUE))", "more than 200,000 steps"),
        ("NOW() - 1", "ADD_HOURS"),
        ("HOURS_BETWEEN(2030, NOW())", "is not a date"),
        ('TIME("2030-01-01 10:00+99:00")', "is not a time"),
        ('TIME(NOW(), "Mars")', "not a time zone"),
    ],
)
def test_mistakes(formula, words):
    with pytest.raises(FormulaError, match=words):
        result(formula)


def test_outside_a_list_item_is_the_block_of_that_name():
    formula = "{{item.n}} + SUM_IF({{item.list}}, TRUE, {{item.n}} * {{outer.n}})"
    assert result(formula, item={"n": 1, "list": [{"n": 20}]}, outer={"n": 2}) == 41
    assert list(paths_in(tree(formula))) == ["item.n", "item.list", "outer.n"]


NUMBERS = st.integers(-(10**17), 10**17) | st.decimals(-1000, 1000, places=2).map(float)


@given(st.lists(NUMBERS, max_size=6), NUMBERS)
def test_the_functions_of_lists_agree_with_exact_arithmetic(numbers, limit):
    passing = [Fraction(str(number)) for number in numbers if Fraction(str(number)) <= Fraction(str(limit))]
    scope = Scope({"v": {"list": numbers, "limit": limit}})
    test = "<<list>>, {{item.value}} <= <<limit>>"
    formulas = f"COUNT_IF({test})", f"SUM_IF({test}, {{{{item.value}}}})", f"ANY({test})", f"ALL({test})"
    expected = [len(passing), sum(passing), bool(passing), len(passing) == len(numbers)]
    assert [evaluate(tree(formula), scope) for formula in formulas] == expected


def test_calculate_publishes_and_runs_a_formula_with_items(site, mock):
    mock.tools["lines"] = lambda _: {"lines": [{"price": 4}, {"price": 6}]}
    rows = [{"name": "Dear", "formula": "COUNT_IF({{tool.result.lines}}, {{item.price}} > 5)"}]
    blocks = block("tool", tools=["lines"]), block("calculate", rows=rows), block("end", output="{{calculate.dear}}")
    assert site.start(site.publish(chain(*blocks, actions=[action(mock, "lines")])), "How many?").output() == 1
