"""The replies of the routes in this package. Their names and docstrings are shown in the API reference."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from workflows.engine.identity import HOW_KNOWN
from workflows.graph.file import WorkflowFile
from workflows.lib.values import Json
from workflows.starts.changes import Change
from workflows.starts.questions import Confirmation


class Workflow(BaseModel):
    id: int
    key: str = Field(description="How a workflow file names this workflow as a tool.")
    name: str
    version: int | None = Field(description="The number of the published version.")


class NewWorkflow(Workflow):
    settings_left_out: list[str] = Field(description="The file's trigger settings that only an admin may set.")


class ExportedWorkflow(WorkflowFile):
    policy: dict[str, dict[str, Any]] = Field({}, description="The workflow's own triggers and business rules.")


class Webhook(BaseModel):
    url: str
    secret: str = Field(description="It is not given again.")


class Identity(BaseModel):
    """Who is asking, and how that is known. What they merely typed is never here."""

    verified: bool
    verified_by: str | None = Field(description=f"One of: {', '.join(HOW_KNOWN)}.")
    how: str = Field(description="The same in words, or “Not verified”.")
    id: str | None
    email: str | None
    name: str | None


class Run(BaseModel):
    id: int
    workflow: int
    parent: int | None = Field(description="The run that started this one.")
    status: Literal["queued", "running", "waiting", "succeeded", "failed", "cancelled"]
    waits_for: Literal["person", "time", "runs", "limit", "requester"] | None
    output: Any = Field(description="The result, once the run has succeeded.")
    message: str = Field(description="How it stands, in a sentence.")
    receipt: list[Change] | None = Field(
        None, description="Once it has ended: what was changed and what was not. Show it under the reply."
    )
    requester: Identity | None = Field(None, description="Left out in lists.")
    confirmation: Confirmation | None = Field(None, description="A change that the requester is to confirm now.")


class Event(BaseModel):
    """Each type has further fields of its own."""

    model_config = ConfigDict(extra="allow")
    seq: int
    type: str
    at: datetime


class BlockType(BaseModel):
    type: str
    settings: Json = Field(description="A JSON Schema.")


class Collection(BaseModel):
    id: int
    name: str


class Document(BaseModel):
    id: int
    name: str
    scanned_pages: int = Field(description="How many pages were left out, because they could not be read.")
    audience: str = Field(description="Whom it is for. Empty for everyone.")


class AddedDocument(Document):
    notes: list[str] = Field(description="What was guessed while reading the file.")


class Table(BaseModel):
    id: int
    name: str
    columns: list[str]
    kinds: dict[str, str | None] = Field(
        description="By column: text, number, date, money, or such as money:EUR. Null if it was never given one."
    )
    key: list[str] = Field(description="The columns by which a newer file updates its rows.")


class ImportedTable(Table):
    rows: int = Field(description="In the file.")
    added: int
    updated: int
    unchanged: int
    notes: list[str] = Field(description="What was left out, guessed or rewritten while reading the file.")
    guessed_encoding: str | None = Field(description="Null unless it was a guess. The option `encoding` changes it.")


class File(BaseModel):
    """Put the whole of it in the list that a files field of Start takes."""

    file: str
    name: str
    size: int
