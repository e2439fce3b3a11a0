import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.support.echoes import ECHOES, echoed, traces
from workflows.lib.redaction import HIDDEN, make_redactor

pytestmark = pytest.mark.one_mode
SECRET = "s3/cr+t&9f27c1-5be0d4a6e1"
PRINTABLE = st.characters(min_codepoint=33, max_codepoint=255, categories=["L", "N", "P", "S"])


@given(st.text(PRINTABLE, min_size=12, max_size=40))
@example("0000000000'\\")
def test_a_secret_is_found_however_it_is_written(secret):
    hide = make_redactor(secret)
    for name, echo in ECHOES.items():
        before, _, after = hide(f"→ {echo(secret)} ←").partition(HIDDEN)
        rest = before[2:] + after[:-2].replace(HIDDEN, "")
        assert (before[:2], after[-2:]) == ("→ ", " ←"), name
        assert len(rest) <= (13 if "base64" in name or "cut" in name else 0), name


@given(st.text(st.sampled_from("%\\&#;uxdD8023cCfn\n é\ud800")))
def test_everything_else_stays_as_it_was(text):
    assert make_redactor(SECRET)(f"{text} {SECRET} {text}") == f"{text} {HIDDEN} {text}"


def test_the_search_for_traces_finds_each_form_until_it_is_hidden():
    assert all(traces(SECRET, echo(SECRET)) for echo in ECHOES.values())
    assert traces(SECRET, make_redactor(SECRET)(echoed(SECRET))) == []


@pytest.mark.parametrize(
    "said", [SECRET[:9], f"{SECRET[:9]}… is wrong", f"{SECRET[:9]}****", f'"{SECRET[:22]}" is wrong']
)
def test_a_secret_that_was_cut_off_is_hidden_too(said):
    assert SECRET[:4] not in make_redactor(SECRET)(f"The key {said}")


def test_data_that_only_begins_like_a_secret_is_kept():
    reply = json.dumps({"customer": "Northwind-Traders", "note": "a tabby cat", "password": "tab"})
    assert make_redactor("Northwind-Traders-2024", "tab")(reply) == reply.replace('"tab"', f'"{HIDDEN}"')
