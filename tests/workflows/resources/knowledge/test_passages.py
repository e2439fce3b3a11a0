import pytest
from hypothesis import given
from hypothesis import strategies as st

from workflows.lib.documents.text import Page
from workflows.resources.knowledge.limits import MAX_PASSAGE_LENGTH
from workflows.resources.knowledge.passages import split_into_chunks

pytestmark = pytest.mark.one_mode


def pieces(*texts, is_markdown):
    pages = [Page(number, text) for number, text in enumerate(texts, 1)]
    return [(one.heading, one.page, one.text) for one in split_into_chunks(pages, is_markdown=is_markdown)]


def test_markdown_passages_keep_the_path_of_their_headings():
    text = "# Policy\nHello.\n## Returns\n### Shoes\nUnworn.\n```\n# no heading\n```\n\nDelivery\n---\nFree."
    assert pieces(text, is_markdown=True) == [
        ("Policy", 1, "Hello."),
        ("Returns › Shoes", 1, "Unworn.\n```\n# no heading\n```"),
        ("Delivery", 1, "Free."),
    ]


def test_top_headings_are_kept_when_they_tell_sections_apart():
    found = pieces("# UK\n## Returns\n14 days.\n# US\n## Returns\n30 days.", is_markdown=True)
    assert [heading for heading, _, _ in found] == ["UK › Returns", "US › Returns"]


def test_a_heading_in_bare_text_is_carried_over_to_the_next_page():
    first = "1. Returns\nGoods can be sent back within thirty days of the date on which they\nLeft our depot\nby post."
    assert [one[:2] for one in pieces(first, "Keep the box.\nDelivery\nIt is free.", is_markdown=False)] == [
        ("1. Returns", 1),
        ("1. Returns", 2),
        ("Delivery", 2),
    ]


PARTS = ["# ", "## ", "\n", "\n\n", "Title", "Some words. ", "a long line " * 100, "x" * 1100, "---", "```"]


@given(st.lists(st.sampled_from(PARTS), max_size=20), st.booleans())
def test_no_word_is_lost_and_no_passage_is_too_long(parts, is_markdown):
    text = "".join(f"{part}w{at}w" if part[0].isalpha() else part for at, part in enumerate(parts))
    found = pieces(text, is_markdown=is_markdown)
    assert all(0 < len(passage) <= MAX_PASSAGE_LENGTH for _, _, passage in found)
    kept = "".join(heading + passage for heading, _, passage in found)
    if not is_markdown:
        assert all(f"w{at}w" in kept for at, part in enumerate(parts) if part in ("Title", "Some words. "))
