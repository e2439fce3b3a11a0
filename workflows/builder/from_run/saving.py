"""A successful run as a new draft: its workflow, with each agent replaced by the calls that it made."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count, pairwise
from typing import Any

from django.db import transaction

from accounts import audit
from accounts.models import User
from accounts.refusal import Refused
from workflows.blocks.agent import Agent
from workflows.blocks.use_tool import with_referable_keys
from workflows.builder import drafts
from workflows.builder.from_run.wiring import Wiring, leaf_values
from workflows.builder.signals import workflow_duplicated
from workflows.engine import journal
from workflows.engine.call import Call
from workflows.engine.state import RunState, Visit
from workflows.graph.block_kinds import kind_of
from workflows.graph.file import BadWorkflow, WorkflowFile, read_workflow
from workflows.lib.references import MISSING, look_up, references_in
from workflows.lib.values import Json, in_words, key_of, shorten
from workflows.models import Run, Workflow

MAX_CALLS = 50
_NOTE_SPACING = 260


def can_save_as_draft(run: Run, state: RunState) -> bool:
    has_succeeded = state.ended is not None and state.ended.status == "succeeded" and not run.is_item
    return has_succeeded and any(calls_to_repeat(visit, run.version.file) for visit in state.visits)


@transaction.atomic
def save_as_draft(run: Run, *, by: User) -> Workflow:
    """Save a run as a new draft. It has the same triggers, so that what needed approval still does."""
    if run.limiting_teams():
        raise Refused("This run is limited to a team, and every builder can read a draft. Save another run.")
    state = journal.fold(journal.read(run.pk))
    if not can_save_as_draft(run, state):
        raise Refused("Only a run that succeeded, and in which an agent used a tool, can be saved as a workflow.")
    made = sum(len(calls_to_repeat(visit, run.version.file)) for visit in state.visits)
    if made > MAX_CALLS:
        raise Refused(f"This run made {made:,} calls, and at most {MAX_CALLS} can become blocks. Use a shorter run.")
    try:
        draft = drafts.create_workflow(read_workflow(_build_draft_file(run.pk, run.version.file, state)), by=by)
    except BadWorkflow as error:
        raise Refused(f"This run cannot be saved as a workflow. {error}") from None
    workflow_duplicated.send(Workflow, original=run.workflow, copy=draft, by=by)
    audit.record(by, "workflow.duplicated", draft, id=draft.pk, original=run.workflow_id, run=run.pk)
    return draft


def _build_draft_file(run_id: int, file: WorkflowFile, state: RunState) -> Json:
    """The run's workflow file, renamed, with each agent that made calls replaced by those calls, and advice notes."""
    data, taken = file.as_json(), set(file.block)

    def new_id(wanted: str) -> str:
        stem = key_of(wanted)[:50] if wanted[0].isalpha() else f"use_{key_of(wanted)[:50]}"
        taken.add(found := next(option for n in count(1) if (option := stem + f"_{n}" * (n > 1)) not in taken))
        return found

    made = {
        visit.block: unroll_agent(visit, state, file, new_id) for visit in state.visits if calls_to_repeat(visit, file)
    }
    blocks = [new for old in data["blocks"] for new in (made[old["id"]].blocks if old["id"] in made else [old])]
    links = [link | {"to": made[link["to"]].blocks[0]["id"]} if link["to"] in made else link for link in data["links"]]
    links += [{"from": a["id"], "to": b["id"]} for agent in made.values() for a, b in pairwise(agent.blocks)]
    advice = _advice_notes(run_id, [name for agent in made.values() for name in agent.fixed])
    return {
        "format": data["format"],
        "name": f"{shorten(file.name, 90)} (from run {run_id})",
        "actions": data["actions"],
        "blocks": [block | {"position": None} for block in blocks],
        "links": links,
        "notes": [
            {"text": text, "position": {"x": _NOTE_SPACING * place, "y": -200}} for place, text in enumerate(advice)
        ],
    }


def _advice_notes(run_id: int, fixed: list[str]) -> list[str]:
    return [
        f"Made from run {run_id}. It takes the same steps every time. The agent could decide not to: add a Condition "
        "before any step that is not always right.",
        "Check each step’s inputs. A value was linked to the request or to an earlier result if the two were equal, "
        "which may be chance.",
        *([f"These keep the values of that run: {shorten('; '.join(fixed), 4000)}."] if fixed else []),
    ]


_ANSWER = (
    "The steps below the request have been carried out. Write the answer to the request from their results, and "
    "claim nothing that they do not show."
)


@dataclass(frozen=True)
class UnrolledAgent:
    """The last of the `blocks` has the agent's id, so that later blocks still find its answer."""

    blocks: list[Json]
    fixed: list[str]


def calls_to_repeat(visit: Visit, file: WorkflowFile) -> list[Call]:
    """An agent's successful calls to the workflow's own tools. Of the same read repeated in a row, only the last."""
    if not kind_of(file.block[visit.block]).is_agent:
        return []
    calls: list[Call] = []
    for call in visit.calls:
        if call.plan.tool in file.action and call.end and call.end.outcome in ("ok", "supplied"):
            is_polling = bool(calls) and call.plan.effect == "read" and calls[-1].signature == call.signature
            calls[len(calls) - is_polling :] = [call]
    return calls


def unroll_agent(visit: Visit, state: RunState, file: WorkflowFile, new_id: Callable[[str], str]) -> UnrolledAgent:
    """Turn one agent's work into blocks: read the request, make the same calls, write the answer."""
    agent = Agent.model_validate(file.block[visit.block].settings)
    wiring = Wiring(visit.task, new_id("details"))
    for path in references_in(f"{agent.task} {agent.instructions}"):
        if (value := look_up(path, state.outputs)) is not MISSING:
            wiring.learn(path, value)
    blocks, fixed, results = [], [], []
    for call in calls_to_repeat(visit, file):
        assert call.end
        identifier, name = new_id(call.plan.tool), in_words(call.plan.tool).capitalize()
        given = [(path, value) for path, value in leaf_values(call.open_arguments, "") if value is not None]
        inputs = [{"name": p, "value": wiring.template_for(name, p, v), "kind": _field_kind(v)} for p, v in given]
        fixed += [f"{name} › {in_words(row['name'])}" for row in inputs if not references_in(row["value"])]
        blocks.append(_new_block(identifier, "tool", name, tools=[call.plan.tool], inputs=inputs))
        wiring.learn(f"{identifier}.result", with_referable_keys(call.end.result))
        results.append(f"{name}: {{{{{identifier}.result}}}}")
    if wanted := list(wiring.wanted.values()):
        reading = {"text": agent.task, "fields": wanted, "model": agent.model}
        blocks.insert(0, _new_block(wiring.reader, "extract", "Read the request", **reading))
    writing = {
        "instructions": f"{agent.instructions}\n\n{_ANSWER}".strip(),
        "text": "\n\n".join([agent.task, *results]),
    }
    writing |= {"model": agent.model, "on_failure": agent.on_failure}
    return UnrolledAgent([*blocks, _new_block(visit.block, "ai_step", "Write the answer", **writing)], fixed)


def _new_block(identifier: str, kind: str, name: str, /, **settings: Any) -> Json:
    return {"id": identifier, "type": kind, "name": name, "settings": settings}


def _field_kind(value: Any) -> str:
    return "yes_no" if isinstance(value, bool) else "text" if isinstance(value, str) else "number"
