"""The form in which a person answers for a block: its single values, and the rows of any list."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from django.forms import BoundField
from django.http import HttpRequest

from accounts.refusal import Refused
from workflows.blocks.block import PartialAnswer
from workflows.graph.fields import MAX_LIST_ITEMS, InputField, ListField
from workflows.lib.values import Json
from workflows.resources.forms import FieldsForm

NEW_ROW_KEY = "__row__"  # the page's script puts a number in its place


@dataclass(frozen=True)
class AnswerRow:
    key: str
    form: FieldsForm
    is_removed: bool = False
    is_blank: bool = False


@dataclass(frozen=True)
class AnswerList:
    """Each row sends its key under `name`, so rows that were added or removed come back after a refusal."""

    field: ListField
    name: str
    rows: list[AnswerRow]
    blank: AnswerRow

    @classmethod
    def of(cls, request: HttpRequest, field: ListField, known: PartialAnswer, *, is_sent: bool) -> "AnswerList":
        name, sent = f"input-{field.key}", request.POST
        items = {str(number): item for number, item in enumerate(known.values.get(field.key) or (), 1)}
        sources = {str(number): item for number, item in enumerate(known.sources.get(field.key, ()), 1)}

        def row(key: str, is_sent: bool) -> AnswerRow:
            prefix = f"{name}-{key}"
            is_removed = f"{prefix}--removed" in sent
            is_blank = not any(sent.get(f"{prefix}-{part.key}", "").strip() for part in field.fields)
            partial = PartialAnswer(items.get(key, {}), sources.get(key, {}))
            form = _form(request, field.fields, prefix, partial, is_sent=is_sent and not (is_removed or is_blank))
            form.use_required_attribute = False  # or the browser would insist on a row that is removed
            return AnswerRow(key, form, is_removed, is_blank)

        keys = [key for key in dict.fromkeys(sent.getlist(name)) if re.fullmatch("[0-9]{1,6}", key)]
        rows = [row(key, is_sent) for key in keys or items or ["1"]]
        return cls(field, name, rows, row(NEW_ROW_KEY, is_sent=False))

    @property
    def next_key(self) -> int:
        return max(int(row.key) for row in self.rows) + 1

    @property
    def kept(self) -> list[FieldsForm]:
        return [row.form for row in self.rows if not (row.is_removed or row.is_blank)]


@dataclass(frozen=True)
class AnswerForm:
    singles: FieldsForm
    lists: list[AnswerList]

    @classmethod
    def of(cls, request: HttpRequest, fields: list[InputField], known: PartialAnswer, *, is_sent: bool) -> "AnswerForm":
        singles = [field for field in fields if not isinstance(field, ListField)]
        lists = [AnswerList.of(request, it, known, is_sent=is_sent) for it in fields if isinstance(it, ListField)]
        return cls(_form(request, singles, "input", known, is_sent=is_sent), lists)

    def __bool__(self) -> bool:
        return bool(self.singles.fields or self.lists)

    def labelled_fields(self) -> Iterator[tuple[str, BoundField]]:
        yield from ((str(field.label), field) for field in self.singles)
        for listed in self.lists:
            for row in listed.rows:
                yield from ((f"{listed.field.name} › {row.key} › {field.label}", field) for field in row.form)

    def validated(self) -> Json:
        """The answers as JSON. It stores any files, so call it once. Raises Refused with what to fix."""
        if not all(form.is_valid() for form in (self.singles, *(form for it in self.lists for form in it.kept))):
            raise Refused("Correct the marked fields first.")
        for listed in self.lists:
            if listed.field.required and not listed.kept:
                raise Refused(f"Fill in at least one item of “{listed.field.name}”.")
            if len(listed.kept) > MAX_LIST_ITEMS:
                raise Refused(f"“{listed.field.name}” can have at most {MAX_LIST_ITEMS} items. Remove some.")
        return self.singles.answers() | {it.field.key: [form.answers() for form in it.kept] for it in self.lists}


def _form(
    request: HttpRequest, fields: list[InputField], prefix: str, known: PartialAnswer, *, is_sent: bool
) -> FieldsForm:
    """A form that shows what was typed, or else what is known, with where that stands under each field."""
    form = FieldsForm.of(request, fields, is_sent=is_sent)
    form.prefix = prefix
    typed = {key: request.POST[name] for key in form.fields if (name := form.add_prefix(key)) in request.POST}
    form.initial = known.values | typed
    for key, field in form.fields.items():
        field.help_text = known.sources.get(key) or field.help_text
    return form
