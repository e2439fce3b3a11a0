import pytest

from monitor.rules.wording import pluralize


@pytest.mark.parametrize(
    ("number", "words"), [(1, "1 token"), (2.0, "2 tokens"), (0.256, "0.26 tokens"), (1_234_567, "1,234,567 tokens")]
)
def test_a_count_is_written_out_in_full(number, words):
    assert pluralize(number, "token") == words
