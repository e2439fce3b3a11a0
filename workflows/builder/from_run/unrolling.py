"""One agent's work as blocks: read the request, make the same calls, write the answer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from workflows.blocks.agent import Agent
from workflows.blocks.use_tool import referable
from workflows.builder.from_run.wiring import Wiring, leaves
from workflows.engine.state import Call, RunState, Visit
from workflows.graph.block_kinds import kind_of
from workflows.graph.file import WorkflowFile
from workflows.lib.references import MISSING, look_up, references_in
from workflows.lib.values import Json, in_words

_ANSWER = (
    "The steps below the request have been carried out. Write the answer to the request from their results, and "
    "claim nothing that they do not show."
)


@dataclass(frozen=True)
class Unrolled:
    """The last of the `blocks` has the agent's id, so that later blocks still find its answer."""

    blocks: list[Json]
    fixed: list[str]


def calls_to_repeat(visit: Visit, file: WorkflowFile) -> list[Call]:
    if not kind_of(file.block[visit.block]).is_agent:
        return []
    calls: list[Call] = []
    for call in visit.calls:
        if call.plan.tool in file.action and call.end and call.end.outcome in ("ok", "supplied"):
            is_polling = bool(calls) and call.plan.effect == "read" and calls[-1].signature == call.signature
            calls[len(calls) - is_polling :] = [call]
    return calls


def unrolled(visit: Visit, state: RunState, file: WorkflowFile, new_id: Callable[[str], str]) -> Unrolled:
    agent = Agent.model_validate(file.block[visit.block].settings)
    wiring = Wiring(visit.task, new_id("details"))
    for path in references_in(f"{agent.task} {agent.instructions}"):
        if (value := look_up(path, state.outputs)) is not MISSING:
            wiring.learn(path, value)
    blocks, fixed, results = [], [], []
    for call in calls_to_repeat(visit, file):
        assert call.end
        identifier, name = new_id(call.plan.tool), in_words(call.plan.tool).capitalize()
        given = [(path, value) for path, value in leaves(call.plan.arguments, "") if value is not None]
        inputs = [{"name": p, "value": wiring.template_for(name, p, value), "kind": _kind(value)} for p, value in given]
        fixed += [f"{name} › {in_words(one['name'])}" for one in inputs if not references_in(one["value"])]
        blocks.append(_block(identifier, "tool", name, tools=[call.plan.tool], inputs=inputs))
        wiring.learn(f"{identifier}.result", referable(call.end.result))
        results.append(f"{name}: {{{{{identifier}.result}}}}")
    if wanted := list(wiring.wanted.values()):
        reading = {"text": agent.task, "fields": wanted, "model": agent.model}
        blocks.insert(0, _block(wiring.reader, "extract", "Read the request", **reading))
    writing = {
        "instructions": f"{agent.instructions}\n\n{_ANSWER}".strip(),
        "text": "\n\n".join([agent.task, *results]),
    }
    writing |= {"model": agent.model, "on_failure": agent.on_failure}
    return Unrolled([*blocks, _block(visit.block, "ai_step", "Write the answer", **writing)], fixed)


def _block(identifier: str, kind: str, name: str, /, **settings: Any) -> Json:
    return {"id": identifier, "type": kind, "name": name, "settings": settings}


def _kind(value: Any) -> str:
    return "yes_no" if isinstance(value, bool) else "text" if isinstance(value, str) else "number"
