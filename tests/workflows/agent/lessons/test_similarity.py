import json
from itertools import combinations
from pathlib import Path

import pytest

from workflows.agent.lessons.similarity import are_similar_requests, request_terms

pytestmark = pytest.mark.one_mode


def test_model_labelled_requests_are_told_apart_as_well_as_the_docs_say():
    topics = json.loads(Path(__file__).with_name("requests.json").read_text())
    requests = [(topic, request_terms(text)) for topic, texts in topics.items() for text in texts]
    taken = [one[0] == other[0] for one, other in combinations(requests, 2) if are_similar_requests(one[1], other[1])]
    assert taken.count(True) >= 40
    assert taken.count(False) <= 1


@pytest.mark.parametrize(
    ("one", "other", "is_like"),
    [
        ("Hi, this is Dana Ruiz about A-17, please.", "Hi, this is Dana Ruiz about A-17, thanks.", False),
        ("Cancel My Order Today", "cancel my order today", True),
        ("Mi pedido llegó roto", "El pedido 77 llegó roto ayer", True),
        ("商品が壊れて届きました", "ランプが壊れて届きました", True),
        ("", "", False),
    ],
)
def test_requests_are_alike_by_their_subject_and_not_by_who_sent_them(one, other, is_like):
    assert are_similar_requests(request_terms(one), request_terms(other)) == is_like
