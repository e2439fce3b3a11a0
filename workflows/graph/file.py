"""The workflow file, format 1.

This is only the shape that even an unfinished draft has. What stops a draft from being published is
in `workflows.builder.checks`.
"""

import operator
import re
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from workflows.graph.fields import MESSAGE, InputField
from workflows.graph.problems import explain_validation_error
from workflows.lib.minor_units import Units
from workflows.lib.references import references_in
from workflows.lib.refusals import Success
from workflows.lib.values import Json, count_values

FORMAT = 1
MAX_BLOCKS = 500
MAX_ACTIONS = 128
MAX_ACTION_HEADERS = 20
MAX_KINDS = 50  # inputs, or parts of a reply, of one tool
MAX_FIXED_INPUTS = 100
MAX_SQL_TABLES = 20
MAX_PRACTICE_CALLS = 200
MAX_INPUT_VALUES = 50_000  # of all tools; checking how they are described takes time
# `{{requester.id}}` and the like, unless a block has this id.
REQUESTER_SOURCE, REQUESTER_FIELDS = "requester", ("id", "email", "name")
RECEIPT_INPUT = re.compile(r"\{([^{}]+)\}")

Effect = Literal["read", "write", "high_stakes"]
Arithmetic = Literal["add", "take"]
Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
BlockId = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$", max_length=64)]
ToolName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+$", max_length=64)]
Name = Annotated[str, StringConstraints(max_length=120)]
CurrencyCode = Annotated[str, StringConstraints(strip_whitespace=True, to_upper=True, max_length=10)]


class BadWorkflow(ValueError):
    """The file is not a workflow at all, so it is not stored."""


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, populate_by_name=True, serialize_by_alias=True)


class ApproveOver(Part):
    """A call of a write is high stakes unless its `input` is at most `amount`, and in no other `currency`."""

    input: Name = ""
    amount: int | float | Name = ""
    currency: CurrencyCode = Field("", exclude_if=operator.not_)  # not needed for money in a fixed one


class MoneyValue(Part):
    """Money that a service counts in `units`. Its currency is fixed, or is the value named by `currency_from`."""

    kind: Literal["money"] = "money"
    currency: CurrencyCode = Field("", exclude_if=operator.not_)
    currency_from: Name = Field("", exclude_if=operator.not_)
    units: Units = "decimal"


class DateValue(Part):
    kind: Literal["date"]


class Owner(Part):
    """A row is the requester's own if its `column` holds `value`, which is filled from the run."""

    column: Name = ""
    value: str = Field("{{requester.email}}", max_length=2000)


class _Action(Part):
    name: ToolName
    description: str = Field("", max_length=2000)
    effect: Effect = "write"  # what is not known to be harmless counts as a write
    approve_over: ApproveOver | None = None
    polling: bool = Field(False, exclude_if=operator.not_)  # a read that is meant to be repeated while waiting
    can_be_undone: bool = Field(False, exclude_if=operator.not_)  # the builder's word, about a change
    safe_to_repeat: bool = Field(False, exclude_if=operator.not_)  # an agent may make the very same change again
    # How a requester's receipt names the change, with `{input}` for an input's value. Empty for the tool's name.
    receipt: str = Field("", max_length=200, exclude_if=operator.not_)
    no_receipt: bool = Field(False, exclude_if=operator.not_)  # the change is none of the requester's business
    confirm: bool = Field(False, exclude_if=operator.not_)  # the requester is shown the change, and must confirm it
    # Inputs that Handrail fills in, by name. A text may insert the run's values.
    fixed: dict[Name, Any] = Field({}, max_length=MAX_FIXED_INPUTS, exclude_if=operator.not_)

    @property
    def fixed_inputs(self) -> Json:
        """Those in `fixed`, and those that keep the tool to the requester's own rows or audience."""
        return self.fixed

    @property
    def references(self) -> list[str]:
        """The run's values that its fixed inputs insert."""
        return [path for value in self.fixed_inputs.values() if isinstance(value, str) for path in references_in(value)]

    def names_needed(self, source: str) -> list[str]:
        """The tables, columns, connections or other things of this `source` whose renaming would break the tool."""
        return [getattr(self, source)] if source in type(self).model_fields else []


class ServiceAction(_Action):
    """An action whose `parameters` describe the inputs as a service takes them. A part of one is named with dots."""

    parameters: Json = {"type": "object", "properties": {}}
    input_kinds: dict[Name, MoneyValue | DateValue] = Field({}, max_length=MAX_KINDS, exclude_if=operator.not_)
    reply_money: dict[Name, MoneyValue] = Field({}, max_length=MAX_KINDS, exclude_if=operator.not_)


class Header(Part):
    name: Name = ""
    value: str = Field("", max_length=2000)


