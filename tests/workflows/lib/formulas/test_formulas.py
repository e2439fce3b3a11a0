import operator
from contextlib import suppress
from datetime import datetime
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workflows.lib.formulas.amounts import result_as_json
from workflows.lib.formulas.evaluate import Scope, check, evaluate
from workflows.lib.formulas.exact import FormulaError, format_fraction
from workflows.lib.formulas.functions import FUNCTIONS
from workflows.lib.formulas.parse import parse
from workflows.lib.values import as_text

pytestmark = pytest.mark.one_mode
VALUES = {
    "price": "1.234,50 €",
    "rate": "20%",
    "small": 0.1,
    "id": "00123",
    "blank": "",
    "either": "1,234",
    "sly": '1) + LEN("x',
    "list": [1, "2.50", 0.1],
    "none": [],
    "rows": [{"unit_price": "19.99"}, {"unit_price": "0.01"}],
    "day": "31/01/2028",
    "vague": "03/04/2030",
    "huge": "1e999",
    "long": "x" * 60_000,
}


def result(formula, places=None, values=VALUES):
    tree = parse(formula.replace("<<", "{{v.").replace(">>", "}}"))
    check(tree, ["net_total"])
    return result_as_json(evaluate(tree, Scope({"v": values}, {"net_total": Fraction(1, 3)})), places=places)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("=<<small>> + 0.2", 0.3),
        ("2 + 3 × -4 - 1 - 1", -12),
        ("<<price>> * (1 + <<rate>>) * 50%", 740.7),
        ("Net total * 3 + [net total] * 3", 2),
        ("2 / 3", 0.666666666666667),
        ("12345678901234567890 + 0.5", "12345678901234567890.5"),
        ("1 / 10000000", "0.0000001"),
        ("round(2.675; 2) & ROUND(-2.5) & ROUND(1250, -2)", "2.68-31300"),
        ("ABS(-2) + MOD(7, 4) + MIN(3, <<list>>) + MAX(<<list>>)", 7.6),
        ('FIRST(<<rows>>, "Unit price") > 0', True),
        ('FIRST(<<none>>, "Amount") & CURRENCY(12)', ""),
        ('SUM(<<rows>>, "Unit price") + COUNT(<<rows>>) + SUM(<<none>>, "Amount") + AVERAGE(1, 2)', 23.5),
        ("IF(IS_EMPTY(<<blank>>), 0, <<blank>> * 2)", 0),
        ('AND(<<id>> <> 123, " A" = "a", <<price>> = 1234.5, NOT(<<blank>> = 0), OR(FALSE, 2 >= 2))', True),
        ('"Order <<id>>: ""ok"""', 'Order 00123: "ok"'),
        ("UPPER(LEFT(“abc”, 2)) & RIGHT(<<id>>, 3) & RIGHT(<<id>>, 0) & LEN(TRIM(' a  b '))", "AB1233"),
        ('REPLACE(JOIN(<<list>>, "|"), "|", LOWER("X")) & CONTAINS("Broken", "BROKE")', "1x2.50x0.1Yes"),
        ("<<sly>>", '1) + LEN("x'),
        ("ADD_MONTHS(<<day>>, 1)", "2028-02-29"),
        ("ADD_DAYS(<<day>>, -31)", "2027-12-31"),
        ('DAYS_BETWEEN(<<day>>, "1 March 2028")', 30),
        ('<<day>> < "2028-02-01"', True),
    ],
)
def test_formulas_work_as_in_a_spreadsheet(formula, expected):
    assert as_text(found := result(formula)) == as_text(expected)
    assert type(found) is type(expected)


def test_decimal_places_are_kept():
    assert [result(one, 2) for one in ("19.9", "19.945", "20", "-0.001")] == ["19.90", 19.95, "20.00", "0.00"]


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_today_is_that_of_the_time_zone(zone):
    before = datetime.now(ZoneInfo(zone)).date().isoformat()
    assert before <= result(f'TODAY("{zone}")') <= datetime.now(ZoneInfo(zone)).date().isoformat()


