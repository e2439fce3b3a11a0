"""A refund desk with business rules, whose orders all cost 50."""

from tests.support.desk import PARAMETERS, refund_action
from tests.support.files import action, agent_file
from tests.support.mock import say

DONE = say("All settled.")
NAME = "Shop rule 4"
DELIVERED = '{{order.status}} = "delivered"'
WITHIN_PRICE = "{{total.amount}} <= {{order.price}}"
ORDER = {"status": "delivered", "price": 50, "street": "Quillon Lane 8"}


def shop_actions(mock, **of_refund):
    mock.tools.setdefault("get_order", lambda _: ORDER)
    get_order = action(mock, "get_order", parameters={"type": "object", "properties": {"id": {"type": "string"}}})
    return [get_order, refund_action(mock, **of_refund), action(mock, "cancel", "write", parameters=PARAMETERS)]


def shop(mock, settings=None, **of_refund):
    return agent_file(mock, shop_actions(mock, **of_refund), **settings or {})


def rule(require, otherwise="refuse", name=NAME, tool="refund", order="{{call.order}}"):
    lookups = {"order": {"tool": "get_order", "arguments": {"id": order}}} if order else {}
    return {"name": name, "tool": tool, "lookups": lookups, "require": require, "otherwise": otherwise}


def publish(site, file, *rules, **policy):
    return site.publish(file, business_rules={"rules": list(rules)}, **policy)


def set_rules(site, workflow, *rules):
    site.api("PUT", f"/workflows/{workflow}/policy", {"business_rules": {"rules": list(rules)}})


def once_each(turn):
    """A model that takes this turn in every run, and then answers."""
    return lambda request: DONE if request["messages"][-1]["role"] == "tool" else turn


def alarms(run):
    found = (event.get("data", event) for event in run.events("alarm"))
    return [alarm for alarm in found if alarm["kind"] == "business_rules"]
