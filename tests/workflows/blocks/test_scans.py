"""Scans and photos on their way to a model. Recognition is a stand-in here: test_recognition.py has the real one."""

import base64
import io
import json

import pytest
from PIL import Image

from tests.support.files import block, chain
from tests.support.mock import Http, say
from tests.support.scans import encoded, pdf_of
from workflows.agent import scanned_pages
from workflows.lib.documents import recognition

pytestmark = pytest.mark.one_mode
START = block("start", fields=[{"name": "Files", "kind": "files"}])
READ = block("read", "read_document", files="{{start.files}}")
SCAN = Image.new("RGB", (60, 40), "red")
PHOTO, HALF_SCANNED = encoded(SCAN), pdf_of("Invoice 7, continued overleaf", SCAN)
BLIND = Http(400, {"error": {"message": "This model does not support image input."}})
ASKING = {
    "extract": ("text", {"fields": [{"name": "Total", "kind": "number"}]}, '{"total": "196.90"}'),
    "classify": ("text", {"classes": [{"name": "Bill"}, {"name": "Letter"}]}, '{"reason": "A", "class": "Bill"}'),
    "ai_step": ("text", {"instructions": "Sum it up."}, "A bill."),
    "agent": ("task", {"instructions": "Sum it up."}, "A bill."),
}


@pytest.fixture
def recognised(monkeypatch):
    monkeypatch.setattr(recognition, "recognise", lambda _: "Total | 196.90")


@pytest.fixture
def no_recognition(monkeypatch):
    monkeypatch.setattr(recognition, "is_installed", lambda: False)


def asking(kind, text, *before, **settings):
    text_setting, usual, _ = ASKING[kind]
    file = chain(
        START, *before, block("ask", kind, **{text_setting: text}, **usual, **settings), block("end", output="Done")
    )
    if kind == "classify":
        file["links"][-1:] = [file["links"][-1] | {"port": port} for port in ("bill", "letter", "not_sure")]
    return file


def run_with(site, file, **files):
    sent = [site.api("POST", f"/files?filename={name.replace('_', '.')}", one) for name, one in files.items()]
    return site.start(site.publish(file), {"files": sent})


def colours_in(request):
    """The colour in the middle of each picture that a request has."""
    parts = [part for one in request["messages"] if isinstance(one["content"], list) for part in one["content"]]
    urls = [part["image_url"]["url"] for part in parts if "image_url" in part]
    pictures = [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls]
    return ["red" if one.getpixel((one.width // 2, one.height // 2))[1] < 99 else "white" for one in pictures]


@pytest.mark.parametrize(
    ("kind", "way"),
    [
        *((kind, "read") for kind in ASKING),
        ("extract", "look_at"),
        ("classify", "as its text"),
        ("agent", "as its text"),
    ],
)
def test_each_block_shows_its_model_a_photo(site, mock, no_recognition, kind, way):
    mock.script(say(ASKING[kind][2]))
    file = {
        "read": asking(kind, "{{read.text}}", READ),
        "look_at": asking(kind, "", look_at="{{start.files}}"),
        "as its text": asking(kind, "{{start.files}}"),
    }[way]
    assert run_with(site, file, a_png=PHOTO).output() == "Done"
    assert colours_in(mock.requests[0]) == ["red"]


def test_of_a_half_scanned_pdf_no_page_is_missed(site, mock, no_recognition):
    assert run_with(site, asking("ai_step", "{{read.text}}", READ), a_pdf=HALF_SCANNED).output() == "Done"
    assert run_with(site, asking("ai_step", "{{start.files}}"), a_pdf=HALF_SCANNED).output() == "Done"
    assert list(map(colours_in, mock.requests)) == [["red"], ["white", "red"]]
    assert "continued overleaf" in json.dumps(mock.requests[0])


def test_a_model_that_cannot_see_gets_the_recognised_text(site, mock, recognised):
    mock.model = lambda request: BLIND if colours_in(request) else say('{"total": "196.90"}')
    assert run_with(site, asking("extract", "{{read.text}}", READ), a_png=PHOTO).output() == "Done"
    assert mock.told("may have mistakes.]\nTotal | 196.90")


def test_a_value_that_only_an_untested_model_claims_to_see_goes_to_a_person(site, mock, recognised):
    mock.script(say('{"total": "198.90"}'))
    summary = run_with(site, asking("extract", "{{read.text}}", READ), a_png=PHOTO).case()["summary"]
    assert "not all in the text that was recognised" in summary and len(mock.requests) == 1


def test_a_model_that_is_known_to_see_gets_the_picture_alone(site, mock, recognised, monkeypatch):
    monkeypatch.setattr(scanned_pages, "abilities_of", lambda _: {"pictures": True})
    mock.script(say('{"total": "198.90"}'))
    assert run_with(site, asking("extract", "{{read.text}}", READ), a_png=PHOTO).output() == "Done"
    assert colours_in(mock.requests[0]) == ["red"] and "196.90" not in json.dumps(mock.requests)


def test_a_page_that_nobody_could_read_goes_to_a_person(site, mock, no_recognition):
    mock.model = lambda request: BLIND if colours_in(request) else say("Nothing to pay.")
    summary = run_with(site, asking("ai_step", "{{read.text}}", READ), a_png=PHOTO).case()["summary"]
    assert "cannot look at such pictures" in summary and "handrail[ocr]" in summary
    assert all(map(colours_in, mock.requests))


def test_more_pages_than_a_model_can_be_shown_are_not_cut_short(site, mock, no_recognition):
    fax = encoded(SCAN, "TIFF", save_all=True, append_images=[SCAN] * 20)
    summary = run_with(site, asking("ai_step", "{{read.text}}", READ), a_tif=fax).case()["summary"]
    assert "There are 21 pictures" in summary and "handrail[ocr]" in summary and mock.requests == []


def test_a_mark_in_a_text_shows_no_file_of_another_run(site, mock, no_recognition):
    run_with(site, asking("ai_step", "{{read.text}}", READ), a_png=PHOTO).output()
    mark = mock.requests.pop()["messages"][-1]["content"][0]["text"]
    other = chain(block("ai_step", text="{{start.message}}", instructions="Read it."), block("end"))
    assert "given to another run" in site.start(site.publish(other), mark).case()["summary"]
    assert mock.requests == []


def test_text_that_no_model_reads_is_recognised_at_once_and_says_so(site, recognised):
    run = run_with(site, chain(START, READ, block("end", output="{{read.text}} {{read.notes}}")), a_png=PHOTO)
    assert run.output().endswith("Total | 196.90 Text in “a.png” was recognised from a scan, and may have mistakes.")


def test_a_person_types_in_what_could_not_be_read_and_the_rest_is_kept(site, no_recognition):
    run = run_with(site, chain(START, READ, block("end", output="{{read.text}}")), a_txt=b"Fine", b_png=PHOTO)
    assert "“b.png” is a scan or a picture" in run.case()["summary"]
    run.decide("supply", result="Total 5")
    assert run.output() == "a.txt\nFine\n\nTyped by a person\nTotal 5"


def test_an_unreadable_file_can_be_an_item_that_says_why(site):
    read = block("read", "read_document", files="{{start.files}}", unreadable="item")
    run = run_with(site, chain(START, read, block("end", output="{{read.items}}")), a_png=PHOTO[:20], b_txt=b"Fine")
    assert [(item["text"], item["problem"][:10]) for item in run.output()] == [("", "“a.png” is"), ("Fine", "")]
