"""The refund desk: how it is built, and a simulated model that knows only what its tools tell it."""

import json
import re
from itertools import takewhile

from playwright.sync_api import expect

from tests.support.mock import call, say

INSTRUCTIONS = "You answer our customers. Look an order up first, follow the policy, and name the part you rely on."


def build(lead, order_column):
    """It needs the tables Orders and Refunds, and the collection Policy."""
    lead.new_workflow("Refunds")
    lead.add("Start")
    lead.add("Agent")
    lead.sees("Task", "Start › Message")
    lead.write("Instructions", INSTRUCTIONS)

    dialog = _begin_tool(lead, "Search documents")
    lead.choose("Documents", "Policy", dialog)
    lead.press("Save tool")

    _begin_tool(lead, "Look up in a table")
    lead.choose("Table", "Orders", dialog)
    dialog.get_by_role("checkbox", name=order_column, exact=True).check()
    lead.press("Save tool")

    _begin_tool(lead, "Add to a table")
    lead.choose("Table", "Refunds", dialog)
    lead.choose("Needs approval when", "Amount", dialog)
    lead.type("Is over", "100", dialog)
    lead.press("Save tool")

    lead.add("End")
    lead.sees("Result", "Agent › Answer")
    lead.publish()


def _begin_tool(lead, kind):
    lead.press("Add a tool", lead.panel)
    dialog = lead.page.get_by_role("dialog")
    dialog.get_by_role("radio", name=kind).check()
    return dialog


def clerk(order_column):
    def answer(request):
        messages = request["messages"]
        asked = [message["content"] for message in messages if message["role"] == "user"]
        # The order may have been named in an earlier turn.
        order = re.findall(r"#W\d+|A-\d+", " ".join(asked))[-1]
        results = tool_results(request)
        if len(results) == 0:
            return call("find_in_orders", **{order_column: order})
        if len(results) == 1:
            return call("search_policy", question=asked[-1].replace(order, ""))
        row, passage = results[0]["rows"][0], results[1]["passages"][0]
        if "refund" not in asked[-1]:
            return say(f"Order {row[order_column]} is {row['status']}. (Source: {passage['source']})")
        if len(results) == 2:
            return call("add_to_refunds", Order=row[order_column], Amount=row["price"])
        added = results[2]["added"]
        return say(f"I have refunded {added['Amount']} for order {added['Order']}. (Source: {passage['source']})")

    return answer


def tool_results(request):
    """Those of this turn. The request also has the calls of earlier ones."""
    this_turn = takewhile(lambda message: message["role"] != "user", reversed(request["messages"]))
    return [json.loads(message["content"]) for message in this_turn if message["role"] == "tool"][::-1]


def ask(chat, words):
    """Gives the place of the reply."""
    replies = chat.locator(".reply")
    expect(chat.get_by_label("Message")).to_be_visible()
    before = replies.count()
    chat.get_by_label("Message").fill(words)
    chat.get_by_label("Message").press("Enter")
    return replies.nth(before)
