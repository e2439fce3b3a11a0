"""The evidence for the stop, and the alarms that did not stop the run."""

from handoffs.cases.case import Case, alarms_of_stop, cause_of_stop
from handoffs.summary.words import Point, times
from monitor.rules.wording import counted
from monitor.watcher.kinds import WHAT_CAME_OF_IT, evidence_of, in_a_line, kind_of
from workflows.engine.events import Alarm
from workflows.lib.values import in_words, shorten

MOST_TRIGGERS = 4
MOST_FIELDS = 8


def evidence(case: Case) -> list[Point]:
    if (cause := cause_of_stop(case)) is None:
        return []
    seq, alarm = cause
    fields = list(evidence_of(alarm).items())[:MOST_FIELDS]
    if {name for name, _ in fields} <= {"tool", "count", "limit", "seconds"}:
        return []  # the headline and the reason have said all of it
    return [Point(f"{in_words(name)}: {shorten(in_a_line(item, 160), 240)}", seq) for name, item in fields]


def other_alarms(case: Case) -> list[Point]:
    """The latest of each trigger: first those that fired with the stop, then those only noted or nudged."""
    cause = cause_of_stop(case)
    points = [
        Point(f"{kind_of(one.kind).label} ({WHAT_CAME_OF_IT[one.mode]} too): {shorten(one.reason, 160)}", seq)
        for seq, one in alarms_of_stop(case)
        if (seq, one) != cause
    ]
    milder: dict[str, list[tuple[int, Alarm]]] = {}
    for line in reversed(case.lines):
        if isinstance(line.event, Alarm) and line.event.mode != "handoff":
            milder.setdefault(line.event.kind, []).append((line.seq, line.event))
    for kind, raised in milder.items():
        seq, last = raised[0]
        often = f"{times(len(raised))}, last: " if raised[1:] else ""
        came = WHAT_CAME_OF_IT[last.mode]
        points.append(Point(f"{kind_of(kind).label} ({often}{came}): {shorten(last.reason, 160)}", seq))
    rest = points[MOST_TRIGGERS:]
    return points[:MOST_TRIGGERS] + [Point(f"and {counted(len(rest), 'other')}", one.seq) for one in rest[:1]]
