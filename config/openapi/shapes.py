"""The bodies and replies that routes handle as plain JSON. A test holds real replies against them."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, create_model

from handoffs.models import Handoff
from monitor.watcher.policy import BUILT_IN
from workflows.engine.events import Choice
from workflows.lib.values import Json

T = TypeVar("T")


class Listed(BaseModel, Generic[T]):
    items: list[T]


class Refusal(BaseModel):
    detail: str = Field(description="The cause, and what to do about it.")


class Workflow(BaseModel):
    id: int
    key: str = Field(description="How a workflow file names this workflow as a tool.")
    name: str
    version: int | None = Field(description="The number of the published version.")


class Run(BaseModel):
    id: int
    workflow: int
    parent: int | None = Field(description="The run that started this one.")
    status: Literal["queued", "running", "waiting", "succeeded", "failed", "cancelled"]
    waits_for: Literal["person", "time", "runs"] | None
    output: Any = Field(description="The result, once the run has succeeded.")
    message: str = Field(description="How it stands, in a sentence.")


class Event(BaseModel):
    """Each type has further fields of its own."""

    model_config = ConfigDict(extra="allow")
    seq: int
    type: str
    at: datetime


class Erased(BaseModel):
    """How many there were of each."""

    runs: int
    unfinished: int = Field(description="Those of their requests that had not ended.")
    cases: int
    notes: int
    chats: int
    files: int
    memories: int
    lessons: int
    test_cases: int
    recordings: int


class Trigger(BaseModel):
    kind: str
    reason: str = Field("", description="Left out in lists.")


class Case(BaseModel):
    id: int
    run: int
    status: Literal[tuple(Handoff.Status.values)]  # type: ignore[valid-type]
    trigger: Trigger
    headline: str
    team: str | None = Field(description="The name of the team that it is with.")
    assignee: str | None = Field(description="The name of the person who has it.")
    priority: Literal["urgent", "high", "normal", "low"]
    due_at: datetime | None
    created_at: datetime


class Bundle(BaseModel):
    request: Json = Field(description="The run's input.")
    messages: list[Json] = Field(description="The conversation so far, in Chat Completions form.")
    results: Json = Field(description="The outputs of finished blocks, by block id.")
    done: list[Json] = Field(description="Writes that are known to have happened.")
    unknown: list[Json] = Field(description="Writes that were sent and may have taken effect.")
    pending: Json | None = Field(description="The held call.")
    plan: list[Json] = Field(description="The agent's steps, each open, done or dropped. Empty if it has no plan.")


class WholeCase(Case):
    choices: list[Choice] = Field(description="The decisions that fit this case.")
    form: list[Json] | None = Field(description="The fields for which finish takes a value each.")
    summary: str
    bundle: Bundle


class BlockType(BaseModel):
    type: str
    settings: Json = Field(description="A JSON Schema.")


class Table(BaseModel):
    id: int
    name: str
    columns: list[str]


class ImportedTable(Table):
    rows: int
    notes: list[str] = Field(description="What was noticed while reading the file.")


class File(BaseModel):
    """Put the whole of it in the list that a files field of Start takes."""

    file: str
    name: str
    size: int


def _layer_of(kind: str) -> tuple[Any, Any]:
    """A workflow's policy names only what it changes, so no setting is required. A factory keeps a default unstated."""
    settings = type(BUILT_IN[kind]).model_fields.items()
    optional: Json = {name: (field.rebuild_annotation(), Field(default_factory=dict)) for name, field in settings}
    return create_model(f"{kind.title()}Settings", **optional), Field(default_factory=dict)


_layers: Json = {kind: _layer_of(kind) for kind in BUILT_IN}
Policy = create_model("Policy", **_layers)
