"""Keeps a workflow's business rules and its tools in step, as the draft is edited, tested and published."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass

from pydantic import ValidationError

from accounts.refusal import Refused
from monitor.policies.store import follow_renames, lock_policy, stored_rules, versions_of
from workflows.builder.renames import naming_of_draft, twins_in
from workflows.builder.rule_fit import RuleFit
from workflows.builder.tool_catalog import calling_blocks
from workflows.graph.business_rules import BusinessRule
from workflows.graph.file import Action, WorkflowAction, WorkflowFile
from workflows.graph.naming import Naming
from workflows.graph.problems import Problem
from workflows.graph.rule_names import names_in
from workflows.graph.rule_sentence import rule_sentence
from workflows.lib.values import Json, shorten
from workflows.models import Version, Workflow
from workflows.models.workflow import find_published_version

MAX_FAULTS_SHOWN = 5
_ADVICE = (
    "Put it back, or ask an admin to change the rule first. "
    "A rule follows a rename, but publish that apart from other changes to the tool."
)


@dataclass(frozen=True)
class _Followed:
    """A rule under a file's names, and why it would not work there, or ""."""

    rule: BusinessRule
    fault: str


def hold_version_to_rules(version: Version, **_: object) -> None:
    """Refuse a version that would orphan a rule or get round one, and rename what the rules name if it is published.

    The policy stays locked until the commit, so no rule can be saved meanwhile for the version before.
    """
    lock_policy(version.workflow)
    followed = list(_follow(version.workflow, version.file, version.naming))
    verb = "published" if version.number else "tested"
    if faults := [one.fault for one in followed if one.fault]:
        more = f" And {len(faults) - MAX_FAULTS_SHOWN} more." * (len(faults) > MAX_FAULTS_SHOWN)
        listed = " ".join(faults[:MAX_FAULTS_SHOWN])
        raise Refused(f"This workflow cannot be {verb} yet. {listed}{more} {_ADVICE}")
    if way_round := next(_ways_round(version.file, {one.rule.tool for one in followed}), None):
        raise Refused(f"This workflow cannot be {verb} yet. {way_round.message}")
    if version.number:
        follow_renames(version.workflow, by=version.made_by)


def add_rules_to_analysis(workflow: Workflow, file: WorkflowFile, analysis: Json, **_: object) -> None:
    """Give the canvas each rule as it would read once the draft is published, and a problem for each orphan."""
    followed = list(_follow(workflow, file))
    callers = [(block.id, tool.name) for block, _, tool in calling_blocks(file)] if followed else []
    analysis["rules"] = [_for_canvas(one.rule, callers) for one in followed if not one.fault]
    problems = [Problem(f"{one.fault} {_ADVICE}", action=_action_of(one.rule, file)) for one in followed if one.fault]
    ruled = {one.rule.tool for one in followed}
    for twin, original in twins_in(file, file, ruled).items() if ruled else ():
        if twin not in ruled:
            message = f"This tool does what “{original}” does, but is not under its business rules."
            problems.append(Problem(message, action=twin, blocking=False))
    analysis["problems"] += map(asdict, [*problems, *_ways_round(file, ruled)])


def _ways_round(file: WorkflowFile, ruled: set[str]) -> Iterator[Problem]:
    """A problem for each workflow used as a tool, at any depth, that does a ruled tool's work under no rule."""
    for action in file.actions if ruled else ():
        for child in _workflows_behind(action, set()) if action.name not in ruled else ():
            under_rules = {one.rule.tool for one in _follow(child.workflow, child.file, child.naming)}
            for twin, original in twins_in(child.file, file, ruled).items():
                if twin not in under_rules:
                    yield Problem(
                        f"The workflow “{child.workflow.name}” does what “{original}” does, with its tool “{twin}”, "
                        "but under no business rule. Ask an admin to give that tool its rules.",
                        action=action.name,
                    )


def _workflows_behind(action: Action, seen: set[str]) -> Iterator[Version]:
    if isinstance(action, WorkflowAction) and action.workflow not in seen:
        seen.add(action.workflow)
        if version := find_published_version(action.workflow):
            yield version
            for inner in version.file.actions:
                yield from _workflows_behind(inner, seen)


def _for_canvas(rule: BusinessRule, callers: list[tuple[str, str]]) -> Json:
    needs = list(dict.fromkeys(named.tool for named in names_in(rule)))
    blocks = [block for block, tool in callers if tool == rule.tool]
    return {"name": rule.name, "tool": rule.tool, "needs": needs, "blocks": blocks, "sentence": rule_sentence(rule)}


def _action_of(rule: BusinessRule, file: WorkflowFile) -> str | None:
    return rule.tool if rule.tool in file.action else None


def _follow(workflow: Workflow, file: WorkflowFile, naming: Naming | None = None) -> Iterator[_Followed]:
    if not ((latest := versions_of(workflow).first()) and (rules := stored_rules(latest.content))):
        return
    fit, naming = RuleFit(file), naming or naming_of_draft(workflow, file)
    for rule in map(BusinessRule.model_validate, rules):
        tools = (named.tool for named in names_in(rule))
        lost = next((tool for tool in tools if not fit.has_tool(latest.naming.tool(tool, naming))), "")
        begins, followed = f"The rule “{shorten(rule.name, 80)}”", latest.naming.rule(rule, naming)
        if lost:
            how = "whose work has gone to another tool" if fit.has_tool(lost) else "which this draft no longer has"
            yield _Followed(rule, f"{begins} needs the tool “{lost}”, {how}.")
            continue
        try:
            fault = fit.fault(BusinessRule.model_validate(followed.model_dump()))
        except ValidationError:
            fault = f"{begins} cannot take the new name. Use a short one, of letters, digits and _."
        yield _Followed(followed, fault)
