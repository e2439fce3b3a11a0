"""All that can happen in a run. Stored by type and field name: no name changes, and a new field needs a default."""

from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, ClassVar, Literal

from workflows.graph.file import Effect
from workflows.lib.values import Json

Mode = Literal["watch", "nudge", "handoff"]
Choice = Literal["resume", "approve", "reject", "supply", "finish", "cancel"]
# What a person can say that they mean, though it looks like a slip.
Confirmation = Literal["sign", "blank", "overwrite"]
Ending = Literal["succeeded", "failed", "cancelled"]
Outcome = Literal[
    "ok",  # the tool answered
    "error",  # the tool refused, could not be reached, or the call was not valid; nothing changed
    "supplied",  # a person gave the result
    "skipped",  # never made: held by a nudge, dropped with a decision or a cancel, or worked out again
    "rejected",  # never made: a person refused it
    "unknown",  # a write was sent, and nobody learned whether it took effect
]
REQUESTER = "The requester"
# Why a run was cancelled, in words that the requester may read too.
UNANSWERED = "It waited for a code or a confirmation, and none came in time."
CODE_DECLINED = "It needs a verified email address, and none was given."
NOT_CONFIRMED = "A change was not confirmed, so it was not made."
UNCONFIRMED = "unconfirmed"  # the kind of alarm for a change whose requester cannot be asked to confirm it
OUTDATED_VALUE = "outdated_value"  # the kind of alarm for a text with a value from before an operator's edit
TYPES: dict[str, type["Event"]] = {}


@dataclass(frozen=True)
class Event:
    type: ClassVar[str]

    def __init_subclass__(cls) -> None:
        TYPES[cls.type] = cls

    def as_json(self) -> Json:
        """The event's fields for storing. Those at their default are left out, to keep the journal small."""
        defaults = _field_defaults(self.type)
        return {name: value for name, value in vars(self).items() if value is not defaults[name]}


@cache
def _field_defaults(event_type: str) -> Json:
    return {declared.name: declared.default for declared in fields(TYPES[event_type])}


@dataclass(frozen=True)
class RunStarted(Event):
    """With `simulate`, writes and waits are only pretended. `requester` is the id, email and name of a verified one.

    `verified_by` says how they are known, as a key of `identity.HOW_KNOWN`. Left empty, it is by the API's caller.

    `history` stands in for earlier turns whose journals cannot be read, as in a test case: their words, as messages.
    `earlier_writes` are then their writes, as `turns.OtherWrite` stores them.

    An item of a For each begins `inside` that block, and is given the earlier values that it needs as `known`.
    A child of a run that came from a backup has that backup's time as `restored`. With `may_repeat`, it is the run
    of a workflow tool that was knowingly called a second time.
    """

    type = "run_started"
    input: Json
    history: list[Json] | None = None
    simulate: bool = False
    inside: str = ""
    known: Json | None = None
    restored: str = ""
    requester: Json | None = None
    may_repeat: bool = False
    earlier_writes: list[Json] | None = None
    verified_by: str = ""


@dataclass(frozen=True)
class RequesterVerified(Event):
    """From now on the run has this verified requester, as in `RunStarted`. It ends any wait for a code."""

    type = "requester_verified"
    requester: Json
    verified_by: str


@dataclass(frozen=True)
class RequesterAsked(Event):
    """The run sleeps until the requester gives a code sent to their email, or confirms `call` with these `arguments`.

    An answer must name its `key`, and come before the ISO 8601 time `until`. With `can_change`, an agent reads it.
    """

    type = "requester_asked"
    what: Literal["code", "confirmation"]
    key: str = ""
    until: str = ""
    call: str = ""
    tool: str = ""
    arguments: Json | None = None
    can_change: bool = False


@dataclass(frozen=True)
class RequesterAnswered(Event):
    """Any answer but a right code. "assumed" is the confirmation of a test run, in which nobody is asked."""

    type = "requester_answered"
    answer: Literal["confirmed", "assumed", "changed", "declined_code"]
    words: str = ""


@dataclass(frozen=True)
class BlockStarted(Event):
    type = "block_started"
    block: str


