"""A tool's money and dates: the service gets its own figures, and everyone else sees money."""

import random
from decimal import Decimal

import pytest

from tests.support.desk import LIMIT, Conversation, paid, refund
from tests.support.files import action, agent_file, block, chain
from tests.support.mock import Http, call, say
from workflows.builder.checks import problems_in
from workflows.graph.file import HttpAction, read_workflow
from workflows.lib.numerals import compact_json
from workflows.models import Workflow
from workflows.models.workspace import Workspace
from workflows.tools.kinds import build_tool

pytestmark = pytest.mark.one_mode
CENTS = {"kind": "money", "currency": "EUR", "units": "cents"}
ANY_CENTS = {"kind": "money", "currency_from": "currency", "units": "cents"}
AMOUNT = {"type": "integer", "minimum": 50, "description": "What to pay back. A positive integer in cents."}
INPUTS = {"order": {"type": "string"}, "amount": AMOUNT, "currency": {"type": "string"}, "on": {"type": "string"}}
PARAMETERS = {"type": "object", "properties": INPUTS}
EUR_130 = {"amount": "130.00", "currency": "EUR"}


def refund_tool(mock, kind=CENTS, **more):
    kinds = {"amount": kind, "on": {"kind": "date"}}
    return action(mock, "refund", "write", parameters=PARAMETERS, input_kinds=kinds, **more)


def tool_with(kind, amount=AMOUNT, **more):
    parameters = {"type": "object", "properties": INPUTS | {"amount": amount}}
    return build_tool(HttpAction(name="refund", parameters=parameters, input_kinds={"amount": kind}, **more))


def test_the_service_gets_cents_and_all_others_see_euros(site, mock):
    mock.tools["refund"] = lambda sent: {"id": "R-1", "amount": sent["amount"], "currency": "eur"}
    mock.script(refund(130), say("I have refunded €120.50."))
    tool = refund_tool(mock, approve_over=LIMIT, receipt="Refund of {amount}")
    run = site.start(site.publish(agent_file(mock, [tool])))
    case = run.case("complexity")
    assert "amount: €130.00" in case["headline"]
    assert "is over €100.00, and here it is €130.00" in str(case)
    run.decide("approve", arguments={"order": "A17", "amount": 120.5})
    assert run.output() == "I have refunded €120.50."
    assert paid(mock) == [12050]
    assert mock.told('"amount": {"amount": "120.50", "currency": "EUR"}') and not mock.told("12050")
    assert site.api("GET", f"/runs/{run.id}")["receipt"][0]["change"] == "Refund of €120.50"


def test_a_step_and_a_rules_reason_write_money_as_the_region_does(site, mock, signed_in):
    Workspace.objects.create(region="de_DE")
    mock.script(refund(1300))
    run = site.start(site.publish(agent_file(mock, [refund_tool(mock)]), complexity={"rules": ["amount over 200"]}))
    assert "“amount” is 1.300,00" in str(run.case("complexity"))
    page = signed_in("builder").get(f"/runs/{run.id}/").text
    assert "amount: 1.300,00" in page and "€1,300.00" not in page


def test_the_model_is_asked_for_money_and_not_for_cents():
    told = "What to pay back. Money in EUR, as people write it, such as 130.00. Never in cents."
    assert tool_with(CENTS).definition()["parameters"]["properties"]["amount"] == {
        "type": "number",
        "description": told,
    }


def test_a_fraction_of_a_cent_is_refused_and_a_repeat_in_other_words_is_not_sent(site, mock):
    def pay(amount, currency):
        return call("refund", order="A17", amount=amount, currency=currency)

    mock.script(pay(43.333, "eur"), pay(40, "eur"), say("Done."), pay("€40.00", "EUR"), say("Done before."))
    conversation = Conversation(site, site.publish(agent_file(mock, [refund_tool(mock, ANY_CENTS)])))
    assert [conversation.send("Pay me back").output() for _ in range(2)] == ["Done.", "Done before."]
    assert mock.calls("refund") == [{"order": "A17", "amount": 4000, "currency": "eur"}]
    assert mock.told("€43.333 cannot be sent") and mock.told("was not sent again")


@pytest.mark.parametrize("claimed", ["€13,000", "€1.30"])
def test_a_claim_of_another_amount_is_held(site, mock, claimed):
    mock.tools["refund"] = lambda sent: {"amount": sent["amount"]}
    mock.script(refund(130), *[say(f"I have refunded {claimed}.")] * 3)
    site.start(site.publish(agent_file(mock, [refund_tool(mock)]))).case("unsupported_claim")


def test_the_region_settles_what_the_builder_typed_but_not_what_a_stranger_wrote(site, mock):
    Workspace.objects.create(region="de_DE")

    def start(amount):
        inputs = [{"name": "amount", "value": amount, "kind": "number"}, {"name": "on", "value": "03.04.2030"}]
        use = block("tool", tools=["refund"], inputs=inputs)
        return site.start(site.publish(chain(use, block("end", output="Done"), actions=[refund_tool(mock)])), "1.500")

    start("1.500").output()
    assert "could have decimals or be in thousands" in str(start("{{start.message}}").case("errors"))
    assert mock.calls("refund") == [{"amount": 150000, "on": "2030-04-03"}]


def test_money_sent_as_a_number_does_not_slip_under_a_limit_in_another_currency(site, mock):
    use = block("tool", tools=["refund"], inputs=[{"name": "amount", "value": "{{start.message}}", "kind": "number"}])
    tool = action(mock, "refund", "write", approve_over=LIMIT | {"currency": "USD"})
    tool["parameters"] = {"properties": {"amount": {}}}
    workflow = site.publish(chain(use, block("end", output="Done"), actions=[tool]))
    site.start(workflow, "$99").output()
    assert "£99.00 is in another currency" in str(site.start(workflow, "£99").case("complexity"))
    assert paid(mock) == [99]


