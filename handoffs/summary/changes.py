"""What has changed in the outside world. A write counts as done only once it has a result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from handoffs.summary.words import Point, call_words, differing, planned_at, quoted, tool_name
from monitor.rules.wording import counted
from workflows.engine.journal import Line
from workflows.engine.state import Call, RunState

MOST_ONE_BY_ONE = 5
MOST_LINES = 8
ROOM = 90


@dataclass(frozen=True)
class Change:
    """A write that was made, or may have been."""

    call: Call
    seq: int
    run: int | None = None


def changes_in(lines: list[Line], state: RunState, run: int | None = None) -> list[Change]:
    seqs = planned_at(lines)
    made = (call for call in state.calls.values() if call.changed_something or call.is_in_doubt)
    return [Change(call, seqs[call.plan.call], run) for call in made]


def certain(changes: Sequence[Change], most: int = MOST_LINES) -> list[Point]:
    return _folded([one for one in changes if one.call.changed_something], most)


def doubtful(changes: Sequence[Change]) -> list[Point]:
    return _folded([one for one in changes if one.call.is_in_doubt], MOST_ONE_BY_ONE)


def _folded(changes: list[Change], most: int) -> list[Point]:
    by_tool = _grouped(changes, lambda call: call.plan.tool)
    telling = {tool: differing([one.call for one in group]) for tool, group in by_tool.items()}
    alike = _grouped(changes, lambda call: call.signature)
    groups = list((alike if len(alike) <= MOST_ONE_BY_ONE else by_tool).values())
    shown, rest = (groups, []) if len(groups) <= most else (groups[1 - most :], groups[: 1 - most])
    points = [Point(_words(one, telling[one[0].call.plan.tool]), one[-1].seq, one[-1].run) for one in shown]
    if rest:
        names = ", ".join(tool_name(group[0].call) for group in rest[:2]) + " and others" * (len(rest) > 2)
        points.insert(0, Point(f"{counted(sum(map(len, rest)), 'change')} by {names}", rest[0][0].seq, rest[0][0].run))
    return points


def _grouped(changes: list[Change], key: Callable[[Call], str]) -> dict[str, list[Change]]:
    """In the order of each group's last change, which is the one that stands."""
    groups: dict[str, list[Change]] = {}
    for one in changes:
        group = groups.pop(name := key(one.call), [])
        group.append(one)
        groups[name] = group
    return groups


def _words(group: list[Change], telling: list[str]) -> str:
    last = group[-1].call
    words = call_words(last, room=ROOM, first=telling)
    if len({one.call.signature for one in group}) > 1:
        values = words.removeprefix(tool_name(last))
        words = f"{tool_name(last)} ×{len(group):,}" + (f", most recently{values}" if values else "")
    elif len(group) > 1:
        words += f" ×{len(group):,}"
    reports = [one.call.end.result for one in group if one.call.end and one.call.end.outcome == "supplied"]
    if not reports:
        return words
    return f"{words}, of {'which' if len(group) == 1 else 'one of which'} a person said {quoted(reports[-1])}"