@dataclass(frozen=True)
class AgentBriefed(Event):
    """`guidance` is the standing guidance of its skills. `tools` are the definitions that the model is sent.

    `media` are the pictures and files that go with the task, each with the fields of a `Media` but its `data`.
    Before the task come the last `recalled` messages of the conversation's earlier turns, read from their journals.
    """

    type = "agent_briefed"
    instructions: str
    task: str
    history: list[Json] | None = None
    guidance: str = ""
    tools: list[Json] | None = None
    media: list[Json] | None = None
    recalled: int = 0


@dataclass(frozen=True)
class ToolsOffered(Event):
    """From now on the model is offered these tools, in this order. `tools` has the definitions that are new."""

    type = "tools_offered"
    names: list[str]
    tools: list[Json] | None = None


@dataclass(frozen=True)
class SkillUsed(Event):
    """A skill did something. `act` names it for programs, `title` for people, and `facts` are shown as fields.

    The agent reads `told` in its next turn. With `sends_back`, its answer does not stand, and it goes on working.
    With `answer`, that is its answer from now on. `loaded` is data that it reads after `told`, and may rely on as it
    would on a tool's result.
    """

    type = "skill_used"
    skill: str
    act: str
    title: str
    facts: Json | None = None
    told: str = ""
    sends_back: bool = False
    answer: str | None = None
    loaded: Json | None = None


@dataclass(frozen=True)
class LessonGiven(Event):
    """The agent is told a lesson, in its wording at the time."""

    type = "lesson_given"
    lesson: int
    text: str


@dataclass(frozen=True)
class ModelCorrected(Event):
    """The model's answer did not fit what the block needs, and it is told why."""

    type = "model_corrected"
    note: str


@dataclass(frozen=True)
class ModelReplied(Event):
    """One turn. Its `calls` follow as CallPlanned events; with none, `text` is the agent's answer.

    `provider_data` is what the provider attached to the turn and wants back: see `workflows.llm.apis.history`.
    """

    type = "model_replied"
    text: str = ""
    calls: int = 0
    reasoning: str = ""
    model: str = ""
    practice: bool = False
    tokens_in: int = 0
    tokens_out: int = 0
    seconds: float = 0
    provider_data: Json | None = None


@dataclass(frozen=True)
class ModelFailed(Event):
    type = "model_failed"
    reason: str
    seconds: float = 0


@dataclass(frozen=True)
class CallPlanned(Event):
    """`fault` says why the call cannot be made as it stands, such as arguments that were cut short.

    `stakes` says why this call is high stakes, when its tool's calls are not always. `polling` is the builder's
    mark on a read that is meant to be made again and again, and `safe_to_repeat` on such a write.

    With a `skill`, the tool is that skill's own, and reaches nothing outside the run. A call `within` another is
    one that the engine makes to carry the other out: it comes first, and is no part of the conversation.
    """

    type = "call_planned"
    call: str
    tool: str
    arguments: Json
    effect: Effect = "read"
    fault: str = ""
    stakes: str = ""
    polling: bool = False
    skill: str = ""
    within: str = ""
    safe_to_repeat: bool = False
    fixed: list[str] | None = None  # the inputs that Handrail fills in, which the model is never shown
    is_unfilled: bool = False  # one of them had no value; if the requester then gives a code, the call is planned again


@dataclass(frozen=True)
class WriteStarted(Event):
    """The intent, committed before a write is sent. With no CallFinished after it, the outcome is unknown.

    It has a `key` if it is sent under the Idempotency-Key of an earlier call, whose outcome is unknown.
    """

    type = "write_started"
    call: str
    key: str = ""


@dataclass(frozen=True)
class CallAbandoned(Event):
    """The engine stopped waiting, or the answer settled nothing. The call stays open for a person.

    With `will_retry`, it is a read that timed out, and is first tried once more.
    """

    type = "call_abandoned"
    call: str
    reason: str
    seconds: float = 0
    will_retry: bool = False


@dataclass(frozen=True)
class CallFinished(Event):
    type = "call_finished"
    call: str
    outcome: Outcome
    result: Any = None
    seconds: float = 0
    simulated: bool = False  # not really made: a write in a test run, or a block that only pretends
    current: Json | None = None  # the row as it had become, if that is why an update was not made


@dataclass(frozen=True)
class LookedUp(Event):
    """Handrail made this read itself, for the business rules of `call`. No model and no requester is ever shown it.

    With a `failure`, it has no result.
    """

    type = "looked_up"
    call: str
    tool: str
    arguments: Json
    result: Any = None
    failure: str = ""
    seconds: float = 0


