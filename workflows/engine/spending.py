"""A run's spending on models, free of Django. Money is an exact decimal, stored as text, in the prices' currency."""

from dataclasses import dataclass, replace
from decimal import Decimal

from workflows.engine.events import Alarm, Decided, Event, ModelFailed, ModelReplied, RunStarted


@dataclass(frozen=True)
class Charged(Event):
    """What one request to a model came to. It stands before the reply or the failure, if it says more than they do.

    `cost` is None if the model has no price. With `estimated`, its server did not count the tokens.
    """

    type = "charged"
    model: str
    tokens: int
    cost: str | None = None
    estimated: bool = False


@dataclass(frozen=True)
class Judged(Event):
    """A model held a step against the admin's own rule. `rule` and `step` are digests of the two.

    `breaks` is None if it gave no usable judgement, and `reason` then says why. The rest is as in Charged.
    """

    type = "judged"
    rule: str
    step: str
    breaks: bool | None
    reason: str
    model: str = ""
    tokens: int = 0
    cost: str | None = None
    estimated: bool = False


@dataclass(frozen=True)
class ModelConsulted(Event):
    """A skill put a question of its own to a model. That is paid for, but is no turn. With a `failure`, no text."""

    type = "model_consulted"
    skill: str
    purpose: str
    text: str = ""
    failure: str = ""
    model: str = ""
    tokens_in: int = 0
    tokens_out: int = 0
    seconds: float = 0


@dataclass(frozen=True)
class PartsSpent(Event):
    """What the runs below this one have spent since the last such event. `unpriced` names models."""

    type = "parts_spent"
    turns: int = 0
    tokens: int = 0
    cost: str = "0"
    estimated: bool = False
    unpriced: list[str] | None = None


@dataclass(frozen=True)
class Spending:
    """`cost` leaves out the models in `unpriced`. A person has let the run go on without a price for the `excused`."""

    turns: int = 0
    tokens: int = 0
    cost: Decimal = Decimal(0)
    estimated: bool = False
    unpriced: frozenset[str] = frozenset()
    excused: frozenset[str] = frozenset()

    def __add__(self, more: "Spending") -> "Spending":
        return Spending(
            self.turns + more.turns,
            self.tokens + more.tokens,
            self.cost + more.cost,
            self.estimated or more.estimated,
            self.unpriced | more.unpriced,
            self.excused | more.excused,
        )

    def as_event(self) -> PartsSpent:
        return PartsSpent(self.turns, self.tokens, f"{self.cost:f}", self.estimated, sorted(self.unpriced) or None)


NOTHING = Spending()


def spending_in(event: Charged | Judged | PartsSpent) -> Spending:
    if isinstance(event, PartsSpent):
        unpriced = frozenset(event.unpriced or ())
        return Spending(event.turns, event.tokens, Decimal(event.cost), event.estimated, unpriced)
    unpriced = frozenset([event.model] if event.cost is None and event.tokens else ())
    return Spending(0, event.tokens, Decimal(event.cost or 0), event.estimated, unpriced)


class SpendingTracker:
    """What a run has spent of its present allowance. The engine and the budget trigger each keep one."""

    def __init__(self) -> None:
        self.spent = NOTHING
        self._charge: Charged | None = None
        self._has_run_out = False

    def apply(self, event: Event) -> Spending:
        """Adds what the event spent to the total and returns it. Going on after a budget alarm resets the total."""
        added = NOTHING
        match event:
            case ModelReplied() | ModelConsulted():
                charge = self._charge or Charged(event.model, event.tokens_in + event.tokens_out)
                added, self._charge = replace(spending_in(charge), turns=int(isinstance(event, ModelReplied))), None
            case ModelFailed() if self._charge:
                added, self._charge = spending_in(self._charge), None
            case Charged():
                self._charge = event
            case Judged() | PartsSpent():
                added = spending_in(event)
            case RunStarted():
                self._reset_allowance(frozenset())
            case Alarm(kind="budget", mode="handoff"):
                self._has_run_out = True
            case Alarm(kind="budget", evidence={"scope": "caller"}):
                self._reset_allowance(self.spent.excused)  # it goes on only if a person lets its caller go on
            case Decided() if self._has_run_out:
                self._reset_allowance(self.spent.excused | self.spent.unpriced)
        if added is not NOTHING:
            self.spent += added
        return added

    def _reset_allowance(self, excused: frozenset[str]) -> None:
        self.spent, self._has_run_out = Spending(excused=excused), False
