"""Holds the High stakes tools and rules against the workflows' real tools, so that none is silently about nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from accounts.models import Role, User
from monitor.policies.store import own_policies, own_policy
from monitor.triggers.complexity.stakes import Condition, StakesRule, parse_number, parse_stakes_rule, tool_has_name
from monitor.triggers.complexity.topics import split_list
from monitor.watcher.policy import BadPolicy
from workflows.builder.tool_catalog import CatalogTool, ValuePart, catalog_of_file, current_file, recent_calls
from workflows.graph.file import WorkflowFile
from workflows.lib.grounding.leaves import KeyPath
from workflows.lib.values import Json, as_text, shorten
from workflows.models import Workflow

CHECKED_LISTS = ("tools", "rules")
MAX_NAMES_OFFERED = 12
MAX_WORKFLOWS_SAMPLED = 20  # of the others, only the inputs that they declare are known


@dataclass(frozen=True)
class Input:
    """An input at any depth, as High stakes sees it: a list's items share its path."""

    keys: KeyPath
    part: ValuePart

    @property
    def label(self) -> str:
        return " › ".join(self.keys)

    def is_meant_by(self, condition: Condition) -> bool:
        is_money = self.part.kind == "money"
        paths = [self.keys, *((*self.keys, key) for key in ("amount", "currency") if is_money)]
        return any(map(condition.applies_to_path, paths))


def inputs_of(parts: Sequence[ValuePart], above: KeyPath = ()) -> Iterator[Input]:
    for part in parts:
        keys = (*above, *part.label.split(" › "))
        yield from inputs_of(part.items, keys) if part.items else [Input(keys, part)]


class WorkflowTools:
    """One workflow's tools. Its runs are read only if asked for, since they show inputs that no schema declares."""

    def __init__(self, workflow: Workflow) -> None:
        self.workflow = workflow

    @cached_property
    def _file(self) -> WorkflowFile:
        return current_file(self.workflow)

    @cached_property
    def declared(self) -> list[CatalogTool]:
        return list(catalog_of_file(self._file).values())

    @cached_property
    def sampled(self) -> list[CatalogTool]:
        return list(catalog_of_file(self._file, recent_calls(self.workflow, User(role=Role.ADMIN))).values())

    def takes_anything(self, tool: CatalogTool) -> bool:
        """Whether its inputs are unknown. One that declares that it has none is not such a tool."""
        schema = getattr(self._file.action.get(tool.name), "parameters", {"properties": {}})
        return tool.is_open and bool("properties" not in schema or schema.get("additionalProperties"))


class Scope:
    """The workflows that a policy governs: one, or with None all that are not archived, the latest edited first."""

    def __init__(self, workflow: Workflow | None) -> None:
        self._only = workflow

    @cached_property
    def workflows(self) -> list[WorkflowTools]:
        governed = Workflow.objects.filter(**({"pk": self._only.pk} if self._only else {"is_archived": False}))
        return [WorkflowTools(one) for one in governed.select_related("published").order_by("-updated_at")]

    def fault(self, setting: str, line: str) -> str:
        """Why a well-formed line of `tools` or `rules` cannot work here, as a sentence, or ""."""
        fault = self._fault_of_tools(line) if setting == "tools" else self._fault_of_rule(line)
        return fault and f"“{shorten(line, 80)}” {fault}"

    def _fault_of_tools(self, line: str) -> str:
        unknown = None if self._has_tool(line) else next((n for n in split_list(line) if not self._has_tool(n)), None)
        return self._no_such_tool(unknown) if unknown else ""

    def _has_tool(self, name: str) -> bool:
        return any(tool_has_name(tool.name, name) for flow in self.workflows for tool in flow.declared)

    def _no_such_tool(self, name: str) -> str:
        tools = _one_of([tool.name for flow in self.workflows for tool in flow.declared])
        owner = "this workflow has no" if self._only else "no workflow has a"
        return f"holds nothing, because {owner} tool called “{shorten(name, 60)}”.{tools}"

    def _fault_of_rule(self, line: str) -> str:
        rule = parse_stakes_rule(line)
        if rule.tool and not self._has_tool(rule.tool):
            return self._no_such_tool(rule.tool)
        concerned = []
        for flow in self.workflows:
            for tool in _tools_under(rule, flow.declared):
                if flow.takes_anything(tool) or not _misfit(rule.conditions, list(inputs_of(tool.inputs))):
                    return ""
                concerned.append(flow)
        sampled = (
            tool for tools in tools_with_samples(list(dict.fromkeys(concerned))) for tool in _tools_under(rule, tools)
        )
        candidates = [list(inputs_of(tool.inputs)) for tool in sampled]
        if any(not _misfit(rule.conditions, inputs) for inputs in candidates):
            return ""
        if not candidates:
            return "holds nothing, because no tool changes anything. Choose the tool that it is about."
        if named := [inputs for inputs in candidates if not _missing(rule.conditions, inputs)]:
            return f"holds nothing, because {_misfit(rule.conditions, named[0])}"
        every = [one for inputs in candidates for one in inputs]
        if (missing := _missing(rule.conditions, every)) is None:
            return "holds nothing, because no one tool has all of those inputs."
        owner = f"“{rule.tool}” has no" if rule.tool else "no tool that changes something has an"
        offered = _one_of([one.label for one in every])
        return f"cannot work, because {owner} input called “{' '.join(missing.argument)}”.{offered}"