def test_cents_are_not_passed_to_a_fallback_that_takes_money(site, mock):
    mock.tools["pay"] = lambda _: Http(429)
    mock.script(call("pay", amount=13000), say("Sorry."))
    tools = [action(mock, "pay", "write"), refund_tool(mock)]
    file = agent_file(mock, tools, failure_recovery=True, fallback_tools=[{"tool": "pay", "use": "refund"}])
    assert (site.start(site.publish(file)).output(), paid(mock)) == ("Sorry.", [])


def test_a_workflow_used_as_a_tool_is_given_money(site, mock):
    start = {"fields": [{"name": "Amount", "kind": "money", "currency": "EUR"}]}
    inner = chain(block("end", output="{{start.amount.amount}}"))
    inner["blocks"][0]["settings"] = start
    key = Workflow.objects.get(pk=site.publish(inner)).key.hex
    mock.script(call("pay", amount=12.5), say("Done."))
    site.start(site.publish(agent_file(mock, [{"name": "pay", "kind": "workflow", "workflow": key}]))).output()
    assert mock.told("12.50")


def test_any_amount_is_sent_exactly_and_comes_back_the_same():
    chance, tool = random.Random(14), tool_with(ANY_CENTS, {"type": "integer"}, reply_money={"rows.fee": ANY_CENTS})
    for _ in range(300):
        currency, places = chance.choice([("EUR", 2), ("JPY", 0), ("KWD", 3), ("IDR", 2), ("ISK", 0)])
        cents = chance.randrange(-999, 10 ** chance.randrange(1, 14))
        given = tool.values.read({"amount": float(Decimal(cents).scaleb(-places)), "currency": currency})
        assert tool.values.for_service(given) == {"amount": cents, "currency": currency}
        reply = tool.values.from_service({"rows": [{"fee": cents}], "currency": currency.lower()}, {})
        assert reply["rows"] == [{"fee": given["amount"]}]
        finer = {"amount": f"{Decimal(cents * 10 + 5).scaleb(-places - 1):f}", "currency": currency}
        assert "never rounded" in tool.argument_error({"amount": finer})


@pytest.mark.parametrize(
    ("kind", "amount", "given", "sent"),
    [
        (CENTS | {"units": "decimal"}, {"type": "number"}, 249.9, '{"amount":249.90}'),
        (CENTS | {"units": "decimal"}, {"type": "string"}, "249,90 €", '{"amount":"249.90"}'),
        (CENTS | {"units": "hundredths", "currency": "ISK"}, AMOUNT, 500, '{"amount":50000}'),
        (CENTS, {"type": "array", "items": AMOUNT}, [1, 2.5], '{"amount":[100,250]}'),
        (ANY_CENTS, AMOUNT, EUR_130, '{"amount":13000,"currency":"EUR"}'),
    ],
)
def test_money_is_sent_as_the_service_takes_it(kind, amount, given, sent):
    tool = tool_with(kind, amount)
    assert not tool.argument_error({"amount": given})
    assert compact_json(tool.values.for_service({"amount": given})) == sent


def test_each_item_of_a_list_has_its_own_currency():
    line = {"type": "object", "properties": {"value": AMOUNT, "currency": {"type": "string"}}}
    parameters = {"type": "object", "properties": {"lines": {"type": "array", "items": line}}}
    kinds = {"lines.value": ANY_CENTS | {"currency_from": "lines.currency"}}
    tool = build_tool(HttpAction(name="pay", parameters=parameters, input_kinds=kinds))
    sent = tool.values.for_service({"lines": [{"value": 5, "currency": code} for code in ("EUR", "JPY", "KWD")]})
    assert [line["value"] for line in sent["lines"]] == [500, 5, 5000]


@pytest.mark.parametrize(
    ("kind", "arguments", "told"),
    [
        (CENTS, {"amount": "£12"}, "£12.00 is in GBP, but the tool takes EUR"),
        (CENTS, {"amount": 0.3}, "must be at least €0.50, not €0.30"),
        (CENTS, {"amount": True}, "is not an amount of money"),
        (CENTS, {"amount": 1e40}, "too many digits"),
        (ANY_CENTS, {"amount": 12}, "names no currency"),
        (ANY_CENTS, {"amount": 12, "currency": "euros"}, "is not a currency"),
        (ANY_CENTS, {"amount": EUR_130, "currency": "JPY"}, "is in EUR, but “currency” is JPY"),
    ],
)
def test_what_cannot_be_sent_exactly_is_refused(kind, arguments, told):
    assert told in tool_with(kind).argument_error(arguments)


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"input_kinds": {"sum": CENTS}}, "has no input “sum”"),
        ({"input_kinds": {"amount": {"kind": "money"}}}, "needs one currency"),
        ({"input_kinds": {"amount": CENTS | {"currency": "EURO"}}}, "Choose one such as EUR"),
        ({"input_kinds": {"amount": ANY_CENTS | {"currency_from": "coin"}}}, "from no input"),
        ({"input_kinds": {"amount": CENTS | {"units": "decimal"}}}, "as a whole number"),
        ({"input_kinds": {"amount": ANY_CENTS}, "approve_over": LIMIT}, "currency of its limit"),
        ({"approve_over": LIMIT | {"currency": "usd"}}, "has a limit in USD"),
    ],
)
def test_a_setting_that_cannot_work_stops_publishing(site, mock, change, told):
    file = read_workflow(agent_file(mock, [refund_tool(mock) | change]))
    (problem,) = (problem for problem in problems_in(file) if problem.blocking and problem.action == "refund")
    assert told in problem.message
