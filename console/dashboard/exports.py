"""The dashboard's figures as rows for a spreadsheet: plain numbers, and nothing left out for want of room."""

from collections.abc import Callable, Sequence

from console.dashboard.cells import trigger_label
from console.dashboard.figures import OUTCOMES, WAITS, as_money
from console.dashboard.panels import block_names, stalls_in, triggers_in
from console.dashboard.reading import Sum, added_up, grouped, policy_names, version_names, workflow_names

Sheet = tuple[list[str], list[list[object]]]
_COUNTED = {"Runs": "runs", **{one.label: one.figure for one in OUTCOMES}, "Handoffs": "+handoff", "Tokens": "+tokens"}


def outcomes(sums: Sequence[Sum]) -> Sheet:
    workflows, versions = workflow_names(one.workflow for one in sums), version_names(one.version for one in sums)
    policies = policy_names(one.policy for one in sums)
    groups = grouped(sums, lambda one: (one.start, one.workflow, one.version, one.policy))
    rows: list[list[object]] = [
        [
            *(start.isoformat(), workflows[workflow], versions[version], policies.get(policy, "")),
            *(counts[name] for name in _COUNTED.values()),
            *(as_money(counts["+cost"]).normalize(), counts["unpriced"], counts["+ms"] / 1000),
        ]
        for (start, workflow, version, policy), counts in sorted(groups.items())
    ]
    return ["From", "Workflow", "Version", "Policy", *_COUNTED, "Cost", "Runs with no price", "Duration (s)"], rows


def triggers(sums: Sequence[Sum]) -> Sheet:
    counts, names = added_up(one.counts for one in sums), ("handoff", "+handoff", "nudge", "+needed", "+needless")
    rows: list[list[object]] = [
        [trigger_label(kind), *(counts[f"{name}:{kind}"] for name in names)] for kind in triggers_in(counts)
    ]
    return ["Trigger", "Runs handed off", "Cases", "Runs nudged", "Called needed", "Not needed"], rows


def decisions(sums: Sequence[Sum]) -> Sheet:
    counts = added_up(one.counts for one in sums)
    return ["Decided in", "Cases"], [[band, counts[f"+wait:{begins}"]] for begins, band in WAITS.items()]


def stalls(sums: Sequence[Sum]) -> Sheet:
    found = stalls_in(grouped(sums, lambda one: (one.workflow, one.version)))
    workflows = workflow_names(one.workflow for one in found)
    rows: list[list[object]] = [
        [workflows[stall.workflow], name, tool, runs, stall.out_of]
        for stall, name in zip(found, block_names(found), strict=True)
        for tool, runs in [("", stall.runs), *stall.tools]
    ]
    return ["Workflow", "Block", "Tool", "Runs that stalled", "Runs of the workflow"], rows


SHEETS: dict[str, Callable[[Sequence[Sum]], Sheet]] = {
    "outcomes": outcomes,
    "triggers": triggers,
    "decisions": decisions,
    "stalls": stalls,
}
