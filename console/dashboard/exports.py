"""The dashboard's figures as rows for a spreadsheet: plain numbers, and nothing left out for want of room."""

from collections.abc import Callable, Sequence

from console.dashboard.figures import OUTCOMES, WAIT_BANDS, stored_cost_to_decimal, trigger_label
from console.dashboard.overview import find_stalls, fired_triggers, stalled_block_names
from console.dashboard.totals import TotalRow, policy_names, sum_by, sum_counts, version_names, workflow_names

Sheet = tuple[list[str], list[list[object]]]
_OUTCOME_COLUMNS = {outcome.label: outcome.figure for outcome in OUTCOMES}
_COUNTED = {"Runs": "runs", **_OUTCOME_COLUMNS, "Handoffs": "+handoff", "Tokens": "+tokens"}


def outcomes_sheet(totals: Sequence[TotalRow]) -> Sheet:
    workflows, versions = workflow_names(row.workflow for row in totals), version_names(row.version for row in totals)
    policies = policy_names(row.policy for row in totals)
    groups = sum_by(totals, lambda row: (row.start, row.workflow, row.version, row.policy))
    rows: list[list[object]] = [
        [
            *(start.isoformat(), workflows[workflow], versions[version], policies.get(policy, "")),
            *(counts[name] for name in _COUNTED.values()),
            *(stored_cost_to_decimal(counts["+cost"]).normalize(), counts["unpriced"], counts["+ms"] / 1000),
        ]
        for (start, workflow, version, policy), counts in sorted(groups.items())
    ]
    return ["From", "Workflow", "Version", "Policy", *_COUNTED, "Cost", "Runs with no price", "Duration (s)"], rows


def triggers_sheet(totals: Sequence[TotalRow]) -> Sheet:
    counts, names = sum_counts(row.counts for row in totals), ("handoff", "+handoff", "nudge", "+needed", "+needless")
    rows: list[list[object]] = [
        [trigger_label(kind), *(counts[f"{name}:{kind}"] for name in names)] for kind in fired_triggers(counts)
    ]
    return ["Trigger", "Runs handed off", "Cases", "Runs nudged", "Called needed", "Not needed"], rows


def decision_times_sheet(totals: Sequence[TotalRow]) -> Sheet:
    counts = sum_counts(row.counts for row in totals)
    return ["Decided in", "Cases"], [[band, counts[f"+wait:{begins}"]] for begins, band in WAIT_BANDS.items()]


def stalls_sheet(totals: Sequence[TotalRow]) -> Sheet:
    stalls = find_stalls(sum_by(totals, lambda row: (row.workflow, row.version)))
    workflows = workflow_names(stall.workflow for stall in stalls)
    rows: list[list[object]] = [
        [workflows[stall.workflow], name, tool, runs, stall.out_of]
        for stall, name in zip(stalls, stalled_block_names(stalls), strict=True)
        for tool, runs in [("", stall.runs), *stall.tools]
    ]
    return ["Workflow", "Block", "Tool", "Runs that stalled", "Runs of the workflow"], rows


SHEETS: dict[str, Callable[[Sequence[TotalRow]], Sheet]] = {
    "outcomes": outcomes_sheet,
    "triggers": triggers_sheet,
    "decisions": decision_times_sheet,
    "stalls": stalls_sheet,
}
