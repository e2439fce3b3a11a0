"""What a trigger is made of."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from monitor.rules.usual import UNKNOWN, Usual
from workflows.engine.events import Alarm, Event, Mode
from workflows.engine.guard import Answering, Calling, Intent, Passing, Thinking, Waiting
from workflows.lib.values import Json

ModeOrOff = Literal["off", "watch", "nudge", "handoff"]
ModeSetting = Annotated[ModeOrOff, Field(title="When it fires")]


class Settings(BaseModel):
    """A trigger's part of the policy. Validation and the admin's form both come from its fields."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    @property
    def acts_by(self) -> ModeOrOff:
        """A trigger that declares no `mode` always hands off."""
        return getattr(self, "mode", "handoff")


@dataclass(frozen=True)
class Finding:
    """Grounds for an alarm. `raised` holds the modes of the alarms that the same evidence has already caused.

    A check that is less sure than the rest of its trigger has a `mode` of its own.
    """

    reason: str
    evidence: Json
    advice: str = ""
    call: str = ""
    raised: frozenset[Mode] = frozenset()
    mode: ModeOrOff | None = None


@dataclass(frozen=True)
class Reading:
    """How near a trigger is to firing."""

    value: float
    limit: float
    text: str


S = TypeVar("S", bound=Settings)


class Rule(ABC, Generic[S]):
    """The running totals of one trigger over one run.

    Settings reach only the methods that change nothing, so the policy can change in the middle of a run.
    """

    kind: ClassVar[str]
    label: ClassVar[str]
    icon: ClassVar[str]
    explanation: ClassVar[str]
    defaults: ClassVar[Settings]
    # Of triggers that fire together, the lowest rank names the case.
    rank: ClassVar[int]
    has_meter: ClassVar[bool] = True
    # The calls of a skill's own tools, such as setting a plan. They find nothing out, and often echo the agent.
    sees_bookkeeping: ClassVar[bool] = False
    # The steps that it is asked about. It is not told what has happened until the next of them.
    judges: ClassVar[tuple[type[Intent], ...]] = (Thinking, Calling, Waiting, Answering, Passing)
    judges_reads: ClassVar[bool] = True
    # The watcher sets it before the first event.
    usual: Usual = UNKNOWN

    @abstractmethod
    def observe(self, event: Event) -> None:
        """Gets every event but the alarms of other triggers, and bookkeeping only if it asks."""

    @abstractmethod
    def forgive(self, alarm: Alarm) -> None:
        """A person has decided on this alarm, so its evidence must not fire again."""

    @abstractmethod
    def check(self, intent: Intent, settings: S) -> Finding | Sequence[Finding] | None: ...

    def readings(self, settings: S, waiting_seconds: float) -> list[Reading]:
        return []
