from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from accounts.refusal import Refused
from workflows.lib.schema import schema_problem
from workflows.tools.importers.curl import tool_from_curl

pytestmark = pytest.mark.one_mode
URL = "https://shop.example/orders"
KEY = "k3y9f27c1"


def test_values_become_inputs_and_go_back_to_their_places(sent):
    command = (
        f"""curl -sSX PUT '{URL}/:order?dry=no&id=1' -H 'X-Version: 7' --json '{{"id": 2, "to": {{"city": "Oslo"}}}}'"""
    )
    tool = tool_from_curl(command).tool
    assert (tool.name, tool.effect) == ("put_orders", "write")
    assert tool.parameters["properties"]["dry"] == {"type": "string", "description": "For example: no"}
    got = sent(tool, order="A1", dry="yes", id_in_address="7", id=8, to={"city": "Rome"})
    assert (got.method, got.path, got.headers["X-Version"]) == ("PUT", "/tools/orders/A1?id=7&dry=yes", "7")
    assert got.arguments == {"id": 8, "to": {"city": "Rome"}}


def test_a_form_stays_a_form_and_with_get_becomes_the_query(sent):
    got = sent(tool_from_curl(f"curl {URL} -d amount=5 --data-urlencode 'why=a&b'").tool, amount="6", why="c&d")
    assert (got.method, got.path, got.arguments) == ("POST", "/tools/orders", {"amount": "6", "why": "c&d"})
    tool = tool_from_curl(f"curl -G {URL} -d q=kettle").tool
    assert (tool.effect, sent(tool, q="cup").path) == ("read", "/tools/orders?q=cup")


@pytest.mark.parametrize(
    "command",
    [
        f"""$ curl \\\r\n  --url {URL} \\ \n  --data-raw $'{{"note":\\n"hi"}}' --compressed | jq .""",
        f'curl ^"{URL}^" ^\n -H ^"sec-fetch-mode: cors^" --data-raw ^"^{{^\\^"note^\\^":^\\^"hi^\\^"^}}^"',
        """```bash\ncurl.exe -X post `\n shop.example/orders -d '{"note": "hi"}'\n```""",
        f"curl\xa0“{URL}” -m 5 -d ‘{{“note”: “hi”}}’",
    ],
)
def test_commands_as_people_paste_them_read_the_same(command):
    assert tool_from_curl(command) == tool_from_curl(f"""curl {URL} -d '{{"note": "hi"}}'""")


@pytest.mark.parametrize(
    ("rest", "kind"),
    [
        (f"{URL} -H 'authorization: bearer {KEY}'", "bearer"),
        (f"{URL} --oauth2-bearer {KEY}", "bearer"),
        (f"{URL} -H 'Authorization: Token {KEY}'", "api_key"),
        (f"{URL} -H 'X-Shop: {KEY}{KEY}{KEY}'", "api_key"),
        (f"{URL} -H 'Authorization: Basic YW5uOmszeTlmMjdjMQ=='", "basic"),
        (f"{URL} -u {KEY}: -b session={KEY}", "basic"),
        (f"https://ann:{KEY}@shop.example/orders", "basic"),
        (f"'{URL}?a=1&apiKey={KEY}'", "api_key"),
        (f"""{URL} -d '{{"password": "{KEY}", "login": {{"token": "{KEY}"}}}}'""", None),
        (f"{URL} -H 'Authorization: Bearer $TOKEN'", None),
    ],
)
def test_a_secret_is_offered_as_a_connection_and_is_never_in_the_tool(rest, kind):
    reading = tool_from_curl(f"curl {rest}")
    assert KEY not in f"{reading}{reading.tool.model_dump_json()}"
    if kind:
        assert (reading.secret.kind, KEY in str(reading.secret.details)) == (kind, True)
    else:
        assert (reading.secret, len(reading.notes)) == (None, 1)


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (f"wget {URL}", "not a curl command"),
        (f"curl '{URL}", "never closed"),
        ("curl -s", "exactly one web address"),
        (f"curl {URL} -d @order.json", "from a file"),
        (f"curl {URL} -F photo=@a.png", "a file"),
        (f"curl {URL} -d '<order/>'", "neither JSON nor"),
        (f"curl -I {URL}", "not “HEAD”"),
        ("curl https://hooks.slack.com/services/T/B/x", "itself a secret"),
    ],
)
def test_what_a_tool_cannot_do_is_refused_with_the_reason(command, said):
    with pytest.raises(Refused, match=said):
        tool_from_curl(command)


PIECES = [
    "-H",
    "-d",
    "-u",
    "-X",
    "-G",
    "--json",
    "'a: b'",
    "a=b",
    "=",
    "'[[1]]'",
    "'{\"\": null}'",
    "$'\\x00\\ud800'",
    "'",
    "\\",
]


@given(st.text("/?&={}[]:@%#a1é", max_size=10), st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=5))
def test_any_command_gives_a_tool_or_a_refusal(ending, words):
    for command in (f"curl 'https://shop.example{ending}'", " ".join(["curl", URL, *words])):
        with suppress(Refused):
            assert schema_problem(tool_from_curl(command).tool.parameters) == ""
