"""The names under which totals are stored. They outlive their runs, so a name never changes.

A figure, such as "failed" or "handoff:latency", is a number of requests, and leads to them. An amount begins with
"+": it is a sum, such as "+tokens", or the number of cases behind a figure, such as "+handoff:latency".
"""

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal

from monitor.watcher.kinds import KINDS

Counts = Counter[str]
COST_PLACES = 12  # cost is summed as a whole number, and a price has 6 places for a million tokens


@dataclass(frozen=True)
class Outcome:
    figure: str
    label: str
    icon: str


OUTCOMES = (
    Outcome("alone", "Finished alone", "circle-check"),
    Outcome("nudged", "Finished after a nudge", "message-square-warning"),
    Outcome("person", "Finished with a person", "hand"),
    Outcome("failed", "Failed", "circle-x"),
    Outcome("cancelled", "Cancelled", "ban"),
)
# Each band of time to decision, by the seconds at which it begins.
WAIT_BANDS = {
    0: "Under 1 min",
    60: "1 to 5 min",
    300: "5 to 15 min",
    900: "15 to 60 min",
    3600: "1 to 4 h",
    14_400: "4 to 24 h",
    86_400: "Over a day",
}


def trigger_label(kind: str) -> str:
    return KINDS[kind].label if kind in KINDS else kind


def stored_cost_to_decimal(amount: float) -> Decimal:
    return Decimal(round(amount)).scaleb(-COST_PLACES)
