"""Damage inside a packed file gets past its checksums, and so reaches the readers."""

import io
import json
import zipfile
from datetime import date
from functools import cache

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from accounts.tokens import issue_token
from tests.support.documents import docx, pdf, xlsx
from tests.support.strategies import mutated, spliced
from workflows.lib.documents.errors import BadInput
from workflows.lib.documents.text import read_text

ROWS = [["Order", "Total", "Due"], ["A1", 1234.5, date(2030, 12, 31)], ["A2", -2, date(2030, 1, 2)]]
CSV = "Orders\n\nOrder;Total;Due\nA1;1.234,50 €;31.12.2030\nA2;(2,00);2 Jan 2030 10:00\nTotal;1.232,50;\n".encode()
RECORDS = {"orders": [{"id": "A1", "to": {"city": "Bern"}, "lines": [{"n": 1.5}]}, {"id": "A2", "to": {"city": "Ulm"}}]}
PIECES = st.sampled_from([*(bytes([one]) for one in b'09-.,;"\n<>\0\xff'), b"e999", b"99999", b"&#0;", "²٣".encode()])


@cache
def whole(kind):
    return {"xlsx": lambda: xlsx(ROWS), "docx": lambda: docx("Hello", [["a", "b"]]), "pdf": lambda: pdf("Hello")}[
        kind
    ]()


@st.composite
def repacked(draw, kind, *names):
    chosen, file = draw(st.sampled_from(names)), io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(whole(kind))) as source, zipfile.ZipFile(file, "w") as packed:
        for name in source.namelist():
            content = source.read(name)
            packed.writestr(name, draw(spliced(st.just(content), PIECES, most=1)) if name == chosen else content)
    return file.getvalue()


WORKBOOKS = repacked("xlsx", "xl/worksheets/sheet1.xml", "xl/sharedStrings.xml", "xl/styles.xml", "xl/workbook.xml")


@pytest.mark.one_mode
@settings(max_examples=settings().max_examples // 2)
@given(WORKBOOKS | repacked("docx", "word/document.xml") | spliced(st.just("pdf").map(whole), PIECES))
def test_any_document_gives_text_that_can_be_stored_or_a_named_error(content):
    try:
        text = "".join(page.text for page in read_text("file", content))
    except BadInput as error:
        assert "“file”" in str(error)
    else:
        assert text.encode() and "\0" not in text


@given(content=WORKBOOKS | spliced(st.just(CSV), PIECES) | mutated(st.just(RECORDS)).map(json.dumps).map(str.encode))
def test_any_file_becomes_a_table_or_is_refused_by_name(signed_in, content):
    with transaction.atomic():
        builder = signed_in("builder")
        builder.defaults["HTTP_AUTHORIZATION"] = f"Bearer {issue_token(builder.user, 'Tests')}"
        response = builder.post("/api/v1/tables?filename=orders", content, "application/octet-stream")
        table = response.json()
        if response.status_code == 422:
            assert table["detail"]
        else:
            rows = builder.get(f"/api/v1/tables/{table['id']}/rows").json()["items"]
            assert [list(row) for row in rows] == [table["columns"]] * table["rows"]
        transaction.set_rollback(True)
