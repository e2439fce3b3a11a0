from dataclasses import dataclass, field
from datetime import UTC, datetime

import pytest
from pydantic import ValidationError

from workflows.graph.business_rules import BusinessRule
from workflows.graph.rule_check import LookupFailed, check_rule
from workflows.lib.region import NO_REGION

pytestmark = pytest.mark.one_mode
ANN = {"id": "C-1", "email": "ann@example.com", "name": ""}
ORDER = {"order": {"tool": "get", "arguments": {"id": "{{call.order}}"}}}
RECORDS = {
    "A17": {"Unit price": {"amount": "22.50", "currency": "EUR"}, "email": "", "owner": "C-1", "skus": ["S1", "S2"]},
    "C-1": {"tier": "gold"},
    "S1": {"in stock": True},
    "S2": {"in stock": False},
    "state": "packed",
    "lines": [{"n": 2}],
}


@dataclass
class Shop:
    made: list = field(default_factory=list)
    requester: dict | None = None
    asked: list = field(default_factory=list)
    region = NO_REGION
    now = datetime(2030, 1, 31, tzinfo=UTC)

    def look_up(self, tool, arguments):
        self.asked.append(arguments)
        if arguments["id"] not in RECORDS:
            raise LookupFailed("There is no such record.")
        return RECORDS[arguments["id"]]

    def counted_calls(self, tally, subject):
        return [tally.amounts(call) for call in self.made if tally.subject(call, self.requester) == subject]

    def calls_of_conversation(self, tool):
        return self.made if tool == "refund" else []


def rule(require, lookups=ORDER):
    return BusinessRule(name="A rule", tool="refund", lookups=lookups, require=require)


def refund(amount, order="A17", **more):
    return {"order": order, "amount": amount, **more}


@pytest.mark.parametrize(
    ("made", "call", "outcome", "total"),
    [
        ([refund(20), refund(99, "B22")], refund(2.5), "kept", 22.5),
        ([refund(20, " a17")], refund("2.51"), "broken", 22.51),
        ([refund(20), refund(-20)], refund(20), "broken", 40),
        (
            [refund("€20")],
            refund({"amount": "2.00", "currency": "EUR"}),
            "kept",
            {"amount": "22.00", "currency": "EUR"},
        ),
        ([refund("1 USD")], refund("1 EUR"), "undecidable", None),
        ([refund(1, currency="usd")], refund(1, currency="eur"), "undecidable", None),
        ([], refund(1, currency="gbp"), "undecidable", "1.00 GBP"),
        ([], refund("1.000"), "undecidable", None),
        ([], refund(True), "undecidable", None),
        ([], {"order": "A17"}, "undecidable", None),
    ],
)
def test_a_total_is_of_one_record_and_one_currency(made, call, outcome, total):
    verdict = check_rule(rule("{{total.amount}} <= {{order.unit_price}}"), call, Shop(made))
    assert (verdict.outcome, verdict.values.get("total.amount")) == (outcome, total)


def test_counts_the_day_and_the_conversation():
    formula = (
        "AND({{count.calls}} = 2, {{today.count}} = 3, {{today.total.amount}} = 7, COUNT({{earlier.verify}}) = 0, "
        "ANY({{earlier.refund}}, {{item.amount}} = 2))"
    )
    made = [refund(1), refund(2, "B22")]
    assert check_rule(rule(formula), refund(4), Shop(made, ANN)).outcome == "kept"
    assert check_rule(rule(formula), refund(4), Shop(made)).reason == "The requester is not verified."


@pytest.mark.parametrize("requester", [None, {"id": "C-2"}, {"id": "C-2", "email": ""}, {"id": "C-2", "email": None}])
def test_nobody_owns_a_record_by_an_empty_cell(requester):
    verdict = check_rule(rule("{{order.email}} = {{requester.email}}"), refund(1), Shop([], requester))
    assert verdict.outcome == "undecidable"


