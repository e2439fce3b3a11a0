import pytest

from tests.support.files import block, chain
from workflows.builder.checks import problems_in
from workflows.engine.call import Call
from workflows.engine.events import CallPlanned
from workflows.graph.file import read_workflow
from workflows.tools.approval import why_approval_is_needed
from workflows.tools.kinds import build_tool

pytestmark = pytest.mark.one_mode


def refund_desk(**limit):
    refund = {"name": "refund", "kind": "simulated", "parameters": {"properties": {"amount": {}}}}
    agent = block("agent", task="{{start.message}}", tools=["refund"])
    return read_workflow(chain(agent, block("end"), actions=[refund | {"approve_over": limit}]))


def why(amount):
    (action,) = refund_desk(input="amount", amount="99.50").actions
    return why_approval_is_needed(action, build_tool(action), {"amount": amount})


def test_only_a_plain_amount_within_the_limit_needs_no_approval():
    assert not any(map(why, (0, 99.5, " 99.50 ")))
    assert all(
        map(why, ("99.5000000000000000001", 100, "1,000", "1.500", "$5", -900, "1e1", "NaN", True, {"a": 1}, "٥"))
    )
    assert why(None) == "“refund” needs approval when “amount” is over 99.50, and none was given."


@pytest.mark.parametrize(
    ("limit", "told"), [({"input": "sum", "amount": 5}, "no such input"), ({"input": "amount"}, "plain number")]
)
def test_a_limit_that_cannot_work_stops_publishing(db, limit, told):
    (problem,) = (one for one in problems_in(refund_desk(**limit)) if one.blocking)
    assert told in problem.message and problem.action == "refund"


def money(amount, currency):
    return {"amount": {"amount": amount, "currency": currency}}


@pytest.mark.parametrize(
    ("currency", "calls", "told"),
    [
        ("USD", [money("199.00", "USD")], ""),
        ("USD", [{"amount": "$199"}], ""),
        ("USD", [money("199.00", "GBP")], "is over $200.00, and £199.00 is in another currency."),
        ("USD", [{"amount": "£199"}], "£199.00 is in another currency."),
        ("USD", [{"amount": 199, "currency": "gbp"}], "£199.00 is in another currency."),
        ("EUR", [{"amount": "€1.500"}], "“€1.500” could be 1500."),
        ("KWD", [money("1.500", "KWD")], ""),
        ("EUR", [money("150.00", "EUR"), money("50.01", "EUR")], "this €50.01 makes €200.01 with the earlier"),
        ("", [money("10.00", "EUR"), money("10", "JPY")], "are in EUR and JPY, which cannot be added up."),
        ("", [{"amount": 10, "currency": "EUR"}, {"amount": 10, "currency": "JPY"}], "cannot be added up."),
        ("", [{"amount": [150, 60]}], "here it is 210."),
    ],
)
def test_money_is_compared_and_summed_only_in_one_currency(db, currency, calls, told):
    (action,) = refund_desk(input="amount", amount=200, currency=currency).actions
    earlier = [Call(CallPlanned("a", "refund", arguments, "write"), 1) for arguments in calls[:-1]]
    found = why_approval_is_needed(action, build_tool(action), calls[-1], lambda: earlier)
    assert told in found and bool(told) == bool(found)
