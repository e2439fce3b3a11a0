"""What one version of a workflow calls its tools and their inputs.

A tool or an input is known across versions by the name that it had first. Rules are translated through that name, and
totals are kept under it, so a rename frees no run from a rule and resets no total.
"""

import json
from dataclasses import dataclass, field, replace

from workflows.graph.business_rules import BusinessRule
from workflows.graph.rule_names import Named, renamed
from workflows.graph.rule_tallies import CURRENCY_OF, Tally
from workflows.lib.values import Json, canonical


@dataclass(frozen=True)
class Naming:
    """The first names that differ from this version's: of `tools`, and by a tool's first name of its `inputs`."""

    tools: dict[str, str] = field(default_factory=dict)
    inputs: dict[str, dict[str, str]] = field(default_factory=dict)

    def as_json(self) -> Json:
        return {key: names for key, names in vars(self).items() if names}

    def translate(self, named: Named, into: "Naming") -> Named:
        """What the other version calls this tool or input."""
        tool = self.tools.get(named.tool, named.tool)
        key, dot, rest = named.path.partition(".")
        key = key and _name_of(self.inputs.get(tool, {}).get(key, key), into.inputs.get(tool, {}))
        return Named(_name_of(tool, into.tools), f"{key}{dot}{rest}")

    def tool(self, name: str, into: "Naming") -> str:
        return self.translate(Named(name), into).tool

    def arguments(self, tool: str, arguments: Json, into: "Naming") -> Json:
        if self == into:
            return arguments
        return {self.translate(Named(tool, key), into).path: value for key, value in arguments.items()}

    def rule(self, rule: BusinessRule, into: "Naming") -> BusinessRule:
        return rule if self == into else renamed(rule, lambda named: self.translate(named, into))

    def tally(self, tally: Tally, into: "Naming") -> Tally:
        """The tally under the other names, with its paths and inputs in the same order as before."""

        def input_of(path: str) -> str:
            return self.translate(Named(tally.tool, path), into).path

        if self == into:
            return tally
        paths = (f"call.{input_of(path[5:])}" if path.startswith("call.") else path for path in tally.paths)
        return Tally(self.tool(tally.tool, into), tuple(paths), tuple(map(input_of, tally.inputs)), tally.is_daily)

    def stored_tally(self, tally: Tally) -> Tally:
        """The tally as the index knows it, which is the same for every version."""
        first = self.tally(tally, FIRST)
        return replace(first, paths=tuple(sorted(first.paths)), inputs=tuple(sorted(first.inputs)))

    def stored_subject(self, tally: Tally, subject: str) -> str:
        """A subject of this tally as one of `stored_tally`, whose paths may be in another order."""
        if not self.inputs:
            return subject
        by_path = dict(zip(self.tally(tally, FIRST).paths, json.loads(subject), strict=True))
        return canonical([by_path[path] for path in sorted(by_path)])

    def amounts(self, tally: Tally, amounts: Json, into: "Naming") -> Json:
        """`tally.amounts` of a call, under the other names."""
        if self == into:
            return amounts
        pairs = zip(tally.inputs, self.tally(tally, into).inputs, strict=True)
        keys = {form.format(old): form.format(new) for old, new in pairs for form in ("{}", CURRENCY_OF)}
        return {keys[key]: value for key, value in amounts.items() if key in keys}


FIRST = Naming()


def _name_of(first: str, firsts: dict[str, str]) -> str:
    """The name that has this first name. If none has, and another thing now goes by it, one that matches nothing."""
    return next((name for name in firsts if firsts[name] == first), f"{first}-gone" if first in firsts else first)
