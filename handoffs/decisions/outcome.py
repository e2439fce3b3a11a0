"""What a closed case says of its decision, and how an edited call differs from the planned one."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

from handoffs.cases.case import Case, what_was_given
from handoffs.decisions.call_form.shapes import ABSENT, Shape
from handoffs.decisions.decide import outcome_of
from handoffs.models import Handoff
from workflows.lib.values import Json, canonical
from workflows.runner.decisions import held_tool


@dataclass(frozen=True)
class Difference:
    label: str
    was: Any
    now: Any

    @property
    def is_added(self) -> bool:
        return self.was is ABSENT

    @property
    def is_removed(self) -> bool:
        return self.now is ABSENT


def differences(schema: Json, before: Json, after: Json) -> list[Difference]:
    return list(_between(Shape.of(schema, before), (), before, after))


def _between(shape: Shape, trail: tuple[str, ...], was: Any, now: Any) -> Iterator[Difference]:
    if isinstance(was, dict) and isinstance(now, dict):
        for key in was | now:
            inner = shape.member(key, was.get(key, now.get(key)))
            yield from _between(inner, (*trail, inner.label(key)), was.get(key, ABSENT), now.get(key, ABSENT))
    elif isinstance(was, list) and isinstance(now, list):
        # Lined up first, or removing the first item would read as a change to every one.
        lined_up = SequenceMatcher(None, [canonical(one) for one in was], [canonical(one) for one in now])
        for _, old, old_end, new, new_end in lined_up.get_opcodes():
            for step, (one, other) in enumerate(zip_longest(was[old:old_end], now[new:new_end], fillvalue=ABSENT)):
                place = step + (new if one is ABSENT else old)
                yield from _between(shape.item(place, one), (*trail, str(place + 1)), one, other)
    elif was is ABSENT or now is ABSENT or canonical(was) != canonical(now):
        label = " › ".join(trail)
        yield Difference(label[:1].upper() + label[1:], was, now)


_EDITS = "Changed to"


@dataclass(frozen=True)
class Outcome:
    words: str
    given: list[tuple[str, Any]]
    changes: list[Difference]


def outcome_for(handoff: Handoff, case: Case) -> Outcome:
    given = dict(what_was_given(handoff))
    edits = given.pop(_EDITS, None)
    changes = differences(held_schema(case), case.held.plan.arguments, edits) if case.held and edits is not None else []
    if handoff.was_needed is not None:
        given["A person was needed"] = handoff.was_needed
    return Outcome(outcome_of(handoff), list(given.items()), changes)


def held_schema(case: Case) -> Json:
    tool = held_tool(case.file, case.state)
    return tool.parameters if tool else {}
