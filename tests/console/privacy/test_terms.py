import io
import json
import unicodedata
import zipfile
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from console.privacy.scan import is_stored
from console.privacy.terms import Term, addresses_in, find_excerpt, searchable_text
from workflows.resources.tables.changes import create_table
from workflows.resources.uploads import store_upload

ANN = Term.whole("ann@x.com")


@pytest.mark.parametrize(
    ("text", "is_listed", "is_sure"),
    [
        *((text, True, True) for text in ("ANN@X.COM", "To ann@x.com.", "<ann@x.com>", "'ann@x.com'", "是ann@x.com谢")),
        *((text, True, False) for text in ("ann@x.com.pdf", "ann@x.com.au", "mary-ann@x.com", "_ann@x.com_")),
        *(
            (text, False, False)
            for text in ("joann@x.com", "jo.ann@x.com", "jo+ann@x.com", "ann@x.company", "ann@xxcom")
        ),
    ],
)
def test_an_address_is_found_whole(text, is_listed, is_sure):
    assert (bool(find_excerpt([ANN], text)), bool(ANN.exact.search(text))) == (is_listed, is_sure)
    assert ("ann@x.com" in addresses_in(text)) == is_sure


@given(
    st.from_regex(r"[a-zéñж]{1,5}([.+_'-][a-z0-9]{1,4})?@[a-zü]{1,5}\.[a-z]{2,3}", fullmatch=True),
    st.sampled_from([str, str.upper, str.title, lambda text: unicodedata.normalize("NFD", text)]),
    st.sampled_from([str, json.dumps, quote, lambda text: {text: 1}, lambda text: [{"to": text}]]),
    st.sampled_from(["", "Hi\n", "to: ", "\t"]),
)
def test_an_address_is_found_however_it_is_written_and_the_database_would_not_drop_it(address, respell, wrap, before):
    stored, term = wrap(before + respell(address)), Term.typed(address)
    assert term.exact.search(searchable_text(stored)) and addresses_in(stored) == {address}
    assert all(needle.lower() in json.dumps(stored).lower() for needle in term.needles)


def test_both_databases_find_any_letter_case_in_cells_and_files(db):
    word_file = io.BytesIO()
    with zipfile.ZipFile(word_file, "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("word/document.xml", "<w:p><w:t>cy@</w:t><w:t>x.com</w:t></w:p><w:p>Next</w:p>")
    create_table("People", ["who"], by=None, rows=[["JOSÉ@X.COM"], ["ЖАННА"], ["a_b%c"]])
    files = ["di@x.com".encode("utf-16"), "Zoë@x.com".encode("cp1252"), word_file.getvalue(), b"PK\x03\x04\0\1\2"]
    for content in [*files, "Name,Town\nAnn,Leeds\nPeña,York\n".encode("cp1252")]:
        store_upload("file", content)
    assert is_stored(Term.typed("Peña"))  # though the file's encoding is guessed wrong
    for wanted in ("josé@x.com", "жанна", "A_B%C", "Di@x.com", "ZOË@x.com", "cy@x.com"):
        assert is_stored(Term.typed(wanted)), wanted
    for wanted in ("osé@x.com", "a_b_c", "y@x.com"):
        assert not is_stored(Term.typed(wanted)), wanted
