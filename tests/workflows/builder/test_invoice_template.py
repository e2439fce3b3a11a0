"""The invoice template as it comes, with a simulated model that copies what it is sent."""

import json
from collections import Counter

import pytest
from django.urls import reverse

from accounts.models import User
from handoffs.cases.case import load_case
from handoffs.decisions.options import options_for
from handoffs.models import Handoff
from tests.jobs.invoices import invoice_text, list_reader
from tests.support.documents import pdf, xlsx
from workflows.builder.checks import problems_in
from workflows.builder.samples.catalogue import install_template, load_templates
from workflows.models import Table, Version
from workflows.resources.tables.changes import create_table

NOTE = "They always overcharge"
PAPER = invoice_text("A-1", "Paper supplier", "PO-7001", "EUR 120.50")


@pytest.fixture
def send(site, mock):
    mock.model = list_reader
    site.token("admin")
    workflow = install_template(load_templates()["invoice_checking"], User.objects.get()).pk

    def start(**files):
        uploads = [site.api("POST", f"/files?filename={name.replace('_', '.')}", it) for name, it in files.items()]
        return site.start(workflow, {"invoices": uploads})

    return start


def decide_all(site, runs, action="reject"):
    """Decides each case until the runs have ended, with a note. Returns the cases' reasons."""
    reasons = []

    def have_ended():
        for handoff in Handoff.objects.filter(status="open"):
            case = load_case(handoff)
            assert not any(option.warning for option in options_for(case) if option.action == action)
            reasons.append(case.pause.reason)
            site.api("POST", f"/handoffs/{handoff.pk}/decision", {"action": action, "guidance": NOTE}, "operator")
        return all(run.state()["status"] == "succeeded" for run in runs)

    site.wait_for(have_ended, "the end of the runs", 60)
    told = json.dumps([run.state() for run in runs])
    assert NOTE not in told and "operator" not in told
    return reasons


def results(run):
    return [(row["Invoice"], row["Result"].removesuffix(" Payment rejected.")) for row in run.output()]


@pytest.mark.one_mode
def test_only_an_invoice_that_agrees_with_an_unused_order_matches(site, send):
    cases = [
        ("A-1", "PAPER SUPPLIER.", "po-7001", "120,50 EUR", "Matches"),
        ("a-1", "Paper supplier.", "PO-7001", "EUR 120.50", "Received before."),
        ("A-2", "Paper supplier", "PO-7001", "EUR 120.50", "The order already has an invoice."),
        ("A-1", "Desk supplier", "PO-7002", "EUR 1,480.00", "Not the order's supplier."),
        ("C-1", "Cleaning supplier", "PO-7003", "EUR 395.00", "Differs by €36.00."),
        ("D-1", "Coffee supplier", "PO-7004", "GBP 86.40", "Not the order's currency."),
        ("E-1", "Printer supplier", "PO-9", "EUR 129.90", "No such order."),
        ("E-1", "Printer supplier", "PO-7005", "EUR 129.90", "Received before."),
        ("E-2", "Printer supplier", "", "EUR 129.90", "Names no order."),
    ]
    run = send(may_pdf=pdf(*(invoice_text(*case[:4]) for case in cases)))
    reasons = decide_all(site, [run])
    assert results(run) == [(case[0], case[4]) for case in cases]
    assert any("Its first invoice is A-1 for €120.50 in may.pdf (Matches)." in reason for reason in reasons)
    recorded = Table.objects.get(name="Invoices received")
    column = recorded.columns[-1]["key"]
    assert [row.cells[column] for row in recorded.rows.order_by("pk")] == [row["Result"] for row in run.output()]
    assert problems_in(Version.objects.latest("pk").file) == []


def test_of_copies_in_one_batch_in_runs_at_once_and_in_a_later_batch_one_matches(site, send):
    runs = [send(a_txt=PAPER.encode(), b_txt=PAPER.encode()) for _ in range(3)]
    decide_all(site, runs)
    runs.append(send(late_txt=PAPER.encode()))
    decide_all(site, runs)
    assert Counter(result for run in runs for _, result in results(run)) == {"Matches": 1, "Received before.": 6}


@pytest.mark.one_mode
def test_every_file_and_invoice_has_its_row_whatever_became_of_it(site, send):
    second = invoice_text("B-7", "Chair supplier", "PO-7002", "EUR 1500.00")
    run = send(two_pdf=pdf(PAPER, second), locked_pdf=pdf(PAPER, password="x"), letter_txt=b"Season's greetings")
    assert len(decide_all(site, [run], "cancel")) == 2
    paid, skipped, locked, letter = run.output()
    assert (paid["File"], paid["Result"]) == ("two.pdf", "Matches")
    assert (skipped["File"], skipped["Result"]) == ("two.pdf", "Skipped") and skipped["Invoice"].startswith("B-7")
    assert locked["File"] == "locked.pdf" and locked["Result"].startswith("Not read") and "password" in locked["Result"]
    assert (letter["File"], letter["Result"]) == ("letter.txt", "Skipped")
    (sources,) = (event["sources"] for event in run.child(1).events("block_finished") if event.get("sources"))
    assert sources["items"][1]["total"] == "Page 2, line 4: “Total: EUR 1500.00”"


@pytest.mark.one_mode
def test_a_credit_note_and_an_order_with_no_currency_do_not_match(site, send):
    Table.objects.get(name="Purchase orders").delete()
    create_table(
        "Purchase orders", ["Number", "Supplier", "Amount"], by=None, rows=[["PO-7001", "Paper supplier", "120.50"]]
    )
    run = send(a_txt=f"{PAPER}\nKind: Credit note".encode())
    decide_all(site, [run])
    assert results(run) == [("A-1", "Credit note, not an invoice. The order has no amount with a currency.")]


@pytest.mark.one_mode
def test_rows_that_wait_hold_up_no_other_and_the_runs_page_leads_to_their_cases(site, send):
    unknown = [[f"X-{n}", "Mill", f"PO-{n}", "5.00 EUR"] for n in range(6)]
    sheet = [
        ["Invoice", "Supplier", "Purchase order", "Total"],
        *unknown,
        ["A", "Paper supplier", "PO-7001", "€120.50"],
    ]
    run = send(may_xlsx=xlsx(sheet))
    site.wait_for(lambda: Handoff.objects.count() == 6, "six cases", 30)
    assert run.child(7).output()[0]["Result"] == "Matches"
    with site.client(cookies=site.cookies("operator")) as browser:
        page = browser.get(f"/runs/{run.id}/").text
    assert all(reverse("case_of_run", args=[case.run_id]) in page for case in Handoff.objects.all())


@pytest.mark.one_mode
def test_a_row_that_was_left_out_of_a_sheet_is_listed(send):
    rows = ["Invoice,Supplier,Purchase order,Total", "A,Paper supplier,PO-7001,€120.50"]
    rows += ["B,Coffee supplier,PO-7004,€86.40", "Total,,,€206.90"]
    found = send(may_csv="\n".join(rows).encode()).output()
    assert [row["Result"] for row in found] == ["Matches", "Matches", "Not read"]
    assert "total" in found[2]["Left out of the file"]
