"""How an edited call differs from the planned one, in the words of its form."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

from handoffs.decisions.call_form.schema import ABSENT, SchemaNode
from workflows.lib.money import Money
from workflows.lib.values import Json, canonical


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


def diff_arguments(schema: Json, before: Json, after: Json) -> list[Difference]:
    return list(_diff_values(SchemaNode.from_schema(schema, before), (), before, after))


def _diff_values(shape: SchemaNode, trail: tuple[str, ...], was: Any, now: Any) -> Iterator[Difference]:
    if isinstance(was, dict) and isinstance(now, dict) and not (trail and Money.from_json(was)):
        for key in was | now:
            inner = shape.member(key, was.get(key, now.get(key)))
            yield from _diff_values(inner, (*trail, inner.label(key)), was.get(key, ABSENT), now.get(key, ABSENT))
    elif isinstance(was, list) and isinstance(now, list):
        # Lined up first, or removing the first item would read as a change to every one.
        lined_up = SequenceMatcher(None, [canonical(item) for item in was], [canonical(before) for before in now])
        for _, old, old_end, new, new_end in lined_up.get_opcodes():
            for step, (item, after) in enumerate(zip_longest(was[old:old_end], now[new:new_end], fillvalue=ABSENT)):
                index = step + (new if item is ABSENT else old)
                yield from _diff_values(shape.item(index, item), (*trail, str(index + 1)), item, after)
    elif was is ABSENT or now is ABSENT or canonical(was) != canonical(now):
        label = " › ".join(trail)
        yield Difference(label[:1].upper() + label[1:], was, now)
