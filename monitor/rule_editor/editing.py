"""Keeping a draft in step with what its workflow offers, as the admin picks, adds and removes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from monitor.rule_editor.draft import MAX_CONDITIONS, TYPED, ArgumentRow, ConditionRow, Draft, LookupRow, new_key
from monitor.rule_editor.offers import ANY_KIND, EARLIER, TOGETHER, Offer, offered_values
from workflows.builder.tool_catalog import CatalogTool, ValuePart
from workflows.graph.business_rules import MAX_LOOKUPS, SOURCES
from workflows.graph.rule_conditions import COMPARISONS
from workflows.graph.rule_sentence import value_words
from workflows.lib.formulas.pieces import WHOLE
from workflows.lib.values import as_text, in_words, key_of

_OF_THE_CALL = ("call.", "total.", "today.total.")
_READING_VERB = re.compile(r"^(get|find|fetch|read|load|show|list|search|retrieve|look_?up)_(?=[a-z])")


@dataclass
class Editing:
    """A draft with its workflow's tools."""

    draft: Draft
    catalog: Mapping[str, CatalogTool]

    @property
    def lookup_tools(self) -> list[CatalogTool]:
        return [tool for tool in self.catalog.values() if tool.can_look_up]

    @property
    def lookup_names(self) -> list[str]:
        return [row.name for row in self.draft.lookups]

    def offers(self) -> dict[str, Offer]:
        return offered_values(self.catalog, self.draft.tool, {row.name: row.tool for row in self.draft.lookups})

    def offers_for(self, lookup: LookupRow) -> dict[str, Offer]:
        """What a look-up's inputs can be: the call's, the requester's, and the results of the look-ups before it."""
        before = self.draft.lookups[: self.draft.lookups.index(lookup)]
        offers = offered_values(self.catalog, self.draft.tool, {row.name: row.tool for row in before})
        return {path: offer for path, offer in offers.items() if offer.group not in (TOGETHER, EARLIER)}

    def inputs_of(self, lookup: LookupRow) -> dict[str, ValuePart]:
        """The inputs that a look-up can set, by the tool's own names."""
        tool = self.catalog.get(lookup.tool)
        return {part.key: part for part in tool.inputs if part.key and not part.is_fixed} if tool else {}

    def offer_at(self, path: str, offers: Mapping[str, Offer]) -> Offer:
        """The offer of that path. No sample may have shown a value that a stored rule names: it can be anything."""
        kinds = frozenset({"calls"}) if re.fullmatch(r"earlier\.[^.]+", path) else ANY_KIND
        return offers.get(path) or Offer(path, value_words(path, self.lookup_names), "", kinds)

    def tested_by(self, row: ConditionRow, offers: Mapping[str, Offer]) -> Offer:
        """The value that a row tests: its subject, or that part of its subject's items."""
        subject = self.offer_at(row.subject_path, offers)
        return self.offer_at(row.part, {item.path: item for item in subject.items}) if row.quantifier else subject

    def can_add(self, what: str) -> bool:
        if what == "lookup":
            return bool(self.lookup_tools) and len(self.draft.lookups) < MAX_LOOKUPS
        return len(self.draft.when if what == "when" else self.draft.must) < MAX_CONDITIONS

    def add(self, what: str) -> str:
        """Add a look-up, or a row to "must" or "when". Returns the id of the control that should take the focus."""
        if not self.can_add(what):
            return ""
        if what == "lookup":
            used = [row.tool for row in self.draft.lookups]
            tool = min(self.lookup_tools, key=lambda tool: tool.name in used)
            self.draft.lookups.append(lookup := LookupRow(new_key(), tool.name))
            return f"{lookup.key}-tool"
        (self.draft.when if what == "when" else self.draft.must).append(row := ConditionRow())
        return f"{row.key}-subject"

    def remove(self, key: str) -> str:
        """Remove that row. Returns the id of the button that adds another like it."""
        draft = self.draft
        what = next(
            (name for name in ("when", "must") if any(row.key == key for row in getattr(draft, name))), "lookup"
        )
        draft.lookups = [row for row in draft.lookups if row.key != key]
        draft.when, draft.must = ([row for row in rows if row.key != key] for rows in (draft.when, draft.must))
        return f"add-{what}"

    def settle(self) -> None:
        """Fill in what follows from each choice, and clear the choices that another has made meaningless."""
        draft = self.draft
        for lookup in draft.lookups:
            self._settle_lookup(lookup)
        offers = self.offers()
        draft.must = draft.must or [ConditionRow()]
        for row in (*draft.when, *draft.must):
            self._settle_condition(row, offers)
        draft.drawn_for = draft.tool

    def _settle_lookup(self, lookup: LookupRow) -> None:
        is_new = lookup.tool != lookup.drawn_for or not lookup.name
        if is_new:
            lookup.name, lookup.arguments, lookup.each, lookup.drawn_for = "", [], "", lookup.tool
            lookup.name = _name_for(lookup.tool, self.lookup_names)
        offers, inputs = self.offers_for(lookup), self.inputs_of(lookup)
        given = {argument.name: argument for argument in lookup.arguments}
        lookup.arguments = [given.get(name) or ArgumentRow(name) for name in dict.fromkeys([*inputs, *given])]
        sources = self.lookup_names[: self.draft.lookups.index(lookup)]
        for argument in lookup.arguments:
            is_gone = "." in argument.source and self._is_gone(argument.source, offers, sources)
            needs_one = is_new or (not argument.source and self.draft.tool != self.draft.drawn_for)
            if is_gone or needs_one:
                part = inputs.get(argument.name)
                argument.source = _likely_source(lookup.name, part, offers) if part else ""

    def _settle_condition(self, row: ConditionRow, offers: Mapping[str, Offer]) -> None:
        if row.subject and self._is_gone(row.subject_path, offers, self.lookup_names):
            row.subject = ""
        if row.other != TYPED and self._is_gone(row.other, offers, self.lookup_names):
            row.other = TYPED
        items = [item.path for item in self.offer_at(row.subject_path, offers).items]
        if not row.quantifier:
            row.part = ""
        elif not row.part or (row.subject != row.drawn_for.partition(" ")[0] and row.part not in items):
            row.part = items[0] if items else f"item.{WHOLE}"
        tested, drawn_for = self.tested_by(row, offers), f"{row.subject} {row.part}".strip()
        if row.subject and row.comparison not in (
            COMPARISONS if drawn_for == row.drawn_for else comparisons_for(tested)
        ):
            row.comparison = _usual_comparison(tested)
        row.drawn_for = drawn_for

    def _is_gone(self, path: str, offers: Mapping[str, Offer], lookups: list[str]) -> bool:
        if path.partition(".")[0] not in (*SOURCES, *lookups):
            return True
        return self.draft.tool != self.draft.drawn_for and path.startswith(_OF_THE_CALL) and path not in offers


