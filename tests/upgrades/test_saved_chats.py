"""Chats as 0.1.0 saved them become conversations."""

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from workflows.models import Run


@pytest.mark.django_db(transaction=True)
def test_each_run_of_a_chat_gets_its_place_and_each_child_its_roots():
    executor = MigrationExecutor(connection)
    latest = executor.loader.graph.leaf_nodes()
    try:
        then = executor.migrate([("workflows", "0002_model_effort_prices_and_abilities")]).apps

        def create(model, **fields):
            return then.get_model("workflows", model).objects.create(**fields)

        workflow = create("Workflow", name="Help", draft={})
        of_it = {"workflow": workflow, "version": create("Version", workflow=workflow, number=1, content={})}
        first, second = (create("Chat", workflow=workflow, key=key) for key in "ab")
        for chat in (first, second, None, first):
            create("Receipt", run=(run := create("Run", **of_it)), chat=chat)
        create("Run", parent=run, root=run, **of_it)
        create("Run", **of_it)
    finally:
        MigrationExecutor(connection).migrate(latest)
    assert list(Run.objects.order_by("pk").values_list("turn", flat=True)) == [1, 1, 0, 2, 2, 0]
