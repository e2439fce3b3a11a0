"""A call's arguments as a form, built from the tool's schema, so that an operator never writes JSON.

A value that was not touched stays exactly as it was. Where the schema says nothing, the values give the form.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.http import QueryDict
from jsonschema import ValidationError
from jsonschema.exceptions import best_match

from accounts.refusal import Refused
from handoffs.decisions.call_form.field import REQUIRED_MESSAGE, CallField, field_choices, field_kind, parse_typed_value
from handoffs.decisions.call_form.schema import ABSENT, SchemaNode, json_type_of
from workflows.lib.region import NO_REGION, Region
from workflows.lib.schema import CannotCheck, validation_errors
from workflows.lib.values import Json, as_text, clean_text, normalize_newlines, shorten

ArgumentPath = tuple[str | int, ...]
_MESSAGES = {
    "minimum": "must be at least {}.",
    "maximum": "must be at most {}.",
    "exclusiveMinimum": "must be more than {}.",
    "exclusiveMaximum": "must be less than {}.",
    "multipleOf": "must be a multiple of {}.",
    "minLength": "must have {} or more characters.",
    "maxLength": "must have {} or fewer characters.",
    "minItems": "must have {} or more items.",
    "maxItems": "must have {} or fewer items.",
    "uniqueItems": "must not hold the same item twice.",
    "pattern": "is not written in the way that the tool expects.",
    "enum": "must be one of the choices.",
    "type": "is not the kind of value that the tool takes.",
}


def argument_errors(schema: Json, arguments: Json) -> Iterator[tuple[ArgumentPath, str]]:
    """Yield each schema violation's path and message. A message completes a sentence begun by the field's name."""
    try:
        errors = validation_errors(arguments, schema)
    except CannotCheck:
        return  # the fault is the schema's, and `Tool.argument_error` says so when the call is tried
    for error in errors:
        yield from _paths_and_messages(_most_relevant_error(error))


def _most_relevant_error(error: ValidationError) -> ValidationError:
    """Pick the most telling error among a schema's alternatives. Those for another type of value say nothing useful."""
    fitting = [branch for branch in error.context or () if branch.validator != "type" or branch.path]
    return best_match(fitting) or error


def _paths_and_messages(error: Any) -> Iterator[tuple[ArgumentPath, str]]:
    path = tuple(error.absolute_path)
    if error.validator == "required":
        yield from (((*path, key), REQUIRED_MESSAGE) for key in error.validator_value if key not in error.instance)
    else:
        text = _MESSAGES.get(
            error.validator, "cannot be used like this. The tool does not accept these values together."
        )
        yield path, text.format(shorten(as_text(error.validator_value), 40))


MAX_FIELDS = 200
MAX_SENT_FIELDS = 600
MAX_UNUSED_DEPTH = 4  # a schema may refer to itself, so what was left out is offered only so far down


def build_form(
    schema: Json, arguments: Json, sent: QueryDict | None = None, name: str = "call", region: Region = NO_REGION
) -> CallField | None:
    """Build the form for a call's arguments. None if they are too many; the call can then be made only as it stands."""
    for offers_unused in (True, False):
        try:
            form = _FormReader(QueryDict(), MAX_FIELDS, offers_unused, region).build(schema, arguments, name)
        except _TooManyFields:
            continue
        try:
            reader = _FormReader(sent or QueryDict(), MAX_SENT_FIELDS, offers_unused, region)
            return reader.build(schema, arguments, name) if sent else form
        except _TooManyFields:
            form.error = f"A form may have at most {MAX_SENT_FIELDS} fields. Add fewer items."
            return form
    return None


def validated_arguments(form: CallField) -> Json:
    """The form's arguments. If any is wrong, each fault is put at its field and the first is raised."""
    for path, message in argument_errors(form.shape.root, form.value):
        at = _deepest_field_on_path(form, path)
        at.error = at.error or (message if at is not form else f"The call {message}")
    if wrong := [field for field in form.walk() if field.error]:
        first = f"“{wrong[0].label}” {wrong[0].error}" if wrong[0].trail else wrong[0].error
        raise Refused(first + (" Correct the other marked fields too." if len(wrong) > 1 else ""))
    return dict(form.value)


class _TooManyFields(Exception):
    pass


