"""Condition, Ask a person and End."""

import pytest

from tests.support.files import block, chain
from workflows.builder.checks import problems_in
from workflows.graph.file import read_workflow
from workflows.lib.formulas.comparing import Undecidable, compare

pytestmark = pytest.mark.one_mode


def branching(first, other_port, yes="yes", no="no"):
    other = block("other", "end", output=no)
    return chain(first, block("end", output=yes), beside=[other], links=[(first["id"], other_port, "other")])


@pytest.mark.parametrize(
    ("value", "test", "against", "holds"),
    [
        (" Shipped", "is", "shipped", True),
        (25, "is", "25.00", True),
        ("00123", "is", "123", False),
        ("1e3", "is", "1000", False),
        (True, "is", "Yes", True),
        (False, "is_not", "no", False),
        ("It is BROKEN", "contains", "broken", True),
        ("Fine", "lacks", "broken", True),
        ("9", "over", "10", False),
        (0.3, "at_least", "0.30", True),
        (-1, "under", 0, True),
        ("200.01", "at_most", "200", False),
        ("£150", "over", "149.99", True),
        ("1,234.50", "at_least", "1.234,50 EUR", True),
        ("1.250", "under", "2", True),
        ("uk", "one_of", "US, UK; IE", True),
        ("U", "one_of", "US, UK", False),
        ("", "one_of", "US, UK,", False),
        ("00123", "none_of", [123, "a, b"], True),
        ("A, b", "one_of", [123, "a, b"], True),
        ("PO-17", "starts", "po-", True),
        ("ann@shop.example ", "ends", "@SHOP.example", True),
        ("ann@shop.example.org", "ends", "@shop.example", False),
        ("31/12/2030", "before", "1 Jan 2031", True),
        ("2030-12-31 09:00", "after", "2030-12-31", False),
    ],
)
def test_comparisons(value, test, against, holds):
    assert compare(value, test, against) is holds


@pytest.mark.parametrize("value", ["", "1,234", "5 or 6", "NaN", None, [1]])
def test_what_is_no_plain_number_is_not_guessed_at(value):
    with pytest.raises(Undecidable):
        compare(value, "over", "1")


def test_a_date_that_could_be_two_is_not_guessed_at():
    with pytest.raises(Undecidable, match="could be 3 April 2030 or 4 March 2030"):
        compare("03/04/2030", "before", "2030-04-01")


@pytest.mark.parametrize(
    ("fields", "test", "against", "told"),
    [
        ([], "over", "200", [("Extract block", False)]),
        ([], "contains", "200", []),
        ([{"name": "Message", "kind": "number"}], "over", "£200", []),
        ([{"name": "Message", "kind": "number"}], "over", "1,200", [("could be 1200 or 1.200", True)]),
        ([{"name": "Message", "kind": "date"}], "after", "soon", [("is not a date", True)]),
    ],
)
def test_a_rule_that_may_not_get_its_number_or_date_is_pointed_out(db, fields, test, against, told):
    rules = [{"value": "{{start.message}}", "test": test, "against": against}]
    file = branching(block("condition", rules=rules), "no")
    file["blocks"][0]["settings"] = {"fields": fields}
    problems = problems_in(read_workflow(file))
    assert [(part in one.message, one.blocking) for one, (part, _) in zip(problems, told, strict=True)] == [
        (True, blocking) for _, blocking in told
    ]


def test_a_condition_takes_one_path_or_asks_when_it_cannot_tell(site):
    rules = [
        {"value": "{{start.note}}", "test": "not_empty"},
        {"value": "{{start.amount}}", "test": "over", "against": "200"},
    ]
    workflow = site.publish(branching(block("condition", rules=rules, match="any"), "no"))
    inputs = [{"amount": 250}, {"amount": 20}, {"amount": 20, "note": "Urgent"}]
    assert [site.start(workflow, given).output() for given in inputs] == ["yes", "no", "yes"]

    run = site.start(workflow, {"amount": "1,234"})
    assert "“1,234” could be 1234 or 1.234" in run.case("errors")["summary"]
    run.decide("approve")
    assert run.output() == "yes"


@pytest.mark.parametrize(("action", "output"), [("approve", "admin approved"), ("reject", "No: Too dear")])
def test_an_approval_takes_the_path_that_the_person_chose(site, action, output):
    ask = block("ask", question="Pay for {{start.message}}?")
    run = site.start(site.publish(branching(ask, "rejected", "{{ask.by}} {{ask.answer}}", "No: {{ask.note}}")), "a hat")
    assert "asks: “Pay for a hat?”" in run.case("asked")["summary"]
    assert [(alarm["kind"], alarm["mode"]) for alarm in run.events("alarm")] == [("asked", "handoff")]
    run.decide(action, guidance="Too dear")
    assert run.output() == output


def test_a_result_with_a_gap_never_reaches_the_requester(site):
    run = site.start(site.publish(chain(block("end", output="Dear {{start.name}}"))))
    run.case("errors")
    run.decide("finish", output="Dear customer")
    assert run.output() == "Dear customer"


def test_a_form_takes_only_answers_of_the_right_kinds(site):
    fields = [{"name": "Amount", "kind": "number"}, {"name": "Reason", "kind": "choice", "options": ["Lost", "Broken"]}]
    ask = block("ask", question="How much?", answer="form", fields=fields)
    run = site.start(site.publish(chain(ask, block("end", output="{{ask.answer.amount}} {{ask.answer.reason}}"))))
    decision = {"action": "finish", "output": {"amount": 5, "reason": "Stolen"}}
    status, answer = site.send("POST", f"/handoffs/{run.case()['id']}/decision", decision)
    assert (status, answer["detail"]) == (422, "“reason” in the output should be one of: Lost, Broken.")
    run.decide("finish", output={"amount": 19.9, "reason": "Lost"})
    assert run.output() == "19.9 Lost"
