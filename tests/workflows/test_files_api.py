import io
import uuid
from datetime import datetime, timedelta

import pytest
from django.utils import timezone
from openpyxl import load_workbook

from tests.support.documents import docx, pdf, scanned_pdf, xlsx
from tests.support.files import block, chain
from workflows.blocks import BLOCKS
from workflows.builder import drafts
from workflows.graph.file import read_workflow
from workflows.lib.documents import recognition
from workflows.models import Upload
from workflows.resources.downloads import has_downloadable_rows, output_download_response
from workflows.resources.uploads import forget_loose_uploads, store_upload
from workflows.runner.runs import start_run

START = block("start", fields=[{"name": "Files", "kind": "files"}])


def reader(output="{{read.items}}", **settings):
    return chain(
        START, block("read", "read_document", files="{{start.files}}", **settings), block("end", output=output)
    )


def run_with(site, file, **files):
    sent = [site.api("POST", f"/files?filename={name.replace('_', '.')}", one) for name, one in files.items()]
    return site.start(site.publish(file), {"files": sent})


def test_every_block_is_listed_with_its_settings(site):
    listed = site.api("GET", "/blocks", role="builder")["items"]
    assert [one["type"] for one in listed] == list(BLOCKS)
    assert all(one["settings"]["type"] == "object" for one in listed)


def test_a_file_is_imported_twice_and_its_rows_come_in_order(site):
    address, content = f"/tables?filename={uuid.uuid4()}.csv", b"Zip;Due\n00123;01/02/2024\nNA;\n"
    status, refusal = site.send("POST", address, content)
    assert status == 422 and "line 2" in refusal["detail"] and "date_order=dmy" in refusal["detail"]
    first, second = (site.api("POST", f"{address}&date_order=dmy", content) for _ in range(2))
    assert second["name"] == f"{first['name']} 2"
    assert site.api("GET", f"/tables/{second['id']}/rows")["items"] == [
        {"Zip": "00123", "Due": "2024-02-01"},
        {"Zip": "NA", "Due": ""},
    ]


@pytest.mark.real_processes
def test_only_those_who_are_known_may_send_a_large_body(site):
    large = b"x" * 3_000_000
    assert site.api("POST", "/files?filename=a.txt", large)["size"] == len(large)
    assert site.send("POST", "/files?filename=a.txt", large, role=None)[0] == 413
    assert site.http.post("/tables/import/", content=large).status_code == 413
    assert site.http.post("/form/no-such-link/", content=large).status_code == 413
    assert site.send("POST", "/tables/0/rows?filename=a.csv", large)[0] == 404
    status, refusal = site.send("POST", "/tables?filename=a.csv", large * 9)
    assert status == 413 and "25,000,000" in refusal["detail"]


def test_each_document_and_each_row_is_an_item_and_the_list_can_be_downloaded(site):
    sheet = xlsx([["Invoices"], ["Invoice no", "Total"], ["007", "1.234,50"]])
    run = run_with(site, reader(), a_pdf=pdf("Invoice 1"), b_docx=docx("=2+2"), c_xlsx=sheet)
    assert [{key: item[key] for key in ("name", "text", "fields") if key in item} for item in run.output()] == [
        {"name": "a.pdf", "text": "Invoice 1"},
        {"name": "b.docx", "text": "=2+2"},
        {
            "name": "c.xlsx, row 3",
            "text": "Invoice no: 007\nTotal: 1234.50",
            "fields": {"invoice_no": "007", "total": "1234.50"},
        },
    ]
    assert "Invoice 1" not in str(run.events("call_finished"))
    cookies = "; ".join(f"{name}={value}" for name, value in site.cookies("operator").items())
    download = site.http.get(f"/runs/{run.id}/results.csv", headers={"Cookie": cookies})
    rows = [line.split(",")[:2] for line in download.text.lstrip("\ufeff").splitlines()[:3]]
    assert rows == [["name", "text"], ["a.pdf", "Invoice 1"], ["b.docx", "'=2+2"]]


def test_an_unreadable_file_is_named_and_a_person_can_go_on_without_it(site, monkeypatch):
    monkeypatch.setattr(recognition, "is_installed", lambda: False)
    file = reader("{{read.count}}. {{read.left_out}}")
    run = run_with(site, file, good_txt=b"Fine", scan_pdf=scanned_pdf(), half_pdf=pdf("One", None))
    summary = run.case("errors")["summary"]
    assert "“scan.pdf” is a scan" in summary and "“half.pdf”, page 2" in summary
    run.decide("approve")
    assert run.output().startswith("2. “scan.pdf” is a scan")


def test_a_person_says_what_an_ambiguous_date_means(site):
    run = run_with(site, reader("{{read.text}}"), a_csv=b"Name,Due\nAnn,01/02/2024\n")
    assert "01/02/2024" in run.case("errors")["summary"]
    run.decide("approve", arguments={"decimal_mark": "automatic", "date_order": "month first"})
    assert run.output() == "Name: Ann\nDue: 2024-01-02"


@pytest.mark.one_mode
def test_a_download_has_each_key_as_a_column_in_the_order_first_seen(db):
    response = output_download_response([{"b": 1}, {"a": "x", "b": 2}], 'Q4/"all"\n', "xlsx")
    assert list(load_workbook(io.BytesIO(response.content)).active.values) == [("b", "a"), (1, None), (2, "x")]
    assert response["Content-Disposition"].startswith('attachment; filename="Q4 ')
    assert not any(map(has_downloadable_rows, ["text", [], {"a": 1}, None]))


def test_an_uploaded_page_is_only_ever_an_attachment(signed_in):
    upload = store_upload("page.html", b"<script></script>")
    response = signed_in("operator").get(f"/files/{upload.key.hex}/")
    assert (response.content, response["Content-Type"]) == (b"<script></script>", "application/octet-stream")
    assert response["Content-Disposition"] == 'attachment; filename="page.html"'


def test_a_file_that_no_run_was_given_is_removed_after_a_week(signed_in):
    me = signed_in("builder").user
    used, unused, fresh = (store_upload(name, b"x", is_loose=True) for name in ("used", "unused", "fresh"))
    workflow = drafts.publish(drafts.create_workflow(read_workflow(reader()), by=me).pk, by=me).workflow
    start_run(workflow, {"files": [used.as_value]}, by=me)
    Upload.objects.filter(pk__in=[used.pk, unused.pk]).update(created_at=timezone.now() - timedelta(days=9))
    forget_loose_uploads()
    assert set(Upload.objects.all()) == {used, fresh}


@pytest.mark.one_mode
def test_a_download_has_real_dates_and_money_and_the_totals_beside_its_list(db):
    euros = {"amount": "249.90", "currency": "EUR"}
    output = {"Invoices": [{"Due": "2030-04-03", "Sum": euros, "Paid": False, "No": "007"}], "Total": euros}
    sheet = load_workbook(io.BytesIO(output_download_response(output, "Run", "xlsx").content)).active
    assert list(sheet.values)[1:] == [
        (datetime(2030, 4, 3), 249.9, "No", "007"),
        (None,) * 4,
        ("Total", 249.9, None, None),
    ]
    assert sheet["B2"].number_format == sheet["B4"].number_format == '"€"#,##0.00'