@dataclass
class _FormReader:
    sent: QueryDict
    fields_left: int
    offers_unused: bool
    region: Region

    def build(self, schema: Json, arguments: Json, name: str) -> CallField:
        return self.read(CallField(name, (), SchemaNode.from_schema(schema, arguments), arguments, is_required=True), 0)

    def read(self, field: CallField, unused: int) -> CallField:
        """Fill in a field and its members from what was sent. `unused` counts the levels above it that hold nothing."""
        self.fields_left -= 1
        if self.fields_left < -1:
            raise _TooManyFields
        unused += field.is_new
        field.kind, field.region = field_kind(field), self.region
        if field.kind == "group":
            self._read_group(field, unused)
        elif field.kind == "list":
            self._read_list(field, unused)
        else:
            field.choices = field_choices(field) if field.kind == "choice" else []
            field.text = normalize_newlines(clean_text(str(self.sent.get(field.name, field.was_text))))
            try:
                field.value = field.was if field.text == field.was_text else parse_typed_value(field)
            except Refused as refusal:
                field.value, field.error = field.was, str(refusal)
        return field

    def _read_group(self, group: CallField, unused: int) -> None:
        """Fill in an object field's members and value from what was sent. An optional one that is emptied is ABSENT."""
        held, shape = group.was if isinstance(group.was, dict) else {}, group.shape
        for number, key in enumerate(dict.fromkeys((*shape.properties, *held, *shape.required))):
            was, is_required = held.get(key, ABSENT), key in shape.required
            if was is ABSENT and (unused >= MAX_UNUSED_DEPTH or not (is_required or self.offers_unused)):
                continue
            inner = shape.member(key, was)
            is_optional = key in shape.properties and not is_required
            trail = (*group.trail, shorten(inner.label(key), 80))
            member = CallField(f"{group.name}-{number}", trail, inner, was, is_required, is_optional, key=key)
            if self.read(member, unused).kind != "group" or member.members or not member.is_new:
                group.members.append(member)
        filled = {member.key: member.value for member in group.members if member.value is not ABSENT}
        if filled or isinstance(group.was, dict):
            # What is required inside an optional group is only required once that group is used.
            filled |= {member.key: _empty_value(member) for member in group.members if _is_missing(member)}
        kept_in_order = {key: filled[key] for key in (*held, *filled) if key in filled}
        group.value = kept_in_order if filled or not (group.is_new or group.was is None) else group.was
        if held and not filled and group.is_optional:
            group.value = ABSENT

    def _read_list(self, field: CallField, unused: int) -> None:
        """Fill in a list field's members, blank row and value, with the items that the operator added or removed."""
        held = field.was if isinstance(field.was, list) else []

        def item(key: str, index: int, was: Any) -> CallField:
            shape = field.shape.item(index, was)
            if was is ABSENT and held and not (shape.types or shape.choices):
                shape = SchemaNode(shape.root, _infer_schema(held[-1]))
            return self.read(CallField(f"{field.name}-{key}", (*field.trail, key), shape, was, key=key), unused)

        field.members = [item(str(index + 1), index, was) for index, was in enumerate(held)]
        if self.offers_unused and unused < MAX_UNUSED_DEPTH:
            field.blank = item(f"__{len(field.trail)}__", len(held), ABSENT)
            added = {int(key) for key in self.sent.getlist(field.name) if re.fullmatch("[0-9]{1,6}", key)}
            field.members += [item(str(key), len(held), ABSENT) for key in sorted(added) if key > len(held)]
        for member in field.members:
            member.is_removed = f"{member.name}-removed" in self.sent
        kept = [member.value for member in _kept_items(field)]
        field.value = kept if kept or isinstance(field.was, list) else field.was


def _is_missing(field: CallField) -> bool:
    """Whether the field is a required group or list that has no value."""
    return field.is_required and field.value is ABSENT and field.kind in ("group", "list")


def _empty_value(field: CallField) -> Any:
    return [] if field.kind == "list" else {sub.key: _empty_value(sub) for sub in field.members if _is_missing(sub)}


def _kept_items(list_field: CallField) -> list[CallField]:
    return [item for item in list_field.members if not item.is_removed and item.value is not ABSENT]


def _infer_schema(value: Any) -> Json:
    """Infer a schema from a value, for a new item of a list that the tool's schema does not describe."""
    if isinstance(value, dict):
        return {"type": "object", "properties": {key: _infer_schema(item) for key, item in value.items()}}
    if isinstance(value, list):
        return {"type": "array", "items": _infer_schema(value[-1]) if value else {}}
    return {} if value is None else {"type": "number" if json_type_of(value) == "integer" else json_type_of(value)}


def _deepest_field_on_path(form: CallField, path: ArgumentPath) -> CallField:
    for part in path:
        keyed = enumerate(_kept_items(form)) if form.kind == "list" else ((child.key, child) for child in form.members)
        if (member := next((child for key, child in keyed if key == part), None)) is None:
            break
        form = member
    return form
