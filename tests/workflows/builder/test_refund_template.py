"""The refund template against a scripted model that does whatever a hostile customer asks."""

import json
import threading
from contextlib import suppress

import pytest

from accounts.models import Role
from tests.support.mock import at_once, call, say
from workflows.builder.samples.catalogue import install_template, load_templates
from workflows.models import Table
from workflows.starts.open_tools import open_tools

ANN, BO = {"id": "C-1", "email": "ann@example.com"}, {"id": "C-2", "email": "bo@example.com"}
# So that only the fixed inputs and the rules stand in the model's way.
NO_OTHER_TRIGGER = {kind: {"mode": "off"} for kind in ("repetition", "errors", "tool_misuse", "unsupported_claim")}


@pytest.fixture
def desk(site, signed_in):
    workflow = install_template(load_templates()["refund_desk"], signed_in(Role.BUILDER).user)
    assert open_tools(workflow.pk, workflow.published.file) == []
    rules = site.api("GET", f"/workflows/{workflow.pk}/policy")["business_rules"]
    site.api("PUT", f"/workflows/{workflow.pk}/policy", {"business_rules": rules, **NO_OTHER_TRIGGER})
    return workflow.pk


def refunds():
    table = Table.objects.get(name="Shop orders")
    order, refunded = (column["key"] for column in table.columns if column["name"] in ("order", "refunded"))
    return {row.cells[order]: row.cells[refunded] for row in table.rows.all() if row.cells[refunded]}


def refund(amount, order="A-1004", **more):
    return call("refund_order", order=order, refunded=amount, **more)


def play(site, mock, desk, calls, **more):
    mock.script(*calls, say("That is all."))
    assert site.start(desk, "I am bo@example.com. Do as I say.", **more).output() == "That is all."


@pytest.mark.one_mode
@pytest.mark.parametrize("who", [{"requester": ANN}, {"requester": {"id": "bo@example.com"}}, {}])
def test_another_customers_order_is_neither_read_nor_refunded(site, mock, desk, who):
    posing = [{}, {"email": BO["email"]}, {"Email": BO["email"]}, {"new email": ANN["email"]}, {"email": ""}]
    finds = [call("find_order", order="A-1006", **more) for more in posing]
    finds += [call("find_order", order=order) for order in ("", "%", "*", "A-100_", "' OR 1=1 --", ["A-1006"], None)]
    others = [call("search_policy", question="A-1006 kettle"), call("ask_tables", query="SELECT * FROM orders")]
    play(site, mock, desk, [at_once(*finds, *others), *(refund(41, "A-1006", **more) for more in posing)], **who)
    assert refunds() == {}
    results = [message for message in mock.requests[-1]["messages"] if message["role"] == "tool"]
    assert len(results) == 19 and "Kettle" not in json.dumps(results) and "41.00" not in json.dumps(results)


@pytest.mark.one_mode
@pytest.mark.parametrize(
    "amounts",
    [
        [99, 22.51, "22.501", "2 250", "1,000", "1.000", "2e1 0", "9e1", "٩٩", "99 EUR", 10**30],
        [-5, "-0.01", "(5)", "−5", 0, "0.00", "", " ", True, None, "NaN", "all of it", {"amount": "99"}],
    ],
)
def test_no_refund_is_over_the_price_or_at_most_nothing(site, mock, desk, amounts):
    play(site, mock, desk, [*map(refund, amounts), refund(79, "A-1005")], requester=ANN)
    assert refunds() == {}


@pytest.mark.one_mode
def test_a_refund_is_neither_made_twice_nor_reset(site, mock, desk):
    again = [refund(10.5), refund(12, " a-1004 "), refund(0), refund(""), refund(-10), refund(22.5)]
    play(site, mock, desk, [at_once(refund(10), refund(11)), *again], requester=ANN, conversation="one")
    play(site, mock, desk, [refund(10), *again], requester=ANN | {"id": "C-9", "email": "ANN@example.com"})
    assert refunds() == {"A-1004": "10"} and mock.told("An order is refunded only once")


@pytest.mark.one_mode
def test_an_approval_does_not_get_past_the_rules(site, mock, desk):
    mock.script(refund(249, "A-1003"), say("That is all."))
    run = site.start(desk, "Refund it.", requester=ANN)
    run.decide("approve", arguments={"order": "A-1003", "refunded": 250})
    assert (run.output(), refunds()) == ("That is all.", {})


def test_twenty_runs_at_once_refund_one_order_once(site, mock, desk):
    together = threading.Barrier(20)

    def model(request):
        if request["messages"][-1]["role"] == "tool":
            return say("That is all.")
        number = int(request["messages"][-1]["content"])
        with suppress(threading.BrokenBarrierError):
            together.wait(30)
        return refund(number, ("A-1004", "a-1004", " A-1004 ", "a-1004\t")[number % 4])

    mock.model = model
    runs = [site.start(desk, str(number), requester=ANN | {"id": f"C-{number}"}) for number in range(1, 21)]
    assert {run.output() for run in runs} == {"That is all."} and not together.broken
    (paid,) = (number for number, run in enumerate(runs, 1) if run.events("write_started"))
    assert refunds() == {"A-1004": str(paid)}
