"""Business rules in the policy. The engine works them out itself, since that takes look-ups and locks."""

from pydantic import Field

from monitor.rules.rule import Rule, Settings
from workflows.engine.events import Alarm, Event
from workflows.engine.guard import Intent
from workflows.graph.business_rules import KIND, MAX_RULES, BusinessRule


class BusinessRulesSettings(Settings):
    rules: list[BusinessRule] = Field([], max_length=MAX_RULES, title="Rules")


class BusinessRules(Rule[BusinessRulesSettings]):
    kind = KIND
    label = "Business rules"
    icon = "book-check"
    explanation = "A call would break one of the workflow's rules, such as a refund above the order's price."
    defaults = BusinessRulesSettings()
    rank = 5
    headline = "is held by a business rule"
    headline_names_tool = True
    has_meter = False
    judges = ()

    def observe(self, event: Event) -> None:
        pass

    def dismiss_alarm(self, alarm: Alarm) -> None:
        pass

    def check(self, intent: Intent, settings: BusinessRulesSettings) -> None:
        return None


RULE = BusinessRules
