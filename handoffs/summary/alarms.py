"""The evidence for the stop, and the alarms that did not stop the run."""

from handoffs.case import Case
from handoffs.summary.point import Point
from handoffs.summary.words import times
from monitor.evidence import WHAT_CAME_OF_IT, evidence_of, in_a_line, kind_of
from monitor.rules.wording import counted
from workflows.engine.events import Alarm, Decided
from workflows.lib.values import in_words, shorten

MOST_TRIGGERS = 4
MOST_FIELDS = 8


def cause_of_stop(case: Case) -> tuple[int, Alarm] | None:
    return next(((seq, one) for seq, one in alarms_of_stop(case) if one.reason == case.pause.reason), None)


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


def alarms_of_stop(case: Case) -> list[tuple[int, Alarm]]:
    decided = max((line.seq for line in case.lines if isinstance(line.event, Decided)), default=0)
    later = ((line.seq, line.event) for line in case.lines if line.seq > decided)
    return [(seq, event) for seq, event in later if isinstance(event, Alarm) and event.mode == "handoff"]