@pytest.mark.parametrize(
    ("formula", "told"),
    [
        ("(1 + 2", "closing bracket is missing"),
        ("1 +", "missing at the end"),
        ("{{a.b}} {{a.c}}", "missing before an inserted value"),
        ("1,5 * 2", "decimals with a point"),
        ("MIN({{a.b}}, 1,500)", "one number or two"),
        ("{{a.b}} > 2030-12-31", "looks like a date"),
        ("RUOND(1)", "Did you mean ROUND"),
        ("ROUND()", r"ROUND\(number, places\)"),
        ("add_days", r"ADD_DAYS\(date, days\)"),
        ("10 % 3", "MOD"),
        ("1 < 2 < 3", "two values at a time"),
        ("{{a.b}} > 1 and {{a.b}} < 5", r"AND\(test"),
        ("total * 2", "No row above is called “total”"),
        ("{{a.b}} / (1 - 1)", "divides by zero"),
        ('{{a.b}} + "ten"', "“ten” is not a number"),
        ("TODAY() + {{a.b}}", "ADD_DAYS"),
        ("TODAY() + 30", "ADD_DAYS"),
        ('TODAY("../etc")', "not a time zone"),
        ('ADD_MONTHS("2030-01-01", 9999999999999)', "years 1 to 9999"),
        ('ADD_DAYS("2030-01-01", 9999999999999)', "years 1 to 9999"),
        ("(" * 900 + "1" + ")" * 900, "Split it"),
        ("1+" * 900 + "1", "Split it"),
        ("-" * 1900 + "1", "Split it"),
        ("9" * 31, "too large"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes_are_found_before_there_are_values(formula, told):
    with pytest.raises(FormulaError, match=told):
        check(parse(formula), [])


@pytest.mark.parametrize(
    ("formula", "told"),
    [
        ("1 + <<blank>>", "An empty value is not a number.*v.blank"),
        ("1 < <<either>>", "“1,234” could be 1234 or 1.234.*v.either"),
        ("1234 = <<either>>", "could be 1234 or 1.234"),
        ("(<<sly>>) * 1", "is not a number.*v.sly"),
        ("ADD_DAYS(<<vague>>, 1)", "could be 3 April 2030 or 4 March 2030.*v.vague"),
        ("SUM(<<rows>>)", "name the column"),
        ('SUM(<<rows>>, "Total")', "Row 1 .* “Total”"),
        ("MAX(<<none>>)", "list is empty"),
        ("<<gone>> & 1", "no value for “v.gone”"),
        ("<<huge>> + 1", "too large"),
        ('REPLACE(<<long>>, "x", <<long>>)', "more than 100,000 characters"),
    ],
)
def test_a_value_that_does_not_fit_is_named(formula, told):
    with pytest.raises(FormulaError, match=told):
        result(formula)


DECIMALS = st.decimals(-999, 999, places=3)
SIGNS = {"+": (1, operator.add), "-": (1, operator.sub), "*": (2, operator.mul), "/": (2, operator.truediv)}


def combined(left, sign, right):
    """(text, how tightly it binds, value), with only the brackets that are needed."""
    binding, work = SIGNS[sign]
    if sign == "/" and not right[2]:
        return left
    one, other = left[0] if left[1] >= binding else f"({left[0]})", right[0] if right[1] > binding else f"({right[0]})"
    return f"{one} {sign} {other}", binding, work(left[2], right[2])


@given(
    st.recursive(
        DECIMALS.map(lambda number: (f"{number:f}", 3, Fraction(number))),
        lambda inner: st.builds(combined, inner, st.sampled_from(sorted(SIGNS)), inner),
        max_leaves=8,
    )
)
def test_arithmetic_is_exact(case):
    assert evaluate(parse(case[0]), Scope()) == case[2]


@given(DECIMALS, DECIMALS, st.integers(0, 4))
def test_rounding_and_writing_agree_with_decimal(one, other, places):
    product = Context(50).multiply(one, other)
    assert Decimal(as_text(result(f"{one:f} * {other:f}"))) == product
    expected = product.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP)
    assert format_fraction(Fraction(product), places) == f"{expected if expected else abs(expected):f}"


ATOMS = st.sampled_from(["0", "-1.5", "9" * 29, '"a"', "TRUE", "Net total", *(f"<<{name}>>" for name in VALUES)])
CALLS = st.recursive(
    ATOMS,
    lambda inner: (
        st.builds("{}({})".format, st.sampled_from(sorted(FUNCTIONS)), st.lists(inner, max_size=3).map(", ".join))
        | st.builds("({} {} {})".format, inner, st.sampled_from([*"+-*/&=<", "<>"]), inner)
    ),
    max_leaves=5,
)


@given(st.lists(CALLS | st.text("()[]{}\"',.%+-<=1a é\x00", max_size=12), min_size=10, max_size=10))
def test_any_formula_gives_a_value_that_can_be_stored_or_a_plain_refusal(formulas):
    for formula in formulas:
        with suppress(FormulaError):
            assert isinstance(result(formula), str | int | float | list)
