import json
import time
from collections import Counter
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.jobs import invoices
from tests.jobs.person import decide, upload
from tests.support.documents import xlsx
from tests.support.site import IS_PRODUCTION, SiteRun

TEMPLATE = Path(__file__).parents[2] / "workflows/builder/samples/templates/invoice_checking/template.json"
RECEIVED = b"Entry,File,Invoice,Supplier,Purchase order,Total,Result\n,,OLD-1,Mill,PO-0,5.00 EUR,Paid\n"
NUMBERS = range(1, 501)
# The first items are among them, so that everything else has to get past cases that are open.
OVERCHARGED = {1: "Approve", 2: "Reject", 250: "Approve"}


@pytest.mark.one_mode
def test_497_of_500_invoices_finish_while_three_wait_and_the_download_is_in_order(lead, office, mock, visit, report):
    mock.model = invoices.list_reader
    orders = [["Number", "Supplier", "Amount"], *([f"PO-{n}", "Mill", f"{100 + n}.00 EUR"] for n in NUMBERS)]
    office.api("POST", "/tables?filename=Purchase orders.xlsx", xlsx(orders))
    office.api("POST", "/tables?filename=Invoices received.csv", RECEIVED)
    workflow = office.publish(json.loads(TEMPLATE.read_text())["workflow"])
    lead.page.goto(f"/workflows/{workflow}/starts/")
    form = visit(None, lead.share("form"), on=office)
    lead.page.close()
    sheet = [[f"INV-{n:03}", "Mill", f"PO-{n}", f"{100 + n + 7 * (n in OVERCHARGED)}.00 EUR"] for n in NUMBERS]

    began = time.monotonic()
    invoices.send(form, upload("Invoices.xlsx", xlsx([["Invoice", "Supplier", "Purchase order", "Total"], *sheet])))
    expect(form.get_by_text("497 of 500 done")).to_be_visible(timeout=900_000)
    seconds = time.monotonic() - began
    report(f"497 of 500 invoices took {seconds:.0f} s in {'production' if IS_PRODUCTION else 'embedded'} mode")

    cases = office.api("GET", "/handoffs?status=open")["items"]
    assert len(cases) == 3
    row = SiteRun(office, SiteRun(office, cases[0]["run"]).state()["parent"])
    items = SiteRun(office, row.state()["parent"]).children()
    assert Counter(item["status"] for item in items) == {"succeeded": 497, "waiting": 3}
    assert [n for n, item in enumerate(items, 1) if item["status"] == "waiting"] == list(OVERCHARGED)
    expect(form.get_by_role("link", name="Download CSV")).to_have_count(0)

    inbox = visit("operator", on=office)
    for n, choice in reversed(OVERCHARGED.items()):
        decide(inbox, f"for INV-{n:03}", choice)
    rows = invoices.downloaded(form)
    assert [invoice for invoice, _ in rows] == [invoice for invoice, *_ in sheet]
    assert {n: result for n, (_, result) in enumerate(rows, 1) if result != "Matches"} == {
        1: "Differs by €7.00. Payment approved.",
        2: "Differs by €7.00. Payment rejected.",
        250: "Differs by €7.00. Payment approved.",
    }
    assert len(mock.requests) == 500
