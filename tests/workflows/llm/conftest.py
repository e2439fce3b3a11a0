from contextlib import ExitStack

import pytest

from tests.support.providers import STAND_INS
from workflows.llm.servers import Server


@pytest.fixture
def stand_in():
    """Starts a provider's stand-in, whose `as_server` is the model there."""
    with ExitStack() as started:

        def start(preset, **options):
            provider = started.enter_context(STAND_INS[preset](**options))
            provider.as_server = Server(preset, provider.base_url, provider.model, provider.key, preset=preset)
            return provider

        yield start
