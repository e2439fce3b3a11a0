"""The drop-downs write a rule's formula, are read back from it, and are said as a sentence."""

import random

import pytest

from workflows.graph.business_rules import BusinessRule
from workflows.graph.rule_conditions import COMPARISONS, Condition, Conditions, read_formula, write_formula
from workflows.graph.rule_sentence import rule_sentence
from workflows.lib.formulas.evaluate import Scope, evaluate
from workflows.lib.formulas.parse import parse, paths_in

PATHS = ["call.amount", "order.rows.0.status", "requester.email", "total.amount", "today.total.amount", "a.b"]
PIECES = [
    '"',
    '""',
    "'",
    "“",
    "{{",
    "}}",
    "{",
    "{{call.amount}}",
    ")",
    ", ",
    "&",
    "a",
    "b",
    "TRUE",
    "\\1",
    "é",
    "%",
    "-",
]
FIGURES = ["100", "007", "12.5", "12.50", "1.300", "1,300", "-5", "0", "1", "2030-12-31", "€200", "1e5", "9" * 40]


def typed_text(chance):
    text = "".join(chance.choices(PIECES + FIGURES, k=chance.randint(1, 4))).strip()
    return chance.choice([text, chance.choice(FIGURES)])


def any_condition(chance):
    name = chance.choice(list(COMPARISONS))
    operand = COMPARISONS[name].operand
    if COMPARISONS[name].kinds == ("calls",):
        return Condition("earlier.get_order", name)
    quantifier = chance.choice(["", "", "each", "any", "none"])
    path, items_of = ("item.sku", "order.lines") if quantifier else (chance.choice(PATHS), "")
    if operand == "list" or (operand not in ("", "lines") and chance.random() < 0.4):
        return Condition(path, name, chance.choice(PATHS), (), quantifier, items_of)
    count = {"": 0, "lines": chance.randint(1, 3)}.get(operand, 1)
    return Condition(path, name, "", tuple(typed_text(chance) for _ in range(count)), quantifier, items_of)


def test_any_rows_are_read_back_from_their_formula():
    chance = random.Random(15)
    for _ in range(600):
        must, when = (tuple(any_condition(chance) for _ in range(chance.randint(least, 3))) for least in (1, 0))
        rows = Conditions(must, when, len(must) > 1 and chance.random() < 0.3)
        assert read_formula(write_formula(rows)) == rows


def test_what_is_typed_stays_a_value():
    chance = random.Random(16)
    for _ in range(400):
        typed = f"x{typed_text(chance)}"
        tree = parse(write_formula(Conditions((Condition("call.note", "is", typed=(typed,)),))))
        assert list(paths_in(tree)) == ["call.note"]
        assert evaluate(tree.values[1], Scope()) == typed


@pytest.mark.parametrize(
    "formula",
    [
        "{{call.amount}} <= {{order.price}} * 2",
        "{{call.amount}} <= 1.125",  # between quotes, a region may read that as 1125
        '{{call.note}} = " padded"',
        '{{call.note}} = "for {{call.id}}"',
        'AND({{call.a}} = 1, OR({{call.b}} = 2, {{call.c}} = "3"))',
        "IF({{call.a}} = 1, {{call.b}} = 2, 1)",
        "IF({{call.a}} = 1, {{call.b}} = 2, FALSE)",
        'ONE_OF({{call.a}}, "x", {{call.b}})',
        "ALL({{call.lines}}, {{call.a}} = 1)",
        "AND(",
    ],
)
def test_another_formula_is_not_taken_for_rows(formula):
    assert read_formula(formula) is None


@pytest.mark.parametrize(
    ("require", "words"),
    [
        (
            'AND({{order.rows.0.status}} = "delivered", {{total.amount}} <= {{order.price}})',
            "The order’s status must be “delivered”, and the total amount of all calls for that order must be at most "
            "the order’s price",
        ),
        (
            "IF({{call.amount}} > 20, DAYS_BETWEEN({{order.sent_on}}, TODAY()) <= 1, TRUE)",
            "When the call’s amount is more than 20, then the order’s sent on must be at most 1 day ago",
        ),
        ('{{order.refunded}} = ""', "The order’s refunded must be blank"),
        ("{{today.count}} <= 3", "The number of the requester’s calls today must be at most 3"),
        ("COUNT({{earlier.get_order}}) > 0", "An earlier Get order call must have been made"),
        (
            'ALL({{order.lines}}, NOT(ONE_OF({{item.kind}}, "food", "gift card")))',
            "For each of the order’s lines, its kind must be none of “food”, “gift card”",
        ),
        (
            "ANY({{earlier.get_order}}, {{item.id}} = {{call.order}})",
            "At least one of the earlier Get order calls must be one whose id is the call’s order",
        ),
        ("{{call.amount}} * 2 < 9", "This formula must hold: {{call.amount}} * 2 < 9"),
    ],
)
def test_a_rule_reads_as_a_sentence(require, words):
    rule = BusinessRule(name="Rule", tool="refund_order", lookups={"order": {"tool": "get_order"}}, require=require)
    assert rule_sentence(rule) == f"Before Refund order, look up the order. {words}. Otherwise refuse."