class HttpAction(ServiceAction):
    """`{name}` in the address's path or query is filled from the argument of that name.

    The other arguments make the body, except for those named in `query`. A `body` of "value" is one argument alone.
    """

    kind: Literal["http"] = "http"
    method: Method = "POST"
    url: str = Field("", max_length=2000)
    connection: Name = Field("", exclude_if=operator.not_)
    headers: list[Header] = Field([], max_length=MAX_ACTION_HEADERS, exclude_if=operator.not_)
    query: list[Name] = Field([], max_length=200, exclude_if=operator.not_)
    body: Literal["json", "form", "value"] = Field("json", exclude_if=lambda body: body == "json")
    as_file: bool = Field(False, exclude_if=operator.not_)  # a reply that is text, such as a CSV, is a file too
    success: Success | None = Field(None, exclude_if=operator.not_)


class McpAction(ServiceAction):
    """The tool called `tool` on the remote MCP server at `url`."""

    kind: Literal["mcp"]
    url: str = Field("", max_length=2000)
    tool: str = Field("", max_length=200)
    connection: Name = ""
    success: Success | None = Field(None, exclude_if=operator.not_)


class TableAction(_Action):
    """Finds rows by the `match` columns; `table_update` then sets the `change` columns of the one row found.

    It adds to, or takes from, those that `how` names. `table_add` adds a row that has the `change` columns filled in.
    With an `owner`, it finds, updates and adds only the requester's own rows.
    """

    kind: Literal["table_find", "table_update", "table_add"]
    table: Name = ""
    match: list[Name] = Field([], max_length=200)
    change: list[Name] = Field([], max_length=200)
    how: dict[Name, Arithmetic] = Field({}, max_length=200, exclude_if=operator.not_)
    owner: Owner | None = Field(None, exclude_if=operator.not_)

    @property
    def fixed_inputs(self) -> Json:
        return self.fixed | ({self.owner.column: self.owner.value} if self.owner else {})

    def names_needed(self, source: str) -> list[str]:
        if source != "column":
            return super().names_needed(source)
        return [*self.match, *self.change, *([self.owner.column] if self.owner else [])]


class KnowledgeAction(_Action):
    """Searches a collection of documents. It only reads, whatever its `effect` says.

    It finds the documents that are for everyone, and those for its `audience`, which is filled from the run.
    """

    kind: Literal["knowledge"]
    effect: Effect = "read"
    collection: Name = ""
    audience: str = Field("", max_length=2000, exclude_if=operator.not_)

    @property
    def fixed_inputs(self) -> Json:
        return self.fixed | ({"audience": self.audience} if self.audience else {})


class SqlAction(_Action):
    """Runs a query that the model writes, on these tables alone. It only reads, whatever its `effect` says.

    Of each table named in `owners`, the query is given only the requester's own rows.
    """

    kind: Literal["sql"]
    effect: Effect = "read"
    tables: list[Name] = Field([], max_length=MAX_SQL_TABLES)
    owners: dict[Name, Owner] = Field({}, max_length=MAX_SQL_TABLES, exclude_if=operator.not_)

    @staticmethod
    def owner_input(table: str) -> str:
        """The name of the fixed input that says whose rows of the table are read."""
        return f"owner in {table}"

    @property
    def fixed_inputs(self) -> Json:
        return self.fixed | {self.owner_input(table): owner.value for table, owner in self.owners.items()}

    def names_needed(self, source: str) -> list[str]:
        """The tables that the tool needs. Of columns only the owners': the model is told of the rest as they are."""
        if source == "column":
            return [owner.column for owner in self.owners.values()]
        return self.tables if source == "table" else []


class CodeAction(_Action):
    """Runs Python that the model writes, in a sandbox, to work things out. It only reads, whatever `effect` says."""

    kind: Literal["code"]
    effect: Effect = "read"


class SimulatedAction(ServiceAction):
    """Stands in for a service that is not there yet: it gives `reply` after `seconds`."""

    kind: Literal["simulated"]
    reply: str = ""
    seconds: float = Field(0, ge=0, le=3600)


class WorkflowAction(_Action):
    """Runs the published version of the workflow with this key, and waits for its result."""

    kind: Literal["workflow"]
    workflow: Name = ""


Action = (
    HttpAction | McpAction | TableAction | KnowledgeAction | SqlAction | CodeAction | SimulatedAction | WorkflowAction
)


class Position(Part):
    x: float = Field(ge=-1e6, le=1e6)
    y: float = Field(ge=-1e6, le=1e6)


class Block(Part):
    id: BlockId
    type: Name
    name: Name = ""
    position: Position | None = None
    settings: Json = {}

    @property
    def is_start(self) -> bool:
        return self.type == "start"

    @property
    def is_end(self) -> bool:
        return self.type == "end"


class Link(Part):
    """With no `port`, a link leaves by its block's first one."""

    source: Name = Field(alias="from")
    to: Name
    port: Name | None = None


