import pytest
from playwright.sync_api import expect

from tests.support import canvas
from tests.support.mock import call, say


@pytest.mark.one_mode
def test_an_agent_is_built_stalls_is_guided_by_someone_else_and_finishes(visit, site, mock):
    mock.tools["get_order"] = lambda _: "not found"
    mock.script(lambda _: say("A17 is in the archive.") if mock.told("archived") else call("get_order", id="A17"))
    builder, operator = visit("builder"), visit("operator", "/inbox/")
    operator.evaluate("window.neverReloaded = true")

    canvas.new_workflow(builder)
    builder.get_by_label("Workflow name").fill("Lost orders")
    for kind, x, y in (("Start", 130, 150), ("Agent", 330, 330), ("End", 530, 510)):
        canvas.drag_block(builder, kind, x, y)
    canvas.link(builder, "Start", "Agent")
    canvas.link(builder, "Agent", "End")
    canvas.fill_setting(builder, "Agent", "Instructions", "Help with orders.")
    canvas.insert_value(builder, "Agent", "Task", "Start › Message")
    canvas.add_http_tool(builder, "Agent", "Get order", f"{mock.url}/tools/get_order", inputs=["id"])
    canvas.insert_value(builder, "End", "Result", "Agent › Answer")
    canvas.publish(builder)

    builder.get_by_role("link", name="Run", exact=True).first.click()
    builder.get_by_label("Message").fill("Where is order A17?")
    builder.get_by_role("button", name="Start the run").click()
    standing = builder.get_by_role("region", name="Where the run stands")
    expect(standing).to_contain_text("A person has this request")
    builder.evaluate("window.neverReloaded = true")

    case = operator.get_by_role("link", name="Lost orders is stuck")
    expect(case).to_be_visible()
    assert operator.evaluate("window.neverReloaded")
    case.click()
    expect(operator.get_by_role("region", name="Summary")).to_contain_text("Where is order A17?")
    operator.get_by_label("What should the agent know or do?").fill("That order is archived.")
    operator.get_by_role("button", name="Send and carry on").click()

    expect(standing).to_contain_text("A17 is in the archive.")
    assert builder.evaluate("window.neverReloaded")
    assert mock.calls("get_order") == [{"id": "A17"}] * 3