def tools_with_samples(workflows: list[WorkflowTools]) -> list[list[CatalogTool]]:
    """Each workflow's tools, with what the runs of the first few show."""
    return [flow.sampled if at < MAX_WORKFLOWS_SAMPLED else flow.declared for at, flow in enumerate(workflows)]


def _tools_under(rule: StakesRule, tools: list[CatalogTool]) -> list[CatalogTool]:
    return [tool for tool in tools if rule.is_about(tool.name, tool.effect)]


def _missing(conditions: Sequence[Condition], inputs: list[Input]) -> Condition | None:
    return next((test for test in conditions if not any(one.is_meant_by(test) for one in inputs)), None)


def _misfit(conditions: Sequence[Condition], inputs: list[Input]) -> str:
    """Why no call with these inputs meets all the conditions, or ""."""
    for condition in conditions:
        meant = [one for one in inputs if one.is_meant_by(condition)]
        together = [other for other in conditions if other.argument == condition.argument]
        reasons = [_never_meets(one, together if len(meant) == 1 else [condition]) for one in meant]
        if all(reasons):
            return next(iter(reasons), "an input is missing.")
    return ""


def _never_meets(one: Input, conditions: list[Condition]) -> str:
    """Why no value of the input meets all these conditions, or ""."""
    part, equal = one.part, [value for test in conditions if test.test == "is" for value in test.values]
    if part.kind == "list" or (part.kind == "money" and conditions[0].argument[-1] == "currency"):
        return ""
    if choices := part.choices or ((True, False) if part.kind == "yes_no" else ()):
        if any(all(test.could_hold(choice) for test in conditions) for choice in choices):
            return ""
        return f"“{one.label}” never has such a value.{_one_of(list(map(as_text, choices)))}"
    if part.kind in ("number", "money") and equal and all(parse_number(value) is None for value in equal):
        return f"“{one.label}” is a number."
    # If any value meets them all, one of these does: a named value, a limit, or one just beside or between limits.
    limits = sorted(test.limit for test in conditions if test.limit is not None)
    near = [*(limit + step for limit in limits for step in (-1, 0, 1)), *((a + b) / 2 for a in limits for b in limits)]
    tried = equal or ([f"{number:f}" for number in near] if len(limits) == len(conditions) else [])
    if tried and not any(all(test.could_hold(value) for test in conditions) for value in tried):
        return f"no “{one.label}” meets all of that at once. Make it two rules."
    return ""


def _one_of(names: list[str]) -> str:
    distinct = [f"“{shorten(name, 60)}”" for name in dict.fromkeys(names)]
    more = ", …" * (len(distinct) > MAX_NAMES_OFFERED)
    return f" Choose from {', '.join(distinct[:MAX_NAMES_OFFERED])}{more or '.'}" if distinct else ""


def faults_of_new_lines(workflow: Workflow | None, layer: dict[str, Json]) -> Iterator[tuple[str, str]]:
    """Each setting with the fault of a line that a valid layer brings. A stored line is flagged, and blocks no save."""
    scope, stored = Scope(workflow), own_policy(workflow).get("complexity", {})
    for setting, line in _lines_of(layer):
        if line not in stored.get(setting, ()) and (fault := scope.fault(setting, line)):
            yield setting, fault


def refuse_new_faults(workflow: Workflow | None, layer: dict[str, Json]) -> None:
    """Raise BadPolicy if a valid layer brings a tool or a rule that cannot work."""
    for setting, fault in faults_of_new_lines(workflow, layer):
        raise BadPolicy(f"complexity.{setting}: {fault}")


def stored_faults(workflow: Workflow | None) -> list[str]:
    """What is wrong with the stored tools and rules of the workflow's own policy, or of the default."""
    scope = Scope(workflow)
    return [fault for setting, line in _lines_of(own_policy(workflow)) if (fault := scope.fault(setting, line))]


def all_stored_faults() -> list[tuple[Workflow | None, list[str]]]:
    """The default and each workflow in use whose policy has a line that cannot work, with what is wrong."""
    with_lines = [pk for pk, layer in own_policies().items() if pk and any(_lines_of(layer))]
    workflows = Workflow.objects.filter(pk__in=with_lines, is_archived=False).only("name").order_by("name")
    return [(workflow, faults) for workflow in (None, *workflows) if (faults := stored_faults(workflow))]


def _lines_of(layer: dict[str, Json]) -> Iterator[tuple[str, str]]:
    return ((setting, line) for setting in CHECKED_LISTS for line in layer.get("complexity", {}).get(setting, ()))
