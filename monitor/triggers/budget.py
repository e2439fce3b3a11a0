"""The budget trigger: a run has used all its turns, tokens or money."""

from decimal import Decimal

from pydantic import Field

from monitor.rules.rule import Finding, MeterReading, ModeOrOff, Rule, Settings
from monitor.rules.wording import format_money, format_tokens, pluralize
from workflows.engine.events import Alarm, Event, RunStarted
from workflows.engine.guard import Answering, Intent, Thinking
from workflows.engine.spending import Spending, SpendingTracker

_ESTIMATED = "A model's server does not count tokens, so the budget goes by an estimate from the length of the text."


class BudgetSettings(Settings):
    turns: int = Field(
        40, ge=1, le=10_000, title="Turns for a run", description="Each item of a For each has as many of its own."
    )
    tokens: int = Field(0, ge=0, le=10**10, title="Tokens for a run", description="0 means no limit.")
    money: float = Field(
        0,
        ge=0,
        le=10**9,
        title="Money for a run",
        description="In the currency of the prices under Models. 0 means no limit.",
    )

    @property
    def exact_money(self) -> Decimal:
        """The figure that the admin typed, and not the binary fraction nearest to it."""
        return Decimal(str(self.money))


class Budget(Rule[BudgetSettings]):
    """Checked before a model is asked, so a run can go over by its last turn. What is paid for is never thrown away."""

    kind = "budget"
    label = "Out of budget"
    icon = "gauge"
    explanation = "The run has used all its turns, tokens or money without finishing; a turn is one reply from a model."
    defaults = BudgetSettings()
    rank = 50
    presets = {"relaxed": {"turns": 80}, "careful": {"turns": 25}}
    left_to_admin = ("tokens", "money")
    judges = (Thinking, Answering)

    def __init__(self) -> None:
        self.tally = SpendingTracker()
        self.is_item = False
        self.noted_scopes: set[str] = set()

    def observe(self, event: Event) -> None:
        self.tally.apply(event)
        match event:
            case RunStarted():
                self.is_item = bool(event.inside)
            case Alarm(evidence={"scope": str(scope)}):
                self.noted_scopes.add(scope)

    def dismiss_alarm(self, alarm: Alarm) -> None:
        """Do nothing, because the tally renews itself at the decision."""

    def check(self, intent: Intent, settings: BudgetSettings) -> list[Finding]:
        """Before a model's turn, a limit that is reached. Else notes, once each, on estimates and missing prices."""
        spent, found = self.tally.spent, []
        if isinstance(intent, Thinking) and (over := find_exceeded_limit(spent, settings, is_item=self.is_item)):
            return [over]
        if spent.estimated and (settings.tokens or settings.money) and "estimate" not in self.noted_scopes:
            found.append(Finding(_ESTIMATED, {"scope": "estimate"}, mode="watch"))
        if settings.money and spent.unpriced and "price" not in self.noted_scopes:
            found.append(_no_price_finding(spent.unpriced, mode="watch"))
        return found

    def meter_readings(self, settings: BudgetSettings, waiting_seconds: float) -> list[MeterReading]:
        spent = self.tally.spent
        readings = [MeterReading(spent.turns, settings.turns, f"{spent.turns} of {pluralize(settings.turns, 'turn')}")]
        guess = " (estimated)" if spent.estimated else ""
        if settings.tokens:
            text = f"{spent.tokens:,} of {format_tokens(settings.tokens)}{guess}"
            readings.append(MeterReading(spent.tokens, settings.tokens, text))
        if settings.money:
            gap = f", without {_quote_names(spent.unpriced)}, which has no price" if spent.unpriced else ""
            text = f"{format_money(spent.cost)} of {format_money(settings.exact_money)} spent{guess}{gap}"
            readings.append(MeterReading(float(spent.cost), settings.money, text))
        return readings


def find_exceeded_limit(spent: Spending, settings: BudgetSettings, *, is_item: bool) -> Finding | None:
    """The limit that `spent` has reached, if any. An item's tokens and money are its parent's, to make one case."""
    if spent.turns >= settings.turns:
        allowed = pluralize(settings.turns, "turn")
        return Finding(f"The budget allows {allowed}.", {"turns": spent.turns, "limit": settings.turns})
    if is_item:
        return None
    used = "by an estimate the run has used" if spent.estimated else "the run has used"
    if 0 < settings.tokens <= spent.tokens:
        reason = f"The budget allows {format_tokens(settings.tokens)}, and {used} {spent.tokens:,}."
        return Finding(reason, {"tokens": spent.tokens, "limit": settings.tokens})
    if settings.money and spent.cost >= settings.exact_money:
        cost, limit = format_money(spent.cost), format_money(settings.exact_money)
        return Finding(f"The budget allows {limit} in money, and {used} {cost}.", {"money": cost, "limit": limit})
    if settings.money and (unpriced := spent.unpriced - spent.excused):
        return _no_price_finding(unpriced)
    return None


def _no_price_finding(models: frozenset[str], mode: ModeOrOff | None = None) -> Finding:
    reason = f"The budget in money cannot be kept until an admin gives {_quote_names(models)} a price under Models."
    return Finding(reason, {"models": sorted(models), "scope": "price"}, mode=mode)


def _quote_names(models: frozenset[str]) -> str:
    return " and ".join(f"“{model}”" for model in sorted(models))


RULE = Budget
