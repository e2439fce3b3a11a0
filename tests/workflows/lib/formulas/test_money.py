"""Money and typed text in formulas and conditions."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workflows.lib.formulas.amounts import result_as_json
from workflows.lib.formulas.coercion import TypedText
from workflows.lib.formulas.comparing import Undecidable, compare
from workflows.lib.formulas.evaluate import Scope, evaluate
from workflows.lib.formulas.exact import FormulaError
from workflows.lib.formulas.parse import parse
from workflows.lib.region import NO_REGION, Region

pytestmark = pytest.mark.one_mode
GERMANY = Region("de_DE")


def money(amount, currency="EUR"):
    return {"amount": amount, "currency": currency}


VALUES = {
    "price": money("249.90"),
    "yen": money("500", "JPY"),
    "loonies": money("10.00", "CAD"),
    "prices": [money("0.10"), money("0.20")],
    "rows": [{"Total": money("10.00")}, {"Item": "b.pdf", "Did not finish": "Skipped."}, {"Total": money("2.50")}],
    "mixed": [{"Total": money("10.00")}, {"Total": money("500", "JPY")}],
    "typed": TypedText("1.000 pieces"),
    "tags": ["unpaid", "late"],
    "day": "2030-04-03",
}


def result(formula, region=NO_REGION, values=VALUES):
    tree = parse(formula.replace("<<", "{{v.").replace(">>", "}}"))
    return result_as_json(evaluate(tree, Scope({"v": values}, region=region)), region)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("<<price>> * 2 + 0.2", money("500.00")),
        ("-<<price>> * 19%", money("-47.481")),
        ("ROUND(<<price>> * 19%, 2)", money("47.48")),
        ("(<<price>> + 0.1) / 3", money("83.33")),
        ("<<yen>> / 3 * 3", money("500", "JPY")),
        ('<<price>> / "€2"', 124.95),
        ("SUM(<<prices>>)", money("0.30")),
        ('SUM(<<rows>>, "Total")', money("12.50")),
        ('AVERAGE(<<rows>>, "Total")', money("6.25")),
        ("MIN(<<price>>, 100) + MAX(<<prices>>)", money("100.20")),
        ('<<loonies>> + "$5"', money("15.00", "CAD")),
        ('MONEY(AMOUNT(<<yen>>) * 0.006, "eur")', money("3.00")),
        ('CURRENCY("£3") & CURRENCY(<<yen>>)', "GBPJPY"),
        ('"Pay " & <<price>>', "Pay €249.90"),
        ('"£150" * 2', 300),
        ('AND(<<price>> = "249,90 €", <<price>> > 200, <<price>> <> "", <<day>> = "3 April 2030")', True),
        ('CONTAINS(<<tags>>, "paid")', False),
        ('CONTAINS(<<tags>>, "LATE")', True),
    ],
)
def test_money_keeps_its_currency_and_its_digits(formula, expected):
    assert result(formula) == expected


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("<<price>> + <<yen>>", "249.90 EUR and 500 JPY are in different currencies"),
        ('SUM(<<mixed>>, "Total")', "different currencies"),
        ('MAX("€5", 7, "¥500")', "different currencies"),
        ('"£199" > "$200"', "different currencies"),
        ('SUM("$1", "1 CAD", "1 USD")', "different currencies"),
        ("<<price>> = <<yen>>", "different currencies"),
        ('MONEY(<<price>>, "USD")', "different currencies"),
        ("<<price>> * <<price>>", "money by money"),
        ("1 / <<price>>", "a number by money"),
        ('MONEY("12 kr")', "could be SEK or NOK"),
        ("MONEY(12)", "names no currency"),
        ('MONEY(12, "Euros please")', "is not a currency"),
        ("ADD_DAYS(<<day>>, <<yen>>)", "is not a whole number"),
        ("LEFT(<<typed>>, 5) * 2", "could be 1.000 or 1000"),
        ("<<price>> > €200", 'in quotes, as in "€200"'),
    ],
)
def test_what_would_be_a_guess_is_refused_with_its_cause(formula, cause):
    with pytest.raises(FormulaError, match=cause):
        result(formula)


def test_the_region_settles_a_builders_text_and_writes_for_people_only_where_asked():
    assert result('"1.300" + 1', GERMANY) == 1301
    assert result('DAYS_BETWEEN("03/04/2030", <<day>>)', GERMANY) == 0
    assert result('<<day>> & "/" & 0.5', GERMANY) == "2030-04-03/0.5"
    assert result('TEXT(<<day>>) & " " & TEXT(1/2) & " " & <<price>>', GERMANY) == "03.04.2030 0,5 249,90\xa0€"
    with pytest.raises(FormulaError, match="different currencies"):
        result('<<loonies>> > "$5"', Region("en_US"))


@pytest.mark.parametrize(
    ("value", "test", "against", "holds"),
    [
        (money("249.90"), "over", "€200", True),
        (money("249.90"), "at_most", "249.9", True),
        (money("249.90"), "is", "249,90 EUR", True),
        (money("249.90"), "is", "free", False),
        ("¥1,000", "over", money("999", "JPY"), True),
        (money("1000.00"), "under", TypedText("1.001", GERMANY), True),
        (TypedText("1.000"), "is", "5", False),
        (TypedText("1.234"), "is", "1.234", True),
        (["unpaid"], "contains", "paid", False),
        (["unpaid", " Paid"], "contains", "paid", True),
        ([112, 305], "lacks", "12", True),
        ([{"status": "paid"}], "contains", "paid", True),
        ([{"status": "unpaid"}], "contains", "status", False),
        ([money("5.00"), money("500", "JPY")], "contains", "¥500", True),
        ("31 Dec 2030", "is", "2030-12-31", True),
        ("2030-12-31T09:00:00", "is", "31.12.2030 9:00", True),
        ("2030-12-31 09:00", "is", "2030-12-31", False),
        ("03/04/2030", "is", "2030-05-05", False),
        ("2030-04-03", "one_of", TypedText("01/04/2030, 03/04/2030", GERMANY), True),
        (2.5, "one_of", TypedText("1,5; 2,5", GERMANY), True),
        ("102", "one_of", TypedText("101,102,103", GERMANY), True),
        ("10-20-30", "is", "20-10-30", False),
        ("Cafe\u0301", "is", "CAFÉ", True),
        ("Cafe\u0301", "contains", "cafe", False),
        ("Café", "is", "Cafe", False),
    ],
)
def test_conditions_compare_values_and_not_spellings(value, test, against, holds):
    assert compare(value, test, against) is holds


@pytest.mark.parametrize(
    ("value", "test", "against"),
    [
        ("£199", "over", "$200"),
        (money("199.00", "GBP"), "is_not", "€199"),
        (TypedText("1.000"), "over", "200"),
        (TypedText("1.000"), "is", "1000"),
        ("€1.500", "over", "200"),
        ("03/04/2030", "is", "2030-04-03"),
        (["03/04/2030"], "lacks", "2030-04-03"),
    ],
)
def test_a_condition_that_depends_on_a_guess_is_undecidable(value, test, against):
    with pytest.raises(Undecidable):
        compare(value, test, against)


@given(st.lists(st.decimals(-(10**20), 10**20, places=2), min_size=1, max_size=8))
def test_a_sum_of_money_is_exact_at_any_size(amounts):
    total = result("SUM(<<all>>)", values={"all": [money(f"{amount:f}") for amount in amounts]})
    assert (Decimal(total["amount"]), total["currency"]) == (sum(amounts), "EUR")