def comparisons_for(offer: Offer) -> list[str]:
    return [name for name, comparison in COMPARISONS.items() if offer.kinds.intersection(comparison.kinds)]


def _usual_comparison(offer: Offer) -> str:
    if offer.kinds == {"date"}:
        return "within_days"
    return "at_most" if offer.group == TOGETHER or offer.kinds <= {"number", "money"} else comparisons_for(offer)[0]


def _name_for(tool: str, taken: list[str]) -> str:
    """What a look-up of this tool is called: that of get_order is "order"."""
    words = _READING_VERB.sub("", key_of(in_words(tool)))[:60]
    name = words if re.match("[a-z]", words) and words not in SOURCES else f"found_{words}"[:60]
    return next(one for one in (name, *(f"{name}_{n}" for n in range(2, MAX_LOOKUPS + 2))) if one not in taken)


def _likely_source(lookup: str, part: ValuePart, offers: Mapping[str, Offer]) -> str:
    """The call's input that has this input's name or has had one of its values, or else the record's name, or ""."""
    given = {path: offer for path, offer in offers.items() if path.startswith("call.")}
    seen = {as_text(value) for value in part.samples}
    alike = (path for path, offer in given.items() if seen & {as_text(value) for value in offer.samples})
    by_record = (f"call.{lookup}_{part.path}", f"call.{lookup}") if part.is_required or "id" in part.path else ()
    return next((path for path in (f"call.{part.path}", *alike, *by_record) if path in given), "")
