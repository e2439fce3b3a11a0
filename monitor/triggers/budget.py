from decimal import Decimal

from pydantic import Field

from monitor.rules.rule import Finding, Reading, Rule, Settings
from monitor.rules.wording import counted, money, tokens
from workflows.engine.events import Alarm, Event, RunStarted
from workflows.engine.guard import Answering, Intent, Thinking
from workflows.engine.spending import Spending, Tally
from workflows.lib.values import Json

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
        self.tally = Tally()
        self.is_item = False
        self.noted: set[str] = set()

    def observe(self, event: Event) -> None:
        self.tally.apply(event)
        match event:
            case RunStarted():
                self.is_item = bool(event.inside)
            case Alarm(evidence={"scope": str(scope)}):
                self.noted.add(scope)

    def forgive(self, alarm: Alarm) -> None:
        """The tally renews itself at the decision."""

    def check(self, intent: Intent, settings: BudgetSettings) -> list[Finding]:
        spent, found = self.tally.spent, []
        if isinstance(intent, Thinking) and (over := overdrawn(spent, settings, is_item=self.is_item)):
            return [over]
        if spent.estimated and (settings.tokens or settings.money) and "estimate" not in self.noted:
            found.append(Finding(_ESTIMATED, {"scope": "estimate"}, mode="watch"))
        if settings.money and spent.unpriced and "price" not in self.noted:
            found.append(Finding(*_no_price(spent.unpriced), mode="watch"))
        return found

    def readings(self, settings: BudgetSettings, waiting_seconds: float) -> list[Reading]:
        spent = self.tally.spent
        readings = [Reading(spent.turns, settings.turns, f"{spent.turns} of {counted(settings.turns, 'turn')}")]
        guess = " (estimated)" if spent.estimated else ""
        if settings.tokens:
            text = f"{spent.tokens:,} of {tokens(settings.tokens)}{guess}"
            readings.append(Reading(spent.tokens, settings.tokens, text))
        if settings.money:
            gap = f", without {_named(spent.unpriced)}, which has no price" if spent.unpriced else ""
            text = f"{money(spent.cost)} of {money(settings.exact_money)} spent{guess}{gap}"
            readings.append(Reading(float(spent.cost), settings.money, text))
        return readings


def overdrawn(spent: Spending, settings: BudgetSettings, *, is_item: bool) -> Finding | None:
    """An item's tokens and money are its parent's affair, so that there is one case and not one for each item."""
    if spent.turns >= settings.turns:
        allowed = counted(settings.turns, "turn")
        return Finding(f"The budget allows {allowed}.", {"turns": spent.turns, "limit": settings.turns})
    if is_item:
        return None
    used = "by an estimate the run has used" if spent.estimated else "the run has used"
    if 0 < settings.tokens <= spent.tokens:
        reason = f"The budget allows {tokens(settings.tokens)}, and {used} {spent.tokens:,}."
        return Finding(reason, {"tokens": spent.tokens, "limit": settings.tokens})
    if settings.money and spent.cost >= settings.exact_money:
        cost, limit = money(spent.cost), money(settings.exact_money)
        return Finding(f"The budget allows {limit} in money, and {used} {cost}.", {"money": cost, "limit": limit})
    if settings.money and (unpriced := spent.unpriced - spent.excused):
        return Finding(*_no_price(unpriced))
    return None


def _no_price(models: frozenset[str]) -> tuple[str, Json]:
    reason = f"The budget in money cannot be kept until an admin gives {_named(models)} a price under Models."
    return reason, {"models": sorted(models), "scope": "price"}


def _named(models: frozenset[str]) -> str:
    return " and ".join(f"“{model}”" for model in sorted(models))


RULE = Budget
