from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal

from workflows.agent.extracted import ValueReader, Wanted, prompt_line, schema_of
from workflows.agent.extraction import LIST_OUTPUT, Extraction
from workflows.blocks.block import BlockResult, Outlet, PartialAnswer, field_outputs, field_problems
from workflows.blocks.prompted import TEXT_IS_DATA, Prompted
from workflows.engine.active import ActiveRun, BlockFailure
from workflows.engine.state import Visit
from workflows.graph.fields import MAX_LIST_ITEMS, InputField, ListField
from workflows.graph.file import WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import setting
from workflows.lib.grounding.source_text import SourceText
from workflows.lib.region import NO_REGION
from workflows.lib.values import Json, key_of
from workflows.llm.structured import BadAnswer, object_with, strict_object_schema
from workflows.models.workspace import current_region

_WITH_LIST = {"finds_list": [True]}
_IF_UNSHOWN = "Used only where the text's other {} do not show it."


class Extract(Prompted):
    type_name = "extract"
    label = "Extract"
    explanation = "A model finds named values in a text, such as an invoice's total, or a list. Each is checked."
    icon = "scan-text"
    group = "AI"
    palette_order = 80
    shows_output = True
    restates_its_input = True
    initial = {"fields": [{"name": ""}]}

    fields: list[Wanted] = setting([], "Values to find", output="*", max_length=50)
    finds_list: bool = setting(False, "Find a list", "Such as an invoice's lines, or the invoices in one file.")
    list_name: str = setting("", "It is a list of", widget="line", placeholder="Lines", when=_WITH_LIST, max_length=80)
    item_fields: list[Wanted] = setting([], "Values of each item", when=_WITH_LIST, max_length=20)
    list_required: bool = setting(True, "At least one must be found", when=_WITH_LIST)
    decimal_mark: Literal["unknown", ".", ","] = setting(
        "unknown",
        "1,250 means",
        _IF_UNSHOWN.format("amounts"),
        labels={"unknown": "It depends: do not guess", ".": "Over a thousand", ",": "One and a quarter"},
    )
    date_order: Literal["unknown", "dmy", "mdy"] = setting(
        "unknown",
        "03/04/2030 means",
        _IF_UNSHOWN.format("dates"),
        labels={"unknown": "It depends: do not guess", "dmy": "3 April", "mdy": "March 4"},
    )

    def build_instructions(self, active: ActiveRun) -> str:
        listed = [
            f'- "{self._list_key}" (a list, with an object for each one that the text has, in order, and none left '
            f"out): {self.list_name}. Each object has these keys:",
            *(f"  {prompt_line(field)}" for field in self.item_fields),
        ]
        return "\n".join(
            [
                "Find these values in the text.",
                *map(prompt_line, self.fields),
                *(listed if self.finds_list else ()),
                "",
                TEXT_IS_DATA,
                "Reply with one JSON object alone, with those keys. Give null for a value that the text does not "
                "have: never guess or make one up.",
            ]
        )

    def shape(self) -> Json:
        item = strict_object_schema({field.key: schema_of(field) for field in self.item_fields})
        listed = {self._list_key: {"type": "array", "items": item}} if self.finds_list else {}
        return strict_object_schema({field.key: schema_of(field) for field in self.fields} | listed)

    def read_answer(self, visit: Visit) -> BlockResult:
        try:
            return self.parse_answer(visit.answer or "", visit.task, saw_pictures=_saw_pictures(visit))
        except BadAnswer:
            if _saw_pictures(visit) or not any(message.media for message in visit.conversation.messages):
                raise
        # The model may have seen the scans or not. A correction could make it copy a mistake of recognition.
        self.parse_answer(visit.answer or "", visit.task, saw_pictures=True)
        raise BlockFailure("The model's values are not all in the text that was recognised. Check them on the scan.")

    def parse_answer(self, answer: str, text: str, *, saw_pictures: bool = False) -> BlockResult:
        """The checked values. Raises BadAnswer if any does not fit, or BlockFailure if one is missing or unclear."""
        extraction = self._extraction(answer, text, saw_pictures)
        extraction.raise_faults()
        if self.finds_list and self.list_required and not extraction.items:
            raise BlockFailure(f"The model did not find “{self.list_name}” in the text.")
        return BlockResult(extraction.values(), sources=extraction.sources())

    def partial_answer(self, visit: Visit) -> PartialAnswer:
        with suppress(BadAnswer, BlockFailure):
            extraction = self._extraction(visit.answer or "", visit.task, _saw_pictures(visit))
            return PartialAnswer(extraction.values(self._list_key), extraction.sources(self._list_key))
        return PartialAnswer()

    def answer_form(self) -> Sequence[InputField]:
        parts = [field.for_person() for field in self.item_fields]
        listed = [ListField(name=self.list_name, required=self.list_required, fields=parts)] if self.finds_list else []
        return [*(field.for_person() for field in self.fields), *listed]

    def result_from_person(self, output: Any) -> BlockResult:
        if not self.finds_list:
            return BlockResult(output)
        values = {field.key: output[field.key] for field in self.fields}
        return BlockResult(values | {LIST_OUTPUT: output[self._list_key] or []})

    def success_outputs(self) -> Sequence[Outlet]:
        listed = Outlet(LIST_OUTPUT, self.list_name.strip() or "The list", tuple(field_outputs(self.item_fields)))
        return [*field_outputs(self.fields), *([listed] if self.finds_list else [])]

    def summary(self) -> str:
        names = [*(field.name for field in self.fields), self.list_name if self.finds_list else ""]
        return ", ".join(filter(None, names))

    def problems(self, file: WorkflowFile) -> Iterator[Problem]:
        if not (self.fields or self.finds_list):
            yield Problem("Add a value to find.", setting="fields")
        yield from field_problems(self.fields, "fields")
        if self.finds_list:
            yield from self._list_problems()
        if self.on_failure == "port" and any(field.key == "error" for field in self.fields):
            yield Problem("“Error” is the name of the value that says why it failed. Rename yours.", setting="fields")
        yield from super().problems(file)

    def _list_problems(self) -> Iterator[Problem]:
        if not self._list_key:
            yield Problem("Say what it is a list of.", setting="list_name")
        elif taken := next((field for field in self.fields if field.key in (self._list_key, LIST_OUTPUT)), None):
            yield Problem(f"“{taken.name}” could be taken for the list. Rename that value.", setting="fields")
        if not self.item_fields:
            yield Problem("Add a value to find for each item.", setting="item_fields")
        yield from field_problems(self.item_fields, "item_fields")

    @property
    def _list_key(self) -> str:
        """The list's key for the model and for a person. Later blocks know it by a name that renaming leaves alone."""
        return key_of(self.list_name)

    def _extraction(self, answer: str, text: str, saw_pictures: bool) -> Extraction:
        keys = [*(field.key for field in self.fields), *([self._list_key] if self.finds_list else [])]
        found = object_with(keys, answer)
        has_money = any(field.kind == "money" for field in (*self.fields, *self.item_fields))
        reader = ValueReader(
            SourceText(text),
            saw_pictures,
            None if self.decimal_mark == "unknown" else self.decimal_mark,
            None if self.date_order == "unknown" else self.date_order,
            current_region() if has_money else NO_REGION,
        )
        return Extraction.read(reader, self.fields, found, self.item_fields, self._items_in(found))

    def _items_in(self, found: Json) -> list[Json] | None:
        if not self.finds_list:
            return None
        items = [] if found.get(self._list_key, "") is None else found.get(self._list_key)
        if not (isinstance(items, list) and all(isinstance(item, dict) for item in items)):
            raise BadAnswer(f"“{self._list_key}” should be a list of objects.")
        if len(items) > MAX_LIST_ITEMS:
            raise BlockFailure(f"The list has {len(items):,} items, and the most is {MAX_LIST_ITEMS}. Split the text.")
        return [{key_of(name): value for name, value in item.items()} for item in items]


def _saw_pictures(visit: Visit) -> bool:
    """A scan goes with its recognised text only to a model that is not known to see, so that does not count."""
    return any(not part.has_text for message in visit.conversation.messages for part in message.media)
