"""Two versions or two policies, side by side, with the rows of Table 1 in the paper behind Handrail."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from console.dashboard.cells import Cell, Table, cost, count_cell, time_taken, whole
from console.dashboard.figures import OUTCOMES, Counts, as_money
from console.dashboard.reading import Sum, grouped, policy_names, version_names
from console.dashboard.selection import Selection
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
    on_a_page: Callable[[float], str]
    in_a_file: Callable[[float], object]
    suffix: str = ""  # of a row's name in a file


SUCCESS = "Overall success rate"
NUMBER = Unit(whole, lambda amount: round(amount, 2))
SHARE = Unit(lambda part: f"{part:.2%}", lambda part: round(100 * part, 2), " (%)")
TIME = Unit(time_taken, lambda milliseconds: round(milliseconds / 1000, 3), " (s)")
MONEY = Unit(cost, lambda amount: as_money(amount).normalize())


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


def sides_of(sums: Sequence[Sum]) -> dict[str, list[Side]]:
    """All that have runs, oldest first."""
    versions, policies = grouped(sums, lambda one: one.version), grouped(sums, lambda one: one.policy)
    return {
        "version": [Side("version", str(pk), name, versions[pk]) for pk, name in version_names(versions).items()],
        "policy": [Side("policy", key, name, policies[key]) for key, name in policy_names(policies).items()],
    }


def metrics_of(sides: Sequence[Side]) -> Iterator[Metric]:
    both = [side.counts for side in sides]

    def total(name: str, *names: str, unit: Unit = NUMBER, figure: str = "", is_part: bool = False) -> Metric:
        return Metric(name, unit, [sum(counts[one] for one in names) for counts in both], (None, None), figure, is_part)

    def rate(name: str, *figures: str) -> Metric:
        shares = [intervals.share(sum(counts[one] for one in figures), counts["runs"]) for counts in both]
        return Metric(name, SHARE, [one.value for one in shares], shares)

    def average(name: str, amount: str, unit: Unit) -> Metric:
        means = [intervals.mean(counts[amount], counts[f"{amount} squared"], counts["runs"]) for counts in both]
        return Metric(name, unit, [counts[amount] / counts["runs"] for counts in both], means)

    yield total("Total runs", "runs", figure="runs")
    for name, outcomes in (("Total successes", OUTCOMES[:3]), ("Total failures", OUTCOMES[3:])):
        yield total(name, *(one.figure for one in outcomes))
        yield from (total(one.label, one.figure, figure=one.figure, is_part=True) for one in outcomes)
    yield rate(SUCCESS, "alone", "nudged", "person")
    yield rate("Success rate without a person", "alone", "nudged")
    yield total("Total duration", "+ms", unit=TIME)
    yield average("Average duration per run", "+ms", TIME)
    yield total("Total handoffs", "+handoff", figure="handoff")
    yield rate("Runs handed off", "handoff")
    yield average("Tokens per run", "+tokens", NUMBER)
    yield average("Cost per run", "+cost", MONEY)


def table_of(sides: Sequence[Side], selection: Selection) -> Table:
    rows = []
    for metric in metrics_of(sides):
        write, row = metric.unit.on_a_page, [Cell(f"↳ {metric.name}" if metric.is_part else metric.name)]
        for side, value, estimate in zip(sides, metric.values, metric.estimates, strict=True):
            if metric.figure:
                row.append(count_cell(int(value), selection.behind(metric.figure, **{side.by: side.key})))
            else:
                between = f"{write(max(estimate.low, 0))} to {write(estimate.high)}" if estimate else ""
                row.append(Cell(write(value), hint=between))
        rows.append([*row, _difference_cell(metric)])
    return Table("Side by side", ("Metric", *(side.name for side in sides), "Difference"), rows)


def verdict_of(sides: Sequence[Side]) -> str:
    first, second = sides
    change = next(metric.difference for metric in metrics_of(sides) if metric.name == SUCCESS)
    assert change
    if change.low <= 0 <= change.high:
        return "These runs do not show a difference in the success rate: chance could explain what there is."
    better, worse = (second, first) if change.value > 0 else (first, second)
    return f"“{better.name}” finished more of its runs than “{worse.name}”, by more than chance is likely to explain."


def rows_for_a_file(sides: Sequence[Side]) -> tuple[list[str], list[list[object]]]:
    names = (*(side.name for side in sides), "Difference")
    rows = []
    for metric in metrics_of(sides):
        row: list[object] = [metric.name + metric.unit.suffix]
        values = (*metric.values, metric.values[1] - metric.values[0])
        for value, estimate in zip(values, (*metric.estimates, metric.difference), strict=True):
            row.append(metric.unit.in_a_file(value))
            row += map(metric.unit.in_a_file, (estimate.low, estimate.high)) if estimate else (None, None)
        rows.append(row)
    return ["Metric", *(name + end for name in names for end in ("", ", low", ", high"))], rows


def _difference_cell(metric: Metric) -> Cell:
    def signed(amount: float) -> str:
        size = metric.unit.on_a_page(abs(amount)).removesuffix("%")
        return size if size == metric.unit.on_a_page(0).removesuffix("%") else f"{'−' if amount < 0 else '+'}{size}"

    if change := metric.difference:
        points = " points" if metric.unit is SHARE else ""
        return Cell(signed(change.value) + points, hint=f"{signed(change.low)} to {signed(change.high)}")
    return Cell(signed(metric.values[1] - metric.values[0]))
