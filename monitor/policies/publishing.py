"""Keeps a workflow's business rules and its tools in step as versions are published and tested."""

from accounts.refusal import Refused
from monitor.policies.store import lock_policy, own_policy, stored_rules
from workflows.builder.rule_fit import RuleFit
from workflows.graph.business_rules import BusinessRule
from workflows.models import Version


def hold_version_to_rules(version: Version, **_: object) -> None:
    """Refuse a version that would orphan a rule. The policy stays locked, so no rule is saved for the one before."""
    lock_policy(version.workflow)
    fit = RuleFit(version.file)
    for rule in stored_rules(own_policy(version.workflow)):
        if fault := fit.fault(BusinessRule.model_validate(rule)):
            raise Refused(f"This workflow cannot be published yet. {fault}")
