"""A small shop whose refunds are under a business rule, for tests of what becomes of rules as the workflow changes."""

from tests.support.files import block, chain
from workflows.builder import drafts
from workflows.models import Workflow


def inputs(*required, **kinds):
    properties = {name: {"type": kind} if isinstance(kind, str) else kind for name, kind in kinds.items()}
    return {"type": "object", "properties": properties, "required": list(required)}


def shop(base="https://shop.example", *, refund="refund", order="order", amount="amount", find="get_order", id="id"):
    """The keywords are the names of its two tools and their inputs."""
    actions = [
        {"name": find, "effect": "read", "url": f"{base}/tools/get_order", "parameters": inputs(id, **{id: "string"})},
        {"name": refund, "url": f"{base}/tools/refund", "parameters": inputs(**{order: "string", amount: "number"})},
    ]
    agent = block("agent", instructions="Help with orders.", task="{{start.message}}", tools=[find, refund])
    return chain(agent, block("end", output="{{agent.answer}}"), actions=actions)


def within_price(refund="refund", order="order", amount="amount", find="get_order", id="id"):
    return {
        "name": "Within the price",
        "tool": refund,
        "lookups": {"order": {"tool": find, "arguments": {id: f"{{{{call.{order}}}}}"}}},
        "require": f"{{{{total.{amount}}}}} <= {{{{order.price}}}}",
    }


def policy(*rules):
    return {"business_rules": {"rules": list(rules)}}


def ruled_shop(*rules, file=None, is_published=True):
    workflow, _ = drafts.create_with_policy((file or shop()) | {"policy": policy(*rules)}, by=None)
    if is_published:
        drafts.publish(workflow.pk, by=None)
    return Workflow.objects.get(pk=workflow.pk)
