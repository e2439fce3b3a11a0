"""A draft as the drop-downs and boxes that the page draws."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from monitor.rule_editor.draft import KEPT, TYPED, ConditionRow, LookupRow
from monitor.rule_editor.editing import Editing, comparisons_for
from monitor.rule_editor.offers import EARLIER, Offer
from workflows.builder.tool_catalog import ValuePart
from workflows.graph.rule_conditions import COMPARISONS
from workflows.graph.rule_sentence import OTHERWISE, QUANTIFIER_WORDS, items_words
from workflows.lib.region import Region
from workflows.lib.values import Json, in_words, shorten
from workflows.lib.writing import label_of, written

MAX_SAMPLES_SHOWN = 4


@dataclass(frozen=True)
class Choice:
    value: str
    words: str
    group: str = ""
    sample: str = ""


@dataclass(frozen=True)
class Select:
    """A drop-down. `label` is for screen readers, since the sentence around it labels it for the eye."""

    id: str
    label: str
    value: str
    choices: list[Choice]
    name: str = ""

    @property
    def groups(self) -> list[tuple[str, list[Choice]]]:
        return [(group, list(choices)) for group, choices in groupby(self.choices, lambda choice: choice.group)]


@dataclass(frozen=True)
class ConditionControls:
    """`box` is "line" or "lines" if a value is typed. `seen` are sample values of what is tested."""

    row: ConditionRow
    label: str
    selects: list[Select]
    mistakes: list[str]
    box: str = ""
    unit: str = ""
    seen: list[str] = field(default_factory=list)
    suggestions: list[str] = field(default_factory=list)

    @property
    def line(self) -> str:
        return " ".join(self.row.typed.splitlines())


@dataclass(frozen=True)
class LookupControls:
    row: LookupRow
    label: str
    tool: Select
    arguments: list[Json]
    mistakes: list[str]
    inputs: list[tuple[ValuePart, str]]
    sample: list[tuple[str, str]]

    @property
    def words(self) -> str:
        return in_words(self.row.name)


@dataclass(frozen=True)
class Controls:
    editing: Editing
    region: Region
    mistakes: Mapping[str, str]

    def tool(self) -> Select:
        tools = sorted(self.editing.catalog.values(), key=lambda tool: tool.effect == "read")
        choices = [Choice(one.name, one.label, "Reads" if one.effect == "read" else "Changes") for one in tools]
        chosen = self.editing.draft.tool
        return _select("tool", "Tool", chosen, choices, label_of(chosen) if chosen else "choose a tool…")

    def otherwise(self) -> Select:
        choices = [Choice(value, words) for value, words in OTHERWISE.items()]
        return Select("otherwise", "Otherwise", self.editing.draft.otherwise, choices)

    def needs(self) -> Select:
        choices = [Choice("all", "all of these:"), Choice("one", "at least one of these:")]
        return Select("needs", "How many must hold", "one" if self.editing.draft.needs_one else "all", choices)

    def lookups(self) -> list[LookupControls]:
        return [self._lookup(row, f"Look-up {at}") for at, row in enumerate(self.editing.draft.lookups, 1)]

    def when(self) -> list[ConditionControls]:
        offers, rows = self.editing.offers(), enumerate(self.editing.draft.when, 1)
        return [self._condition(row, f"Only when {at}", offers, is_demand=False) for at, row in rows]

    def must(self) -> list[ConditionControls]:
        offers, rows = self.editing.offers(), enumerate(self.editing.draft.must, 1)
        return [self._condition(row, f"Condition {at}", offers, is_demand=True) for at, row in rows]

    def can_add(self) -> dict[str, bool]:
        return {what: self.editing.can_add(what) for what in ("lookup", "when", "must")}

    def values(self) -> list[Choice]:
        """All that a formula can name."""
        return list(self._choices(self.editing.offers().values()))

    def _lookup(self, row: LookupRow, label: str) -> LookupControls:
        editing, arguments = self.editing, []
        tools = [Choice(tool.name, tool.label) for tool in editing.lookup_tools]
        offers, inputs = editing.offers_for(row), editing.inputs_of(row)
        for at, argument in enumerate(row.arguments):
            is_required = argument.name in inputs and inputs[argument.name].is_required
            first = [Choice("", "choose a value…" if is_required else "left out"), _typed_choice(argument.source)]
            stray = shorten(argument.typed, 60) if argument.source == KEPT else self._words(argument.source)
            choices, words = [*first, *self._choices(offers.values())], in_words(argument.name)
            source = _select(f"{row.key}-source-{at}", f"{label}: {words}", argument.source, choices, stray)
            arguments.append({"row": argument, "words": words, "source": source, "is_typed": argument.source == TYPED})
        tool = editing.catalog.get(row.tool)
        results, asked = (tool.results, [part for part in tool.inputs if part.key]) if tool else ((), [])
        shown = [part for part in results if not (part.path == "rows" and len(results) > 1)]
        return LookupControls(
            row,
            label,
            _select(f"{row.key}-tool", f"{label}: tool", row.tool, tools, label_of(row.tool)),
            arguments,
            self._mistakes_of(row.key),
            [(part, self._text(part.samples[0]) if part.samples else "") for part in asked],
            [(part.label, self._text(part.samples[0]) if part.samples else "") for part in shown],
        )

    def _condition(
        self, row: ConditionRow, label: str, offers: Mapping[str, Offer], *, is_demand: bool
    ) -> ConditionControls:
        names, mistakes = self.editing.lookup_names, self._mistakes_of(row.key)
        stray = items_words(row.quantifier, row.subject_path, names) if row.quantifier else self._words(row.subject)
        selects = [_select(f"{row.key}-subject", f"{label}: value", row.subject, self._subjects(offers), stray)]
        if not row.subject:
            return ConditionControls(row, label, selects, mistakes)
        tested, comparison = self.editing.tested_by(row, offers), COMPARISONS[row.comparison]
        if row.quantifier:
            items = self._choices(self.editing.offer_at(row.subject_path, offers).items)
            selects.append(_select(f"{row.key}-part", f"{label}: part of an item", row.part, items, tested.words))
        is_demand = is_demand and row.quantifier in ("", "each")
        tests = [
            Choice(name, _test_words(name, is_demand=is_demand, is_chosen=name == row.comparison))
            for name in dict.fromkeys([*comparisons_for(tested), row.comparison])
        ]
        selects.append(Select(f"{row.key}-comparison", f"{label}: test", row.comparison, tests))
        if comparison.operand not in ("", "lines"):
            first = Choice(TYPED, "choose a list…") if comparison.operand == "list" else _typed_choice(row.other)
            fitting = (one for one in offers.values() if _fits(one, tested, comparison.operand))
            others = [first, *self._choices(fitting)]
            selects.append(
                _select(f"{row.key}-other", f"{label}: compared with", row.other, others, self._words(row.other))
            )
        is_typed = comparison.operand not in ("", "list") and row.other == TYPED
        box = "lines" if comparison.operand == "lines" else "line" if is_typed else ""
        seen = [self._text(value) for value in tested.samples[:MAX_SAMPLES_SHOWN]]
        known = [written(one, self.region) for one in (*tested.choices, *tested.samples) if not isinstance(one, list)]
        suggestions = list(dict.fromkeys(known)) if comparison.operand == "value" else []
        return ConditionControls(row, label, selects, mistakes, box, comparison.unit, seen, suggestions)

    def _subjects(self, offers: Mapping[str, Offer]) -> Iterator[Choice]:
        for offer in offers.values():
            yield from self._choices([offer])
            for quantifier in QUANTIFIER_WORDS if offer.items else ():
                if offer.group != EARLIER or quantifier != "each":
                    words = items_words(quantifier, offer.path, self.editing.lookup_names)
                    yield Choice(f"{quantifier}:{offer.path}", f"{words}:", offer.group)

    def _choices(self, offers: Iterable[Offer]) -> Iterator[Choice]:
        for offer in offers:
            yield Choice(offer.path, offer.words, offer.group, self._text(offer.samples[0]) if offer.samples else "")

    def _words(self, path: str) -> str:
        return self.editing.offer_at(path, {}).words if path else "choose a value…"

    def _text(self, value: Any) -> str:
        if isinstance(value, list):
            return f"{len(value)} item{'s' * (len(value) != 1)}"
        return shorten(written(value, self.region), 40)

    def _mistakes_of(self, key: str) -> list[str]:
        return [message for control, message in self.mistakes.items() if control.startswith(f"{key}-")]


def _select(control: str, label: str, value: str, choices: Iterable[Choice], stray: str) -> Select:
    """A drop-down that always holds its value: one that is not among the choices comes first, worded as `stray`."""
    listed = list(choices)
    first = [] if any(choice.value == value for choice in listed) else [Choice(value, stray)]
    return Select(control, label, value, [*first, *listed], control.rstrip("0123456789").removesuffix("-"))


def _typed_choice(chosen: str) -> Choice:
    """Once it is chosen, it only leads to the box beside it."""
    return Choice(TYPED, "this:" if chosen == TYPED else "a value that I type")


def _test_words(name: str, *, is_demand: bool, is_chosen: bool) -> str:
    """The chosen test leaves out its unit, which then stands after the value."""
    comparison = COMPARISONS[name]
    words = f"must {comparison.must}" if is_demand else comparison.holds
    return f"{words} … {comparison.unit}" if comparison.unit and not is_chosen else words


def _fits(other: Offer, tested: Offer, operand: str) -> bool:
    """Whether it makes sense to compare the tested value with this one."""
    if other.path == tested.path or "calls" in other.kinds or (operand == "list") != ("list" in other.kinds):
        return False
    amounts = {"number", "money"}
    if operand == "limit":
        return bool(other.kinds & amounts and tested.kinds & amounts) or "date" in other.kinds & tested.kinds
    return operand != "count" or "number" in other.kinds