@dataclass(frozen=True)
class RowReread(Event):
    """The row that `call` found changed was read again. Earlier blocks' outputs now have these `values`, by path."""

    type = "row_reread"
    call: str
    row: Json
    values: Json


@dataclass(frozen=True)
class Alarm(Event):
    """A trigger fired, on any `call` due or awaited. `reason` is a sentence for people; `advice` nudges the agent."""

    type = "alarm"
    kind: str
    mode: Mode
    reason: str
    advice: str = ""
    call: str = ""
    evidence: Json = field(default_factory=dict)


@dataclass(frozen=True)
class Paused(Event):
    """The run waits for a person, who may take one of `choices`. `call` is the held call, if any.

    With a `form`, a list of fields, `finish` takes an object with a value for each.

    With `asked_by`, it is a takeover: someone outside the run, such as REQUESTER, asked it to pause. The block has
    no question then, so `resume` lets it go on from where it stood, and `finish` ends the whole run with the output.
    """

    type = "paused"
    kind: str
    reason: str
    choices: list[Choice]
    call: str = ""
    form: list[Json] | None = None
    asked_by: str = ""


@dataclass(frozen=True)
class Said(Event):
    """The operator `by` wrote to the requester. With no `by`, the requester wrote. It may come during a pause."""

    type = "said"
    text: str
    by: str = ""


@dataclass(frozen=True)
class Decided(Event):
    """`arguments` are the operator's edits to the held call; `output` is their answer for the block."""

    type = "decided"
    action: Choice
    by: str
    guidance: str = ""
    arguments: Json | None = None
    output: Any = None
    confirmed: list[Confirmation] | None = None


@dataclass(frozen=True)
class RunRecovered(Event):
    """A worker took the run over from one that had stopped."""

    type = "run_recovered"


@dataclass(frozen=True)
class RunRestored(Event):
    """The run came from a backup of this ISO 8601 time, and what it did after that is lost. It may come in a pause."""

    type = "run_restored"
    taken_at: str


@dataclass(frozen=True)
class TimerSet(Event):
    """The run sleeps, holding no worker, until this ISO 8601 time."""

    type = "timer_set"
    until: str


@dataclass(frozen=True)
class ChildrenStarted(Event):
    """The run sleeps until all of these have ended: the items of a For each, or the workflow behind `call`."""

    type = "children_started"
    count: int
    call: str = ""


@dataclass(frozen=True)
class ChildrenFellShort(Event):
    """Not every write of the runs just ended was made. `writes` are the latest, with `tool`, `arguments` and `outcome`.

    With a `call`, they are what became of that call of a workflow, whatever its own result says.
    """

    type = "children_fell_short"
    writes: list[Json]
    call: str = ""


@dataclass(frozen=True)
class Woke(Event):
    type = "woke"


@dataclass(frozen=True)
class BlockFailed(Event):
    """One try at a block failed. Its settings say what comes next."""

    type = "block_failed"
    reason: str


@dataclass(frozen=True)
class BlockFinished(Event):
    """`sources` has the shape of `output`, and says where in a text each value stands, quoting it."""

    type = "block_finished"
    block: str
    output: Json
    port: str = ""
    sources: Json | None = None


@dataclass(frozen=True)
class RunEnded(Event):
    type = "run_ended"
    status: Ending
    output: Any = None
    reason: str = ""


# The next four make what a model is sent differ from its whole conversation, whose messages count from 0.
@dataclass(frozen=True)
class MessageShortened(Event):
    """From now on the model sees only `keep` characters of this message, and of each argument in it, then `note`."""

    type = "message_shortened"
    message: int
    keep: int
    note: str


@dataclass(frozen=True)
class PassagesRead(Event):
    """The next result goes on with these passages of earlier messages, each [message, start, end]."""

    type = "passages_read"
    passages: list[list[int]]


@dataclass(frozen=True)
class ContextCompacted(Event):
    """From now on the model sees `note` in place of the messages before `since`, but for its instructions and task."""

    type = "context_compacted"
    since: int
    note: str


@dataclass(frozen=True)
class FocusChanged(Event):
    """From now on each request ends with this cue."""

    type = "focus_changed"
    cue: str
