"""Saving or removing one rule. Admins who work on different rules at once never meet, and on one rule are told."""

from hashlib import blake2s

from django.db import transaction

from accounts.models import User
from accounts.refusal import Conflict
from monitor.policies.rules import by_key
from monitor.policies.store import change_rules
from monitor.policies.tallies import rename_rule_tallies
from monitor.rule_editor.checking import Mistake
from workflows.graph.business_rules import MAX_RULES, BusinessRule
from workflows.lib.values import Json, canonical
from workflows.models import Workflow


class RuleChanged(Conflict):
    """The stored rule is not the one from which the admin started. `now` is None if it was renamed or removed."""

    def __init__(self, now: BusinessRule | None) -> None:
        super().__init__("This rule was changed after you opened the page.")
        self.now = now


def digest_of(rule: BusinessRule | None) -> str:
    return blake2s(canonical(rule.model_dump(mode="json")).encode(), digest_size=8).hexdigest() if rule else ""


@transaction.atomic
def replace_rule(workflow: Workflow, key: str, seen: str, rule: BusinessRule | None, by: User) -> bool:
    """Put `rule` in the place of the one with this key, or after the others; with None, remove that one.

    `seen` is the digest of the rule that the admin opened. Returns whether anything changed.
    Raises RuleChanged, Mistake and BadPolicy.
    """

    def change(stored: list[Json]) -> list[Json]:
        rules = [BusinessRule.model_validate(one) for one in stored]
        at = next((at for at, one in enumerate(by_key(rules)) if one == key), len(rules))
        old, others = rules[at] if at < len(rules) else None, [*rules[:at], *rules[at + 1 :]]
        if rule == old or (rule in others and old is None):  # sent twice, or another admin did the same
            return stored
        if digest_of(old) != seen:
            raise RuleChanged(old)
        if rule is None:
            return [*stored[:at], *stored[at + 1 :]]
        is_new_name = old is None or old.name != rule.name
        if is_new_name and any(one.name.casefold() == rule.name.casefold() for one in others):
            raise Mistake("name", "Another rule has this name. Give this one its own")
        if len(others) >= MAX_RULES:
            raise Mistake("name", f"A workflow can have at most {MAX_RULES} rules. Remove one first")
        if old and all(one.name != old.name for one in others):
            rename_rule_tallies(workflow.pk, old.name, rule.name)
        return [*stored[:at], rule.model_dump(mode="json"), *stored[at + 1 :]]

    return change_rules(workflow, change, by=by)
