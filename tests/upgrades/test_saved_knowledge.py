"""Passages as 0.1.0 saved them, with English stems whatever their language, are found in their own."""

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from workflows.lib.terms import search_terms_in
from workflows.models import Collection
from workflows.resources.knowledge.search import search

SAVED = {
    "refunded": "A refund reaches the original card within five days.",
    "환불": "환불은 영업일 기준 오일 이내에 처리됩니다.",
    "Rücksendung": "Rücksendungen sind innerhalb von dreißig Tagen kostenlos.",
}


@pytest.mark.django_db(transaction=True)
def test_saved_passages_keep_their_text_and_are_found_in_their_language():
    executor = MigrationExecutor(connection)
    latest = executor.loader.graph.leaf_nodes()
    try:
        then = executor.migrate([("workflows", "0007_workspace")]).apps
        collection = then.get_model("workflows", "Collection").objects.create(name="Policies")
        for name, text in SAVED.items():
            collection.documents.create(name=name).passages.create(text=text, terms=" ".join(search_terms_in(text)))
    finally:
        MigrationExecutor(connection).migrate(latest)
    found = {question: [hit.text for hit in search(Collection.objects.get(), question)] for question in SAVED}
    assert found == {question: [text] for question, text in SAVED.items()}
