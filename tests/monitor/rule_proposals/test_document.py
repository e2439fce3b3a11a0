"""A document is cut into sentences with nothing lost, and a quote is believed only if it is there."""

import random

import pytest

from accounts.refusal import Refused
from monitor.rule_proposals.document import places_of_quote, sentences_of

pytestmark = pytest.mark.one_mode
POLICY = """# Refunds
1. Only a delivered order, e.g. a teapot, may be refunded, and that only within
30 days. Dr. Lee approves more than €200.50!
- Never refund twice
- Be kind.
---
返金は一度だけ。丁寧に。
"""


def test_headings_items_and_wrapped_lines():
    assert sentences_of(POLICY) == [
        "# Refunds",
        "1. Only a delivered order, e.g. a teapot, may be refunded, and that only within 30 days.",
        "Dr. Lee approves more than €200.50!",
        "- Never refund twice",
        "- Be kind.",
        "返金は一度だけ。",
        "丁寧に。",
    ]


def test_no_letter_or_figure_is_lost():
    dice = random.Random(15)
    pieces = ["Refund", "only", "e.g.", "1.", "No.", ". ", "! ", "\n", "\r\n", "\n\n", " ", "- ", "#", "。", "x" * 1500]
    for _ in range(300):
        text = "A" + "".join(dice.choices(pieces, k=dice.randint(0, 30)))
        found = sentences_of(text)
        assert list(filter(str.isalnum, "".join(found))) == list(filter(str.isalnum, text))
        assert max(map(len, found)) <= 1000


@pytest.mark.parametrize(
    ("quote", "places"),
    [
        ("never refund twice.", [3]),
        ("may be refunded, and that only within 30 days", [1]),
        ("within 30 days. Dr. Lee approves", [1, 2]),
        ("may be refunded, and that only within 300 days", []),
        ("Dr. Lee approves more than €200", []),
        ("teapot", []),
        ("", []),
    ],
)
def test_a_quote_is_found_only_if_it_is_there(quote, places):
    assert places_of_quote(quote, sentences_of(POLICY)) == places


@pytest.mark.parametrize(("text", "said"), [("--", "no text"), ("x" * 60_001, "60,000"), ("Go on!\n" * 1001, "1,000")])
def test_nothing_and_too_much_are_refused(text, said):
    with pytest.raises(Refused, match=said):
        sentences_of(text)
