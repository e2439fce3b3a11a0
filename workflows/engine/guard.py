"""All that the engine knows of the monitor. `settings.HANDRAIL_GUARD` names a function from a run to its guard."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from workflows.engine.events import Alarm, CallPlanned, Event
from workflows.engine.spending import Spending
from workflows.graph.rule_book import RuleBook
from workflows.llm.messages import Message


@dataclass(frozen=True)
class Thinking:
    """A model is about to be asked for the next turn."""


@dataclass(frozen=True)
class Calling:
    """A tool is about to be called. A call that a person has approved is not asked about again."""

    call: CallPlanned


@dataclass(frozen=True)
class Waiting:
    """A call (with None, the model) outlasts the guard's timeout, or with `is_early` only the time it expected."""

    call: CallPlanned | None
    seconds: float
    is_early: bool = False


@dataclass(frozen=True)
class Answering:
    """The agent is about to finish with this answer."""

    text: str


@dataclass(frozen=True)
class Passing:
    """A block is about to hand the result of its call to the next, which may use it without asking the guard."""

    call: CallPlanned


@dataclass(frozen=True)
class Proceeding:
    """A run that has asked no model and made no call is about to start its items, or to end."""


Intent = Thinking | Calling | Waiting | Answering | Passing | Proceeding


@dataclass(frozen=True)
class Question:
    """For a model, before the guard can check a step. The answer is journalled as Judged, with `rule` and `step`."""

    rule: str
    step: str
    model: str
    messages: list[Message]


class Guard(Protocol):
    def observe(self, event: Event) -> None:
        """Gets every event of the run once and in order, the alarms that it raised itself included."""

    def check(self, intent: Intent, *, can_nudge: bool) -> Sequence[Alarm]:
        """Returns the alarms that the intent raises; none means go on. The engine journals all and obeys the worst.

        It changes no state: what it must remember comes back through `observe`, so that a guard rebuilt
        from the journal is the same guard. Without `can_nudge` there is no agent to tell, and a nudge
        becomes a handoff.
        """

    def timeout(self) -> float | None:
        """Seconds that one call may take before the guard is asked with `Waiting`; None for no limit."""

    def expected_seconds(self, call: CallPlanned | None) -> float | None:
        """Seconds, fewer than the timeout, after which the guard is also asked about this call, early."""

    def question_for_judge(self, intent: Intent) -> Question | None:
        """What a model must judge before `check` can be asked. None once it has been judged."""

    def rule_book(self) -> RuleBook:
        """The business rules in force. The engine works them out itself, since that takes look-ups and locks."""

    def check_budget(self, spent: Spending, *, is_item: bool) -> Alarm | None:
        """The alarm for a run of this workflow that has spent so much, if it is over budget. It needs no events."""
