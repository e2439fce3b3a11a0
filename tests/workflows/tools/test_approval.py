import pytest

from tests.support.files import block, chain
from workflows.builder.checks import problems_in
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
    assert not any(map(why, (0, 99.5, " 99.500 ")))
    assert all(map(why, ("99.5000000000000000001", 100, "1,000", "$5", -900, "1e1", "NaN", True, [1], "٥")))
    assert why(None) == "“refund” needs approval when “amount” is over 99.50, and none was given."


@pytest.mark.parametrize(
    ("limit", "told"), [({"input": "sum", "amount": 5}, "no such input"), ({"input": "amount"}, "plain number")]
)
def test_a_limit_that_cannot_work_stops_publishing(db, limit, told):
    (problem,) = (one for one in problems_in(refund_desk(**limit)) if one.blocking)
    assert told in problem.message and problem.action == "refund"