def test_look_ups_use_earlier_ones_and_go_through_lists():
    lookups = ORDER | {
        "owner": {"tool": "get", "arguments": {"id": "{{order.owner}}", "with": {"by": ["{{requester.id}}", 1]}}},
        "goods": {"tool": "get", "each": "{{order.skus}}", "arguments": {"id": "{{item.value}}"}},
        "state": {"tool": "get", "arguments": {"id": "state"}},
        "lines": {"tool": "get", "arguments": {"id": "lines"}},
    }
    formula = (
        'AND({{owner.tier}} = "gold", COUNT_IF({{goods.value}}, {{item.in_stock}}) = 1, {{state.value}} = "packed", '
        '{{lines.0.n}} = 2, DAYS_BETWEEN("2030-01-01", TODAY()) = 30)'
    )
    shop = Shop([], ANN)
    assert check_rule(rule(formula, lookups), refund(1), shop).outcome == "kept"
    assert shop.asked[1:4] == [{"id": "C-1", "with": {"by": ["C-1", 1]}}, {"id": "S1"}, {"id": "S2"}]


@pytest.mark.parametrize(
    ("call", "reason"), [(refund(1, "Z9"), "no such record"), ({}, "“call.order”, which has no value")]
)
def test_a_failed_look_up_is_no_missing_part(call, reason):
    verdict = check_rule(rule("NOT(HAS({{order.refunded}}))"), call, Shop())
    assert verdict.is_breach
    assert reason in verdict.reason


def test_a_list_too_long_to_look_up_is_not_begun():
    lookups = {"goods": {"tool": "get", "each": "{{call.skus}}", "arguments": {"id": "{{item.value}}"}}}
    verdict = check_rule(rule("TRUE", lookups), {"skus": ["S1"] * 51}, shop := Shop())
    assert (verdict.outcome, shop.asked) == ("undecidable", [])


@pytest.mark.parametrize(
    ("require", "lookups", "words"),
    [
        ("{{ordr.state}} = 1", ORDER, "there is no “ordr”. It can use order, call"),
        ("{{item.n}} = 1", {}, "inside ALL"),
        ("ALL({{call.a}}, {{outer.n}} = 1)", {}, "inside ALL"),
        ("{{requester.phone}} = 1", {}, "only an id"),
        ("{{count.refunds}} < 2", {}, "count.calls"),
        ("{{today.amount}} < 2", {}, "today.total.INPUT"),
        ("{{call.amount}} + 1", {}, "where a test is needed"),
        ('"{{call.a}} is 1"', {}, "should be a test"),
        ('IF({{call.a}}, "fine", FALSE)', {}, "should be a test"),
        ("", {}, "A value is missing"),
        ("TRUE", {"a": {"tool": "get", "arguments": {"id": ["{{b.id}}"]}}, "b": {"tool": "get"}}, "there is no “b”"),
        ("TRUE", {"a": {"tool": "get", "arguments": {"id": "{{item.id}}"}}}, "no such item"),
        ("TRUE", {"a": {"tool": "get", "arguments": {"id": "{{order}}"}}}, "Double braces"),
        ("TRUE", {"a": {"tool": "get", "each": "1 + 1"}}, "not a list"),
        ("TRUE", {"total": {"tool": "get"}}, "cannot be called"),
    ],
)
def test_a_rule_that_cannot_work_is_refused(require, lookups, words):
    with pytest.raises(ValidationError, match=words):
        rule(require, lookups)


@pytest.mark.parametrize(
    ("field", "own", "recorded", "outcome"),
    [
        ("id", "aB7", "Ab7", "broken"),
        ("id", "1.10", "1.1", "broken"),
        ("id", "7001", 7001, "kept"),
        ("id", "aB7", " aB7", "kept"),
        ("email", "strasse@example.com", "straße@example.com", "broken"),
        ("email", "ann@example.com", "Ann@Example.com", "kept"),
    ],
)
@pytest.mark.parametrize("test", ["{own} = {other}", "{other} = {own}", "CONTAINS({others}, {own})"])
def test_a_requester_does_not_pass_for_one_who_is_spelled_alike(monkeypatch, test, field, own, recorded, outcome):
    monkeypatch.setitem(RECORDS, "A17", {"owner": recorded, "owners": [recorded]})
    require = test.format(own=f"{{{{requester.{field}}}}}", other="{{order.owner}}", others="{{order.owners}}")
    assert check_rule(rule(require), refund(1), Shop(requester=ANN | {field: own})).outcome == outcome
