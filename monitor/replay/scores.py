"""How a policy did on recorded runs, source by source."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import fmean

from monitor.replay.recordings import Recording
from workflows.lib.values import shorten


@dataclass
class Share:
    stopped: int = 0
    runs: int = 0

    def add(self, was_stopped: bool) -> None:
        self.stopped += was_stopped
        self.runs += 1

    def __str__(self) -> str:
        return f"{self.stopped / self.runs:.1%} ({self.stopped})" if self.runs else "-"


class Scores:
    def __init__(self) -> None:
        self.everything: defaultdict[str, Share] = defaultdict(Share)
        self.failed: defaultdict[str, Share] = defaultdict(Share)
        self.succeeded: defaultdict[str, Share] = defaultdict(Share)
        self.triggers: Counter[str] = Counter()

    def add(self, recording: Recording, trigger: str | None) -> None:
        self.everything[recording.source].add(trigger is not None)
        if recording.success is not None:
            (self.succeeded if recording.success else self.failed)[recording.source].add(trigger is not None)
        if trigger:
            self.triggers[trigger] += 1

    def report(self) -> str:
        labelled = sum(share.runs for share in (*self.failed.values(), *self.succeeded.values()))
        unlabelled = sum(share.runs for share in self.everything.values()) - labelled
        lines = _aligned([row if labelled else row[:3] for row in self._rows()])
        fired = ", ".join(f"{kind} {count}" for kind, count in self.triggers.most_common())
        lines += ["", f"Handoffs by trigger: {fired}." if fired else "No run would have been handed off."]
        if unlabelled:
            lines.append(
                f'Runs with no "success": true or false: {unlabelled}. '
                "Label them to count their failures caught and false alarms."
            )
        return "\n".join(lines)

    def _rows(self) -> list[list[str]]:
        rows = [["source", "runs", "handed off", "failed", "failures caught", "false alarms"]]
        for source, share in sorted(self.everything.items()):
            failed, succeeded = self.failed.get(source, Share()), self.succeeded.get(source, Share())
            rows.append([_name(source), *map(str, (share.runs, share, failed.runs, failed, succeeded))])
        if len(self.everything) > 1:
            rows.append(["mean of sources", "", _mean(self.everything), "", _mean(self.failed), _mean(self.succeeded)])
        return rows


def _mean(shares: dict[str, Share]) -> str:
    """Each source weighs the same; a pooled figure would mostly describe the largest."""
    return f"{fmean(share.stopped / share.runs for share in shares.values()):.1%}" if shares else "-"


def _name(source: str) -> str:
    """A log must not send control codes to the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in shorten(source, 60)) or "(no source)"


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["   ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]
