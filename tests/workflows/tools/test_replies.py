"""What a service replies: text in any encoding, or a file."""

import pytest

from accounts.models import Team, User
from console.privacy.erasure import erase_subject
from console.privacy.subjects import DataSubject
from tests.support.files import action, agent_file, block, chain
from tests.support.mock import Http, call, say
from workflows.models import Run, Upload
from workflows.runner.team_limits import set_limit

pytestmark = pytest.mark.one_mode
PDF = b"%PDF-1.4\n1 0 obj\n<<>>\nendobj\n"
XML = '<?xml version="1.0" encoding="{}"?><name>Jiří</name>'


def fetch(site, mock, body, headers, *later, output="{{http.result}}", **settings):
    mock.tools["get"] = lambda _: Http(200, body, headers)
    get = block("http", url=f"{mock.url}/tools/get", **{"method": "GET", "effect": "read"} | settings)
    return site.start(site.publish(chain(get, *later, block("end", output=output))))


@pytest.mark.parametrize(
    ("text", "encoding", "kind"),
    [
        (XML.format("ISO-8859-2"), "iso8859-2", "application/xml"),
        (XML.format("utf-16"), "utf-8", "text/xml"),
        (XML.format("ISO-8859-2"), "utf-8", "text/xml; charset=utf-8"),
        ('<html><meta charset="windows-1251"><p>Привет', "cp1251", "text/html"),
        ("Jiří", "utf-16", "application/octet-stream"),
        ("日本語", "shift_jis", "text/plain; charset=Shift_JIS"),
        ("Jörg", "cp437", "text/plain; charset=IBM437"),
        ("Jörg wrote <meta charset=windows-1251>", "utf-8", "text/plain"),
    ],
)
def test_a_reply_is_read_in_the_encoding_that_it_declares(site, mock, text, encoding, kind):
    assert fetch(site, mock, text.encode(encoding), {"Content-Type": kind}).output() == text


def test_keys_and_digits_survive_a_pause_and_are_sent_on_as_numbers(site, mock):
    fields = [{"name": "price", "value": "{{http.result.unit_price}}"}]
    send = block("send", "http", url=f"{mock.url}/tools/send", effect="high_stakes", fields=fields)
    output = "{{http.result.unit_price}} at {{http.result.rate}}"
    run = fetch(site, mock, '{"Unit Price": 249.90, "rate": 0.00004}', {}, send, output=output, keep=["Unit Price"])
    run.decide("approve")
    assert run.output() == "249.90 at 0.00004"
    assert mock.calls("send") == [{"price": 249.9}]


@pytest.mark.parametrize(
    ("body", "headers", "name"),
    [
        (PDF, {"Content-Type": "text/html"}, "reply.pdf"),
        (PDF + bytes(2_000_000), {"Content-Type": "application/pdf"}, "reply.pdf"),
        (b"PK\x03\x04\0\xff", {"Content-Disposition": 'attachment; filename="../a.xlsx"'}, "a.xlsx"),
        (PDF, {"Content-Disposition": "inline; filename=a.pdf; filename*=UTF-8''%C3%A4.pdf"}, "ä.pdf"),
        (b"J\xf6rg;1\n", {"Content-Type": "text/csv", "Content-Disposition": "attachment"}, "reply.csv"),
    ],
    ids=["mislabelled", "large", "named", "named twice", "undeclared encoding"],
)
def test_a_file_is_kept_whole(site, mock, body, headers, name):
    file = fetch(site, mock, body, headers).output()
    assert (file["name"], file["size"]) == (name, len(body))
    assert bytes(Upload.objects.get(key=file["file"]).content) == body


def test_a_csv_kept_as_a_file_is_read_by_a_later_block(site, mock):
    read = block("read", "read_document", files="{{http.result}}")
    output = "{{read.items.1.fields.item}}"
    run = fetch(site, mock, "item,n\nPan,1\nPot,3\n", {"Content-Type": "text/csv"}, read, output=output, as_file=True)
    assert run.output() == "Pot"


@pytest.mark.parametrize("body", ['{"ok": false}', "Error: no such order"])
def test_a_refusal_is_not_kept_as_a_file(site, mock, body):
    run = fetch(site, mock, body, {"Content-Type": "application/pdf"}, as_file=True, method="POST", effect="write")
    run.case("errors")
    assert not Upload.objects.exists()


def test_an_agent_is_told_of_a_file_that_belongs_to_its_run(site, mock):
    mock.tools["label"] = lambda _: Http(200, PDF, {"Content-Type": "application/pdf"})
    mock.script(call("label"), say("Here it is."))
    site.start(site.publish(agent_file(mock, [action(mock, "label")]))).output()
    assert mock.told("The reply is a file") and not mock.told("endobj")

    def status():
        return site.client(cookies=site.cookies("operator")).get(f"/files/{key}/").status_code

    key = Upload.objects.get().key.hex
    assert status() == 200
    set_limit(Run.objects.get(), Team.objects.create(name="Billing"))
    assert status() == 404
    assert Upload.objects.get().given.get().run == Run.objects.get()


def test_a_kept_file_is_erased_with_its_request_and_anothers_stays(site, mock):
    erased = fetch(site, mock, PDF + b"Quillfeather", {})
    key = erased.output()["file"]
    fetch(site, mock, PDF + b"Thistlewood", {}).output()
    site.token("admin")
    counts = erase_subject(DataSubject.of_run(Run.objects.get(pk=erased.id)), by=User.objects.get(role="admin"))
    assert counts["files"] == 1
    assert [bytes(upload.content) for upload in Upload.objects.all()] == [PDF + b"Thistlewood"]
    assert site.client(cookies=site.cookies("admin")).get(f"/files/{key}/").status_code == 404
