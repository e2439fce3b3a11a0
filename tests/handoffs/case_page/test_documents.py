import io

import pytest
from PIL import Image

from tests.support.files import block
from tests.support.scans import encoded, pdf_of
from tests.support.teams import ask, open_case, published, rule, started, team_of
from workflows.resources.uploads import store_upload

pytestmark = pytest.mark.one_mode
PHOTO = encoded(Image.new("RGB", (60, 40), "red"))


def asking_about_files():
    start = block("start", fields=[{"name": "Files", "kind": "files"}])
    return published(start, ask(question="Is it right?"), block("end", output="Settled"))


def viewer_of(workflow, *uploads):
    return f"/inbox/{open_case(started(workflow, {'files': [one.as_value for one in uploads]})).pk}/document/"


def test_a_case_shows_drawn_pages_of_its_own_pdfs_and_pictures_only(signed_in):
    operator, workflow = signed_in("operator"), asking_about_files()
    text, scan = store_upload("notes.txt", b"Hi"), store_upload("<b>.pdf", pdf_of("One", "Two"))
    photo, of_another = store_upload("a.png", PHOTO), store_upload("b.png", PHOTO)
    viewer = viewer_of(workflow, text, scan, photo)
    shown = operator.get(viewer).text
    assert "2 pages" in shown and "a.png" in shown and "notes.txt" not in shown and "<b>" not in shown
    turned = operator.get(viewer, {"file": photo.key.hex, "page": 1, "turn": 1})
    assert Image.open(io.BytesIO(turned.content), formats=["JPEG"]).size == (40, 60)
    assert "no-store" in turned["Cache-Control"]
    for upload, page in ((of_another, 1), (text, 1), (photo, 2), (scan, 3), (scan, 0), (scan, "x")):
        assert operator.get(viewer, {"file": upload.key.hex, "page": page}).status_code == 404
    key = photo.key.hex
    photo.delete()
    assert operator.get(viewer, {"file": key, "page": 1}).status_code == 404


def test_whoever_cannot_open_the_case_cannot_see_its_document(signed_in):
    member, outsider, workflow = signed_in("operator"), signed_in("operator"), asking_about_files()
    rule(team_of("Payroll", member), workflow, limited=True)
    viewer = viewer_of(workflow, store_upload("a.png", PHOTO))
    clients = (member, outsider, signed_in("builder"))
    assert [client.get(viewer, {"page": 1}).status_code for client in clients] == [200, 404, 404]


def test_a_document_that_cannot_be_drawn_says_why(signed_in):
    viewer = viewer_of(asking_about_files(), store_upload("cut.pdf", pdf_of("One")[:200]))
    assert "It cannot be shown. “cut.pdf” is damaged" in signed_in("operator").get(viewer).text
