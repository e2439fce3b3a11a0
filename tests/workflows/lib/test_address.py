"""Addresses are only made here, and never called."""

import posixpath
from urllib.parse import unquote

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from workflows.lib.address import BadAddress, fill_address

pytestmark = pytest.mark.one_mode
URL = "https://shop.example/orders/{number}/lines?shop=7&note={note}"
AWKWARD = st.lists(st.sampled_from([*"/\\.?#&=@:;%{} \r\n\0é。a", "..", "%2e", "%2F", "{note}"])).map("".join)


@given(AWKWARD, AWKWARD, AWKWARD.filter(bool))
def test_an_argument_changes_neither_the_host_nor_the_shape_of_an_address(number, note, name):
    try:
        url = httpx2.URL(fill_address(URL, {"number": number, "note": note, name: note}))
    except BadAddress:
        assert "." in unquote(number) or not number.strip("/\\")
        return
    path = url.raw_path.decode().partition("?")[0]
    assert (url.scheme, url.netloc, url.userinfo, url.fragment) == ("https", b"shop.example", b"", "")
    assert [unquote(step) for step in path.split("/")] == ["", "orders", number, "lines"]
    assert url.params.multi_items() == [("shop", "7"), ("note", note), (name, note)]
    as_a_proxy_reads_it = posixpath.normpath(unquote(path))
    assert as_a_proxy_reads_it.startswith("/orders/") and as_a_proxy_reads_it != "/orders/lines"


@pytest.mark.parametrize(
    "number", ["", ".", "..", "/", "../users", "a/../../users", "..\\users", "%2e%2e/users", "..;"]
)
def test_a_value_that_would_leave_its_place_in_the_path_is_refused(number):
    with pytest.raises(BadAddress, match="part of the address"):
        fill_address(URL, {"number": number})


def test_a_value_may_hold_a_slash_or_dots():
    assert "/orders/2024%2Fa..b.pdf/lines" in fill_address(URL, {"number": "2024/a..b.pdf"})


@pytest.mark.parametrize("url", ["https://{part}/orders", "https://shop.example{part}", "{part}://shop.example/"])
def test_no_value_goes_into_the_servers_name(url):
    with pytest.raises(BadAddress, match="server's name"):
        fill_address(url, {"part": "other"})
