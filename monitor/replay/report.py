from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from monitor.replay.recordings import Recording
from workflows.lib.values import shorten


@dataclass
class StopRate:
    stopped: int = 0
    runs: int = 0

    def add(self, was_stopped: bool) -> None:
        self.stopped += was_stopped
        self.runs += 1

    def __str__(self) -> str:
        return f"{self.stopped / self.runs:.1%} ({self.stopped})" if self.runs else "-"


class ReplayReport:
    def __init__(self) -> None:
        self.all_runs: defaultdict[str, StopRate] = defaultdict(StopRate)
        self.failed: defaultdict[str, StopRate] = defaultdict(StopRate)
        self.succeeded: defaultdict[str, StopRate] = defaultdict(StopRate)
        self.triggers: Counter[str] = Counter()
        self.broken: defaultdict[str, Counter[bool | None]] = defaultdict(Counter)  # by rule, then by label

    def add(self, recording: Recording, trigger: str | None, broken: Sequence[str] = ()) -> None:
        for name in broken:
            self.broken[name][recording.success] += 1
        self.all_runs[recording.source].add(trigger is not None)
        if recording.success is not None:
            (self.succeeded if recording.success else self.failed)[recording.source].add(trigger is not None)
        if trigger:
            self.triggers[trigger] += 1

    def render(self) -> str:
        labelled = sum(rate.runs for rate in (*self.failed.values(), *self.succeeded.values()))
        unlabelled = sum(rate.runs for rate in self.all_runs.values()) - labelled
        lines = _align_columns([row if labelled else row[:3] for row in self._table_rows()])
        fired = ", ".join(f"{kind} {count}" for kind, count in self.triggers.most_common())
        lines += ["", f"Handoffs by trigger: {fired}." if fired else "No run would have been handed off."]
        if unlabelled:
            lines.append(
                f'Runs with no "success": true or false: {unlabelled}. '
                "Label them to count their failures caught and false alarms."
            )
        if self.broken:
            rows = [["rule broken", "runs", "failed", "good"]] + [
                [_printable(name, 200), *map(str, (runs.total(), runs[False], runs[True]))]
                for name, runs in sorted(self.broken.items(), key=lambda rule: -rule[1].total())
            ]
            lines += ["", *_align_columns([row if labelled else row[:2] for row in rows])]
        return "\n".join(lines)

    def _table_rows(self) -> list[list[str]]:
        rows = [["source", "runs", "handed off", "failed", "failures caught", "false alarms"]]
        for source, rate in sorted(self.all_runs.items()):
            failed, succeeded = self.failed.get(source, StopRate()), self.succeeded.get(source, StopRate())
            name = _printable(source, 60) or "(no source)"
            rows.append([name, *map(str, (rate.runs, rate, failed.runs, failed, succeeded))])
        if len(self.all_runs) > 1:
            overall, caught, false_alarms = map(_mean_rate, (self.all_runs, self.failed, self.succeeded))
            rows.append(["mean of sources", "", overall, "", caught, false_alarms])
        return rows


def _mean_rate(rates: dict[str, StopRate]) -> str:
    """The mean rate as a percentage. Each source weighs the same; a pooled figure would describe the largest."""
    return f"{fmean(rate.stopped / rate.runs for rate in rates.values()):.1%}" if rates else "-"


def _printable(name: str, length: int) -> str:
    """A name without control codes, which a file must not send to the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in shorten(name, length))


def _align_columns(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["   ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]
