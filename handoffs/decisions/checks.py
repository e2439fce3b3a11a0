"""Slips in a decision that fit the tool's schema all the same: a blank value, or an amount with its sign flipped."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from accounts.refusal import Refused
from handoffs.decisions.call_form.schema import SchemaNode
from handoffs.decisions.differences import diff_arguments
from workflows.blocks import settings_of
from workflows.engine.call import Call
from workflows.engine.events import Confirmation
from workflows.engine.state import RunState
from workflows.engine.tool import Tool
from workflows.graph.fields import ListField, stored_fields
from workflows.graph.file import WorkflowFile
from workflows.lib.formulas.coercion import BadValue, parse_number
from workflows.lib.money import Money
from workflows.lib.references import fill
from workflows.lib.values import Json, gist, in_words, shorten
from workflows.runner.decisions import held_tool


class Unconfirmed(Refused):
    """The approval may be meant, and is taken if it is sent again with `what` confirmed."""

    def __init__(self, what: Confirmation, message: str) -> None:
        super().__init__(f"{message} Correct it, or confirm that you mean it.")
        self.what = what


def check_approval(file: WorkflowFile, state: RunState, edits: Json | None, confirmed: Sequence[Confirmation]) -> None:
    """Raises Refused if the held call should not be made with these edits, or as it stands if there are none."""
    held, tool = state.calls.get(state.pause.call) if state.pause else None, held_tool(file, state)
    if held is None or tool is None or held.started:
        return
    before = held.plan.arguments
    after = before if edits is None else edits
    left_blank = {name for name in tool.may_be_blank if _is_blank(before.get(name))}
    given = {name: value for name, value in after.items() if name not in left_blank}
    for label in _blank_required(SchemaNode.from_schema(tool.parameters, after), given, ()):
        raise Refused(f"“{label[:1].upper()}{label[1:]}” must be filled in.")
    for name in _blank_by_accident(file, state, held, tool, after) if "blank" not in confirmed else ():
        raise Unconfirmed("blank", f"“{in_words(name).capitalize()}” would be sent blank.")
    for change in diff_arguments(tool.parameters, before, after) if "sign" not in confirmed else ():
        if _sign(change.was) * _sign(change.now) < 0:
            was, now = (shorten(gist(value), 40) for value in (change.was, change.now))
            raise Unconfirmed("sign", f"“{change.label}” changes its sign, from {was} to {now}.")


def check_answers(form: Sequence[Json], answers: Any) -> None:
    """Raises Refused if a required field of the case's form is answered with spaces alone."""
    for field in stored_fields(form) if isinstance(answers, dict) else ():
        answer = answers.get(field.key)
        if field.required and isinstance(answer, str) and answer.isspace():
            raise Refused(f"“{field.name}” must be filled in.")
        if isinstance(field, ListField) and isinstance(answer, list):
            for item in answer:
                check_answers([part.model_dump() for part in field.fields], item)


def _blank_required(shape: SchemaNode, value: Any, trail: tuple[str, ...]) -> Iterator[str]:
    """The label of each required value that is there but blank. One that is absent is left to the schema."""
    if isinstance(value, dict):
        for key, part in value.items():
            inner = shape.member(key, part)
            is_allowed = part in inner.choices or (part is None and "null" in inner.types)
            if key in shape.required and _is_blank(part) and not is_allowed:
                yield " › ".join((*trail, inner.label(key)))
            yield from _blank_required(inner, part, (*trail, inner.label(key)))
    for index, item in enumerate(value) if isinstance(value, list) else ():
        yield from _blank_required(shape.item(index, item), item, (*trail, str(index + 1)))


def _blank_by_accident(file: WorkflowFile, state: RunState, held: Call, tool: Tool, after: Json) -> Iterator[str]:
    """A block's values that are blank because the run lacks them, or emptied where no schema says what is needed."""
    is_undescribed = tool.name not in file.action and "required" not in tool.parameters
    for name, template in settings_of(file.block[state.visits[-1].block]).arguments().items():
        if name in held.plan.arguments and _is_blank(after.get(name)):
            was_blank = _is_blank(held.plan.arguments[name])
            if fill(template, state.outputs).missing if was_blank else is_undescribed:
                yield name


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _sign(value: Any) -> int:
    if money := Money.from_json(value):
        return int(money.amount.compare(0))
    if isinstance(value, str | int | float):
        with suppress(BadValue):
            return int(parse_number(value).compare(0))
    return 0
