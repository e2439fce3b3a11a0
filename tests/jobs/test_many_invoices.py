import time
from collections import Counter

import pytest
from playwright.sync_api import expect

from tests.jobs import invoices
from tests.jobs.person import decide, upload
from tests.support.documents import xlsx
from tests.support.files import block, chain
from tests.support.site import IS_PRODUCTION, SiteRun

NUMBERS = range(1, 501)
# The first items are among them, so that everything else has to get past cases that are open.
OVERCHARGED = {1: "Approve", 2: "Reject", 250: "Approve"}


def checking():
    """One run and one look-up for each invoice. The template, which also records each, takes several times as long."""

    def end(name, result):
        parts = {"Invoice": "{{extract.invoice}}", "Result": result}
        return block(name, "end", gives="fields", fields=[{"name": key, "value": it} for key, it in parts.items()])

    wanted = [{"name": "Invoice"}, {"name": "Purchase order"}, {"name": "Total", "kind": "number"}]
    difference = {"name": "Difference", "formula": "{{extract.total}} - {{table.row.amount}}", "places": "2"}
    return chain(
        block("start", fields=[{"name": "Invoices", "kind": "files"}]),
        block("read", "read_document", files="{{start.invoices}}"),
        block("each", "for_each", items="{{read.items}}"),
        block("extract", text="{{each.item.text}}", fields=wanted),
        block("table", table="Purchase orders", match=[{"column": "Number", "value": "{{extract.purchase_order}}"}]),
        block("calculate", rows=[difference]),
        block("condition", rules=[{"value": "{{calculate.difference}}", "test": "is_not", "against": "0"}]),
        block("ask", question="Invoice {{extract.invoice}} is for {{extract.total}}. Pay it?"),
        end("decided", "Differs by {{calculate.difference}}: {{ask.answer}}."),
        beside=[end("same", "Matches"), end("unknown", "No order"), block("end", output="{{each.results}}")],
        links=[
            ("each", "done", "end"),
            ("table", "not_found", "unknown"),
            ("condition", "no", "same"),
            ("ask", "rejected", "decided"),
        ],
    )


@pytest.mark.one_mode
def test_497_of_500_invoices_finish_while_three_wait_and_the_download_is_in_order(lead, office, mock, visit, report):
    mock.model = invoices.reader
    orders = [["Number", "Amount"], *([f"PO-{n}", 100 + n] for n in NUMBERS)]
    office.api("POST", "/tables?filename=Purchase orders.xlsx", xlsx(orders))
    workflow = office.publish(checking())
    lead.page.goto(f"/workflows/{workflow}/starts/")
    form = visit(None, lead.share("form"), on=office)
    lead.page.goto("about:blank")
    sheet = [[f"INV-{n:03}", f"PO-{n}", 100 + n + (7 if n in OVERCHARGED else 0)] for n in NUMBERS]

    began = time.monotonic()
    invoices.send(form, upload("Invoices.xlsx", xlsx([list(invoices.LINES.values()), *sheet])))
    expect(form.get_by_text("497 of 500 done")).to_be_visible(timeout=900_000)
    seconds = time.monotonic() - began
    report(f"497 of 500 invoices took {seconds:.0f} s in {'production' if IS_PRODUCTION else 'embedded'} mode")

    cases = office.api("GET", "/handoffs?status=open")["items"]
    assert len(cases) == 3
    items = SiteRun(office, SiteRun(office, cases[0]["run"]).state()["parent"]).children()
    assert Counter(item["status"] for item in items) == {"succeeded": 497, "waiting": 3}
    assert [n for n, item in enumerate(items, 1) if item["status"] == "waiting"] == list(OVERCHARGED)
    expect(form.get_by_role("link", name="Download CSV")).to_have_count(0)

    inbox = visit("operator", on=office)
    for n, choice in reversed(OVERCHARGED.items()):
        decide(inbox, f"Invoice INV-{n:03} is for", choice)
    rows = invoices.downloaded(form)
    assert [invoice for invoice, _ in rows] == [invoice for invoice, *_ in sheet]
    assert {n: result.strip().lower() for n, (_, result) in enumerate(rows, 1) if result != "Matches"} == {
        1: "differs by 7.00: approved.",
        2: "differs by 7.00: rejected.",
        250: "differs by 7.00: approved.",
    }
    assert len(mock.requests) == 500
