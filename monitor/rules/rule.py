from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Generic, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from monitor.rules.usual import UNKNOWN_USUAL, Usual
from workflows.engine.events import Alarm, Event, Mode
from workflows.engine.guard import Answering, Calling, Intent, Passing, Thinking, Waiting
from workflows.lib.region import Region
from workflows.lib.values import Json

ModeOrOff = Literal["off", "watch", "nudge", "handoff"]
ModeSetting = Annotated[ModeOrOff, Field(title="When it fires")]


class Settings(BaseModel):
    """A trigger's part of the policy. Validation and the admin's form both come from its fields.

    Give each field a default and a `title`, a number `ge` and `le` too, and a text `max_length`.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    @property
    def effective_mode(self) -> ModeOrOff:
        """What the trigger does when it fires. One that declares no `mode` always hands off."""
        return getattr(self, "mode", "handoff")

    def over(self, inherited: Self, changes: Json) -> Self:
        """What is in force, given that a layer's `changes` made these settings of the `inherited` ones."""
        return self


@dataclass(frozen=True)
class Finding:
    """Grounds for an alarm. `raised` holds the modes of the alarms that the same evidence has already caused."""

    reason: str
    evidence: Json
    advice: str = ""
    call: str = ""
    raised: frozenset[Mode] = frozenset()
    mode: ModeOrOff | None = None  # a check that is less sure than the rest of its trigger has its own


@dataclass(frozen=True)
class MeterReading:
    """How near a trigger is to firing."""

    value: float
    limit: float
    text: str


SettingsT = TypeVar("SettingsT", bound=Settings)


class Rule(ABC, Generic[SettingsT]):
    """A trigger's totals over a run and its earlier turns.

    Settings reach only read-only methods, so the policy can change mid-run.
    """

    kind: ClassVar[str]  # its stored name in policies, alarms and cases: at most 32 characters, and never changed
    label: ClassVar[str]
    icon: ClassVar[str]  # the name of a Lucide icon
    explanation: ClassVar[str]
    defaults: ClassVar[Settings]
    # Triggers are asked and listed from the lowest rank. Of those that fire together, the first names the case.
    rank: ClassVar[int]

    # What the "relaxed" and "careful" presets set in place of `defaults`, and the settings that no preset touches.
    presets: ClassVar[Mapping[str, Json]] = {}
    left_to_admin: ClassVar[tuple[str, ...]] = ()
    # Follows the workflow's name in a case's headline, as "is stuck". Without it, the headline says what was held.
    headline: ClassVar[str] = ""
    headline_names_tool: ClassVar[bool] = False
    # Clearer names on screen for fields of its evidence, by their stored names.
    evidence_labels: ClassVar[Mapping[str, str]] = {}
    has_meter: ClassVar[bool] = True
    # The calls of a skill's own tools, such as setting a plan. They find nothing out, and often echo the agent.
    sees_bookkeeping: ClassVar[bool] = False
    # The steps that it is asked about. It is not told what has happened until the next of them.
    judges: ClassVar[tuple[type[Intent], ...]] = (Thinking, Calling, Waiting, Answering, Passing)
    judges_reads: ClassVar[bool] = True
    has_binding_check: ClassVar[bool] = False
    # The watcher sets these before the first event.
    usual: Usual = UNKNOWN_USUAL
    # Gives the region in which a reason writes money. It may cost a query, so call it only for a finding.
    region: Callable[[], Region] = Region

    @abstractmethod
    def observe(self, event: Event) -> None:
        """Update the totals. It gets every event but other triggers' alarms, and bookkeeping only if it asks."""

    @abstractmethod
    def dismiss_alarm(self, alarm: Alarm) -> None:
        """Keep this alarm's evidence from firing again, because a person has decided on it."""

    @abstractmethod
    def check(self, intent: Intent, settings: SettingsT) -> Finding | Sequence[Finding] | None:
        """Say what is wrong with the step that the run is about to take, if anything. It must change nothing."""

    def binding_check(self, intent: Intent) -> Finding | None:
        """What must not pass under any policy: the agent is told once, then a person. It needs `has_binding_check`."""
        return None

    def meter_readings(self, settings: SettingsT, waiting_seconds: float) -> list[MeterReading]:
        """How near the trigger is to each of its limits, for the meters on the run's page."""
        return []
