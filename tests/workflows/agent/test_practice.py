import json
from pathlib import Path

import pytest

import workflows
from workflows.agent.practice import scripted_reply
from workflows.engine import events
from workflows.engine.state import RunState
from workflows.graph.file import read_workflow

pytestmark = pytest.mark.one_mode
SAMPLE = read_workflow(
    json.loads((Path(workflows.__file__).parent / "builder/samples/refund_desk.json").read_text())["workflow"]
)


def stuck_and_told(guidance):
    state = RunState()
    for event in (
        events.BlockStarted("agent"),
        events.AgentBriefed("", "My kettle arrived broken, order A-1042."),
        events.CallPlanned("1", "find_order", {"order": "A-1042"}),
        events.CallFinished("1", "ok", "not found"),
        events.Decided("resume", "Ann", guidance),
    ):
        state.apply(event)
    return state


def test_a_scene_goes_on_when_the_guidance_has_its_words():
    state = stuck_and_told("It is order a-1006.")
    (request,) = scripted_reply(SAMPLE, state.visit).calls
    assert request.arguments == {"order": "A-1006"}
    state.apply(events.CallPlanned("2", request.tool, request.arguments))
    state.apply(events.CallFinished("2", "ok", {"rows": [{"order": "A-1006", "item": "Jug", "price": "3"}]}))
    assert "A-1006 (Jug, 3)" in scripted_reply(SAMPLE, state.visit).text


@pytest.mark.parametrize("guidance", ["Ask for a receipt.", "It is order A-10061."])
def test_any_other_guidance_is_passed_on(guidance):
    assert scripted_reply(SAMPLE, stuck_and_told(guidance).visit).text.endswith(f"They say: {guidance}")
