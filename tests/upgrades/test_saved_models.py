"""Models and prices as 0.1.0 saved them go on working as they did."""

from decimal import Decimal

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from workflows.llm.presets import PRESETS
from workflows.llm.prices import Price
from workflows.llm.servers import server_named

RELEASED = ("workflows", "0001_initial")


@pytest.mark.django_db(transaction=True)
def test_a_gateway_stays_on_chat_completions_and_no_dollars_join_prices_of_unknown_currency():
    executor = MigrationExecutor(connection)
    latest = executor.loader.graph.leaf_nodes()
    try:
        then = executor.migrate([RELEASED]).apps
        for name, address in (("Direct", "https://api.openai.com/v1"), ("Gateway", "https://ai.example.com/v1")):
            saved = {"name": name, "preset": "openai", "base_url": address, "model": "gpt-4.1-mini"}
            then.get_model("workflows", "ModelServer").objects.create(**saved)
        then.get_model("workflows", "ModelPrice").objects.create(name="Gateway", sent=60, written=240)
    finally:
        MigrationExecutor(connection).migrate(latest)
    direct, gateway = server_named("Direct"), server_named("Gateway")
    assert (PRESETS[direct.preset].api, direct.price) == ("responses", None)
    assert (PRESETS[gateway.preset].api, gateway.price) == ("chat_completions", Price(Decimal(60), Decimal(240)))
