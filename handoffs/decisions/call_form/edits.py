"""A call's arguments as a form, built from the tool's schema, so that an operator never writes JSON.

A value that was not touched stays exactly as it was. Where the schema says nothing, the values give the form.
"""

import re
from dataclasses import dataclass
from typing import Any

from django.http import QueryDict

from accounts.refusal import Refused
from handoffs.decisions.call_form.faults import Path, faults_in
from handoffs.decisions.call_form.field import Field, choices_of, kind_of, typed_value
from handoffs.decisions.call_form.shapes import ABSENT, Shape, type_of
from workflows.lib.values import Json, clean_text, same_breaks, shorten

MOST_FIELDS = 200
MOST_WITH_ADDED = 600
DEEPEST_UNUSED = 4  # a schema may refer to itself, so what was left out is offered only so far down


def form_for(schema: Json, arguments: Json, sent: QueryDict | None = None, name: str = "call") -> Field | None:
    """None when there are too many values for a form; the call can then be made only as it stands."""
    for offers_unused in (True, False):
        try:
            form = _Reading(QueryDict(), MOST_FIELDS, offers_unused).form(schema, arguments, name)
        except _TooMany:
            continue
        try:
            return _Reading(sent, MOST_WITH_ADDED, offers_unused).form(schema, arguments, name) if sent else form
        except _TooMany:
            form.error = f"A form may have at most {MOST_WITH_ADDED} fields. Add fewer items."
            return form
    return None


def checked(form: Field) -> Json:
    """The form's arguments. If any is wrong, each fault is put at its field and the first is raised."""
    for path, words in faults_in(form.shape.root, form.value):
        at = _field_at(form, path)
        at.error = at.error or (words if at is not form else f"The call {words}")
    if wrong := [one for one in form.walk() if one.error]:
        first = f"“{wrong[0].label}” {wrong[0].error}" if wrong[0].trail else wrong[0].error
        raise Refused(first + (" Correct the other marked fields too." if len(wrong) > 1 else ""))
    return dict(form.value)


class _TooMany(Exception):
    pass


@dataclass
class _Reading:
    sent: QueryDict
    room: int
    offers_unused: bool

    def form(self, schema: Json, arguments: Json, name: str) -> Field:
        return self.read(Field(name, (), Shape.of(schema, arguments), arguments, is_required=True), 0)

    def read(self, one: Field, unused: int) -> Field:
        """`unused` counts the levels above this one that hold nothing."""
        self.room -= 1
        if self.room < -1:
            raise _TooMany
        unused += one.is_new
        one.kind = kind_of(one)
        if one.kind == "group":
            self._group(one, unused)
        elif one.kind == "list":
            self._list(one, unused)
        else:
            one.choices = choices_of(one) if one.kind == "choice" else []
            one.text = same_breaks(clean_text(str(self.sent.get(one.name, one.was_text))))
            try:
                one.value = one.was if one.text == one.was_text else typed_value(one)
            except Refused as refusal:
                one.value, one.error = one.was, str(refusal)
        return one

    def _group(self, group: Field, unused: int) -> None:
        held, shape = group.was if isinstance(group.was, dict) else {}, group.shape
        for number, key in enumerate(dict.fromkeys((*shape.properties, *held, *shape.required))):
            was, is_required = held.get(key, ABSENT), key in shape.required
            if was is ABSENT and (unused >= DEEPEST_UNUSED or not (is_required or self.offers_unused)):
                continue
            inner = shape.member(key, was)
            is_optional = key in shape.properties and not is_required
            trail = (*group.trail, shorten(inner.label(key), 80))
            member = Field(f"{group.name}-{number}", trail, inner, was, is_required, is_optional, key=key)
            if self.read(member, unused).kind != "group" or member.members or not member.is_new:
                group.members.append(member)
        filled = {one.key: one.value for one in group.members if one.value is not ABSENT}
        if filled or isinstance(group.was, dict):
            # What is required inside an optional group is only required once that group is used.
            filled |= {one.key: _empty(one) for one in group.members if _is_owed(one)}
        kept_in_order = {key: filled[key] for key in (*held, *filled) if key in filled}
        group.value = kept_in_order if filled or not (group.is_new or group.was is None) else group.was
        if held and not filled and group.is_optional:
            group.value = ABSENT

    def _list(self, many: Field, unused: int) -> None:
        held = many.was if isinstance(many.was, list) else []

        def item(key: str, place: int, was: Any) -> Field:
            shape = many.shape.item(place, was)
            if was is ABSENT and held and not (shape.types or shape.choices):
                shape = Shape(shape.root, _schema_like(held[-1]))
            return self.read(Field(f"{many.name}-{key}", (*many.trail, key), shape, was, key=key), unused)

        many.members = [item(str(place + 1), place, was) for place, was in enumerate(held)]
        if self.offers_unused and unused < DEEPEST_UNUSED:
            many.blank = item(f"__{len(many.trail)}__", len(held), ABSENT)
            added = {int(key) for key in self.sent.getlist(many.name) if re.fullmatch("[0-9]{1,6}", key)}
            many.members += [item(str(key), len(held), ABSENT) for key in sorted(added) if key > len(held)]
        for one in many.members:
            one.is_removed = f"{one.name}-removed" in self.sent
        kept = [one.value for one in _kept(many)]
        many.value = kept if kept or isinstance(many.was, list) else many.was


def _is_owed(one: Field) -> bool:
    return one.is_required and one.value is ABSENT and one.kind in ("group", "list")


def _empty(one: Field) -> Any:
    return [] if one.kind == "list" else {member.key: _empty(member) for member in one.members if _is_owed(member)}


def _kept(many: Field) -> list[Field]:
    return [one for one in many.members if not one.is_removed and one.value is not ABSENT]


def _schema_like(value: Any) -> Json:
    """For a new item of a list that the schema does not describe."""
    if isinstance(value, dict):
        return {"type": "object", "properties": {key: _schema_like(one) for key, one in value.items()}}
    if isinstance(value, list):
        return {"type": "array", "items": _schema_like(value[-1]) if value else {}}
    return {} if value is None else {"type": "number" if type_of(value) == "integer" else type_of(value)}


def _field_at(form: Field, path: Path) -> Field:
    for part in path:
        keyed = enumerate(_kept(form)) if form.kind == "list" else ((one.key, one) for one in form.members)
        if (member := next((one for key, one in keyed if key == part), None)) is None:
            break
        form = member
    return form
