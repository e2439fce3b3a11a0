"""A successful run as a new draft: its workflow, with each agent replaced by the calls that it made."""

from itertools import count, pairwise

from django.db import transaction

from accounts import audit
from accounts.models import User
from accounts.refusal import Refused
from workflows.builder import drafts, keeping
from workflows.builder.from_run.unrolling import calls_to_repeat, unrolled
from workflows.engine import journal
from workflows.engine.state import RunState
from workflows.graph.file import BadWorkflow, WorkflowFile, read_workflow
from workflows.lib.values import Json, key_of, shorten
from workflows.models import Run, Workflow

MOST_CALLS = 50
_NOTES_APART = 260


def can_be_saved(run: Run, state: RunState) -> bool:
    has_succeeded = state.ended is not None and state.ended.status == "succeeded" and not run.is_item
    return has_succeeded and any(calls_to_repeat(visit, run.version.file) for visit in state.visits)


@transaction.atomic
def save_as_draft(run: Run, *, by: User) -> Workflow:
    """The draft has the same triggers, so that what needed approval still does."""
    if run.limiting_teams():
        raise Refused("This run is limited to a team, and every builder can read a draft. Save another run.")
    state = journal.fold(journal.read(run.pk))
    if not can_be_saved(run, state):
        raise Refused("Only a run that succeeded, and in which an agent used a tool, can be saved as a workflow.")
    made = sum(len(calls_to_repeat(visit, run.version.file)) for visit in state.visits)
    if made > MOST_CALLS:
        raise Refused(f"This run made {made:,} calls, and at most {MOST_CALLS} can become blocks. Use a shorter run.")
    try:
        draft = drafts.create_workflow(read_workflow(_draft_of(run.pk, run.version.file, state)), by=by)
    except BadWorkflow as error:
        raise Refused(f"This run cannot be saved as a workflow. {error}") from None
    keeping.workflow_duplicated.send(Workflow, original=run.workflow, copy=draft, by=by)
    audit.record(by, "workflow.duplicated", draft, id=draft.pk, original=run.workflow_id, run=run.pk)
    return draft


def _draft_of(run_id: int, file: WorkflowFile, state: RunState) -> Json:
    data, taken = file.as_json(), set(file.block)

    def new_id(wish: str) -> str:
        stem = key_of(wish)[:50] if wish[0].isalpha() else f"use_{key_of(wish)[:50]}"
        taken.add(found := next(one for n in count(1) if (one := stem + f"_{n}" * (n > 1)) not in taken))
        return found

    made = {one.block: unrolled(one, state, file, new_id) for one in state.visits if calls_to_repeat(one, file)}
    blocks = [new for old in data["blocks"] for new in (made[old["id"]].blocks if old["id"] in made else [old])]
    links = [link | {"to": made[link["to"]].blocks[0]["id"]} if link["to"] in made else link for link in data["links"]]
    links += [{"from": a["id"], "to": b["id"]} for one in made.values() for a, b in pairwise(one.blocks)]
    advice = _advice(run_id, [name for one in made.values() for name in one.fixed])
    return {
        "format": data["format"],
        "name": f"{shorten(file.name, 90)} (from run {run_id})",
        "actions": data["actions"],
        "blocks": [block | {"position": None} for block in blocks],
        "links": links,
        "notes": [
            {"text": text, "position": {"x": _NOTES_APART * place, "y": -200}} for place, text in enumerate(advice)
        ],
    }


def _advice(run_id: int, fixed: list[str]) -> list[str]:
    return [
        f"Made from run {run_id}. It takes the same steps every time. The agent could decide not to: add a Condition "
        "before any step that is not always right.",
        "Check each step’s inputs. A value was linked to the request or to an earlier result if the two were equal, "
        "which may be chance.",
        *([f"These keep the values of that run: {shorten('; '.join(fixed), 4000)}."] if fixed else []),
    ]
