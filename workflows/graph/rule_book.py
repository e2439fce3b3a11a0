"""A workflow's business rules, arranged once for the many calls that are checked against them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from workflows.graph.business_rules import BusinessRule
from workflows.graph.naming import FIRST, Naming
from workflows.graph.rule_tallies import Tally, daily_tally, record_tally
from workflows.lib.references import references_in
from workflows.lib.values import as_text


class RuleBook:
    """`version` is another whenever the policy that the rules come from has been saved again."""

    def __init__(self, rules: Sequence[BusinessRule], version: str, naming: Naming = FIRST) -> None:
        self.version, self.naming = version, naming
        self.by_tool: dict[str, list[BusinessRule]] = {}
        # By tool, what its rules need to know of the requester. One that only watches asks nobody to be verified.
        self.requester_fields: dict[str, set[str]] = {}
        summed: dict[Tally, set[str]] = defaultdict(set)
        for rule in rules:
            self.by_tool.setdefault(rule.tool, []).append(rule)
            if rule.otherwise != "watch" and (fields := _requester_fields(rule)):
                self.requester_fields.setdefault(rule.tool, set()).update(fields)
            for tally in filter(None, (record_tally(rule), daily_tally(rule))):
                summed[replace(tally, inputs=())].update(tally.inputs)
        self._tallies = {bare: replace(bare, inputs=tuple(sorted(inputs))) for bare, inputs in summed.items()}

    @property
    def tallies(self) -> list[Tally]:
        """One for each way in which the rules group a tool's calls, with all the inputs that any of them sums."""
        return list(self._tallies.values())

    def shared(self, tally: Tally) -> Tally:
        """The one of `tallies` that serves this one."""
        return self._tallies[replace(tally, inputs=())]


def is_about_the_run(rule: BusinessRule) -> bool:
    """Whether it asks who the requester is or what was done before, and not only about the call and its record."""
    return any(path.startswith(("requester.", "total.", "count.", "today.", "earlier.")) for path in _paths(rule))


def _paths(rule: BusinessRule) -> list[str]:
    return references_in(as_text([rule.require, rule.model_dump()["lookups"]]))


def _requester_fields(rule: BusinessRule) -> set[str]:
    named = (path.split(".") for path in _paths(rule))
    return {part if source == "requester" else "id" for source, part, *_ in named if source in ("requester", "today")}
