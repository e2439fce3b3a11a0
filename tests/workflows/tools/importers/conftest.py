import pytest

from workflows.lib import event_loop
from workflows.tools.http import http_settings_fault, http_tool


@pytest.fixture
def sent(mock, settings):
    """What the mock receives when an imported tool is pointed at it and called."""
    settings.HANDRAIL_PRIVATE_TARGETS = [mock.address]

    def send(imported, /, **arguments):
        action = imported.model_copy(
            update={"url": f"{mock.url}/tools{imported.url.removeprefix('https://shop.example')}"}
        )
        tool = http_tool(action)
        assert (http_settings_fault(action), tool.argument_error(arguments)) == ("", "")
        assert event_loop.submit(tool.send(arguments, "key-1")).result(20).outcome == "ok"
        return mock.received[-1]

    return send
