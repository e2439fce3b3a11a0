"""The practice model. It is no model at all: it plays the script in a workflow's `practice` data."""

import re
from collections.abc import Sequence
from typing import Any

from workflows.engine.call import Call
from workflows.engine.state import Visit
from workflows.graph.block_kinds import kind_of
from workflows.graph.file import PracticeCall, PracticeScene, WorkflowFile
from workflows.lib.references import fill
from workflows.lib.values import Json, as_text
from workflows.llm.failures import ModelError
from workflows.llm.messages import ToolCall
from workflows.llm.reply import Reply

LABEL = "Practice model (scripted)"
_ADVICE = "To handle any other request, an admin can add a real model under Models."
OFF_SCRIPT = f"I am the practice model, and I can only play this workflow's suggested requests. {_ADVICE}"
UNVERIFIED = "I cannot look that up until I know who you are."
UNEXPECTED = f"A tool did not answer as my script expects. {OFF_SCRIPT}"


def scripted_reply(file: WorkflowFile, visit: Visit) -> Reply:
    """The next reply in the script for this block and request. Raises ModelError if only a real model can answer."""
    is_agent, words = kind_of(file.block[visit.block]).is_agent, visit.task.casefold().split()
    scenes = (scene for scene in file.practice if scene.block == visit.block or (is_agent and scene.block is None))
    scene = next((scripted for scripted in scenes if scripted.request.casefold().split() == words), None)
    if is_agent:
        return _agent_reply(scene, visit) if scene else Reply(OFF_SCRIPT)
    # Later blocks would take any answer of these for a fact.
    if scene is None:
        raise ModelError(f"The practice model can only play this workflow's sample requests. {_ADVICE}")
    return Reply(scene.answer)


def _agent_reply(scene: PracticeScene, visit: Visit) -> Reply:
    """The agent's next step in the scene, which branches on what a person has supplied or decided."""
    last, decision = visit.calls[-1].end if visit.calls else None, visit.decision
    if last and last.outcome == "supplied":
        return _relay_reply(scene, as_text(last.result))
    if visit.calls and visit.calls[-1].plan.is_unfilled:
        return Reply(UNVERIFIED)
    if visit.calls and visit.calls[-1].refused_by:
        answer = fill(scene.answer_if_refused or "", _results_of(visit.calls))
        usual = f"I cannot do that, because of this rule: {visit.calls[-1].refused_by[0]}."
        return Reply(answer.text if answer.text and not answer.missing else usual)
    if scene.calls_after_help and _has_expected_guidance(scene, visit):
        since, person = visit.calls[visit.calls_before_guidance :], {"person": {"words": visit.guidance}}
        return _next_in_script(scene.calls_after_help, since, scene.answer_after_help, person)
    if decision and decision.action in ("resume", "reject"):
        return _relay_reply(scene, decision.guidance or "They will be in touch.")
    return _next_in_script(scene.calls, visit.calls, scene.answer, {})


def _has_expected_guidance(scene: PracticeScene, visit: Visit) -> bool:
    """Whether a person resumed the run with guidance that has the scene's cue, if it has one."""
    if not visit.guidance or (visit.decision and visit.decision.action == "reject"):
        return False
    cue = re.escape(scene.when_told or "")
    return not cue or bool(re.search(rf"(?<!\w){cue}(?!\w)", visit.guidance, re.IGNORECASE))


def _relay_reply(scene: PracticeScene, words: str) -> Reply:
    """An answer that passes a person's words on to the requester."""
    answer = scene.answer_if_not_told or ("{{person.words}}" if scene.calls_after_help else scene.answer_after_help)
    return Reply(fill(answer, {"person": {"words": words}}).text)


def _next_in_script(script: Sequence[PracticeCall], calls: Sequence[Call], template: str, known: Json) -> Reply:
    """The first call of the script that is yet to be made, or else the answer, filled in from the results."""
    made = [call for call in calls if call.end and call.end.outcome != "skipped"]
    results = _results_of(made)
    for number, call in enumerate(script):
        if number == len(made) or call.repeat:
            if fill(as_text(call.arguments), results | known).missing:
                return Reply(UNEXPECTED)
            return Reply(calls=(ToolCall("", call.tool, _fill_references(call.arguments, results | known)),))
    answer = fill(template, results | known)
    if answer.missing or any(call.plan.tool not in results for call in made):
        return Reply(UNEXPECTED)
    return Reply(answer.text)


def _results_of(calls: Sequence[Call]) -> Json:
    """The latest result of each tool that answered, for a script's references."""
    given = {call.plan.tool: call.end.result for call in calls if call.end and call.end.outcome == "ok"}
    return {tool: {"text": result} if isinstance(result, str) else result for tool, result in given.items()}


def _fill_references(value: Any, known: Json) -> Any:
    """The value with each {{reference}} in its strings, at any depth, filled from `known`, or else left blank."""
    if isinstance(value, dict):
        return {name: _fill_references(inner, known) for name, inner in value.items()}
    if isinstance(value, list):
        return [_fill_references(inner, known) for inner in value]
    return fill(value, known).value if isinstance(value, str) else value
