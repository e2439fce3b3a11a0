"""The tables of the dashboard."""

from collections.abc import Mapping
from datetime import date
from itertools import accumulate

from console.dashboard.cells import Cell, Table, cost, count_cell, percent, time_taken, trigger_label, whole
from console.dashboard.figures import OUTCOMES, WAITS, Counts
from console.dashboard.selection import Selection
from monitor import intervals

OUTCOME_COLUMNS = ("Runs", "Alone", "After a nudge", "With a person", "Failed", "Cancelled")


def outcome_cells(counts: Counts, selection: Selection, **narrower: object) -> list[Cell]:
    figures = ("runs", *(one.figure for one in OUTCOMES))
    return [count_cell(counts[figure], selection.behind(figure, **narrower)) for figure in figures]


def over_time(bars: Mapping[date, Counts], selection: Selection) -> Table:
    rows = [
        [Cell(selection.period.bar_words(start)), *outcome_cells(counts, selection, bar=start)]
        for start, counts in sorted(bars.items())
    ]
    return Table("How runs ended", (selection.period.span.label, *OUTCOME_COLUMNS), rows)


def spending(bars: Mapping[date, Counts], selection: Selection) -> Table:
    rows = [
        [
            Cell(selection.period.bar_words(start)),
            count_cell(counts["+tokens"], selection.behind("runs", bar=start)),
            Cell(cost(counts["+cost"])),
        ]
        for start, counts in sorted(bars.items())
    ]
    return Table("Tokens and cost", (selection.period.span.label, "Tokens", "Cost"), rows)


def breakdown(by: str, names: Mapping[int, str], groups: Mapping[int, Counts], selection: Selection) -> Table:
    """`by` is "workflow" or "version"."""
    rows = [
        [
            Cell(name, selection.address(**{by: pk})),
            *outcome_cells(groups[pk], selection, **{by: pk}),
            Cell(whole(groups[pk]["+tokens"])),
            Cell(cost(groups[pk]["+cost"])),
        ]
        for pk, name in names.items()
    ]
    return Table(f"By {by}", (by.capitalize(), *OUTCOME_COLUMNS, "Tokens", "Cost"), rows)


def triggers_in(counts: Counts) -> list[str]:
    """Those that handed off the most runs first."""
    kinds = {name.partition(":")[2] for name in counts if name.startswith(("handoff:", "nudge:"))}
    return sorted(kinds, key=lambda kind: (-counts[f"handoff:{kind}"], -counts[f"nudge:{kind}"], kind))


def triggers(counts: Counts, selection: Selection) -> Table:
    kinds, rows = triggers_in(counts), []
    for kind in kinds:
        runs, cases = counts[f"handoff:{kind}"], counts[f"+handoff:{kind}"]
        most, hint = counts[f"handoff:{kinds[0]}"], f"{cases:,} cases" if cases != runs else ""
        needed, needless = counts[f"+needed:{kind}"], counts[f"+needless:{kind}"]
        rows.append(
            [
                Cell(trigger_label(kind)),
                count_cell(runs, selection.behind(f"handoff:{kind}"), most=most, hint=hint),
                count_cell(counts[f"nudge:{kind}"], selection.behind(f"nudge:{kind}")),
                count_cell(needed, selection.behind(f"needed:{kind}")),
                count_cell(needless, selection.behind(f"needless:{kind}")),
                share_needed(needed, needless),
            ]
        )
    columns = ("Trigger", "Runs handed off", "Runs nudged", "Called needed", "Not needed", "Share needed")
    return Table("Handoffs by trigger", columns, rows)


def share_needed(needed: int, needless: int) -> Cell:
    if not needed + needless:
        return Cell("–")
    share = intervals.share(needed, needed + needless)
    return Cell(percent(share.value), hint=f"{share.low:.0%} to {share.high:.0%}")


def waits(counts: Counts, selection: Selection) -> Table:
    cases = {begins: counts[f"+wait:{begins}"] for begins in WAITS}
    rows = [
        [Cell(WAITS[begins]), count_cell(count, selection.behind(f"wait:{begins}"), most=max(cases.values()))]
        for begins, count in cases.items()
    ]
    return Table("Time to decision", ("Decided in", "Cases"), rows)


def usual_wait(counts: Counts) -> dict[str, str]:
    """The mean, and the band that holds the median. It is empty if no person has decided a case."""
    so_far = list(accumulate(counts[f"+wait:{begins}"] for begins in WAITS))
    if not (decided := so_far[-1]):
        return {}
    median = next(band for band, count in zip(WAITS.values(), so_far, strict=True) if 2 * count >= decided)
    return {"median": median, "mean": time_taken(counts["+waited"] / decided)}
