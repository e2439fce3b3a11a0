"""A business rule that could never work is refused, by name, however it is saved."""

import pytest

from monitor.policies.store import change_rules, own_policy, set_policy, versions_of
from monitor.watcher.policy import BadPolicy
from tests.support.ruled import inputs, policy, ruled_shop, shop, within_price
from workflows.builder import drafts
from workflows.builder.rule_fit import RuleFit
from workflows.graph.business_rules import BusinessRule
from workflows.graph.file import read_workflow

pytestmark = pytest.mark.one_mode


def requiring(formula, **more):
    return {"name": "R", "tool": "refund", "require": formula, **more}


def fault(rule, **refund):
    file = shop()
    file["actions"][1] |= refund
    return RuleFit(read_workflow(file)).fault(BusinessRule.model_validate(rule))


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        (within_price(refund="refunds"), "the tool “refunds”, which the workflow lacks. It has “get_order”, “refund”."),
        (within_price(find="find"), "the tool “find”"),
        (within_price(amount="sum"), "the input “sum”, which “refund” lacks. It has “order”, “amount”."),
        (within_price(order="number"), "the input “number”"),
        (within_price(id="key"), "the input “key”, which “get_order” lacks"),
        (within_price(find="refund", id="order"), "may change something"),
        (requiring("{{o.ok}}", lookups={"o": {"tool": "get_order"}}), "does not give it the input “id”"),
        (requiring("{{today.total.sum}} < 9"), "“sum”"),
        (requiring("{{call.amount.cents}} < 9"), "“amount.cents”"),
        (requiring("HAS({{earlier.greet}})"), "“greet”"),
        (requiring('{{earlier.get_order.0.key}} = "A"'), "“key”, which “get_order” lacks"),
        (requiring("ANY(FILTER({{earlier.get_order}}, TRUE), {{item.order}} = 1)"), "“order”, which “get_order” lacks"),
    ],
)
def test_what_is_lacking_is_named(rule, said):
    assert said in fault(rule)


def test_parts_fixed_inputs_money_and_undeclared_inputs_are_there():
    lines = {"type": "array", "items": inputs(sku="string")}
    parameters = inputs(**{"Ticket Number": "string", "lines": lines, "any": "object", "sum": "number", "by": "string"})
    refund = {"parameters": parameters, "fixed": {"by": "us"}, "input_kinds": {"sum": {"currency": "EUR"}}}
    for path in ("ticket_number", "lines.0.sku", "any.thing", "sum.currency", "by"):
        assert fault(requiring(f"HAS({{{{call.{path}}}}})"), **refund) == "", path
    assert "“lines.0.colour”" in fault(requiring("HAS({{call.lines.0.colour}})"), **refund)
    assert fault(requiring("HAS({{call.anything}})"), parameters={"type": "object"}) == ""


def test_the_api_and_the_editor_refuse_it_and_so_does_the_default(site):
    workflow = ruled_shop(within_price())
    status, reply = site.send("PUT", f"/workflows/{workflow.pk}/policy", policy(within_price(amount="sum")))
    assert status == 422 and "“sum”" in reply["detail"]
    with pytest.raises(BadPolicy, match="“refunds”"):
        change_rules(workflow, lambda rules: [*rules, within_price(refund="refunds")], by=None)
    with pytest.raises(BadPolicy, match="cannot be part of the default"):
        set_policy(None, policy(within_price()), by=None)
    assert own_policy(workflow) == policy(within_price())


def test_a_version_of_the_policy_whose_tool_has_gone_is_not_restored(signed_in):
    workflow, file = ruled_shop(within_price()), shop()
    first = versions_of(workflow).get()
    set_policy(workflow, {}, by=None)
    del file["actions"][1], file["blocks"][1]["settings"]["tools"][1]
    drafts.save_draft(workflow.pk, read_workflow(file))
    drafts.publish(workflow.pk, by=None)
    page = signed_in("admin").post(f"/triggers/versions/{first.pk}/", follow=True)
    assert "Nothing was restored. The rule “Within the price” needs the tool “refund”" in page.text
    assert own_policy(workflow) == {}


def test_a_rule_is_held_against_the_version_that_is_published_by_then(db):
    stale, file = ruled_shop(), shop()
    assert stale.published.number == 1
    del file["actions"][1], file["blocks"][1]["settings"]["tools"][1]
    drafts.save_draft(stale.pk, read_workflow(file))
    drafts.publish(stale.pk, by=None)
    with pytest.raises(BadPolicy, match="“refund”"):
        set_policy(stale, policy(within_price()), by=None)
