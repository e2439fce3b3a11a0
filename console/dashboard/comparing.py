"""Two versions or two policies, side by side, with the rows of Table 1 in the paper behind Handrail."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from console.dashboard.cells import Cell, Table, count_cell, format_cost, format_count, format_duration
from console.dashboard.figures import OUTCOMES, Counts, stored_cost_to_decimal
from console.dashboard.selection import Selection
from console.dashboard.totals import TotalRow, policy_names, sum_by, version_names
from workflows.lib import intervals
from workflows.lib.intervals import Estimate


@dataclass(frozen=True)
class Side:
    by: str  # "version" or "policy"
    key: str
    name: str
    counts: Counts


@dataclass(frozen=True)
class Unit:
    for_page: Callable[[float], str]
    for_export: Callable[[float], object]
    suffix: str = ""  # of a row's name in a file


SUCCESS = "Overall success rate"
NUMBER = Unit(format_count, lambda amount: round(amount, 2))
SHARE = Unit(lambda part: f"{part:.2%}", lambda part: round(100 * part, 2), " (%)")
TIME = Unit(format_duration, lambda milliseconds: round(milliseconds / 1000, 3), " (s)")
MONEY = Unit(format_cost, lambda amount: stored_cost_to_decimal(amount).normalize())


@dataclass(frozen=True)
class Metric:
    name: str
    unit: Unit
    values: Sequence[float]
    estimates: Sequence[Estimate | None] = (None, None)
    figure: str = ""
    is_part: bool = False  # of the row above

    @property
    def difference(self) -> Estimate | None:
        first, second = self.estimates
        return intervals.difference(first, second) if first and second else None


def comparable_sides(totals: Sequence[TotalRow]) -> dict[str, list[Side]]:
    """Returns the versions and the policies that have runs, and so can be compared, oldest first."""
    versions, policies = sum_by(totals, lambda total: total.version), sum_by(totals, lambda total: total.policy)
    return {
        "version": [Side("version", str(pk), name, versions[pk]) for pk, name in version_names(versions).items()],
        "policy": [Side("policy", key, name, policies[key]) for key, name in policy_names(policies).items()],
    }


def comparison_metrics(sides: Sequence[Side]) -> Iterator[Metric]:
    both = [side.counts for side in sides]

    def sum_metric(name: str, *names: str, unit: Unit = NUMBER, figure: str = "", is_part: bool = False) -> Metric:
        return Metric(name, unit, [sum(counts[key] for key in names) for counts in both], (None, None), figure, is_part)

    def rate_metric(name: str, *figures: str) -> Metric:
        shares = [intervals.share(sum(counts[key] for key in figures), counts["runs"]) for counts in both]
        return Metric(name, SHARE, [share.value for share in shares], shares)

    def mean_metric(name: str, amount: str, unit: Unit) -> Metric:
        means = [intervals.mean(counts[amount], counts[f"{amount} squared"], counts["runs"]) for counts in both]
        return Metric(name, unit, [counts[amount] / counts["runs"] for counts in both], means)

    yield sum_metric("Total runs", "runs", figure="runs")
    for name, outcomes in (("Total successes", OUTCOMES[:3]), ("Total failures", OUTCOMES[3:])):
        yield sum_metric(name, *(outcome.figure for outcome in outcomes))
        for outcome in outcomes:
            yield sum_metric(outcome.label, outcome.figure, figure=outcome.figure, is_part=True)
    yield rate_metric(SUCCESS, "alone", "nudged", "person")
    yield rate_metric("Success rate without a person", "alone", "nudged")
    yield sum_metric("Total duration", "+ms", unit=TIME)
    yield mean_metric("Average duration per run", "+ms", TIME)
    yield sum_metric("Total handoffs", "+handoff", figure="handoff")
    yield rate_metric("Runs handed off", "handoff")
    yield mean_metric("Tokens per run", "+tokens", NUMBER)
    yield mean_metric("Cost per run", "+cost", MONEY)


def comparison_table(sides: Sequence[Side], selection: Selection) -> Table:
    rows = []
    for metric in comparison_metrics(sides):
        format_value, row = metric.unit.for_page, [Cell(f"↳ {metric.name}" if metric.is_part else metric.name)]
        for side, value, estimate in zip(sides, metric.values, metric.estimates, strict=True):
            if metric.figure:
                row.append(count_cell(int(value), selection.runs_url(metric.figure, **{side.by: side.key})))
            else:
                interval = f"{format_value(max(estimate.low, 0))} to {format_value(estimate.high)}" if estimate else ""
                row.append(Cell(format_value(value), hint=interval))
        rows.append([*row, _difference_cell(metric)])
    return Table("Side by side", ("Metric", *(side.name for side in sides), "Difference"), rows)


def success_rate_verdict(sides: Sequence[Side]) -> str:
    first, second = sides
    change = next(metric.difference for metric in comparison_metrics(sides) if metric.name == SUCCESS)
    assert change
    if change.low <= 0 <= change.high:
        return "These runs do not show a difference in the success rate: chance could explain what there is."
    better, worse = (second, first) if change.value > 0 else (first, second)
    return f"“{better.name}” finished more of its runs than “{worse.name}”, by more than chance is likely to explain."


def comparison_sheet(sides: Sequence[Side]) -> tuple[list[str], list[list[object]]]:
    names = (*(side.name for side in sides), "Difference")
    rows = []
    for metric in comparison_metrics(sides):
        row: list[object] = [metric.name + metric.unit.suffix]
        values = (*metric.values, metric.values[1] - metric.values[0])
        for value, estimate in zip(values, (*metric.estimates, metric.difference), strict=True):
            row.append(metric.unit.for_export(value))
            row += map(metric.unit.for_export, (estimate.low, estimate.high)) if estimate else (None, None)
        rows.append(row)
    return ["Metric", *(name + end for name in names for end in ("", ", low", ", high"))], rows


def _difference_cell(metric: Metric) -> Cell:
    def format_signed(amount: float) -> str:
        size = metric.unit.for_page(abs(amount)).removesuffix("%")
        return size if size == metric.unit.for_page(0).removesuffix("%") else f"{'−' if amount < 0 else '+'}{size}"

    if change := metric.difference:
        points = " points" if metric.unit is SHARE else ""
        interval = f"{format_signed(change.low)} to {format_signed(change.high)}"
        return Cell(format_signed(change.value) + points, hint=interval)
    return Cell(format_signed(metric.values[1] - metric.values[0]))