class Note(Part):
    text: str = Field("", max_length=5000)
    position: Position


class PracticeCall(Part):
    tool: ToolName
    arguments: Json = {}
    repeat: bool = False


class PracticeScene(Part):
    """What the practice model does for one request: the calls, then one of the two answers.

    With no `block`, it is for any Agent. `calls_after_help` are made once a person has sent guidance; with
    `when_told`, only if the guidance holds those words, and otherwise the answer is `answer_if_not_told`.
    Once a business rule has refused a call, it is `answer_if_refused`, or else names the rule.
    """

    request: str
    block: BlockId | None = None
    hint: Name = ""
    calls: list[PracticeCall] = Field([], max_length=MAX_PRACTICE_CALLS)
    answer: str
    answer_after_help: str = "{{person.words}}"
    when_told: Name | None = None
    calls_after_help: list[PracticeCall] | None = Field(None, max_length=MAX_PRACTICE_CALLS)
    answer_if_not_told: str | None = None
    answer_if_refused: str | None = None


class WorkflowFile(Part):
    format: Literal[1]
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=120)]
    description: str = Field("", max_length=2000)
    actions: list[Annotated[Action, Field(discriminator="kind")]] = Field([], max_length=MAX_ACTIONS)
    blocks: list[Block] = Field([], max_length=MAX_BLOCKS)
    links: list[Link] = Field([], max_length=MAX_BLOCKS * 4)
    notes: list[Note] = Field([], max_length=200)
    practice: list[PracticeScene] = Field([], max_length=50)

    @model_validator(mode="before")
    @classmethod
    def _default_action_kind_to_http(cls, data: Any) -> Any:
        if isinstance(data, dict) and isinstance(actions := data.get("actions"), list):
            with_kinds = [{"kind": "http", **action} if isinstance(action, dict) else action for action in actions]
            return {**data, "actions": with_kinds}
        return data

    @model_validator(mode="after")
    def _check_names_are_unique(self) -> "WorkflowFile":
        for what, names in (("blocks", [b.id for b in self.blocks]), ("actions", [a.name for a in self.actions])):
            if twice := next((name for name in names if names.count(name) > 1), None):
                raise ValueError(f"two {what} are called “{twice}”; give one another name")
        return self

    @model_validator(mode="after")
    def _check_size_of_tool_inputs(self) -> "WorkflowFile":
        if sum(count_values(getattr(action, "parameters", {})) for action in self.actions) > MAX_INPUT_VALUES:
            raise ValueError(f"its tools describe their inputs in over {MAX_INPUT_VALUES:,} values; remove some tools")
        return self

    @cached_property
    def block(self) -> dict[str, Block]:
        return {block.id: block for block in self.blocks}

    @cached_property
    def action(self) -> dict[str, Action]:
        return {action.name: action for action in self.actions}

    @cached_property
    def leads_to(self) -> dict[str, list[str]]:
        """For each block's id, the ids that its links lead to. A draft's links that lack a block are left out."""
        targets: dict[str, list[str]] = {}
        for link in self.links:
            if link.source in self.block and link.to in self.block:
                targets.setdefault(link.source, []).append(link.to)
        return targets

    def targets(self, block: str, port: str, *, first: str) -> list[str]:
        """The ids of the blocks that this port links to. `first` is the port of a link that names none."""
        return [link.to for link in self.links if link.source == block and (link.port or first) == port]

    @property
    def start(self) -> Block:
        """The Start block, which a published workflow always has."""
        return next(block for block in self.blocks if block.is_start)

    @property
    def form(self) -> list[InputField]:
        """The input fields that a run of this published workflow is given."""
        listed = self.start.settings.get("fields")
        return [InputField.model_validate(field) for field in listed] if listed else [MESSAGE]

    def meaning(self) -> Json:
        """The file without its positions, for comparing: moving blocks about changes nothing that a run does."""
        return self.model_dump(exclude={"blocks": {"__all__": {"position"}}, "notes": {"__all__": {"position"}}})

    def as_json(self) -> Json:
        data = self.model_dump(mode="json", exclude_none=True)
        return {key: value for key, value in data.items() if value or key not in ("description", "notes", "practice")}


def read_workflow(data: Any) -> WorkflowFile:
    """Validate parsed JSON as a workflow file. Raises BadWorkflow for a wrong shape or a newer format."""
    if not isinstance(data, dict):
        raise BadWorkflow("A workflow file is a JSON object with format, name, blocks and links.")
    if isinstance(version := data.get("format"), int) and version > FORMAT:
        raise BadWorkflow(f"This file has format {version}, from a newer Handrail. Upgrade Handrail to open it.")
    try:
        return WorkflowFile.model_validate(data)
    except ValidationError as error:
        raise BadWorkflow(f"This is not a valid workflow file: {explain_validation_error(error)}.") from None
