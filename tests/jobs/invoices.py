"""Invoice checking: how it is built, and a simulated model that reads the text it is sent."""

import csv
import io
import json
import re

from tests.jobs.person import Value
from tests.support.mock import say

LINES = {"invoice": "Invoice", "purchase_order": "Purchase order", "total": "Total"}


def reader(request):
    text = request["messages"][1]["content"]
    return say(json.dumps({key: re.search(rf"^{line}: (.+)$", text, re.M)[1].strip() for key, line in LINES.items()}))


def invoice_text(number, supplier, order, total):
    return f"Invoice: {number}\nSupplier: {supplier}\nPurchase order: {order}\nTotal: {total}"


def list_reader(request):
    """For the template: each "Invoice:" line begins an invoice, whose values are on lines with their names."""
    parts = re.split(r"(?=\bInvoice:)", request["messages"][1]["content"])[1:]
    return say(json.dumps({"invoices": [dict(re.findall(r"^ *([\w ]+): +(.+)$", part, re.M)) for part in parts]}))


def build(lead):
    lead.new_workflow("Invoice checking")
    lead.add("Start")
    row = lead.row("What the requester fills in", 1)
    lead.type("Name", "Invoices", row)
    lead.choose("Kind", "Files", row)

    lead.add("Read document")
    lead.sees("Files", "Start › Invoices")
    lead.add("For each")
    lead.sees("List", "Read document › Documents and rows")

    lead.add("Extract")
    lead.sees("Text", "For each › Text")
    for number, name in enumerate(LINES.values(), 1):
        lead.type("Name", name, row := lead.row("Values to find", number))
    lead.choose("Kind", "A number", row)

    lead.add("Table")
    lead.choose("Table", "Purchase orders", lead.panel)
    lead.choose("Column", "Number", row := lead.row("Look for", 1))
    lead.write("Value", Value("Extract › Purchase order"), within=row)

    lead.add("Calculate")
    lead.type("Name", "Difference", row := lead.row("Results", 1))
    lead.write("Formula", Value("Extract › Total"), " - ", Value("Table › Amount"), within=row)

    lead.add("Condition")
    lead.write("Value", Value("Calculate › Difference"), within=(row := lead.row("Rules", 1)))
    lead.write("Compared with", "0", within=row)
    lead.add("End")
    lead.choose("It gives", "Named values", lead.panel)
    lead.write("Value", Value("Extract › Invoice"), within=lead.row("Values", 1))
    lead.type("Name", "Result", row := lead.row("Values", 2))
    lead.write("Value", "Matches", within=row)

    lead.add("Ask a person", after="Condition")
    question = Value("Extract › Invoice"), " differs from its order by ", Value("Calculate › Difference"), ". Pay it?"
    lead.write("Question", *question)
    lead.add("End")
    _give(lead, Value("Ask a person › Answer"))
    lead.link("Ask a person", "Rejected", "End: Approved")

    lead.add("End", after="Table")
    _give(lead, "No such order")
    lead.add("End", after="For each")
    lead.sees("Result", "For each › Results")
    lead.publish()


def _give(lead, result):
    lead.press("Copy the names from “End”")
    lead.write("Value", result, within=lead.row("Values", 2))


def send(page, *files):
    page.get_by_label("Invoices").set_input_files(files)
    page.get_by_role("button", name="Send").click()


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    rows = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))
    return [(row["Invoice"], row["Result"]) for row in rows]
